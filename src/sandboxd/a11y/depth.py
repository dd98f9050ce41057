"""How much a reading takes in."""

from collections.abc import Callable
from dataclasses import dataclass

from sandboxd.model import Rect

TIME_LIMIT = 15.0
CHUNK = 2000
"""Nodes read between two looks at the clock."""


@dataclass(frozen=True)
class Depth:
    """By default, all that shows."""

    reach: bool = False
    """Also what scrolling would show."""
    menus: bool = False
    """With `reach`, also the items of closed menus."""
    region: Rect | None = None
    """Only what lies there."""
    only: frozenset[str] = frozenset()
    """The roles of interest. Others may be left out."""
    sought: Callable[[str], bool] | None = None
    """Tells the names and texts of interest. Nodes with neither may be left out."""
    cells: bool = True
    """Whether the cells of sheets are of interest."""
    text_limit: int = 400
    """Of each node's content. With 0, neither content nor stand-ins for names are read."""
