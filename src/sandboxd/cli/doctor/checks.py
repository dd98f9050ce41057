"""The doctor's checks."""

import asyncio
import contextlib
import os
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sandboxd import paths, settings
from sandboxd.cli.doctor.packages import sudo
from sandboxd.daemon import launch
from sandboxd.daemon.client import Properties, Supervisor, callers_options
from sandboxd.desktop import parts
from sandboxd.errors import SandboxdError
from sandboxd.model import Picture
from sandboxd.sdk.connection import Connection, as_reply
from sandboxd.system import cgroups, namespaces
from sandboxd.web import novnc

# What is lost without each program. Nothing works without those that say nothing.
_PROGRAMS = {
    parts.XVFB: "",
    parts.I3: "",
    parts.DBUS: "",
    parts.REGISTRY: "",
    parts.XEPHYR: "desktops cannot be windows on your screen",
    parts.VNC_SERVER: "no `watch`, and no input from the dashboard",
    parts.VNC_VIEWER: "no `watch`",
}
_FONTS = {
    "Fonts": ("en", "fonts-dejavu-core"),
    "CJK fonts": ("zh-cn", "fonts-noto-cjk"),
    "Emoji font": ("und-zsye", "fonts-noto-color-emoji"),
}
_CONTROLLERS = ("cpu", "memory", "pids")
_SWITCHES = {"kernel.unprivileged_userns_clone": "1", "user.max_user_namespaces": "15000"}


@dataclass(frozen=True)
class Finding:
    subject: str
    level: Literal["ok", "warning", "failure"]
    detail: str
    remedy: str = ""
    package: str = ""
    """Debian's name for what would mend it."""


def run() -> Iterator[Finding]:
    config = paths.config_file(os.environ)
    try:
        chosen = settings.load(os.environ)
        yield Finding("Settings", "ok", str(config) if config.exists() else "no config file")
    except SandboxdError as error:
        chosen = settings.Settings()
        yield Finding("Settings", "failure", error.message, error.hint)
    for part, loss in _PROGRAMS.items():
        yield _program(part, loss, chosen)
    if folder := novnc.folder():
        yield Finding("noVNC", "ok", str(folder))
    else:
        yield Finding("noVNC", "warning", "missing: no input from the dashboard", package="novnc")
    for subject, (language, package) in _FONTS.items():
        yield _font(subject, language, package)
    if launch.user_bus():
        yield Finding("User manager", "ok", "each sandbox gets a systemd scope")
    else:
        yield Finding(
            "User manager",
            "warning",
            "none: the daemon runs embedded, without scopes or limits",
            f"That is usual in a container. Elsewhere, log in again after: {sudo()}loginctl enable-linger $USER",
        )
    yield _namespaces()
    yield from asyncio.run(_trial())


def _program(part: parts.Part, loss: str, chosen: settings.Settings) -> Finding:
    if path := part.find(chosen):
        return Finding(part.program, "ok", path)
    place = getattr(chosen, part.setting, "")
    detail = (f"not at {place}" if place else "missing") + (f": {loss}" if loss else "")
    remedy = f"Correct the setting {part.setting}, or unset it." if place else ""
    return Finding(part.program, "warning" if loss else "failure", detail, remedy, part.package)


def _font(subject: str, language: str, package: str) -> Finding:
    if not shutil.which("fc-list"):
        return Finding(subject, "warning", "unknown: fc-list is missing", package="fontconfig")
    listed = subprocess.run(
        ["fc-list", f":lang={language}", "-f", "%{family[0]}\n"], capture_output=True, text=True
    )
    if families := set(listed.stdout.splitlines()):
        return Finding(subject, "ok", f"{len(families)} families" if len(families) > 1 else families.pop())
    return Finding(subject, "warning", "missing: such text shows as boxes", package=package)


def _namespaces() -> Finding:
    if namespaces.probe():
        return Finding("Namespaces", "ok", "allowed")
    detail = "denied: apps can reach your session and credentials, and `strict` is refused"
    return Finding("Namespaces", "warning", detail, how_to_allow_namespaces(Path("/proc/sys")))


