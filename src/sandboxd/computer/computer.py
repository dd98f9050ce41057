"""A desktop, and all that observes it and acts on it."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Self

from sandboxd.computer.camera import Camera
from sandboxd.computer.clicks import Clicks
from sandboxd.computer.elements import Elements
from sandboxd.computer.input import Input
from sandboxd.computer.launcher import Launcher
from sandboxd.computer.lock import ScreenLock
from sandboxd.computer.refs import Refs
from sandboxd.computer.screen_text import ScreenText
from sandboxd.desktop.session import Session
from sandboxd.errors import ToolError
from sandboxd.x11.client import XClient
from sandboxd.x11.windows import Window


class Computer:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.gate: Callable[[], Awaitable[None]] | None = None
        """Awaited before each action. It may wait, or refuse with ToolError."""
        self.x = XClient(session.display)
        self.refs = Refs(session.first_ref)
        self.input = Input(self.x, session.settings)
        self.elements = Elements(session, self.refs, _Desk(self.x, self.input))
        self.camera = Camera(self.x, session)
        self.screen_text = ScreenText(self.camera, self.refs, session)
        self.clicks = Clicks(
            self.x, self.input, self.camera, self.elements, self.screen_text, session.settings
        )
        self.launcher = Launcher(self.x, self.elements, session.spawner)
        self._lock = ScreenLock()
        self._remarks: list[str] = []

    @classmethod
    async def open(cls, session: Session) -> Self:
        computer = cls(session)
        await computer.elements.open()
        return computer

    async def close(self) -> None:
        await self.elements.close()
        self.x.close()

    def has_windows(self) -> bool:
        return bool(self.x.windows.all())

    def notify(self, text: str) -> None:
        """Queue a remark to lead the next reply."""
        if text not in self._remarks:
            self._remarks.append(text)

    def take_remarks(self) -> list[str]:
        remarks, self._remarks = self._remarks, []
        return remarks

    @contextlib.asynccontextmanager
    async def acting(self, name: str) -> AsyncIterator[None]:
        """Pass the gate and hold the screen. A task that holds it already only passes the gate."""
        if self.gate:
            await self.gate()
        queued = self._lock.is_taken
        async with self._lock.held(name):
            if queued and self.gate:
                await self.gate()
            self.x.ring.hide()
            yield


class _Desk:
    """X11 in the terms of `elements.Desk`."""

    def __init__(self, x: XClient, devices: Input) -> None:
        self._x = x
        self._input = devices

    def windows(self) -> Sequence[Window]:
        active = self.active_window()
        return sorted(self._x.windows.all(), key=lambda window: (not window.hidden, window == active))

    def active_window(self) -> Window | None:
        return self._x.windows.active()

    def popups(self) -> Sequence[Window]:
        return [popup for popup in self._x.windows.popups() if popup.kind == "popup"]

    async def activate(self, window_id: int) -> None:
        if not await self._x.windows.activate(window_id):
            raise ToolError(f"Window {window_id} did not take the focus.", "See list_windows.")

    async def click(
        self, x: int, y: int, button: int = 1, modifiers: Sequence[str] = (), count: int = 1
    ) -> None:
        await self._input.click(x, y, button, count, modifiers)

    async def wheel(self, x: int, y: int, direction: str, notches: int) -> None:
        await self._input.wheel(x, y, direction, notches)

    async def press(self, combo: str) -> None:
        await self._input.press(combo)

    async def type(self, text: str) -> None:
        await self._input.type_text(text)
