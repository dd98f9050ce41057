"""Using the pointer and the keyboard as a person would, and waiting for the app to catch up."""

import asyncio
import re
import time
from collections.abc import Sequence

from sandboxd.computer import activity
from sandboxd.errors import ToolError
from sandboxd.settings import Settings
from sandboxd.system.processes import children_of
from sandboxd.x11 import keysyms
from sandboxd.x11.client import XClient
from sandboxd.x11.pointer import WHEEL
from sandboxd.x11.windows import Window

BUSY_AFTER = 1.5
"""How long an app may take over one input before it counts as not responding."""

_TYPING_DEADLINE = 10.0
_FRAME = 0.02
_BEFORE_RETURN = 0.05
"""Apps answer new text on a timer, with completions or a search, which a person's Return never outruns."""
_BEFORE_RETURN_IN_DIALOG = 0.16
"""GTK's file chooser enables its default button 150 ms after the name changed, and drops a Return before."""
_WINDOW_CAP = 1.0
_MENU_DEPTH = 8
_KEYS_A_BURST = 256
_PASTE_FROM = 400
_UNTYPABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def typable(text: str) -> str:
    """The text with each kind of line end as one Return. Refuses what no key produces."""
    text = re.sub(r"\r\n?", "\n", text)
    if found := _UNTYPABLE.search(text):
        raise ToolError(
            f"The text holds U+{ord(found[0]):04X} at position {found.start()}, which cannot be typed.",
            "Nothing was typed. Use press_key for keys such as Escape or BackSpace.",
        )
    return text


