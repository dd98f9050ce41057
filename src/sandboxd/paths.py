"""Where things are kept."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from sandboxd.runtime import runtime_dir

DATA = Path(__file__).parent / "data"
X_SOCKETS = Path("/tmp/.X11-unix")


def home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("HOME") or Path.home())


def _xdg(environment: Mapping[str, str], variable: str, default: str) -> Path:
    value = environment.get(variable, "")
    return Path(value) if os.path.isabs(value) else home(environment) / default


def config_home(environment: Mapping[str, str]) -> Path:
    return _xdg(environment, "XDG_CONFIG_HOME", ".config")


def data_home(environment: Mapping[str, str]) -> Path:
    return _xdg(environment, "XDG_DATA_HOME", ".local/share")


def config_file(environment: Mapping[str, str]) -> Path:
    return config_home(environment) / "sandboxd/config.toml"


def data_dir(environment: Mapping[str, str]) -> Path:
    """Holds what outlives a sandbox: homes, profiles and recordings."""
    return data_home(environment) / "sandboxd"


def recordings_dir(environment: Mapping[str, str]) -> Path:
    return data_dir(environment) / "recordings"


def slug(name: str) -> str:
    """The part of a user's text that is safe in a file or unit name. Several texts can share one."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", name)[:48].strip("-") or "sandbox"


def folder_name(name: str) -> str:
    """A file name that only this text has."""
    if slug(name) == name:
        return name
    return f"{slug(name)}.{hashlib.sha256(name.encode()).hexdigest()[:16]}"


def sandboxes_dir() -> Path:
    return Path(runtime_dir(), "sandboxes")


class SandboxPaths:
    """One sandbox's runtime files. Its apps see `inside` and nothing else of them."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.identity = root / "identity.json"
        self.log = root / "log"
        self.old_log = root / "log.1"
        self.keeper_socket = root / "keeper"
        self.leader_socket = root / "leader"
        self.exec_socket = root / "exec"
        self.mcp_socket = root / "mcp"
        self.view_socket = root / "view"
        self.control_socket = root / "control"
        self.inside = root / "run"
        self.x_socket = self.inside / "X"
        self.xauthority = self.inside / "Xauthority"
        self.bus_socket = self.inside / "bus"
        self.i3_socket = self.inside / "i3.sock"
        self.tmp = self.inside / "tmp"


class RecordingPaths:
    """One recording's files."""

    VERSION = 1

    def __init__(self, root: Path) -> None:
        self.root = root
        self.timeline = root / "timeline.jsonl"
        self.frames = root / "frames"

    def frame(self, entry: int) -> Path:
        return self.frames / f"{entry:06}.jpg"
