"""A person's keyboard and mouse during a takeover.

The VNC server is not given them, as it drops each character that the desktop's layout has on another key than the
person's, or lacks.
"""

import contextlib
from collections.abc import Iterator

from Xlib import X

from sandboxd.errors import ToolError
from sandboxd.leader.rfb import Key, Pointer
from sandboxd.x11.client import XClient
from sandboxd.x11.keysyms import named

_SHIFT = named("Shift_L")
_MODIFIERS = {
    named(f"{name}_{side}"): named(f"{name.replace('Meta', 'Alt')}_L")
    for name in ("Shift", "Control", "Alt", "Meta", "Super")
    for side in "LR"
}
# They have had their effect on the person's side: on which keysym comes next.
_SPENT = {0, *map(named, ("Caps_Lock", "Shift_Lock", "Num_Lock", "Mode_switch")), *range(0xFE01, 0xFE14)}
_FUNCTION_KEYS = range(0xFF00, 0x10000)
_KEYSYMS = range(1 << 29)
_BUTTONS, _FURTHEST = 8, 0x7FFF


class Hands:
    """Those of one viewer."""

    def __init__(self, x: XClient) -> None:
        self._x = x
        self._held: dict[int, contextlib.ExitStack] = {}
        self._buttons = 0
        self._is_gone = False

    async def play(self, event: Key | Pointer) -> None:
        with contextlib.suppress(ToolError):
            await self._x.connection.check()
            if self._is_gone:
                return
            if isinstance(event, Pointer):
                self._x.pointer.move(min(event.x, _FURTHEST), min(event.y, _FURTHEST))
                self._set_buttons(event.buttons)
            elif event.keysym in _MODIFIERS:
                self._set_modifier(_MODIFIERS[event.keysym], event.down)
            elif event.down and event.keysym in _KEYSYMS and event.keysym not in _SPENT:
                self._strike(event.keysym)

    async def let_go(self) -> None:
        """Ends all input, and releases what is down, or the agent would type with a stuck modifier."""
        self._is_gone = True
        with contextlib.suppress(ToolError):
            if self._held:
                await self._x.connection.check()
            self._set_buttons(0)
            for modifier in list(self._held):
                self._set_modifier(modifier, False)

    def _set_buttons(self, buttons: int) -> None:
        display = self._x.connection.display
        for bit in range(_BUTTONS):
            if (buttons ^ self._buttons) >> bit & 1:
                display.xtest_fake_input(X.ButtonPress if buttons >> bit & 1 else X.ButtonRelease, bit + 1)
        self._buttons = buttons
        display.flush()

    def _set_modifier(self, modifier: int, down: bool) -> None:
        if down and modifier not in self._held:
            self._prepare(modifier)
            self._held[modifier] = contextlib.ExitStack()
            self._held[modifier].enter_context(self._x.keyboard.holding([modifier]))
        elif not down and modifier in self._held:
            self._held.pop(modifier).close()

    def _strike(self, keysym: int) -> None:
        """A viewer repeats a key that stays down, so each press is a whole stroke."""
        is_shortcut = bool(self._held.keys() - {_SHIFT}) and ord("a") <= keysym | 0x20 <= ord("z")
        # Otherwise Shift only chose the character, which may need none here.
        keeps_shift = is_shortcut or keysym in _FUNCTION_KEYS or keysym == ord(" ")
        keysym |= 0x20 * is_shortcut
        self._prepare(keysym)
        with contextlib.nullcontext() if keeps_shift else self._without_shift():
            self._x.keyboard.tap([keysym])

    def _prepare(self, keysym: int) -> None:
        self._x.keyboard.prepare()
        self._x.keyboard.bind([keysym])

    @contextlib.contextmanager
    def _without_shift(self) -> Iterator[None]:
        was_down = _SHIFT in self._held
        self._set_modifier(_SHIFT, False)
        yield
        self._set_modifier(_SHIFT, was_down)
