import os
import time
from pathlib import Path


def until(check, timeout=20, what=None):
    """Polls until `check` returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (value := check()):
        assert time.monotonic() < deadline, (
            f"gave up waiting for {what() if callable(what) else what or check}"
        )
        time.sleep(0.01)
    return value


def _cpu_starved():
    """Seconds so far in which some task had to wait for a processor."""
    try:
        return int(Path("/proc/pressure/cpu").read_text().split()[4].removeprefix("total=")) / 1e6
    except OSError:
        return time.monotonic() * min(0.9, os.getloadavg()[0] // os.cpu_count())


def within(seconds, check, what=None):
    """As `until`, for a deadline that the product promises. Time lost to other work on the machine does not count."""
    began, starved = time.monotonic(), _cpu_starved()
    while not check():
        spent = time.monotonic() - began
        late = spent - (_cpu_starved() - starved) > seconds or spent > seconds + 20
        assert not late, (
            f"after {spent:.1f} s, still waiting for {what() if callable(what) else what or check}"
        )
        time.sleep(0.005)
