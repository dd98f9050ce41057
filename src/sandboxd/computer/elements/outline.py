"""A tree as compact lines: layout and repetition are left out, and a table's row is one line."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sandboxd.a11y import roles
from sandboxd.a11y.node import Node
from sandboxd.a11y.protocol import State
from sandboxd.computer.elements import wording
from sandboxd.computer.elements.views import is_control
from sandboxd.model import Rect

_ROW_LIMIT = 1000
_SILENT = ("separator", "tearoff menu item", "ruler")
_SCOPES = roles.WINDOWS | roles.LISTS | roles.DOCUMENTS


class Line(NamedTuple):
    node: Node
    depth: int
    body: str
    has_ref: bool


class Outline:
    def __init__(self, root: Node, *, interactive_only: bool) -> None:
        self.lines: list[Line] = []
        self._interactive_only = interactive_only
        self._field_names = {
            wording.caption(node) for node in root.subtree() if node.role in roles.FIELDS | roles.CHECKS
        }
        # Not recursive, as a page may nest deeper than Python does.
        stack = [(root, 0, "")]
        while stack:
            stack += reversed(list(self._visit(*stack.pop(), is_root=not self.lines)))

    def _visit(self, node: Node, depth: int, said: str, *, is_root: bool) -> Iterator[tuple[Node, int, str]]:
        """Print a node if it adds to what its ancestors have `said`, and give what comes below it."""
        if node.role == "table row" and any(child.role in roles.CELLS for child in node.children):
            yield from self._visit_row(node, node.children, depth)
            return
        control = is_control(node)
        caption = wording.caption(node)
        if is_root or self._is_worth_a_line(node, caption, said, control=control):
            is_text = not control and node.role not in _SCOPES
            shown = wording.shorten(
                caption, wording.TEXT_LIMIT if is_text or not node.title else wording.NAME_LIMIT
            )
            is_value = node.role == "combo box" and shown == node.text
            body = node.role + (f" | {shown}" if shown and not is_value else "") + wording.value_part(node)
            body += _loose_text(node) + _braces(wording.flags(node, is_control=control))
            has_ref = is_root or control or node.role in _SCOPES or shown != caption
            has_ref |= node.role in roles.LAYOUT and bool(node.states & State.FOCUSABLE)
            self.lines.append(Line(node, depth, body, has_ref))
            depth += 1
            said = f"{shown} {wording.one_line(node.text or '')}" if wording.holds_value(node) else shown
            said = "" if node.role in _SCOPES else said
        cells = [child for child in node.children if child.role in roles.CELLS and (child.rect or child.cell)]
        for child in _in_reading_order(node):
            if not (child.role in roles.CELLS and (child.rect or child.cell)):
                yield child, depth, said
        for _, row in itertools.groupby(cells, key=_row_of):
            members = list(row)
            yield Node(node.app, "", node, "table row", children=members), depth, ""

    def _is_worth_a_line(self, node: Node, caption: str, said: str, *, control: bool) -> bool:
        if control:
            is_part = node.role in roles.BUTTONS and caption in said and _is_face_of(node, node.parent)
            is_part |= node.clickable and not caption and any(map(is_control, _inside(node)))
            return not is_part and not (node.role == "scroll bar" and node.text is None)
        if self._interactive_only or node.role in _SILENT:
            return False
        if node.role in _SCOPES and node.role != "window":
            return bool(node.children or node.text or (node.title and node.role in roles.WINDOWS))
        if node.role in roles.RANGES:
            return True
        if node.role in ("tool bar", "page tab list", "root pane", "animation"):
            return node.role == "tool bar" and bool(caption and node.children)
        is_caption = node.role in ("label", "static") and (
            caption in self._field_names or any(_is_captioned(child, caption) for child in node.children)
        )
        is_shortcut = node.role == "label" and bool(said and node.parent and node.parent.role == "menu item")
        return bool(caption) and not is_caption and not is_shortcut and caption not in said

    def _visit_row(self, row: Node, cells: Sequence[Node], depth: int) -> Iterator[tuple[Node, int, str]]:
        texts = [_cell_text(cell) for cell in cells]
        # A row that the toolkit has no node for goes by its first cell with text.
        lead = row if row.path else next((c for c, text in zip(cells, texts, strict=True) if text), cells[0])
        is_header = not row.path and all(cell.role in roles.HEADERS for cell in cells)
        if is_header:
            yield from ((cell, depth, "") for cell in cells if wording.caption(cell))
            return
        states = dict.fromkeys(
            flag
            for part in (lead, *cells)
            for inner in part.subtree()
            if inner.role in roles.ITEMS
            for flag in wording.flags(inner, is_control=False)
        )
        whole = " | ".join(texts).strip(" |") if not row.app.toolkit.web else " | ".join(texts).rstrip(" |")
        shown = wording.shorten(whole, _ROW_LIMIT)
        has_ref = is_control(lead) and not lead.cell
        if shown and (has_ref or not self._interactive_only):
            self.lines.append(Line(lead, depth, f"table row | {shown}{_braces(list(states))}", has_ref))
            depth += 1
        for cell, text in zip(cells, texts, strict=True):
            if cell.role not in roles.CELLS or _is_switch(cell):
                yield cell, depth, ""
            else:
                yield from (
                    (n, depth, text) for n in cell.children if n.role not in roles.CELLS or _is_switch(n)
                )


def _loose_text(node: Node) -> str:
    """What stands right in a named page or block, in no paragraph that would get a line."""
    if not node.app.toolkit.web or not node.title or wording.holds_value(node) or node.role in roles.CONTROLS:
        return ""
    if wording.one_line(node.text or "") in wording.one_line(node.title):
        return ""
    text = wording.one_line(wording.flowed_text(node))
    return "" if text in wording.one_line(node.title) else f" = {wording.quote(text)}"


def _in_reading_order(node: Node) -> list[Node]:
    """Qt and GTK 4 list children as they were made, which parts a label from its field."""
    placed = [(child.rect, child) for child in node.children if child.rect]
    if node.app.toolkit.reports_clipping or len(placed) < len(node.children):
        return node.children
    rows: list[list[tuple[Rect, Node]]] = []
    bottom = 0
    for rect, child in sorted(placed, key=lambda pair: pair[0].y):
        if not rows or rect.y + min(rect.h // 2, 8) >= bottom:
            rows.append([])
            bottom = rect.y + rect.h
        rows[-1].append((rect, child))
        bottom = min(bottom, rect.y + rect.h)
    return [child for row in rows for _, child in sorted(row, key=lambda pair: pair[0].x)]


def _inside(node: Node) -> Iterator[Node]:
    return itertools.islice(node.subtree(), 1, None)


def _is_captioned(control: Node, caption: str) -> bool:
    """Whether the label around a control adds nothing to it."""
    if control.role in roles.BUTTONS and control.name:
        return caption in control.name or control.name in caption
    return control.role in roles.FIELDS


def _row_of(cell: Node) -> int:
    return cell.cell[0] if cell.cell else cell.rect.y if cell.rect else 0


def _cell_text(cell: Node) -> str:
    if cell.cell:
        return f"{cell.name}={wording.shorten(wording.one_line(cell.text or ''), wording.NAME_LIMIT)}"
    text = wording.caption(cell) or " ".join(
        filter(None, (wording.caption(n) for n in cell.subtree() if n.role in ("table cell", "label")))
    )
    controls = [wording.caption(node) for node in cell.subtree() if node.role in roles.CONTROLS]
    return "" if controls and text == " ".join(controls) else wording.shorten(text, wording.TEXT_LIMIT)


def _is_switch(cell: Node) -> bool:
    return cell.clickable or bool(cell.states & State.CHECKABLE and not cell.name)


def _is_face_of(button: Node, owner: Node | None) -> bool:
    """Whether a button is only the visible part of a combo box, or of a button with a menu."""
    while owner and owner.role in roles.BOXES:
        owner = owner.parent
    return bool(
        owner
        and (owner.role == "combo box" or (owner.role in roles.BUTTONS and button.title in (owner.title, "")))
    )


def _braces(flags: list[str]) -> str:
    return f" {{{','.join(flags)}}}" if flags else ""
