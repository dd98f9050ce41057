"""Waiting on the screen's pixels, and for text that either a tree or OCR may show."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import TypeVar

from PIL import ImageChops

from sandboxd.a11y import roles
from sandboxd.computer.computer import Computer
from sandboxd.computer.refs import TextBlock
from sandboxd.computer.screen_text import squeezed
from sandboxd.errors import ToolError
from sandboxd.model import Rect

_LOOK_EVERY = 0.04
"""Drawing wakes a wait. This pause only keeps an animation from waking it for every frame."""
_CARET_AREA = 400

T = TypeVar("T")


async def has_tree(computer: Computer) -> bool:
    """False if the active window is one that only OCR can read."""
    window = computer.x.windows.active()
    return window is None or await computer.elements.has_tree(window)


async def by_tree_or_ocr(
    computer: Computer,
    by_tree: Callable[[float], Awaitable[T]],
    by_ocr: Callable[[float], Awaitable[T]],
    timeout: float,
) -> T:
    """Give the time to the search that suits the active window, and choose anew if another becomes active."""
    deadline = time.monotonic() + timeout
    while True:
        async with _until_focus_moves(computer, timeout=deadline - time.monotonic()):
            search = by_tree if await has_tree(computer) else by_ocr
            return await search(max(0, deadline - time.monotonic()))


@contextlib.asynccontextmanager
async def _until_focus_moves(computer: Computer, timeout: float) -> AsyncIterator[None]:
    """Abandon the block if another window becomes active within `timeout`."""

    def active_id() -> int | None:
        window = computer.x.windows.active()
        return window.id if window else None

    async def watch(first: int | None) -> None:
        if await computer.x.connection.until(lambda: active_id() != first, timeout):
            limit.reschedule(0)

    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(None) as limit:
            watcher = asyncio.create_task(watch(active_id()))
            try:
                yield
            finally:
                watcher.cancel()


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
    async for blocks in _readings(computer, timeout):
        ref = next((ref for ref, block in blocks.items() if squeezed(text) in squeezed(block.text)), None)
        is_there = squeezed(text) in squeezed("".join(block.text for block in blocks.values()))
        if gone and not is_there:
            return f"OCR no longer finds {text[:100]!r}."
        if is_there and not gone:
            return f"OCR found [{ref}] {blocks[ref].text[:300]}" if ref else f"OCR found {text[:100]!r}."
    return None


async def until_block(computer: Computer, names: Sequence[str], timeout: float) -> int:
    """The ref of the one block of the active window whose text is the first of `names` that OCR finds."""
    blocks: dict[int, TextBlock] = {}
    async for blocks in _readings(computer, timeout):
        for name in names:
            refs = [
                ref
                for ref, block in blocks.items()
                if _caption(block.text) == _caption(name) and _is_of_active_app(computer, block)
            ]
            if len(refs) == 1:
                return refs[0]
            if refs:
                places = ", ".join(f"[{ref}] at {blocks[ref].rect.centre}" for ref in refs[:10])
                raise ToolError(f"{name[:60]!r} stands in {len(refs)} places: {places}.", "Give a ref.")
    seen = ", ".join(f"[{ref}] {block.text[:40]}" for ref, block in list(blocks.items())[:30])
    raise ToolError(
        f"The active window has no tree, and OCR finds no block that is {' or '.join(map(repr, names)):.200}.",
        f"It reads: {seen or 'nothing'}. Give a ref, or app to search another app.",
    )


async def block_on_canvas(computer: Computer, names: Sequence[str]) -> int | None:
    """The ref of such a block, if the tree says nothing of that spot: a sheet's cell, a drawing's caption."""

    async def is_blank(place: Rect) -> bool:
        under, _ = await computer.elements.near(*place.centre)
        return not under or not (under.name or under.role in roles.TEXT_FIELDS)

    window = computer.x.windows.active()
    # OCR is dear, so it is kept for windows whose very middle the tree does not describe.
    if window and await is_blank(window.rect):
        with contextlib.suppress(ToolError):
            ref = await until_block(computer, names, 0)
            if await is_blank(await computer.elements.locate(await computer.elements.resolve(ref))):
                return ref
    return None


def _is_of_active_app(computer: Computer, block: TextBlock) -> bool:
    under, active = computer.x.windows.at(*block.rect.centre), computer.x.windows.active()
    return not under or not active or under.kind == "popup" or under.pid == active.pid


def _caption(text: str) -> str:
    return squeezed(text).rstrip(":：.…") or text


async def _readings(computer: Computer, timeout: float) -> AsyncIterator[dict[int, TextBlock]]:
    """The text of the open menu, or else the active window: at once, and whenever the screen is drawn on."""
    deadline = time.monotonic() + timeout
    while True:
        computer.x.ring.hide()
        version = computer.x.screen.version()
        is_last = time.monotonic() >= deadline
        window = next(reversed(computer.x.windows.menus()), None) or computer.x.windows.active()
        region = computer.camera.clip(window.rect) if window else computer.x.screen.rect
        yield await computer.screen_text.read(region)
        if is_last or not await computer.x.screen.changed(version, deadline - time.monotonic()):
            return
        await asyncio.sleep(_LOOK_EVERY)
