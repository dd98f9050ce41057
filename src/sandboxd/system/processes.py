"""Starting, reaping and ending the processes below this one."""

import asyncio
import contextlib
import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from sandboxd.system import linux

_TAIL_BYTES = 4096
_PIPE_BYTES = 1 << 16


def describe_exit(status: int) -> str:
    """Words for a status in the form of `Popen.returncode`."""
    if status >= 0:
        return f"exited with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"


def children_of(pid: int) -> list[int]:
    found: list[int] = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for task in os.listdir(f"/proc/{pid}/task"):
            with (
                contextlib.suppress(FileNotFoundError, ProcessLookupError),
                open(f"/proc/{pid}/task/{task}/children", "rb", buffering=0) as children,
            ):
                found += map(int, children.read().split())
    return found


def descendants_of(pid: int) -> list[int]:
    found = children_of(pid)
    for child in found:
        found += children_of(child)
    return found


def send_signal(pid: int, number: int) -> None:
    """Signal a process that may have ended, or become another user's through sudo."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)


def kill_descendants() -> None:
    """Kill and reap everything below this subreaper. Orphans come to us, so none is missed."""
    while victims := descendants_of(os.getpid()):
        for pid in victims:
            send_signal(pid, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            os.wait()
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass


async def readable(fd: int) -> None:
    """Wait until a descriptor can be read. A pidfd can once its process has ended."""
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    loop.add_reader(fd, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(fd)


class Program:
    """A child of the `Spawner`. Its pid is also its session and process group id."""

    def __init__(
        self, process: subprocess.Popen[bytes], name: str, log: Callable[[str, bytes], None]
    ) -> None:
        self.pid = process.pid
        self.name = name
        self.status: int | None = None
        self._process = process
        self._log = log
        self._ended = asyncio.Event()
        self._tail = b""
        if process.stdout:
            os.set_blocking(process.stdout.fileno(), False)
            asyncio.get_running_loop().add_reader(process.stdout, self._drain)

    async def wait(self) -> int:
        """The exit status, negative for a signal. Cancelling this leaves the program alone."""
        await self._ended.wait()
        assert self.status is not None
        return self.status

    def output(self) -> str:
        """The end of what it has written to stdout and stderr."""
        self._drain()
        return self._tail.decode(errors="replace").strip()

    def signal_group(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)

    def _drain(self) -> None:
        pipe = self._process.stdout
        if pipe is None or pipe.closed:
            return
        with contextlib.suppress(BlockingIOError):
            if chunk := os.read(pipe.fileno(), _PIPE_BYTES):
                self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
                self._log(self.name, chunk)
            else:
                asyncio.get_running_loop().remove_reader(pipe)
                pipe.close()

    def _reaped(self, status: int) -> None:
        self.status = self._process.returncode = status
        self._ended.set()


class Spawner:
    """The one way a sandbox's leader starts programs.

    The leader is an init process: it reaps every child, so `subprocess` and asyncio cannot wait for any.
    """

    def __init__(self, environment: Mapping[str, str], cwd: Path, log: Callable[[str, bytes], None]) -> None:
        self.environment = dict(environment)
        self.cwd = cwd
        self.reaped = asyncio.Event()
        self._log = log
        self._running: dict[int, Program] = {}
        asyncio.get_running_loop().add_signal_handler(signal.SIGCHLD, self._reap)

    def spawn(
        self,
        argv: Sequence[str],
        *,
        name: str | None = None,
        environment: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        stdio: Sequence[int] = (subprocess.DEVNULL, subprocess.PIPE, subprocess.STDOUT),
        pass_fds: Sequence[int] = (),
    ) -> Program:
        """Start a program, by default with the apps' environment and its output in the sandbox's log.

        Raises OSError if it cannot be run.
        """
        # The workspace may have been deleted since the sandbox started.
        folder = cwd or (self.cwd if os.path.isdir(self.cwd) else self.environment.get("HOME"))
        process = subprocess.Popen(
            argv,
            env=self.environment if environment is None else environment,
            cwd=folder,
            stdin=stdio[0],
            stdout=stdio[1],
            stderr=stdio[2],
            pass_fds=pass_fds,
            start_new_session=True,
            # Only PID 1 takes its children along unasked. Asking costs a full fork.
            preexec_fn=None if os.getpid() == 1 else lambda: linux.signal_on_parent_death(signal.SIGKILL),
        )
        program = Program(process, name or os.path.basename(argv[0]), self._log)
        self._running[program.pid] = program
        return program

    def _reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if program := self._running.pop(ended[0], None):
                    program._reaped(os.waitstatus_to_exitcode(ended[1]))
        self.reaped.set()
