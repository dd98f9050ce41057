"""An accessible object, as it was at one reading."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass, field, fields

from sandboxd.a11y import roles
from sandboxd.a11y.app import App
from sandboxd.a11y.protocol import State
from sandboxd.model import Rect


@dataclass(slots=True, eq=False)
class Node:
    """Two readings of one object are equal."""

    app: App
    path: str
    parent: "Node | None" = None
    role: str = ""
    interfaces: frozenset[str] = frozenset()
    name: str = ""
    states: int = 0
    showing: bool = True
    """False for what is scrolled out of view, or in a closed menu."""
    rect: Rect | None = None
    """On the screen. Read only where it is needed."""
    clip: Rect | None = None
    """Where its children can be seen, in toolkits that do not say."""
    child_count: int = 0
    children: "list[Node]" = field(default_factory=list)
    label: str = ""
    """What stands in for a missing name."""
    text: str | None = None
    """The start of its content, or its value."""
    length: int = 0
    """Of the whole content."""
    clickable: bool = False
    cell: tuple[int, int] | None = None
    """Row and column in a sheet, whose cells get a new path at each reading."""
    origin: tuple[int, int] | None = None
    """On a window or popover: what to add to the rectangles within it."""
    popups: tuple[Rect, ...] = ()
    """On a window: where its app's popups are."""
    unplaced: tuple[str, ...] = ()
    """On a window: the paths of its popovers that are not on the screen."""
    is_covered: bool = False
    """On a window: whether another one's tab is on top of it."""
    _kept: "Node | None" = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> object:
        return (self.parent, self.cell) if self.cell else (self.app.bus_name, self.path)

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def enabled(self) -> bool:
        # GTK 4 sets only one of the two, and so does a half-checked box.
        return bool(self.states & (State.ENABLED | State.SENSITIVE))

    @property
    def checked(self) -> bool:
        return bool(self.states & (State.CHECKED | (State.PRESSED if self.role in roles.CHECKS else 0)))

    @property
    def editable(self) -> bool:
        typed_into = self.states & State.EDITABLE or self.role == "spin button"
        return bool(typed_into) and not self.states & State.READ_ONLY

    @property
    def window(self) -> "Node":
        node = self
        while node.parent:
            node = node.parent
        return node

    @property
    def shift(self) -> tuple[int, int]:
        node: Node | None = self
        while node and not node.origin:
            node = node.parent
        return node.origin if node and node.origin else (0, 0)

    def ancestors(self) -> "Iterator[Node]":
        node = self.parent
        while node:
            yield node
            node = node.parent

    def subtree(self) -> "Iterator[Node]":
        """Itself and its descendants, in document order."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack += reversed(node.children)

    def kept(self) -> "Node":
        """A copy that holds on to its ancestors only, and not to the whole reading."""
        chain = [self, *self.ancestors()] if not self._kept else []
        for node in reversed(chain):
            if not node._kept:
                node._kept = Node(*_values(node))
                node._kept.children = []
                node._kept.parent = node.parent._kept if node.parent else None
        assert self._kept
        return self._kept


# Many times faster than copy.copy, which is slow on a class with slots.
_values = operator.attrgetter(*(each.name for each in fields(Node)))
