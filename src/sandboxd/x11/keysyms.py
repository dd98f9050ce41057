"""Key names and combinations, as people and models write them."""

import difflib
import functools
import importlib
import re

from sandboxd.errors import ToolError

_GROUPS = ("miscellany", "latin1", "xkb", "xf86")
_UNICODE = 0x01000000
_MODIFIERS = {
    "Control_L": "ctrl control ctl",
    "Alt_L": "alt option",
    "Shift_L": "shift",
    "Super_L": "super win windows meta cmd command",
}
_ALIASES = _MODIFIERS | {
    "Return": "enter",
    "Escape": "esc",
    "Page_Down": "pgdn pgdown",
    "Page_Up": "pgup",
    "Up": "arrowup",
    "Down": "arrowdown",
    "Left": "arrowleft",
    "Right": "arrowright",
    "Delete": "del",
    "BackSpace": "back",
    "Insert": "ins",
    "space": "spacebar",
    "Menu": "contextmenu apps",
    "Print": "printscreen prtsc",
    "minus": "dash",
    "equal": "equals",
    "period": "dot",
    "grave": "backtick",
}


@functools.cache
def _exact_names() -> dict[str, int]:
    return {
        name.removeprefix("XK_").replace("XF86_", "XF86"): value
        for group in _GROUPS
        for name, value in vars(importlib.import_module(f"Xlib.keysymdef.{group}")).items()
        if name.startswith("XK_")
    }


@functools.cache
def _loose_names() -> dict[str, int]:
    exact = _exact_names()
    aliases = {alias: exact[name] for name, spellings in _ALIASES.items() for alias in spellings.split()}
    return {_fold(name): value for name, value in exact.items()} | aliases


def _fold(name: str) -> str:
    return re.sub(r"[\s_]", "", name).lower()


def of_character(character: str) -> int:
    if character in "\n\t":
        return named("Return" if character == "\n" else "Tab")
    code = ord(character)
    return code if code < 0x100 else _UNICODE | code


def named(name: str) -> int:
    """The keysym for an X name, a common alias in any case, or a single character."""
    if len(name) == 1 and name.isprintable():
        return of_character(name)
    if keysym := _exact_names().get(name) or _loose_names().get(_fold(name)):
        return keysym
    close = difflib.get_close_matches(_fold(name)[:40], _loose_names(), n=1)
    guess = f"Did you mean {close[0]!r}? " if close else ""
    raise ToolError(
        f"Unknown key {name[:40]!r}.",
        f"{guess}Join keys with +, as in ctrl+shift+s, Return or F5. For text use type_text.",
    )


def parse_combo(combo: str) -> list[int]:
    """The keysyms of `ctrl+shift+s`, in the order they go down."""
    if combo == " ":
        return [named("space")]
    text = combo.strip()
    # A plus where a key is due is the plus key.
    if not re.fullmatch(r"(?:[^+]+\+)*(?:[^+]+|\s*\+)", text):
        raise ToolError(
            f"{combo[:40]!r} is not a key combination.", "Write it like ctrl+s, Return or ctrl++."
        )
    names = [name.strip() for name in text.removesuffix("+").split("+")]
    if text.endswith("+"):
        names[-1] = "+"
    if len(names) > 1:
        # ctrl+S is how menus write ctrl+s.
        names = [name.lower() if len(name) == 1 and name.isascii() else name for name in names]
    return list(dict.fromkeys(map(named, names)))


def parse_modifiers(names: list[str]) -> list[int]:
    keysyms = [keysym for name in names for keysym in parse_combo(name)]
    if not set(keysyms) <= set(map(named, _MODIFIERS)):
        raise ToolError(f"{'+'.join(names)[:60]!r} are not all modifiers.", "Use ctrl, shift, alt or super.")
    return keysyms
