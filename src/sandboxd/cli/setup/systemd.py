"""Installing the user units, so that a D-Bus call starts the daemon."""

import os
import shlex
from pathlib import Path

from sandboxd import paths
from sandboxd.cli.setup import target
from sandboxd.daemon import api, launch
from sandboxd.errors import SandboxdError

_PACKAGED_COMMAND = "/usr/bin/sandboxd"
_MARK = (
    "# Written by `sandboxd setup systemd`, which overwrites it. For changes, use `systemctl --user edit`.\n"
)


class UserUnits:
    def install(self) -> str:
        files = _files()
        for path in files:
            if path.is_symlink() or (path.exists() and not _is_ours(path)):
                raise SandboxdError(f"{path} was not written by this command.", "Move it away first.")
        for path, text in files.items():
            target.write(path, os.fsencode(text))
        written = [f"Wrote {path}" for path in files]
        if not _reload():
            return "\n".join([*written, "No user manager runs now. They take effect at your next login."])
        return "\n".join(written)

    def remove(self) -> str:
        ours = list(filter(_is_ours, _files()))
        if ours and launch.user_bus():
            _systemctl("disable", launch.UNIT)
        for path in ours:
            path.unlink()
        _reload()
        return "\n".join(f"Removed {path}" for path in ours) or "There was nothing to remove."

    def preview(self) -> str:
        return "\n".join(f"# {path}\n{text}" for path, text in _files().items())


def _files() -> dict[Path, str]:
    command = target.own_command()
    # systemd refuses these in a program's path, however they are escaped.
    if not command[0].isprintable() or set(command[0]) & set("\"'\\"):
        raise SandboxdError(
            f"A unit cannot run {command[0]!r}.",
            "Install sandboxd under a path without quotes or backslashes.",
        )
    in_unit = shlex.join(command).replace("%", "%%")
    # The bus unescapes its files with these same rules, and expands nothing.
    in_activation = shlex.join(command)
    units = paths.config_home(os.environ) / "systemd/user"
    commands = {
        units / launch.UNIT: in_unit,
        units / "sandboxd.slice": in_unit,
        paths.data_home(os.environ) / f"dbus-1/services/{api.BUS_NAME}.service": in_activation,
    }
    return {
        path: _MARK + (paths.DATA / path.name).read_text().replace(_PACKAGED_COMMAND, line)
        for path, line in commands.items()
    }


def _is_ours(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(_MARK.encode())


def _systemctl(*arguments: str) -> None:
    _in_session("systemctl", "--user", *arguments)


def _in_session(*argv: str) -> None:
    """The caller's variables may be stripped, or name another bus."""
    bus = launch.user_bus()
    assert bus
    target.run(["env", "--unset=DBUS_SESSION_BUS_ADDRESS", f"XDG_RUNTIME_DIR={bus.parent}", *argv])


def _reload() -> bool:
    if not launch.user_bus():
        return False
    _systemctl("daemon-reload")
    _in_session(
        "busctl", "--user", "call", "org.freedesktop.DBus", "/", "org.freedesktop.DBus", "ReloadConfig"
    )
    return True
