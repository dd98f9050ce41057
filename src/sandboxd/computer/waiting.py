"""Waiting on the screen's pixels."""

import asyncio
import time
from collections.abc import AsyncIterator

from PIL import ImageChops

from sandboxd.computer.computer import Computer
from sandboxd.computer.screen_text import squeezed

_LOOK_EVERY = 0.04
_CARET_AREA = 400


async def until_still(computer: Computer, seconds: float, timeout: float) -> bool:
    """Wait until nothing larger than a caret has changed for `seconds`."""
    screen = computer.x.screen
    deadline = time.monotonic() + timeout
    computer.x.ring.hide()
    version, last = screen.version(), computer.camera.grab(screen.rect)
    still_at = time.monotonic() + seconds
    while (remaining := min(still_at, deadline) - time.monotonic()) > 0:
        if await screen.changed(version, remaining):
            version, image = screen.version(), computer.camera.grab(screen.rect)
            left, top, right, bottom = ImageChops.difference(last, image).getbbox() or (0, 0, 0, 0)
            if (right - left) * (bottom - top) > _CARET_AREA:
                last, still_at = image, time.monotonic() + seconds
            await asyncio.sleep(_LOOK_EVERY)
    return still_at <= deadline


async def until_text(computer: Computer, text: str, gone: bool, timeout: float) -> str | None:
    """Wait until OCR finds text in the active window, or no longer does. None when the time is up."""
    async for _ in _redraws(computer, timeout):
        window = computer.x.windows.active()
        region = computer.camera.clip(window.rect) if window else computer.x.screen.rect
        blocks = await computer.screen_text.read(region)
        ref = next((ref for ref, block in blocks.items() if squeezed(text) in squeezed(block.text)), None)
        is_there = squeezed(text) in squeezed("".join(block.text for block in blocks.values()))
        if gone and not is_there:
            return f"OCR no longer finds {text[:100]!r}."
        if is_there and not gone:
            return f"OCR found [{ref}] {blocks[ref].text[:300]}" if ref else f"OCR found {text[:100]!r}."
    return None


async def _redraws(computer: Computer, timeout: float) -> AsyncIterator[None]:
    """Yields at once, and again whenever the screen has been drawn on since."""
    deadline = time.monotonic() + timeout
    while True:
        computer.x.ring.hide()
        version = computer.x.screen.version()
        is_last = time.monotonic() >= deadline
        yield
        if is_last or not await computer.x.screen.changed(version, deadline - time.monotonic()):
            return
        await asyncio.sleep(_LOOK_EVERY)
