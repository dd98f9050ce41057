"""Installs the DeepSeek Harness plugin into the harness's profiles."""

import gzip
import hashlib
import io
import json
import shlex
import shutil
import tarfile
from collections.abc import Sequence

from sandboxd import paths
from sandboxd.cli.setup import jsonc
from sandboxd.cli.setup.files import ConfigFile
from sandboxd.cli.setup.servers import folder
from sandboxd.cli.setup.target import own_command, run, write
from sandboxd.errors import SandboxdError

PACKAGE = "dsh-plugin-sandboxd"
STOCK_PROFILES = ("web", "headless")
# It registers tools of the same names on each agent, and those hide ours.
_RIVAL = "@local/dsh-cc-computer-use-mcp"


class Harness:
    def __init__(self, profiles: Sequence[str] = ()) -> None:
        self._chosen = profiles
        self._home = folder("DSH_HOME", ".dsh")
        known = dict.fromkeys((*STOCK_PROFILES, *self._profiles()))
        for profile in profiles:
            # dsh would make a mistyped profile, and the plugin would never load.
            if profile not in known:
                raise SandboxdError(f"dsh has no profile {profile!r}.", f"It has {', '.join(known)}.")
        self._packed = pack()
        # A profile refers to this file for good, and pnpm notices a change only by its name.
        self._archive = (
            self._home / "sandboxd" / f"{PACKAGE}-{hashlib.sha256(self._packed).hexdigest()[:12]}.tgz"
        )

    def install(self) -> str:
        profiles = self._wanted()
        outdated = [profile for profile in profiles if not self._is_current(profile)]
        if outdated:
            _require_programs()
        write(self._archive, self._packed)
        try:
            for profile in outdated:
                run(self._add(profile))
        finally:
            self._drop_unused_archives()
        lines = [f"The plugin is installed in these profiles: {', '.join(profiles)}."]
        lines += ["Restart dsh to use it."] if outdated else []
        for profile in profiles:
            if _RIVAL in self._dependencies(profile):
                lines.append(
                    f"Another plugin hides its tools. Run: {shlex.join(_plugin(profile, 'remove', _RIVAL))}"
                )
        return "\n".join(lines)

    def remove(self) -> str:
        profiles = [profile for profile in self._holders() if not self._chosen or profile in self._chosen]
        for profile in profiles:
            _require_programs()
            run(_plugin(profile, "remove", PACKAGE))
        self._drop_unused_archives()
        if not profiles:
            return "The plugin is not installed."
        return f"Removed the plugin from these profiles: {', '.join(profiles)}."

    def preview(self) -> str:
        commands = (shlex.join(self._add(profile)) for profile in self._wanted())
        return "\n".join([f"# After packing {paths.DATA / 'dsh'} as {self._archive}:", *commands])

    def _add(self, profile: str) -> list[str]:
        return _plugin(profile, "add", f"file:{self._archive}")

    def _wanted(self) -> list[str]:
        # Read in any case, so that a broken profile is met before anything changes.
        usual = (*STOCK_PROFILES, *self._holders())
        return list(dict.fromkeys(self._chosen or usual))

    def _profiles(self) -> list[str]:
        return sorted(manifest.parent.name for manifest in self._home.glob("profiles/*/package.json"))

    def _holders(self) -> list[str]:
        return [profile for profile in self._profiles() if PACKAGE in self._dependencies(profile)]

    def _dependencies(self, profile: str) -> dict[str, str]:
        return ConfigFile(self._home / "profiles" / profile / "package.json", jsonc).get("dependencies") or {}

    def _is_current(self, profile: str) -> bool:
        unpacked = self._home / "profiles" / profile / "node_modules" / PACKAGE
        return self._dependencies(profile).get(PACKAGE, "").endswith(self._archive.name) and unpacked.exists()

    def _drop_unused_archives(self) -> None:
        used = {self._dependencies(profile)[PACKAGE].rpartition("/")[2] for profile in self._holders()}
        for archive in self._archive.parent.glob(f"{PACKAGE}-*.tgz"):
            if archive.name not in used:
                archive.unlink()


def pack() -> bytes:
    """The plugin as an npm package that knows where this sandboxd is. Equal input gives equal bytes."""
    source = paths.DATA / "dsh"
    manifest = json.loads((source / "package.json").read_bytes())
    files = {path.name: path.read_bytes() for pattern in manifest["files"] for path in source.glob(pattern)}
    del manifest["devDependencies"], manifest["scripts"]
    files["package.json"] = json.dumps(manifest | {"sandboxd": {"command": own_command()}}, indent=2).encode()
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in sorted(files.items()):
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return gzip.compress(packed.getvalue(), mtime=0)


def _require_programs() -> None:
    # Many people run dsh only through npx.
    for program, package in (("dsh", "@deepseek-ai/dsh"), ("pnpm", "pnpm")):
        if not shutil.which(program):
            raise SandboxdError(
                f"`{program}` is not on PATH.", f"Install the npm package {package} globally, and try again."
            )


def _plugin(profile: str, *arguments: str) -> list[str]:
    return ["dsh", "plugin", "--profile", profile, *arguments]
