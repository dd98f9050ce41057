"""Typing at the caret, checked against what the field then holds."""

import asyncio
import re
import time

from sandboxd.computer.elements import Elements, Field
from sandboxd.computer.input import Input, typable
from sandboxd.errors import ToolError
from sandboxd.x11.windows import Window

_PASTE_WHOLE_FROM = 2000
_READ_BACK_DEADLINE = 1.5
_SHOWN = 120
_TERMINAL = re.compile(r"(?i)term|rxvt|konsole|kitty|alacritty|tilix|^st(-|$)")


async def type_at_caret(devices: Input, elements: Elements, window: Window, text: str, clear: bool) -> str:
    """Gives the sentences for the reply. Raises ToolError if the field did not take the text as it is."""
    text = typable(text)
    is_document = len(text) >= _PASTE_WHOLE_FROM
    before = await elements.focused() if clear or is_document else None
    if clear:
        for combo in _clearing_keys(window, before):
            await devices.press(combo)
    # In a text area a long document is meant as it stands, and auto-indent would only spoil it.
    if is_document and before and before.editable and before.multiline and " cell" not in before.label:
        await devices.type_as_block(text)
    else:
        await devices.type_text(text)
    await devices.catch_up()
    typed = f"Typed {len(text)} character{'s' * (len(text) != 1)}"
    field = await elements.focused()
    if field is None:
        return f"{typed}; the app does not tell what it received."
    if re.search(r"[\n\t]", text):  # These keys may have moved the focus, or sent the text off.
        holds = "" if not field.text else f", which holds {_excerpt(field.text, text)}"
        return f"{typed}. The focus is on {field.label}{holds}."
    if field.text is None or not field.editable:
        return f"{typed} with the focus on {field.label}, which gives no text to read back."
    deadline = time.monotonic() + _READ_BACK_DEADLINE
    # Browsers update their trees a little after the page.
    while not _holds(field.text or "", text) and time.monotonic() < deadline:
        await asyncio.sleep(0.02)
        field = await elements.focused() or field
    if not _holds(field.text or "", text):
        raise ToolError(
            f"{typed}, but {field.label} holds {_excerpt(field.text or '', text)}.",
            "The app changed or rejected the input. Check the field before you type again.",
        )
    return f"{typed} into {field.label}, which holds {_excerpt(field.text or '', text)}."


def _clearing_keys(window: Window, field: Field | None) -> tuple[str, ...]:
    if _TERMINAL.search(window.wm_class):
        return "ctrl+e", "ctrl+u"
    if field is None:  # In Tk and Motif, ctrl+a goes to the start of the line.
        return "ctrl+a", "BackSpace", "shift+End", "BackSpace"
    if not field.editable or " cell" in field.label:
        raise ToolError(
            f"The focus is on {field.label}, not in a text field, so clear_first could delete anything.",
            "Nothing was typed. Name the field with ref or into, or leave out clear_first.",
        )
    return "ctrl+a", "BackSpace"


def _holds(content: str, text: str) -> bool:
    # Web editors keep spaces as no-break spaces.
    return text.replace("\xa0", " ") in content.replace("\xa0", " ")


def _excerpt(content: str, typed: str) -> str:
    if len(content) <= _SHOWN:
        return repr(content)
    found = content.rfind(typed)
    end = max(_SHOWN, found + len(typed)) if found >= 0 else len(content)
    return f"{len(content)} characters, among them {content[end - _SHOWN : end]!r}"