class Input:
    """Callers hold the screen lock. No method leaves a key or button down, even when it is cancelled."""

    def __init__(self, x: XClient, settings: Settings) -> None:
        self._x = x
        self._paste_key = settings.paste_key or "shift+Insert"
        self._settled_at = 0.0

    def check_point(self, x: int, y: int) -> None:
        screen = self._x.screen.rect
        if not screen.contains(x, y):
            raise ToolError(
                f"({x},{y}) is outside the {screen.w}x{screen.h} screen.", "Coordinates are screen pixels."
            )

    async def click(
        self, x: int, y: int, button: int = 1, count: int = 1, modifiers: Sequence[str] = ()
    ) -> None:
        """Click at a point, after focusing the window there. Follow it with `settle`."""
        held = keysyms.parse_modifiers(list(modifiers))
        await self._approach(x, y)
        if not held:
            self._x.pointer.click(button, count)
            return
        await self._bind(held)
        with self._x.keyboard.holding(held):
            self._x.pointer.click(button, count)

    async def wheel(self, x: int, y: int, direction: str, notches: int) -> None:
        """Turn the wheel over a point. The focus stays where it is."""
        self.check_point(x, y)
        self._x.pointer.move(x, y)
        self._x.pointer.click(WHEEL[direction], notches)

    async def drag(self, start: tuple[int, int], end: tuple[int, int], button: int, steps: int) -> None:
        self.check_point(*end)
        await self._approach(*start)
        with self._x.pointer.holding(button):
            for step in range(1, steps + 1):
                await self._let_drag_follow()
                self._x.pointer.move(*(a + (b - a) * step // steps for a, b in zip(start, end, strict=True)))
            # Source and target agree on a drop only after further motion, and browsers do so on a timer.
            for nudge in (-1, 0, -1, 0):
                await self._let_drag_follow()
                self._x.pointer.move(abs(end[0] + nudge), end[1])
            await self.settle(quiet=0.05, cap=0.2)

    async def press(self, combo: str) -> None:
        """Press a combination such as `ctrl+s`. Follow it with `settle`."""
        keys = keysyms.parse_combo(combo)
        if keys == [keysyms.named("Return")]:
            await self._let_timers_fire(since=self._settled_at)
        await self._bind(keys)
        with self._x.keyboard.holding(keys):
            pass

    async def close_menus(self) -> None:
        for _ in range(_MENU_DEPTH):
            self._x.connection.sync()
            if not self._x.windows.menus():
                return
            await self.press("Escape")
            await self.settle()

    async def type_text(self, text: str) -> None:
        """Type at the caret. A newline is Return and a tab is Tab. Long lines are pasted."""
        text = typable(text)
        if text.endswith("\n") and not text.endswith("\n\n"):
            await self.type_text(text[:-1])
            await self.catch_up()
            await self._let_timers_fire(since=time.monotonic())
            text = "\n"
        keyboard = self._x.keyboard
        keyboard.prepare()
        pending = ""
        for run in re.split(r"([\n\t])", text):
            if run and pending.endswith("\n"):
                await self.type_keys(pending)
                await self.let_command_run()
                pending = ""
            if len(run) < _PASTE_FROM and (keyboard.capacity or not self._lacks_keys(run)):
                pending += run
                continue
            await self.type_keys(pending)
            await self.type_as_block(run)
            pending = ""
        await self.type_keys(pending)

    async def type_keys(self, text: str) -> None:
        """Key by key, with no pause."""
        keyboard = self._x.keyboard
        burst: list[int] = []
        foreign: set[int] = set()
        for keysym in map(keysyms.of_character, text):
            is_new = not keyboard.in_layout(keysym) and keysym not in foreign
            if len(burst) >= _KEYS_A_BURST or (is_new and len(foreign) >= keyboard.capacity):
                await self._tap(burst)
                await self.catch_up()
                burst, foreign = [], set()
            burst.append(keysym)
            if not keyboard.in_layout(keysym):
                foreign.add(keysym)
        await self._tap(burst)

    async def type_as_block(self, text: str) -> None:
        """Paste text, or type it if the app does not paste."""
        self._x.keyboard.prepare()
        # A first key replaces a selection, or opens a spreadsheet's cell, as pasting would not.
        typed = int(
            text[0] not in "\n\t" and (self._x.keyboard.capacity > 0 or not self._lacks_keys(text[0]))
        )
        await self.type_keys(text[0] if typed else "x")
        if not typed:
            await self.press("BackSpace")
        if text[typed:] and not await self.paste(text[typed:]):
            await self.type_keys(text[typed:])

    async def paste(self, text: str) -> bool:
        """Insert text as it is and put the clipboard back. False if the app did not take it."""
        # Terminals paste the primary selection on Shift+Insert.
        selections = (self._x.clipboard, self._x.primary)
        try:
            saved = [await selection.save() for selection in selections]
        except ToolError:
            return False
        window = self._x.windows.active()
        try:
            for selection in selections:
                selection.offer(selection.as_content(text))
            await self.catch_up()
            before = sum(selection.deliveries for selection in selections)

            def delivered() -> bool:
                return sum(selection.deliveries for selection in selections) > before

            await self.press(self._paste_key)
            await self.catch_up()
            taken = await self._x.connection.until(delivered, BUSY_AFTER)
            await self.settle(window, patience=_TYPING_DEADLINE)
            return taken or delivered()
        finally:
            for selection, content in zip(selections, saved, strict=True):
                selection.offer(content)

    async def settle(
        self,
        window: Window | None = None,
        *,
        quiet: float = _FRAME,
        cap: float = 0.05,
        patience: float = BUSY_AFTER,
    ) -> bool:
        """Wait until an app, by default the active one, has handled its input and drawn the result.

        Drawing has ended after `quiet` seconds without any, and an animation is given `cap` seconds.
        Windows that open or close extend the wait. False if the app did not respond within `patience`.
        """
        windows, screen = self._x.windows, self._x.screen
        window = window or windows.active()
        responded = not window or await self._has_handled(window, patience)
        await windows.sync_manager()
        if window and not window.answers_pings:
            quiet, cap = max(quiet, 2 * _FRAME), max(cap, 0.1)
        start = time.monotonic()
        while True:
            version = screen.version()
            now = time.monotonic()
            calm_at = max(start, screen.changed_at, windows.changed_at) + quiet
            give_up_at = min(max(start, windows.changed_at), start + _WINDOW_CAP) + cap
            if now >= min(calm_at, give_up_at):
                break
            if await screen.changed(version, min(calm_at, give_up_at) - now):
                await asyncio.sleep(quiet / 4)  # Or a busy app would wake us for each stroke.
        active = windows.active()
        if active and window and active.id != window.id and responded:
            await windows.ping(active, patience)
        self._settled_at = time.monotonic()
        return responded

    async def await_frame(self, window: Window | None = None) -> bool:
        """`settle` for when no input follows at once: it ends with the first frame that shows the result."""
        windows, screen = self._x.windows, self._x.screen
        window = window or windows.active()
        # A browser or terminal answers a ping before its other processes have done the work.
        if not window or not window.answers_pings or not window.pid or children_of(window.pid):
            return await self.settle(window)
        began = time.monotonic()
        screen.version()
        if not await windows.ping(window, BUSY_AFTER):
            return False
        # Toolkits handle all the input that they have read before they draw, at most a frame after the last.
        if screen.changed_at <= windows.echoed_at:
            due = max(began, screen.changed_at) + _FRAME
            await screen.changed(screen.version(), due - time.monotonic())
        is_idle = await activity.until_idle(self._x.connection, window.pid, _FRAME)
        await windows.sync_manager()
        if not is_idle or windows.changed_at > began - 2 * _FRAME:
            return await self.settle(window)
        self._settled_at = time.monotonic()
        return True

    async def _let_timers_fire(self, since: float) -> None:
        window = self._x.windows.active()
        delay = _BEFORE_RETURN_IN_DIALOG if window and window.kind == "dialog" else _BEFORE_RETURN
        if window and (age := time.monotonic() - since) < BUSY_AFTER:
            await asyncio.sleep(delay - age)  # An app's timer shows nothing when it fires.
            await self._has_handled(window, BUSY_AFTER)  # A starved app may not have run meanwhile.

    async def _approach(self, x: int, y: int) -> None:
        self.check_point(x, y)
        windows = self._x.windows
        self._x.pointer.move(x, y)
        target = windows.at(x, y)
        # While a menu is open, a change of focus would close it.
        if target and windows.get(target.id) and not windows.menus():
            await windows.focus((windows.blocker(target) or target).id)

    async def _let_drag_follow(self) -> None:
        # Toolkits merge the motion of one frame into one event, and do not tell when a frame ends.
        await asyncio.sleep(_FRAME / 2)
        if window := self._x.windows.active():
            await self._x.windows.ping(window, BUSY_AFTER)

    def _lacks_keys(self, text: str) -> bool:
        return bool(self._x.keyboard.unbound(map(keysyms.of_character, text)))

    async def _tap(self, burst: list[int]) -> None:
        await self._bind(burst)
        self._x.keyboard.tap(burst)

    async def _bind(self, wanted: list[int]) -> None:
        keyboard = self._x.keyboard
        keyboard.prepare()
        if keyboard.unbound(wanted):
            await self.catch_up()
            window = self._x.windows.active()
            if window and not window.answers_pings and keyboard.would_rebind(wanted):
                await self.settle(window, cap=_WINDOW_CAP)  # It may read its input on another thread.
            keyboard.bind(wanted)
            await self.catch_up()

    async def let_command_run(self) -> None:
        """LibreOffice puts off a Return or a shortcut until it is idle, and lets the next keys overtake it."""
        window = self._x.windows.active()
        if window and window.answers_pings and window.pid:
            await self.catch_up()
            await activity.until_idle(self._x.connection, window.pid, BUSY_AFTER)

    async def catch_up(self) -> None:
        """Wait until the active app has read all the keys sent so far."""
        window = self._x.windows.active()
        if window and not await self.has_read(window, _TYPING_DEADLINE):
            raise ToolError(
                f"{window} stopped responding, and may have got only part of the input.",
                "Look at it before you send the rest.",
            )

    async def _has_handled(self, window: Window, timeout: float) -> bool:
        # A toolkit may answer a ping as it reads it, before it handles the events read along with it.
        return await self.has_read(window, timeout) and await self.has_read(window, timeout)

    async def has_read(self, window: Window, timeout: float) -> bool:
        if window.answers_pings or window.pid is None:
            return await self._x.windows.ping(window, timeout)
        return await activity.until_idle(self._x.connection, window.pid, timeout)
