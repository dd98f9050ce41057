"""Typing at the caret, checked against what the field then holds."""

import re

from sandboxd.computer.computer import Computer
from sandboxd.computer.elements import Field
from sandboxd.computer.elements.targets import attempts
from sandboxd.computer.input import typable
from sandboxd.computer.refs import TextBlock
from sandboxd.errors import ToolError
from sandboxd.x11.windows import Window

_PASTE_LINE_FROM = 100
"""Longer than the names and search terms that apps answer key by key. A key costs GTK over a millisecond."""
_PASTE_DOCUMENT_FROM = 2000
_READ_BACK_DEADLINE = 1.5
_ANSWER_DEADLINE = 1.0
_SHOWN = 120
# Web editors keep spaces as no-break spaces, and calculators show their own operators.
_SAME_KEY = str.maketrans("\N{NO-BREAK SPACE}\N{MULTIPLICATION SIGN}\N{MINUS SIGN}\N{DIVISION SIGN}", " *-/")
_TERMINAL = re.compile(r"(?i)term|rxvt|konsole|kitty|alacritty|tilix|^st(-|$)")
_CLEAR_PROMPT = "ctrl+e", "ctrl+u"
# In Tk and Motif, ctrl+a goes to the start of the line and ctrl+slash selects all.
_SELECT_ALL_ANYWHERE = "ctrl+a", "ctrl+slash"


async def type_at_caret(computer: Computer, window: Window, text: str, clear: bool) -> str:
    """Gives the sentences for the reply. Raises ToolError if the field did not take the text as it is."""
    text = typable(text)
    devices = computer.input
    has_lines = "\n" in text.rstrip("\n")
    before = (
        await computer.elements.focused() if clear or has_lines or len(text) >= _PASTE_LINE_FROM else None
    )
    if clear:
        for combo in _clearing_keys(window, before):
            await devices.press(combo)
            await devices.let_command_run()
    if before and _is_for_pasting(text, before):
        await devices.type_as_block(text)
    elif before and has_lines and before.text is not None and _is_text_field(before):
        await _type_lines(computer, text)
    else:
        await devices.type_text(text)
    await devices.catch_up()
    return await _read_back(computer, text)


async def type_over_block(computer: Computer, block: TextBlock, text: str) -> str:
    """Replace the content of the field in which OCR read `block`."""
    text = typable(text)
    devices = computer.input
    await devices.click(*block.rect.centre)
    await devices.settle()
    window = computer.x.windows.active()
    if window and _TERMINAL.search(window.wm_class):
        return await type_at_caret(computer, window, text, clear=True)
    plain = computer.camera.grab(block.rect)
    for combo in _SELECT_ALL_ANYWHERE:
        await devices.press(combo)
    await devices.settle()
    if computer.camera.grab(block.rect) == plain:
        raise ToolError(
            f"{block.text[:60]!r} was clicked but cannot be selected, so it is a label and nothing was typed.",
            "Give the ref of the text in the field. Or click inside the field by x and y, and type with no ref.",
        )
    await devices.press("BackSpace")
    await devices.type_text(text)
    await devices.catch_up()
    return f"Replaced {block.text[:60]!r}. {await _read_back(computer, text)}"


async def _type_lines(computer: Computer, text: str) -> None:
    """Where Return is a command, as in a calculator or a chat, keys that come before its answer are lost."""
    devices, elements = computer.input, computer.elements
    while "\n" in text:
        line, text = text.split("\n", 1)
        await devices.type_text(line)
        await devices.catch_up()
        typed = answered = await elements.focused()
        if not typed or typed.text is None or not _is_text_field(typed):
            text = f"\n{text}"
            break
        await (devices.type_keys("\n") if typed.multiline else devices.type_text("\n"))
        await devices.catch_up()
        async for _ in attempts(computer.x, _ANSWER_DEADLINE):
            if (answered := await elements.focused()) != typed:
                break
        if answered and (answered.text or "").count("\n") > typed.text.count("\n"):
            break  # A text area, which takes the rest at any speed.
        await devices.settle()
    await devices.type_text(text)


def _is_for_pasting(text: str, field: Field) -> bool:
    if not _is_text_field(field):
        return False
    # In a text area a long document is meant as it stands, and auto-indent would only spoil it.
    if re.search(r"[\n\t]", text):
        return field.multiline and len(text) >= _PASTE_DOCUMENT_FROM
    return len(text) >= _PASTE_LINE_FROM


async def _read_back(computer: Computer, text: str) -> str:
    elements = computer.elements
    typed = f"Typed {len(text)} character{'s' * (len(text) != 1)}"
    field = await elements.focused()
    if field is None:
        return f"{typed}; the app does not tell what it received."
    if field.text is None or not _is_text_field(field):
        return f"{typed}. The focus is on {field.label}, which gives no text to read back."
    if not _arrived(text, field.text):  # Browsers update their trees a little after the page.
        async for _ in attempts(computer.x, _READ_BACK_DEADLINE):
            field = await elements.focused() or field
            if _arrived(text, field.text or ""):
                break
    content = field.text or ""
    if not _arrived(text, content):
        raise ToolError(
            f"{typed}, but {field.label} holds {_excerpt(content, text)}.",
            "The app changed, indented or rejected the input. To set the whole content exactly, give ref.",
        )
    if _holds(content, text):
        return f"{typed} into {field.label}, which holds {_excerpt(content, text)}."
    return f"{typed}. The focus is on {field.label}, which holds {_excerpt(content, text)}."


def _arrived(text: str, content: str) -> bool:
    """Return and Tab may move the focus or send the text off, so then only what follows them must be here."""
    if _holds(content, text):
        return True
    first, *others = re.split(r"[\n\t]", text)
    stayed = bool(first.strip()) and "\n" in text and "\n" in content and _holds(content, first)
    if others and (before := [first, *others][-2]) and others[-1] and _holds(content, before + others[-1]):
        return False  # The key between them was swallowed, as by a word completion.
    return bool(others) and not stayed and _holds(content, others[-1])


def _clearing_keys(window: Window, field: Field | None) -> tuple[str, ...]:
    if _TERMINAL.search(window.wm_class):
        return _CLEAR_PROMPT
    if field is None:
        return *_SELECT_ALL_ANYWHERE, "BackSpace"
    if not _is_text_field(field):
        raise ToolError(
            f"The focus is on {field.label}, not in a text field, so clear_first could delete anything.",
            "Nothing was typed. Name the field with ref or into, or leave out clear_first.",
        )
    return "ctrl+a", "BackSpace"


def _is_text_field(field: Field) -> bool:
    return field.editable and not re.match(r"\[\d+\] (table cell|terminal)", field.label)


def _holds(content: str, text: str) -> bool:
    return text in content or text.translate(_SAME_KEY) in content.translate(_SAME_KEY)


def _excerpt(content: str, typed: str) -> str:
    if len(content) <= _SHOWN:
        return repr(content)
    found = content.rfind(typed)
    end = max(_SHOWN, found + len(typed)) if found >= 0 else len(content)
    return f"{len(content)} characters, among them {content[end - _SHOWN : end]!r}"
