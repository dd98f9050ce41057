"""Clocks and gauges."""

import contextlib
import os
import time
from pathlib import Path

import psutil


def cpu_ms(cgroup=None):
    """CPU time so far of a cgroup. By default that of the whole section: client, server, X and apps."""
    first_line = Path(cgroup or os.environ["RIG_CGROUP"], "cpu.stat").read_text().split()
    return int(first_line[1]) / 1000


class Watch:
    """Wall and CPU time of a `with` block."""

    reply_bytes = None
    around = contextlib.nullcontext
    """Entered before the clock starts. A profile puts itself here."""

    def __enter__(self):
        self._around = contextlib.ExitStack()
        self._around.enter_context(Watch.around())
        self._cpu_before = cpu_ms()
        self._began = time.monotonic()
        return self

    def __exit__(self, *_):
        self.ms = self.ms_until(time.monotonic())
        self.cpu_ms = cpu_ms() - self._cpu_before
        self._around.close()

    def ms_until(self, moment):
        """`moment` may come from another process: they all share the monotonic clock."""
        return (moment - self._began) * 1000


def until_calm(longest=6.0, window=0.2):
    """Lets programs finish starting. Animated ones never stop, so a quarter of a core counts as calm."""
    deadline = time.monotonic() + longest
    while time.monotonic() < deadline:
        before = cpu_ms() + _starved_ms()
        time.sleep(window)
        if cpu_ms() + _starved_ms() - before < window * 250:
            return


def _starved_ms():
    with contextlib.suppress(OSError):
        total = Path(os.environ["RIG_CGROUP"], "cpu.pressure").read_text().split()[4]
        return int(total.removeprefix("total=")) / 1000
    return 0


def pss_mib(processes):
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20


def until(check, what, timeout=10.0):
    """Polls each millisecond, for results that announce themselves in no other way."""
    deadline = time.monotonic() + timeout
    while not (value := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{what() if callable(what) else what} after {timeout:g} s")
        time.sleep(0.001)
    return value
