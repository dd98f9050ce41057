"""Starting an app and waiting for its window."""

import asyncio
import contextlib
import os
import re
import time
from typing import NamedTuple

from sandboxd.computer import commands
from sandboxd.computer.elements import Elements
from sandboxd.errors import ToolError
from sandboxd.system.processes import Program, Spawner, descendants_of, describe_exit
from sandboxd.x11.client import XClient
from sandboxd.x11.windows import Window

_SPLASH_DEADLINE = 30.0
_TREE_DEADLINE = 10.0
_HAND_OFF = 0.5
_OUTPUT_SHOWN = 1500


class Launch(NamedTuple):
    program: Program
    argv: list[str]
    window: Window | None
    is_starting: bool


def last_output(program: Program) -> str:
    return program.output()[-_OUTPUT_SHOWN:]


class Launcher:
    def __init__(self, x: XClient, elements: Elements, spawner: Spawner) -> None:
        self._x = x
        self._elements = elements
        self._spawner = spawner
        self._sessions: set[int] = set()

    async def launch(self, command: str, patience: float) -> Launch:
        """Raises ToolError if the program cannot be run, or fails before it shows a window."""
        argv, environment = self._elements.prepare_launch(
            *commands.resolve(command, self._spawner.environment, self._spawner.cwd)
        )
        known = {window.id for window in self._x.windows.all()}
        try:
            program = self._spawner.spawn(argv, environment=environment)
        except OSError as error:
            raise ToolError(
                f"Cannot run {argv[0][:200]!r}: {error.strerror}.", "Check that it is an executable program."
            ) from None
        self._sessions.add(program.pid)
        exit_watch = asyncio.create_task(program.wait())
        exit_watch.add_done_callback(lambda _: self._x.connection.wake())
        try:
            window = await self._await_window(program, known, patience)
        finally:
            exit_watch.cancel()
        if window:
            await self.until_ready(window)
            window = self._x.windows.get(window.id)
        if program.status and not window:
            raise _failure(program)
        return Launch(program, argv, window, not window and _has_processes(program))

    async def until_ready(self, window: Window) -> None:
        await self._x.windows.ping(window, _TREE_DEADLINE)
        await self._elements.until_readable(window, _TREE_DEADLINE)

    async def _await_window(self, program: Program, known: set[int], patience: float) -> Window | None:
        windows, until = self._x.windows, self._x.connection.until

        def shown() -> list[Window]:
            return [w for w in windows.all() if w.id not in known and self._may_own(program, w)]

        def main() -> Window | None:
            return next((window for window in reversed(shown()) if window.kind != "splash"), None)

        deadline = time.monotonic() + patience
        await until(lambda: main() or program.status is not None, patience)
        if program.status == 0 and _has_processes(program):  # A wrapper has left the app in the background.
            await until(main, deadline - time.monotonic())
        elif (
            program.status == 0 and known
        ):  # It may have passed the request to an instance that runs already.
            await until(main, min(_HAND_OFF, deadline - time.monotonic()))
        if shown() or any(popup.kind == "splash" for popup in windows.popups()):
            await until(lambda: main() or program.status, _SPLASH_DEADLINE)
        return main()

    def _may_own(self, program: Program, window: Window) -> bool:
        """All but the late window of an app that was launched earlier."""
        session = _session_of(window.pid)
        return program.status is not None or session == program.pid or session not in self._sessions


def _session_of(pid: int | None) -> int | None:
    with contextlib.suppress(OSError):
        return os.getsid(pid) if pid else None
    return None


def _has_processes(program: Program) -> bool:
    return program.status is None or program.pid in map(_session_of, descendants_of(os.getpid()))


def _failure(program: Program) -> ToolError:
    output = last_output(program)
    hint = "Fix the command, or what its output names."
    if re.search(r"(?i)cgroup|\bsnap|systemd|flatpak", output):
        hint = (
            "Snaps and other apps that need the user's systemd cannot run in a sandbox. "
            "Use a .deb, AppImage or tarball build."
        )
    said = f"Its output:\n{output}\n" if output else "It printed nothing."
    return ToolError(
        f"{program.name} {describe_exit(program.status or 0)} before it showed a window. {said}", hint
    )
