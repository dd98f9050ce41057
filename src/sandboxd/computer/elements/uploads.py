"""Giving a file to a page, through the file dialog that its button opens."""

import os

from sandboxd.a11y import facts, protocol, quirks
from sandboxd.a11y.node import Node
from sandboxd.computer.elements import wording
from sandboxd.computer.elements.results import Outcome
from sandboxd.computer.elements.targets import attempts
from sandboxd.computer.input import Input
from sandboxd.errors import ToolError
from sandboxd.model import Rect
from sandboxd.x11.client import XClient
from sandboxd.x11.windows import Window

_TO_OPEN = 15.0
_TO_CLOSE = 0.4
_TRIES = 12
_TO_SHOW = 1.0


class Uploads:
    def __init__(self, x: XClient, keys: Input) -> None:
        self._x = x
        self._input = keys

    async def choose_file(self, button: Node, label: str, place: Rect, path: str) -> Outcome:
        path = path if os.path.isfile(path) else path.strip()
        if not (os.path.isabs(path) and os.path.isfile(path)):
            raise ToolError(
                f"{label} is a button, and {wording.quote(path)} is not the absolute path of a file.",
                "Nothing was done. Give such a path to upload a file, or use click.",
            )
        dialog = await self._open_dialog(label, place)
        await self._input.settle(dialog, quiet=0.05, cap=0.3, patience=_TO_OPEN)
        await self._input.press("ctrl+l")
        await self._input.settle(dialog)
        await self._input.type_as_block(path)  # Key by key, the dialog's completion would join in.
        await self._accept(dialog, path)
        name = os.path.basename(path)
        async for _ in attempts(self._x, _TO_SHOW):
            if name in (await facts.ask(button, protocol.NAME) or ""):
                return Outcome("key", f"Chose the file {wording.quote(name)}, which the page now shows.")
        return Outcome(
            "key", f"Chose {wording.quote(path)} in the dialog of {label}, which does not show it."
        )

    async def _open_dialog(self, label: str, place: Rect) -> Window:
        windows = self._x.windows
        before = {window.id for window in windows.all()}

        def opened() -> Window | None:
            active = windows.active()
            return active if active and active.id not in before and active.kind == "dialog" else None

        # A page may open the dialog only for a real click.
        await self._input.click(place.x + min(place.w, place.h) // 2, place.centre[1])
        await self._x.connection.until(opened, _TO_OPEN)
        if not (dialog := opened()):
            raise ToolError(f"{label} was clicked, but opened no file dialog.", "See get_ui_tree.")
        return dialog

    async def _accept(self, dialog: Window, path: str) -> None:
        """The button is enabled on a timer, and a first click may only close the list of completions."""
        windows = self._x.windows
        await self._input.catch_up()
        for _ in range(_TRIES):
            if windows.uncover:
                await windows.uncover()  # The dialog may have outgrown the screen.
            if not (now := windows.get(dialog.id)):
                return
            await self._input.click(*quirks.accept_point(now.rect))
            await self._input.settle(now, patience=_TO_OPEN)
            if await self._x.connection.until(lambda: not windows.get(dialog.id), _TO_CLOSE):
                return
        raise ToolError(f"{dialog} did not take {wording.quote(path)}, and is still open.", "See screenshot.")
