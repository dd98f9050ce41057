"""What the daemon and a sandbox's own processes tell each other.

A sandbox outlives an upgrade of the daemon, so `Identity` and `Status` may gain fields with defaults, and no more.
"""

from enum import StrEnum
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from sandboxd.paths import SandboxPaths, sandboxes_dir
from sandboxd.settings import Settings


class Result(StrEnum):
    """Why a sandbox ended, as `SandboxRemoved` gives it."""

    TERMINATED = "terminated"
    STOPPED = "stopped"
    RELEASED = "released"
    ABANDONED = "abandoned"
    IDLE = "idle"
    TIMEOUT = "timeout"
    OOM_KILL = "oom-kill"
    WINDOW_CLOSED = "window-closed"
    START_FAILED = "start-failed"
    X_DIED = "x-server-died"
    BUS_DIED = "bus-died"
    WM_DIED = "window-manager-died"
    REGISTRY_DIED = "registry-died"
    LEADER_DIED = "leader-died"
    KEEPER_DIED = "keeper-died"


EXPLANATIONS: dict[str, str] = {
    Result.TERMINATED: "it was stopped on request",
    Result.STOPPED: "it was stopped through systemd or by a signal",
    Result.RELEASED: "its last holder released it",
    Result.ABANDONED: "every client that held it had exited",
    Result.IDLE: "it was idle for too long",
    Result.TIMEOUT: "it reached its limit on run time",
    Result.OOM_KILL: "it ran out of memory",
    Result.WINDOW_CLOSED: "its window on the person's screen was closed",
    Result.START_FAILED: "it failed to start",
    Result.X_DIED: "its X server died",
    Result.BUS_DIED: "its message bus died",
    Result.WM_DIED: "its window manager kept dying",
    Result.REGISTRY_DIED: "its accessibility registry kept dying",
    Result.LEADER_DIED: "its leader process died",
    Result.KEEPER_DIED: "its keeper process died",
}


class Identity(BaseModel):
    """The fixed facts of a sandbox. Kept on disk, for a daemon that must adopt or sweep it."""

    id: str
    name: str
    client: str
    unit: str
    """Empty without systemd."""
    home: Path
    profile: str
    workspace: Path
    width: int
    height: int
    confinement: str
    held: bool
    """False for a sandbox that lives until it is stopped."""
    timestamp: float

    def paths(self) -> SandboxPaths:
        return SandboxPaths(sandboxes_dir() / self.id)


class Spec(BaseModel):
    """All that is needed to start a sandbox."""

    identity: Identity
    root: Path
    settings: Settings
    environment: dict[str, str]
    """What apps inherit from the client."""
    host: dict[str, str]
    """DISPLAY and XAUTHORITY of the person's screen, for Xephyr alone."""
    hidden: list[Path]
    real_homes: list[Path]
    holder: int | None
    first_ref: int


class Status(BaseModel):
    """What changes. The keeper sends the whole of it at every change."""

    state: Literal["opening", "running", "closing"] = "opening"
    keeper: int = 0
    leader: int = 0
    holders: list[int] = []
    display: str = ""
    backend: str = ""
    containment: str = ""
    exposures: list[str] = []
    """What the confinement level promises to hide, but this machine cannot."""
    environment: dict[str, str] = {}
    taken_over: bool = False
    recording: str = ""
    """The folder of its recording, if it makes one."""
    stop_grace: float = 0
    result: str = ""
    error: list[str] | None = None
