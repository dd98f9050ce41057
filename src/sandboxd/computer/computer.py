"""A desktop, and all that observes it and acts on it."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Self

from sandboxd.computer.camera import Camera
from sandboxd.computer.changes import Changes
from sandboxd.computer.clicks import Clicks
from sandboxd.computer.elements import Elements
from sandboxd.computer.input import Input
from sandboxd.computer.launcher import Launcher
from sandboxd.computer.lock import ScreenLock
from sandboxd.computer.refs import Refs
from sandboxd.computer.screen_text import ScreenText
from sandboxd.computer.windows import Arranger
from sandboxd.desktop.session import Session
from sandboxd.x11.client import XClient


class Computer:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.gate: Callable[[], Awaitable[None]] | None = None
        """Awaited before each action. It may wait, or refuse with ToolError."""
        self.x = XClient(session.display)
        self.refs = Refs(session.first_ref)
        self.input = Input(self.x, session.settings)
        self.elements = Elements(session, self.refs, self.x, self.input)
        self.camera = Camera(self.x, session)
        self.screen_text = ScreenText(self.camera, self.refs, session)
        self.clicks = Clicks(
            self.x, self.input, self.camera, self.elements, self.screen_text, session.settings
        )
        self.launcher = Launcher(self.x, self.elements, session.spawner)
        self.arranger = Arranger(self.x.windows, self.x.screen.rect, session.i3_socket)
        self.since_last_reply = Changes(self.x.windows)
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
