"""Where the time of a row goes: CPU by process, and py-spy's samples of the daemon and its sandboxes."""

import contextlib
import itertools
import re
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import psutil

from benchmarks import install
from tests.rig.host import rig_processes

_SAMPLES_A_SECOND = 1000
_LINES = 10
# py-spy cannot tell that a thread sleeps when it is in another PID namespace.
_ASLEEP = ("EpollSelector.select ", "socket.accept ", "Condition.wait ", "recv_fds ")


class Profile:
    def __init__(self, run):
        self._run = run
        self._stacks_file = run.folder() / "stacks"
        self._stacks = Counter()
        self._cpu_ms = Counter()
        self._wall_ms = 0

    @contextlib.contextmanager
    def recording(self):
        with self._spying():
            before, began = _cpu_ms_by_thread(), time.monotonic()
            yield
            self._wall_ms += (time.monotonic() - began) * 1000
            for (name, _), ms in (_cpu_ms_by_thread() - before).items():
                self._cpu_ms[name] += ms

    def text(self, samples):
        own, inclusive = Counter(), Counter()
        for frames, count in self._stacks.items():
            own[frames[-1]] += count
            # What stands below the event loop is the same in every stack.
            in_loop = itertools.takewhile(lambda frame: ".run_forever " not in frame, reversed(frames))
            inclusive.update({frame: count for frame in in_loop if "(sandboxd/" in frame})
        del self._cpu_ms["py-spy"]
        total = self._stacks.total()
        lines = [f"{self._wall_ms / samples:.1f} ms a sample while profiled. CPU ms by process:"]
        lines += [f"{ms / samples:8.2f}  {name}" for name, ms in _largest(self._cpu_ms)]
        for title, counts in ("in the function itself", own), ("with what it calls", inclusive):
            lines.append(f"Share of {total} Python stacks, {title}:")
            lines += [f"{count / total:8.0%}  {frame}" for frame, count in _largest(counts)]
        return "\n".join(lines)

    @contextlib.contextmanager
    def _spying(self):
        if not (daemon := self._run.host.daemon()):
            yield
            return
        argv = [install.PYTHON / "bin/py-spy", "record", f"--pid={daemon.pid}", f"--rate={_SAMPLES_A_SECOND}"]
        argv += ["--subprocesses", "--nonblocking", "--nolineno", "--full-filenames", "--format=raw"]
        self._stacks_file.write_text("")
        with subprocess.Popen([*argv, "-o", self._stacks_file], stdout=subprocess.PIPE) as spy:
            if not spy.stdout.readline():
                raise PermissionError("py-spy cannot attach; it needs kernel.yama.ptrace_scope=0")
            # It announces itself before it has attached to the children and listens for SIGINT.
            time.sleep(0.3)
            try:
                yield
            finally:
                spy.send_signal(signal.SIGINT)
                spy.communicate()
        for line in self._stacks_file.read_text().splitlines():
            stack, _, count = line.rpartition(" ")
            stack = re.sub(r"\(/[^;]*/(?:src|site-packages|python3\.\d+)/", "(", stack)
            frames = tuple(stack.split(";"))
            if "(sandboxd/" in stack and not frames[-1].startswith(_ASLEEP):
                self._stacks[frames] += int(count)


def _largest(counts):
    return [(name, count) for name, count in counts.most_common(_LINES) if count > counts.total() / 200]


def _cpu_ms_by_thread():
    """The scheduler's own count, which is finer than the clock ticks of /proc/PID/stat."""
    found = Counter()
    for process in rig_processes() - {psutil.Process()}:
        with contextlib.suppress(OSError, ValueError):
            words = Path(f"/proc/{process.pid}/cmdline").read_text().split("\0")
            name = Path(f"/proc/{process.pid}/comm").read_text().strip()
            if name.startswith("python") or name == "sandboxd":
                script, *arguments = [Path(word).name for word in words[1:] if not word.startswith("-")]
                name = f"{script} {arguments[0]}" if script == "sandboxd" and arguments else script
            for thread in Path(f"/proc/{process.pid}/task").iterdir():
                found[name, thread.name] = int((thread / "schedstat").read_text().split()[0]) / 1e6
    return found
