"""Key events through XTEST, whatever the layout."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from Xlib import X
from Xlib.protocol import request

from sandboxd.errors import ToolError
from sandboxd.x11 import keysyms
from sandboxd.x11.connection import Connection, answer

_GROUP_BITS = 0x6000
_FUNCTION_KEYS = range(0xFE00, 0x10000)
_KEYPAD_DIGITS = range(0xFFAC, 0xFFBA)


class Key(NamedTuple):
    code: int
    shifted: bool


class Keyboard:
    """A keysym that the layout lacks is bound to an unused keycode, and stays there until that is needed.

    Apps look a key up when they read the event, not when it is sent, so a binding must outlast its events.
    """

    def __init__(self, connection: Connection) -> None:
        self._x = connection
        self._stale = True
        self._layout: dict[int, Key] = {}
        self._spare: dict[Key, int] = {}
        """Keysym or 0 for each slot, the least recently used first."""
        self._state = 0
        connection.listen(X.MappingNotify, self._on_mapping)

    @property
    def capacity(self) -> int:
        return len(self._spare)

    def prepare(self) -> None:
        """Learn the layout and the locks that our next events will meet."""
        # The core keyboard takes the layout of the device last used, which in Xephyr may be the host's.
        # Releasing a key that is not down switches to the XTEST device and reaches no app.
        self._x.display.xtest_fake_input(X.KeyRelease, self._x.display.display.info.min_keycode)
        pointer = self._x.ask(request.QueryPointer, window=self._x.root)
        self._x.sync()
        self._state = answer(pointer).mask
        if self._stale:
            self._load()

    def in_layout(self, keysym: int) -> bool:
        in_other_group = self._state & _GROUP_BITS and keysym not in _FUNCTION_KEYS
        return keysym in self._layout and not in_other_group

    def unbound(self, wanted: Iterable[int]) -> list[int]:
        bound = set(self._spare.values())
        return [
            keysym for keysym in dict.fromkeys(wanted) if not self.in_layout(keysym) and keysym not in bound
        ]

    def would_rebind(self, wanted: Iterable[int]) -> bool:
        """Whether `bind` has to take keys that earlier events may still rely on."""
        return len(self.unbound(wanted)) > sum(not keysym for keysym in self._spare.values())

    def bind(self, wanted: Sequence[int]) -> None:
        """Make all these keysyms available. At most `capacity` of them may be missing from the layout."""
        needed = set(wanted)
        for slot in [slot for slot, keysym in self._spare.items() if keysym in needed]:
            self._spare[slot] = self._spare.pop(slot)
        missing = self.unbound(wanted)
        free = [slot for slot, keysym in self._spare.items() if keysym not in needed][: len(missing)]
        if len(free) < len(missing):
            raise ToolError(
                "The keyboard layout has no unused key left.", "Paste the text through clipboard."
            )
        for slot, keysym in zip(free, missing, strict=True):
            del self._spare[slot]
            self._spare[slot] = keysym
        for code in {slot.code for slot in free}:
            plain, shifted = self._spare[Key(code, False)], self._spare[Key(code, True)]
            self._x.display.change_keyboard_mapping(code, [(plain or shifted, shifted or plain)])
        self._x.sync()

    def tap(self, sequence: Iterable[int]) -> None:
        """Press and release each keysym in turn, as text: Caps Lock does not alter it."""
        keys = self._keys()
        lock = [self._layout.get(keysyms.named("Caps_Lock"))] if self._state & X.LockMask else []
        shift = self._layout[keysyms.named("Shift_L")].code
        send = self._x.display.xtest_fake_input
        is_shifted = False
        for key in filter(None, [*lock, *(keys[keysym] for keysym in sequence), *lock]):
            if key.shifted != is_shifted:
                is_shifted = key.shifted
                send(X.KeyPress if is_shifted else X.KeyRelease, shift)
            send(X.KeyPress, key.code)
            send(X.KeyRelease, key.code)
        if is_shifted:
            send(X.KeyRelease, shift)
        self._x.sync()

    @contextlib.contextmanager
    def holding(self, combo: Sequence[int]) -> Iterator[None]:
        """Keep keys down for the length of a block, however it ends."""
        keys = self._keys()
        codes: list[int] = []
        for key in (keys[keysym] for keysym in combo):
            codes += [self._layout[keysyms.named("Shift_L")].code, key.code] if key.shifted else [key.code]
        codes = list(dict.fromkeys(codes))
        for code in codes:
            self._x.display.xtest_fake_input(X.KeyPress, code)
        try:
            yield
        finally:
            for code in reversed(codes):
                self._x.display.xtest_fake_input(X.KeyRelease, code)
            self._x.sync()

    def _keys(self) -> dict[int, Key]:
        return self._layout | {keysym: slot for slot, keysym in self._spare.items() if keysym}

    def _load(self) -> None:
        self._stale = False
        info = self._x.display.display.info
        # Toolkits drop events of the lowest keycode.
        first = info.min_keycode + 1
        rows = dict(
            enumerate(self._x.display.get_keyboard_mapping(first, info.max_keycode - first + 1), first)
        )
        intact = {
            slot: keysym for slot, keysym in self._spare.items() if rows[slot.code][slot.shifted] == keysym
        }
        ours = {slot.code for slot, keysym in intact.items() if keysym}
        codes = [code for code, row in rows.items() if code in ours or not any(row)]
        slots = [Key(code, shifted) for shifted in (False, True) for code in codes]
        self._spare = {slot: 0 for slot in slots if slot not in intact} | intact
        self._layout = {}
        for shifted in (False, True):
            for code, row in rows.items():
                # What Shift does to the keypad depends on Num Lock.
                if row[shifted] and code not in ours and row[shifted] not in _KEYPAD_DIGITS:
                    self._layout.setdefault(row[shifted], Key(code, shifted))
        # The key beside the left Shift has < unshifted, but many programs do not know that key.
        comma = self._layout.get(ord(","))
        if comma and rows[comma.code][1] == ord("<"):
            self._layout[ord("<")] = Key(comma.code, True)

    def _on_mapping(self, _change: Any) -> None:
        self._stale = True
