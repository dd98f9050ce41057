"""A caller's wish for a sandbox: checking it, and turning it into a spec."""

import glob
import os
import secrets
import time
import unicodedata
import urllib.parse
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dbus_fast import Variant

from sandboxd import paths, runtime, settings
from sandboxd.daemon.api import OPTIONS
from sandboxd.desktop import environment as apps
from sandboxd.errors import InvalidArgs
from sandboxd.leader.spec import Identity, Spec

MAX_NAME = 200
_MAX_ENVIRONMENT = 1 << 15
_INFINITY = 2**64 - 1


@dataclass
class Request:
    name: str
    holder: int | None = None
    """The pid whose life the sandbox shares. Without one it lives until it is stopped."""
    environment: Mapping[str, str] = field(default_factory=dict)
    workspace: str = ""
    client: str = ""
    flags: dict[str, Any] = field(default_factory=dict)
    first_ref: int = 1


def is_plain(text: str) -> bool:
    """Whether text can stand in a line of a table, a log or a D-Bus message."""
    return not any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in text)


def check_name(name: str, what: str = "A sandbox's name") -> None:
    if not name.strip() or len(name) > MAX_NAME:
        raise InvalidArgs(f"{what} must have 1 to {MAX_NAME} characters, not {len(name.strip() and name)}.")
    if not is_plain(name):
        raise InvalidArgs(f"{what} cannot hold line breaks or control characters, as {name!r} does.")


def from_options(name: str, options: Mapping[str, Variant], holder: int | None) -> Request:
    request = Request(name, holder)
    for option, given in options.items():
        if option not in OPTIONS:
            raise InvalidArgs(f"There is no option {option!r:.80}.", f"The options are {', '.join(OPTIONS)}.")
        signature, setting = OPTIONS[option]
        if given.signature != signature:
            raise InvalidArgs(f"The option {option} has the type {signature!r}, not {given.signature!r}.")
        if setting:
            request.flags[setting] = _setting_value(option, given.value)
        elif option == "Environment":
            if not all("=" in entry for entry in given.value):
                raise InvalidArgs("Each entry of Environment must be NAME=VALUE.")
            request.environment = dict(entry.split("=", 1) for entry in given.value)
        else:
            setattr(request, option.lower(), given.value)
    return request


def _setting_value(option: str, value: Any) -> Any:
    if value == _INFINITY and option != "LingerUSec":
        return 0 if option in ("IdleTimeoutUSec", "RuntimeMaxUSec") else None
    if option == "CPUQuotaPerSecUSec":
        return value / 10_000
    return value / 1e6 if option.endswith("USec") else value


def make_spec(request: Request, session: Mapping[str, str], scoped: bool) -> Spec:
    """`session` is the environment of the user's session, which stands in for what a client has stripped."""
    environment = {**session, **request.environment}
    chosen = settings.load(environment, request.flags)
    if chosen.profile:
        check_name(chosen.profile, "A profile's name")
    data = paths.data_dir(os.environ)
    if chosen.profile:
        home = data / "profiles" / paths.folder_name(chosen.profile)
    else:
        home = data / "homes" / paths.folder_name(request.name)
    real_homes = list({paths.home(environment), paths.home(os.environ)})
    workspace = _workspace(request.workspace) or home
    if chosen.confinement == "strict" and any(real.is_relative_to(workspace) for real in real_homes):
        raise InvalidArgs(
            f"Strict confinement hides your home folder, so the workspace cannot be {workspace}.",
            "Start the client in a project's folder.",
        )
    passed = apps.inherited(environment, chosen.pass_environment)
    if sum(map(len, (*passed, *passed.values()))) > _MAX_ENVIRONMENT:
        raise InvalidArgs(f"The variables for apps exceed {_MAX_ENVIRONMENT} characters.", "Pass on fewer.")

    number = secrets.token_hex(4)
    identity = Identity(
        id=number,
        name=request.name,
        client="".join(filter(is_plain, request.client))[:MAX_NAME],
        unit=f"sandboxd-{paths.slug(request.name)}-{number}.scope" if scoped else "",
        home=home,
        profile=chosen.profile,
        workspace=workspace,
        width=chosen.screen.width,
        height=chosen.screen.height,
        confinement=chosen.confinement,
        held=request.holder is not None,
        timestamp=time.time(),
    )
    # Some clients pass on an unset variable as an empty one.
    authority = environment.get("XAUTHORITY") or session.get("XAUTHORITY")
    stores = (*chosen.hidden_paths, *chosen.extra_hidden_paths)
    hidden = {real / store.removeprefix("~/") for real in real_homes for store in stores}
    for known in (environment, session):
        hidden.update(map(Path, filter(os.path.isabs, _ways_into_the_session(known))))
    return Spec(
        identity=identity,
        root=identity.paths().root,
        settings=chosen,
        environment={name: value for name, value in passed.items() if _is_utf8(name + value)},
        host={
            "DISPLAY": environment.get("DISPLAY", ""),
            "XAUTHORITY": authority or str(paths.home(environment) / ".Xauthority"),
        },
        hidden=[data, *hidden],
        real_homes=real_homes,
        holder=request.holder,
        first_ref=request.first_ref,
    )


def _is_utf8(text: str) -> bool:
    return text.encode(errors="replace").decode() == text


def _workspace(given: str) -> Path | None:
    if not given:
        return None
    if not (os.path.isabs(given) and os.path.isdir(given) and os.access(given, os.X_OK) and _is_utf8(given)):
        raise InvalidArgs(
            f"The workspace {given!r:.300} is not the absolute, UTF-8 path of a folder that you can enter.",
            "Start from another folder.",
        )
    return Path(given).resolve()


def _ways_into_the_session(environment: Mapping[str, str]) -> Iterator[str]:
    """Sockets and cookies through which a program could act as the person."""
    uid = os.getuid()
    yield from (runtime.runtime_dir(), f"/run/user/{uid}", f"/tmp/sandboxd-{uid}", f"/tmp/tmux-{uid}")
    yield from glob.glob(f"/tmp/sandboxd-{uid}-" + "[0-9a-f]" * 8)
    # On the system bus, the system instance would start an unconfined process for it.
    yield "/run/dbus"
    yield from ("/tmp/.ICE-unix", *glob.glob("/tmp/ssh-*"))
    yield from (str(paths.home(environment) / name) for name in (".Xauthority", ".cache/at-spi"))
    for variable in (
        "XDG_RUNTIME_DIR",
        "XAUTHORITY",
        "WAYLAND_DISPLAY",
        "SSH_AUTH_SOCK",
        "I3SOCK",
        "SWAYSOCK",
    ):
        yield environment.get(variable, "")
    for variable in ("DBUS_SESSION_BUS_ADDRESS", "AT_SPI_BUS_ADDRESS"):
        for part in environment.get(variable, "").replace(";", ",").split(","):
            yield urllib.parse.unquote(part.partition("path=")[2])