def how_to_allow_namespaces(sysctls: Path) -> str:
    def value(name: str) -> str:
        with contextlib.suppress(OSError):
            return (sysctls / name.replace(".", "/")).read_text().strip()
        return ""

    for name, wanted in _SWITCHES.items():
        if value(name) == "0":
            return (
                f"echo {name}={wanted} | {sudo()}tee /etc/sysctl.d/60-sandboxd.conf\n{sudo()}sysctl --system"
            )
    if value("kernel.apparmor_restrict_unprivileged_userns") == "1":
        python, profile = os.path.realpath(sys.executable), "/etc/apparmor.d/sandboxd-python"
        rules = f'abi <abi/4.0>, profile sandboxd-python "{python}" flags=(unconfined) {{ userns, }}'
        return (
            f"AppArmor restricts them. This allows them to every program that {python} runs:\n"
            f"echo '{rules}' | {sudo()}tee {profile}\n"
            f"{sudo()}apparmor_parser -r {profile}\n"
            "systemctl --user try-restart sandboxd"
        )
    return (
        "In a container, the container is the boundary. To have namespaces too, give Docker:\n"
        "--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined"
    )


async def _trial() -> list[Finding]:
    """Start a real sandbox and use it. This process holds it, so it goes whatever happens."""
    name = f"doctor-{secrets.token_hex(4)}"
    options = callers_options("doctor") | {"LingerUSec": 0, "Profile": "", "Record": False}
    try:
        async with Supervisor.connect() as supervisor:
            began = time.monotonic()
            await supervisor.acquire(name, options)
            took = time.monotonic() - began
            sandbox = await supervisor.sandbox(name)
            findings = [*_limits(sandbox), _exposures(sandbox)]
            async with await Connection.open(sandbox["McpSocket"], "doctor") as tools:
                picture = as_reply(await tools.call("screenshot", {}))
                text = as_reply(await tools.call("get_screen_text", {"scope": "screen"}))
            await supervisor.terminate(name)
    except SandboxdError as error:
        return [Finding("Sandbox", "failure", error.message, error.hint)]
    ocr = (
        Finding("OCR", "warning", _complaint(text.content)) if text.is_error else Finding("OCR", "ok", "runs")
    )
    if picture.is_error:
        return [*findings, Finding("Sandbox", "failure", _complaint(picture.content))]
    summary = f"started in {took * 1000:.0f} ms ({sandbox['Backend']}, {sandbox['Containment']}), captured and stopped"
    return [*findings, ocr, Finding("Sandbox", "ok", summary)]


def _complaint(content: list[str | Picture]) -> str:
    return str(content[-1]).removeprefix("❌ ")


def _limits(sandbox: Properties) -> Iterator[Finding]:
    if not sandbox["Unit"]:
        return
    available = cgroups.controllers(cgroups.of_process(sandbox["Keeper"]))
    if lacking := [name for name in _CONTROLLERS if name not in available]:
        drop_in = "/etc/systemd/system/user@.service.d/delegate.conf"
        yield Finding(
            "Controllers",
            "warning",
            f"no {', '.join(lacking)}: a sandbox with such a limit is refused",
            "They need cgroup v2. Log in again after:\n"
            f"printf '[Service]\\nDelegate={' '.join(_CONTROLLERS)}\\n' |\n"
            f"  {sudo()}install -Dm644 /dev/stdin {drop_in}\n"
            f"{sudo()}systemctl daemon-reload",
        )
    else:
        yield Finding("Controllers", "ok", ", ".join(_CONTROLLERS))


def _exposures(sandbox: Properties) -> Finding:
    if not sandbox["Exposures"]:
        return Finding("Confinement", "ok", f"{sandbox['Confinement']}, in full")
    needs = "Linux 6.12 with Landlock" if "pidns" in sandbox["Containment"] else "namespaces"
    return Finding(
        "Confinement", "warning", f"exposed: {', '.join(sandbox['Exposures'])}", f"It needs {needs}."
    )
