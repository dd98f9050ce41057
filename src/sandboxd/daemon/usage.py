"""What a sandbox uses: from its cgroup where that keeps count, else process by process."""

import contextlib
import mmap
from typing import NamedTuple

import psutil

from sandboxd.system import cgroups
from sandboxd.system.processes import descendants_of


class Usage(NamedTuple):
    memory: int
    cpu_seconds: float
    processes: int


def measure(keeper: int, unit: str) -> Usage:
    """Reads many files, so call it in a thread."""
    pids = [keeper, *descendants_of(keeper)] if keeper else []
    memory = cpu = None
    if (cgroup := cgroups.of_process(keeper)) and cgroup.name == unit:
        with contextlib.suppress(OSError):
            cpu = cgroups.counters((cgroup / "cpu.stat").read_text())["usage_usec"] / 1e6
            memory = int((cgroup / "memory.current").read_text())
    return Usage(
        # The keeper's pages are the fork server's.
        sum(map(_memory, pids[1:])) if memory is None else memory,
        sum(map(_cpu_seconds, pids)) if cpu is None else cpu,
        len(pids),
    )


def _memory(pid: int) -> int:
    """Less the files and libraries that sandboxes share. The proportional set would take forty times as long."""
    # psutil takes six times as long, which a list of many sandboxes would show.
    with contextlib.suppress(OSError), open(f"/proc/{pid}/statm", "rb", buffering=0) as statm:
        _, resident, shared, *_ = statm.read().split()
        return (int(resident) - int(shared)) * mmap.PAGESIZE
    return 0


def _cpu_seconds(pid: int) -> float:
    with contextlib.suppress(psutil.Error):
        times = psutil.Process(pid).cpu_times()
        return times.user + times.system + times.children_user + times.children_system
    return 0
