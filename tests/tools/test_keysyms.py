import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from Xlib import XK

from sandboxd.errors import ToolError
from sandboxd.x11.keysyms import parse_combo

SPELLINGS = {
    "Return": "enter return",
    "Escape": "esc escape",
    "Tab": "tab",
    "Page_Down": "pagedown pgdn pgdown page_down",
    "Page_Up": "pageup pgup",
    "Up": "up arrowup",
    "Down": "down arrowdown",
    "Left": "left arrowleft",
    "Right": "right arrowright",
    "Delete": "del delete",
    "BackSpace": "backspace back",
    "Insert": "insert ins",
    "space": "space spacebar",
    "Home": "home",
    "End": "end",
    "F11": "f11",
    "Control_L": "ctrl control",
    "Alt_L": "alt",
    "Shift_L": "shift",
    "Super_L": "super win meta cmd",
}
KEYS = [
    (spelling, XK.string_to_keysym(name)) for name, all_ in SPELLINGS.items() for spelling in all_.split()
]


@given(
    st.lists(st.sampled_from(KEYS), min_size=1, max_size=4, unique_by=lambda key: key[1]),
    st.sampled_from([str.lower, str.upper, str.title]),
    st.sampled_from(["+", " + ", "+ "]),
)
def test_aliases_work_in_any_case_and_spacing(keys, case, joint):
    assert parse_combo(f" {joint.join(case(name) for name, _ in keys)}\n") == [keysym for _, keysym in keys]


@given(st.characters(min_codepoint=0x21, max_codepoint=0x7E))
def test_any_printable_character_is_a_key(character):
    assert parse_combo(character) == [ord(character)]
    assert parse_combo(f"ctrl+{character}") == [XK.XK_Control_L, ord(character.lower())]


@given(st.text() | st.text("+ ctrlé\n"))
def test_any_text_gives_keys_or_a_refusal(text):
    with contextlib.suppress(ToolError):
        assert all(parse_combo(text))


@pytest.mark.parametrize("combo", ["", "ctrl+", "+a", "ctrl++a", "ctrl-s", "hello", "ctrl+s ctrl+q"])
def test_a_misspelt_combination_is_refused(combo):
    with pytest.raises(ToolError):
        parse_combo(combo)
