"""The unified cgroup hierarchy."""

import contextlib
from pathlib import Path

# The second is where systemd's hybrid layout mounts it.
_MOUNTS = (Path("/sys/fs/cgroup"), Path("/sys/fs/cgroup/unified"))


def of_process(pid: int) -> Path | None:
    """The folder of a process's cgroup."""
    with contextlib.suppress(OSError, StopIteration):
        lines = Path(f"/proc/{pid}/cgroup").read_text().splitlines()
        member = next(line.removeprefix("0::/") for line in lines if line.startswith("0::/"))
        return next(mount for mount in _MOUNTS if (mount / "cgroup.controllers").exists()) / member
    return None


def controllers(cgroup: Path | None) -> set[str]:
    """The controllers that act on a cgroup. systemd accepts a limit for any other and ignores it."""
    return set((cgroup / "cgroup.controllers").read_text().split()) if cgroup else set()


def kill(cgroup: Path) -> None:
    """Kill every process in a cgroup, the caller included. Needs Linux 5.14."""
    with contextlib.suppress(OSError):
        (cgroup / "cgroup.kill").write_text("1")


def counters(text: str) -> dict[str, int]:
    """The contents of a flat-keyed file such as memory.events."""
    return {key: int(value) for key, value in map(str.split, text.splitlines())}
