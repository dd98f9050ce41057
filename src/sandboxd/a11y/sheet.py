"""The cells of a spreadsheet, which are too many to list and so are found by position."""

import re

from sandboxd.a11y import facts, protocol
from sandboxd.a11y.node import Node
from sandboxd.a11y.protocol import State
from sandboxd.model import Rect

_SHEET_FROM = 1 << 20
_CELL_NAME = re.compile(r"\$?([A-Z]{1,3})\$?([1-9]\d{0,6})")
_INSET = 8
_STEP = 16
_CELLS_IN_VIEW = 12_000
_CELL_STATES = State.ENABLED | State.VISIBLE | State.SHOWING | State.EDITABLE


def is_sheet(node: Node) -> bool:
    return node.app.toolkit.office and node.role == "table" and not 0 <= node.child_count < _SHEET_FROM


def position(name: str) -> tuple[int, int] | None:
    """Row and column, from 0, of a name such as B3."""
    match = _CELL_NAME.fullmatch(name.strip().upper())
    if not match:
        return None
    column = 0
    for letter in match[1]:
        column = column * 26 + ord(letter) - ord("A") + 1
    return int(match[2]) - 1, column - 1


def cell_name(row: int, column: int) -> str:
    letters = ""
    column += 1
    while column:
        column, letter = divmod(column - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row + 1}"


async def cells(sheet: Node, places: list[tuple[int, int]]) -> list[Node]:
    """The cells at these rows and columns, with their text."""
    app = sheet.app
    references = await app.ask((sheet.path, protocol.cell_at(*place)) for place in places)
    found = [
        Node(app, path, sheet, "table cell", name=cell_name(*place), states=_CELL_STATES, cell=place)
        for place, reference in zip(places, references, strict=True)
        if (path := facts.path_in(app, reference))
    ]
    for cell, text in zip(found, await facts.ask_each(app, found, protocol.text_between(0, -1)), strict=True):
        cell.text = text or ""
        cell.length = len(cell.text)
    return found


async def read_cells_in_view(sheet: Node, region: Rect | None = None) -> None:
    """Make the filled cells in view its children, and the range in view its value."""
    app = sheet.app
    await facts.read_rects(app, [sheet])
    view = sheet.rect.clip(region) if sheet.rect and region else sheet.rect
    if not view:
        return
    x, y, w, h = view
    # Probing along two edges finds the gaps that frozen, hidden and filtered rows and columns leave.
    down = await _places_at(sheet, [(x + min(w // 2, _INSET), top) for top in range(y + 1, y + h, _STEP)])
    across = await _places_at(
        sheet, [(left, y + min(h // 2, _INSET)) for left in range(x + 1, x + w, 2 * _STEP)]
    )
    rows, columns = _close_gaps({row for row, _ in down}), _close_gaps({column for _, column in across})
    places = [(row, column) for row in rows for column in columns][:_CELLS_IN_VIEW]
    if places:
        sheet.children = [cell for cell in await cells(sheet, places) if cell.text or region]
        sheet.text = f"{cell_name(*places[0])}:{cell_name(*places[-1])} in view"


async def _places_at(sheet: Node, points: list[tuple[int, int]]) -> list[tuple[int, int]]:
    app = sheet.app
    hits = await app.ask_one(sheet.path, *(facts.at_point(sheet, "GetAccessibleAtPoint", *p) for p in points))
    names = await facts.ask_each(app, facts.children_from(sheet, hits), protocol.NAME)
    return [place for name in names if name and (place := position(name.split()[-1]))]


def _close_gaps(numbers: set[int]) -> list[int]:
    """A row or column that is thinner than the step may lie between two probes."""
    return sorted(numbers | {number + 1 for number in numbers if number + 2 in numbers})
