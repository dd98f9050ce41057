"""Pointer events through XTEST."""

import contextlib
from collections.abc import Iterator

from Xlib import X

from sandboxd.x11.connection import Connection

BUTTONS = {"left": 1, "middle": 2, "right": 3}
WHEEL = {"up": 4, "down": 5, "left": 6, "right": 7}
_BETWEEN_CLICKS_MS = 3
"""Chromium counts no double click if both presses have the same time stamp."""


class Pointer:
    def __init__(self, connection: Connection) -> None:
        self._x = connection

    def move(self, x: int, y: int) -> None:
        self._x.display.xtest_fake_input(X.MotionNotify, x=x, y=y)
        self._x.display.flush()

    def click(self, button: int, count: int = 1) -> None:
        for done in range(count):
            delay = _BETWEEN_CLICKS_MS if done and button in BUTTONS.values() else 0
            self._x.display.xtest_fake_input(X.ButtonPress, button, time=delay)
            self._x.display.xtest_fake_input(X.ButtonRelease, button)
        self._x.sync()

    @contextlib.contextmanager
    def holding(self, button: int) -> Iterator[None]:
        """Keep a button down for the length of a block, however it ends."""
        self._x.display.xtest_fake_input(X.ButtonPress, button)
        self._x.display.flush()
        try:
            yield
        finally:
            self._x.display.xtest_fake_input(X.ButtonRelease, button)
            self._x.sync()
