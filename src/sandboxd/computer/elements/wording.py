"""How one element is put into words. An app's text never breaks a line."""

import json

from sandboxd.a11y import roles, sheet
from sandboxd.a11y.content import EMBEDDED
from sandboxd.a11y.node import Node
from sandboxd.a11y.protocol import State

NAME_LIMIT = 60
TEXT_LIMIT = 300

INLINE = ("link", "static", "superscript", "subscript", "mark", "content insertion", "content deletion")
_FLAGS = (
    (State.FOCUSED, "focused"),
    (State.SELECTED, "selected"),
    (State.EXPANDED, "expanded"),
    (State.INDETERMINATE, "mixed"),
    (State.INVALID_ENTRY, "invalid"),
)


def one_line(text: str) -> str:
    return " ".join(text.replace(EMBEDDED, " ").split())


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def quote(text: str, limit: int = TEXT_LIMIT) -> str:
    quoted = json.dumps(shorten(text, limit), ensure_ascii=False)
    return quoted.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085")


def holds_value(node: Node) -> bool:
    """Whether its text is a value apart from its name, and not simply what it says."""
    if node.role in roles.FIELDS or node.role in roles.RANGES or node.cell or sheet.is_sheet(node):
        return True
    return bool(node.app.toolkit.web and node.states & State.EDITABLE and node.states & State.FOCUSABLE)


def flowed_text(node: Node) -> str:
    """Its text, with that of links and the like in their places."""
    text = node.text or ""
    if EMBEDDED not in text or not text.replace(EMBEDDED, "").strip():
        return text
    pieces = text.split(EMBEDDED)
    children = [child for child in node.children if not (child.text and child.text in pieces[0][:8])]
    if len(pieces) - 1 != len(children):
        children = node.children
    if len(pieces) - 1 != len(children):
        return text
    inner = [(flowed_text(child) or child.name) if child.role in INLINE else " " for child in children]
    return "".join(piece + word for piece, word in zip(pieces, [*inner, ""], strict=True))


def caption(node: Node) -> str:
    """What it is called, or else what it says."""
    return one_line(node.title) or ("" if holds_value(node) else one_line(flowed_text(node)))


def flags(node: Node, *, is_control: bool) -> list[str]:
    found = ["checked"] if node.checked else []
    found += [word for bit, word in _FLAGS if node.states & bit]
    if node.role in roles.ITEMS and node.states & State.EXPANDABLE and not node.states & State.EXPANDED:
        found.append("collapsed")
    if is_control and not node.enabled:
        found.append("disabled")
    return found


def label(ref: int, node: Node) -> str:
    name = shorten(caption(node), NAME_LIMIT)
    return f"[{ref}] {node.role}" + (f" | {name}" if name else "")


def value_part(node: Node) -> str:
    if not node.text or not holds_value(node) or not node.text.strip(EMBEDDED):
        return ""
    if node.role in roles.RANGES or node.role == "table":
        return f" = {shorten(one_line(node.text), NAME_LIMIT)}"
    more = f" ({node.length} characters)" if node.length > TEXT_LIMIT else ""
    return f" = {quote(node.text.replace(EMBEDDED, ''))}{more}"
