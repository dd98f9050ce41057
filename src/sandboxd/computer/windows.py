"""Choosing a window by what an agent knows of it, and arranging windows through i3."""

import asyncio
import contextlib
import json
import struct
from collections.abc import Sequence
from pathlib import Path

from sandboxd.errors import ToolError
from sandboxd.model import Rect
from sandboxd.x11.windows import Window, Windows

_HEADER = struct.Struct("=6sII")
_RUN_COMMAND = 0
_DEADLINE = 3.0
_TITLE_BAR = 20


def parse_id(text: str) -> int:
    try:
        return int(text, 16 if "x" in text.lower() else 10)
    except ValueError:
        raise ToolError(f"{text[:40]!r} is not a window id.", "Take one from list_windows.") from None


def matching(
    windows: Windows, window_id: str | None, title: str | None, app: str | None = None
) -> list[Window]:
    found = windows.all()
    if window_id:
        number = parse_id(window_id)
        found = [window for window in found if window.id == number]
    if title:
        found = [window for window in found if title.strip().casefold() in window.title.casefold()]
    if app:
        name = app.strip().casefold()
        by_program = [w for w in found if name in f"{w.wm_class}\n{w.instance}\n{_program(w)}".casefold()]
        found = by_program or [window for window in found if name in window.title.casefold()]
    return found


def choose(
    windows: Windows, window_id: str | None = None, title: str | None = None, app: str | None = None
) -> Window:
    """The one window that is meant, by default the active one. Of an app's windows, the one in front."""
    active = windows.active()
    if not (window_id or title or app):
        if active is None:
            raise ToolError("No window has the focus.", overview(windows.all()))
        return active
    found = matching(windows, window_id, title, app)
    if app and found:
        return max(found, key=lambda window: (window == active, not window.hidden, window.id))
    found = [window for window in found if window.title == title] or found
    if len(found) == 1:
        return found[0]
    wanted = (window_id or title or app or "")[:100]
    if found:
        raise ToolError(f"{len(found)} windows match {wanted!r}.", f"Give window_id. {overview(found)}")
    raise ToolError(f"No window matches {wanted!r}.", overview(windows.all()))


def overview(windows: Sequence[Window]) -> str:
    if not windows:
        return "No window is open; start a program with launch_app."
    return f"Windows: {', '.join(map(str, windows[:12]))}{' and more' * (len(windows) > 12)}."


def _program(window: Window) -> str:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{window.pid}/comm").read_text(errors="replace")
    return ""


class Arranger:
    """Main windows are tabs of one container. A window with a place or size of its own floats above them."""

    def __init__(self, windows: Windows, screen: Rect, socket: Path) -> None:
        self._windows = windows
        self._screen = screen
        self._socket = socket
        self._placed: set[int] = set()
        self._pinned: set[int] = set()
        self._shelved: dict[int, Rect] = {}
        self._tidying = asyncio.Lock()
        windows.uncover = self.tidy

    async def tidy(self) -> None:
        """Make the active app wholly visible."""
        async with self._tidying:
            await self._shelve_others()
            await self._fit_to_screen()

    async def _shelve_others(self) -> None:
        """i3 keeps dialogs above every tab. So each is a tab itself while another app is in front."""
        everything, active = self._windows.all(), self._windows.active()
        if active is None:
            return
        shelved = set(self._shelved)
        fills_screen = not active.floating and active.rect.w > self._screen.w * 3 // 4
        for window in everything:
            belongs = window.pid == active.pid or window.transient_for == active.id
            covers = window.floating and fills_screen and active.id not in self._shelved
            with contextlib.suppress(ToolError):  # It may have closed meanwhile.
                if belongs and window.id in self._shelved:
                    await self._run(window, "floating enable")
                    await self._set(window, self._shelved.pop(window.id))
                elif covers and not belongs and window.id not in self._pinned:
                    self._shelved[window.id] = window.rect
                    await self._run(window, "floating disable")
        if self._shelved.keys() != shelved:
            await self._windows.ping(active, _DEADLINE)

    async def _fit_to_screen(self) -> None:
        """Shrink each dialog that has grown beyond the screen and so hides its buttons, as GTK's for files do."""
        width, height = self._screen.w - 2, self._screen.h - _TITLE_BAR - 1
        for window in self._windows.all():
            rect = window.rect
            if window.id not in self._placed and (
                rect.w > self._screen.w or (rect.h > self._screen.h - _TITLE_BAR and rect != self._screen)
            ):
                w, h = min(rect.w, width), min(rect.h, height)
                with contextlib.suppress(ToolError):  # It may have closed meanwhile.
                    await self._set(window, Rect(1 + (width - w) // 2, _TITLE_BAR + (height - h) // 2, w, h))
                await self._windows.ping(window, _DEADLINE)

    async def place(self, window: Window, x: int | None, y: int | None, w: int | None, h: int | None) -> None:
        """Set the client area. What is None stays as it is."""
        self._pinned.add(window.id)
        wanted = zip(self._shelved.pop(window.id, window.rect), (x, y, w, h), strict=True)
        await self._run(window, "fullscreen disable, floating enable, focus")
        await self._set(window, Rect(*(old if new is None else new for old, new in wanted)))

    async def _set(self, window: Window, goal: Rect) -> None:
        self._placed.add(window.id)
        # i3 counts its frame in, so the second round takes off what the first one was out by.
        frame = goal
        for _ in range(2):
            await self._run(
                window, f"resize set {frame.w} px {frame.h} px, move position {frame.x} px {frame.y} px"
            )
            actual = (self._windows.get(window.id) or window).rect
            if actual == goal:
                return
            frame = Rect(*(2 * wanted - got for wanted, got in zip(goal, actual, strict=True)))
            frame = frame._replace(w=max(frame.w, goal.w), h=max(frame.h, goal.h))

    async def maximize(self, window: Window) -> None:
        """Make the window a tab again, and end a split."""
        self._shelved.pop(window.id, None)
        await self._run(window, "fullscreen disable, floating disable, mark --add _tabs")
        await self._command("[tiling] move window to mark _tabs; unmark _tabs")
        await self._run(window, "layout tabbed, focus")

    async def side_by_side(self, left: Window, right: Window) -> None:
        self._shelved.pop(right.id, None)
        await self._run(right, "fullscreen disable, floating disable")
        await self.maximize(left)
        # A tab moves one place at a time, and out of the container from the last.
        for _ in self._windows.all():
            await self._run(right, "move right")
            moved = self._windows.get(right.id)
            if moved is None or moved.rect.x > moved.rect.w // 2:
                break
        await self._run(right, "focus")
        await self._run(left, "focus")

    async def _run(self, window: Window, command: str) -> None:
        await self._command(f"[id={window.id}] {command}")

    async def _command(self, command: str) -> None:
        try:
            async with asyncio.timeout(_DEADLINE):
                reader, writer = await asyncio.open_unix_connection(self._socket)
                with contextlib.closing(writer):
                    writer.write(_HEADER.pack(b"i3-ipc", len(command), _RUN_COMMAND) + command.encode())
                    _, length, _ = _HEADER.unpack(await reader.readexactly(_HEADER.size))
                    results = json.loads(await reader.readexactly(length))
        except (OSError, EOFError):
            raise ToolError("The window manager does not answer.", "Try again.") from None
        if fault := next((result["error"] for result in results if "error" in result), None):
            raise ToolError(f"The window manager refused: {fault}", "See list_windows.")
        await self._windows.sync_manager()
