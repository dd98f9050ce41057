"""The screen's pixels, and when they change."""

import asyncio
import contextlib
import importlib
import time
from typing import Any, NamedTuple

import mss
from mss.linux import xcb
from PIL import Image
from Xlib.ext import damage

from sandboxd.errors import ToolError
from sandboxd.model import Rect
from sandboxd.x11.connection import Connection

_RELEASE_AFTER = 10.0

# Finding the libraries takes 40 ms. At import, a fork server pays that once for all its sandboxes.
# If one is missing, the first capture says so.
with contextlib.suppress(mss.ScreenShotError):
    importlib.import_module("mss.linux.xshmgetimage")
    xcb.initialize()


class Pixels(NamedTuple):
    """A capture as the server gave it: blue, green, red and a spare byte."""

    data: bytearray
    size: tuple[int, int]

    def rows(self, rows: range) -> memoryview:
        stride = 4 * self.size[0]
        return memoryview(self.data)[rows.start * stride : rows.stop * stride]

    def image(self, rows: range | None = None) -> Image.Image:
        rows = rows or range(self.size[1])
        return Image.frombytes("RGB", (self.size[0], len(rows)), self.rows(rows), "raw", "BGRX")


class Screen:
    """The server reports one change and then keeps silent until `version` asks again, so idling is free."""

    def __init__(self, connection: Connection) -> None:
        self._x = connection
        size = connection.display.screen()
        self.rect = Rect(0, 0, size.width_in_pixels, size.height_in_pixels)
        self.changed_at = 0.0
        self._version = 0
        self._armed = False
        self._capture: mss.MSS | None = None
        self._release: asyncio.TimerHandle | None = None
        connection.display.damage_query_version()
        self._damage = connection.root.damage_create(damage.DamageReportNonEmpty)
        connection.listen(connection.display.extension_event.DamageNotify, self._on_damage)

    def version(self) -> int:
        """A number that is the same later only if no pixel was drawn meanwhile."""
        self._x.sync()
        if not self._armed:
            self._armed = True
            self._x.display.damage_subtract(self._damage)
            self._x.display.flush()
            version = self._version
            self._x.sync()
            return version
        return self._version

    async def changed(self, since: int, timeout: float) -> bool:
        """Wait for drawing after `version` returned `since`."""
        return await self._x.until(lambda: self._version != since, timeout)

    def grab(self, region: Rect) -> Image.Image:
        return self.pixels(region).image()

    def pixels(self, region: Rect) -> Pixels:
        """The pixels of a region that lies within the screen."""
        if self._capture is None:
            try:
                self._capture = mss.MSS(display=self._x.name)
            except mss.ScreenShotError as error:
                raise ToolError(
                    f"Cannot capture the screen: {error}.",
                    "It needs the packages libxcb-randr0, libxcb-render0, libxcb-shm0 and libxcb-xfixes0.",
                ) from None
        if self._release:
            self._release.cancel()
        # The shared buffer is as large as the screen, which is much of an idle sandbox's memory.
        self._release = asyncio.get_running_loop().call_later(_RELEASE_AFTER, self.close)
        shot = self._capture.grab({"left": region.x, "top": region.y, "width": region.w, "height": region.h})
        return Pixels(shot.raw, (region.w, region.h))

    def close(self) -> None:
        if self._capture:
            self._capture.close()
            self._capture = None

    def _on_damage(self, _change: Any) -> None:
        self._version += 1
        self._armed = False
        self.changed_at = time.monotonic()
