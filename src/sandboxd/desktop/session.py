"""A running desktop, as the code that drives it sees it."""

from dataclasses import dataclass, field
from pathlib import Path

from sandboxd.settings import Settings
from sandboxd.system.processes import Spawner


@dataclass
class Session:
    """X, i3, the bus and the AT-SPI registry are up. DISPLAY and XAUTHORITY in `os.environ` are theirs."""

    display: str
    bus_address: str
    """One private bus is both the session bus and the accessibility bus."""
    i3_socket: Path
    runtime_dir: Path
    """Private, and removed with the sandbox."""
    settings: Settings
    spawner: Spawner
    first_ref: int = 1
    """Lower refs belong to an earlier desktop of this conversation."""
    service_pids: set[int] = field(default_factory=set)
    """Processes that serve the desktop. Any other counts as a program of the user's and keeps it alive."""
