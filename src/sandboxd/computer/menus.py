"""Following a menu path by OCR, in an app that has no tree."""

import contextlib
from collections.abc import Sequence

from sandboxd.computer import waiting
from sandboxd.computer.computer import Computer
from sandboxd.computer.input import BUSY_AFTER
from sandboxd.errors import ToolError


async def choose(computer: Computer, names: Sequence[str]) -> None:
    await computer.input.close_menus()
    try:
        title = await _place_of(computer, names[0], 0)
        await _click(computer, title)
        if len(names) > 1 and not await _opened(computer, 1):
            await _choose_while_holding(computer, title, names)
            return
        for depth in range(1, len(names)):
            await _click(computer, await _item(computer, names, depth))
    except ToolError:
        await computer.input.close_menus()
        raise


async def _choose_while_holding(computer: Computer, title: tuple[int, int], names: Sequence[str]) -> None:
    """Athena menus show only while the button is down, and choose the item on which it is released."""
    pointer = computer.x.pointer
    with pointer.holding(1), contextlib.ExitStack() as on_failure:
        on_failure.callback(pointer.move, *title)
        for depth in range(1, len(names)):
            pointer.move(*await _item(computer, names, depth))
            await computer.input.settle()
        on_failure.pop_all()


async def _item(computer: Computer, names: Sequence[str], depth: int) -> tuple[int, int]:
    # A submenu opens after a delay, and may repeat a name of the menu that it hangs from.
    if not await _opened(computer, depth):
        raise ToolError(f"{names[depth - 1][:60]!r} opened no menu.", "See get_screen_text.")
    return await _place_of(computer, names[depth], BUSY_AFTER)


async def _opened(computer: Computer, count: int) -> bool:
    return await computer.x.connection.until(lambda: len(computer.x.windows.menus()) >= count, BUSY_AFTER)


async def _place_of(computer: Computer, name: str, patience: float) -> tuple[int, int]:
    ref = await waiting.until_block(computer, [name], patience)
    return (await computer.elements.locate(await computer.elements.resolve(ref))).centre


async def _click(computer: Computer, point: tuple[int, int]) -> None:
    await computer.input.click(*point)
    await computer.input.settle()
