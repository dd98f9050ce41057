"""Point clicks, with evidence of where they landed."""

import contextlib
import functools
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from PIL import Image, ImageDraw

from sandboxd.computer.camera import Camera, Shot, changed_share, describe, encode
from sandboxd.computer.elements import Elements
from sandboxd.computer.input import Input
from sandboxd.computer.screen_text import ScreenText, squeezed
from sandboxd.errors import ToolError
from sandboxd.model import Rect
from sandboxd.settings import Settings
from sandboxd.x11.client import XClient
from sandboxd.x11.windows import Window

_PREVIEW = 480, 300
_NEAR = 64
_KEPT = 8


class _Seen(NamedTuple):
    text: str
    label: str
    rect: Rect


@dataclass
class Landing:
    """A point as it was just before the pointer went down on it."""

    x: int
    y: int
    preview: Shot
    verdict: str
    responded: bool
    at: float


def describe_change(share: float, where: str) -> str:
    degree = (
        "No visible" if share == 0 else "Tiny" if share < 0.005 else "Slight" if share < 0.05 else "Clear"
    )
    return f"{degree} change {where}" + (f" ({share:.1%})." if share >= 0.001 else ".")


class Clicks:
    def __init__(
        self,
        x: XClient,
        devices: Input,
        camera: Camera,
        elements: Elements,
        screen_text: ScreenText,
        settings: Settings,
    ) -> None:
        self.history: deque[Landing] = deque(maxlen=_KEPT)
        self._x = x
        self._input = devices
        self._camera = camera
        self._elements = elements
        self._screen_text = screen_text
        self._shows_ring = settings.click_ring

    async def click(
        self,
        x: int,
        y: int,
        button: int,
        count: int,
        modifiers: Sequence[str] = (),
        expect: str | None = None,
    ) -> Landing:
        act = functools.partial(self._input.click, x, y, button, count, modifiers)
        landing = await self._witness(x, y, act, expect)
        self.history.append(landing)
        return landing

    async def drag(self, start: tuple[int, int], end: tuple[int, int], button: int, steps: int) -> Landing:
        self._input.check_point(*end)
        region = self._around(*end)
        before, window = self._camera.grab(region), self._x.windows.at(*end)
        landing = await self._witness(*start, functools.partial(self._input.drag, start, end, button, steps))
        change = describe_change(changed_share(before, self._camera.grab(region)), "there")
        landing.verdict += f" Dropped at ({end[0]},{end[1]}) {_place(window)}. {change}"
        self._ring(*end)
        return landing

    def _around(self, x: int, y: int) -> Rect:
        return self._camera.clip((x - _PREVIEW[0] // 2, y - _PREVIEW[1] // 2, *_PREVIEW))

    def _ring(self, x: int, y: int) -> None:
        if self._shows_ring:
            self._x.ring.show(x, y)

    async def _witness(
        self, x: int, y: int, act: Callable[[], Awaitable[None]], expect: str | None = None
    ) -> Landing:
        self._input.check_point(x, y)
        region = self._around(x, y)
        pixels = self._camera.pixels(region)
        window = self._x.windows.at(x, y)
        blocker = window and self._x.windows.blocker(window)
        seen = await self._from_tree(x, y) if window else []
        expectation = await self._check(expect, x, y, seen, pixels.image(), region) if expect else ""
        await act()
        before = pixels.image()
        responded = await self._input.await_frame()
        share = changed_share(before, self._camera.grab(region))
        self._ring(x, y)
        if window and not seen:
            band = Rect(region.x, y - _NEAR, region.w, 2 * _NEAR).clip(region) or region
            with contextlib.suppress(ToolError):  # The click has happened, with OCR or without.
                seen = await self._from_pixels(
                    before.crop((0, band.y - region.y, band.w, band.y - region.y + band.h)), band
                )
        verdict = (
            f"{_place(window)}{_surroundings(seen, x, y)}. {expectation}{describe_change(share, 'around it')}"
        )
        if blocker:
            await self._x.windows.focus(blocker.id)  # The window manager gave it to what was clicked.
            verdict += f" ⚠️ That window takes no input until the dialog {blocker} is answered."
        return Landing(x, y, _preview(before, region, x, y), verdict, responded, time.monotonic())

    async def _from_tree(self, x: int, y: int) -> list[_Seen]:
        under, around = await self._elements.near(x, y, _NEAR)
        return [
            _Seen(one.name, f"[{one.ref}] {one.role}" + (f" | {one.name[:60]}" if one.name else ""), one.rect)
            for one in filter(None, [under, *around])
        ]

    async def _from_pixels(self, image: Image.Image, region: Rect) -> list[_Seen]:
        blocks = await self._screen_text.recognise(image, region)
        return [_Seen(block.text, f'"{block.text[:60]}"', block.rect) for block in blocks]

    async def _check(
        self, expect: str, x: int, y: int, seen: list[_Seen], image: Image.Image, region: Rect
    ) -> str:
        def matching(candidates: list[_Seen]) -> list[_Seen]:
            found = [one for one in candidates if squeezed(expect) in squeezed(one.text)]
            return sorted(found, key=lambda one: _distance(one.rect, x, y))

        found = matching(seen)
        # The tree has a control's bounds. OCR has only its caption's, and the control reaches further.
        slack = 0
        if not found:
            slack = 12
            with contextlib.suppress(ToolError):
                found = matching(await self._from_pixels(image, region))
        if not found:
            return f"Expected {expect[:60]!r}: not seen near the point. "
        if _distance(found[0].rect, x, y) <= slack:
            return f"Expected {expect[:60]!r}: hit. "
        aim_x, aim_y = found[0].rect.centre
        raise ToolError(
            f"Not clicked: ({x},{y}) would have missed {found[0].label} by ({x - aim_x:+},{y - aim_y:+}).",
            f"Click x={aim_x}, y={aim_y}, or leave out expect.",
        )


def _place(window: Window | None) -> str:
    return f"in {window}" if window else "on no window"


def _distance(rect: Rect, x: int, y: int) -> float:
    return math.hypot(
        max(rect.x - x, 0, x - rect.x - rect.w + 1), max(rect.y - y, 0, y - rect.y - rect.h + 1)
    )


def _surroundings(seen: list[_Seen], x: int, y: int) -> str:
    under = next((one for one in seen if _distance(one.rect, x, y) <= 2), None)
    others = [one for one in seen if one.text and 2 < _distance(one.rect, x, y) <= _NEAR]
    words = f", on {under.label}" if under else ""
    if nearest := min(others, key=lambda one: _distance(one.rect, x, y), default=None):
        words += f", near {nearest.label} at ({nearest.rect.centre[0]},{nearest.rect.centre[1]})"
    return words


def _preview(image: Image.Image, region: Rect, x: int, y: int) -> Shot:
    left, top = x - region.x, y - region.y
    draw = ImageDraw.Draw(image)
    for colour, width in (("black", 3), ("red", 1)):
        for dx, dy in ((1, 0), (-1, 0), (0, 1), (0, -1)):
            draw.line((left + 3 * dx, top + 3 * dy, left + 16 * dx, top + 16 * dy), colour, width + 2)
    draw.rectangle((left - 1, top - 1, left + 1, top + 1), fill="red")
    picture = encode(image, full_colour=True)
    facts = {"kind": "click_preview", "x": x, "y": y, "crosshair": [left, top], "scale": 1}
    return Shot(picture, facts | describe(picture, region, image.size))
