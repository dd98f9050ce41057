"""The ring that shows a watcher where a click landed."""

import asyncio
import math
from typing import Any

from Xlib import X
from Xlib.ext import composite, shape

from sandboxd.x11.connection import Connection
from sandboxd.x11.windows import Windows

_RADIUS = 18
_WIDTH = 4
_RED = 0xFF2020
_SECONDS = 1.5
_DELAY = 0.005


class Ring:
    """While it shows, the server keeps the pixels beneath it, so `hide` needs no repaint from the app."""

    def __init__(self, connection: Connection, windows: Windows) -> None:
        self._x = connection
        self._windows = windows
        self._window: Any = None
        self._showing = False
        self._kept: set[int] = set()
        self._due: asyncio.TimerHandle | None = None
        self._expiry: asyncio.TimerHandle | None = None

    def show(self, x: int, y: int) -> None:
        """Soon, so that the reply to the click does not wait for it."""
        self.hide()
        if all(map(self._x.display.has_extension, (composite.extname, shape.extname))):
            self._due = asyncio.get_running_loop().call_later(_DELAY, self._draw, x, y)

    def close(self) -> None:
        for timer in filter(None, (self._due, self._expiry)):
            timer.cancel()

    def _draw(self, x: int, y: int) -> None:
        self._window = self._window or self._create()
        reach = (-_RADIUS, 0, _RADIUS)
        points = [(x + dx, y + dy) for dx in reach for dy in reach]
        beneath = set(self._windows.children_at(self._x.root.id, points))
        for window_id in beneath - self._kept - {0}:
            self._x.window(window_id).composite_redirect_window(composite.RedirectAutomatic)
            self._kept.add(window_id)
        self._window.configure(x=x - _RADIUS, y=y - _RADIUS, stack_mode=X.Above)
        self._window.map()
        self._x.display.flush()
        self._showing = True
        if self._expiry:
            self._expiry.cancel()
        self._expiry = asyncio.get_running_loop().call_later(_SECONDS, self._expire)

    def hide(self) -> None:
        if self._due:
            self._due.cancel()
        self._unmap()

    def _unmap(self) -> None:
        if self._showing:
            self._showing = False
            self._window.unmap()
            self._x.sync()

    def _expire(self) -> None:
        self._unmap()
        while self._kept:
            self._x.window(self._kept.pop()).composite_unredirect_window(composite.RedirectAutomatic)
        self._x.display.flush()

    def _create(self) -> Any:
        side = 2 * _RADIUS
        window = self._x.root.create_window(
            0, 0, side, side, 0, X.CopyFromParent, background_pixel=_RED, override_redirect=True
        )
        strips = []
        for row in range(side):
            height = row + 0.5 - _RADIUS
            outer, inner = (
                round(math.sqrt(max(0, r * r - height * height))) for r in (_RADIUS, _RADIUS - _WIDTH)
            )
            strips += [(_RADIUS - outer, row, outer - inner, 1), (_RADIUS + inner, row, outer - inner, 1)]
        window.shape_rectangles(shape.SO.Set, shape.SK.Bounding, X.Unsorted, 0, 0, strips)
        window.shape_rectangles(shape.SO.Set, shape.SK.Input, X.Unsorted, 0, 0, [])
        return window
