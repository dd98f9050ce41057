"""The numbers by which an agent names elements and blocks of recognised text."""

from collections import OrderedDict
from collections.abc import Hashable
from typing import NamedTuple

from sandboxd.errors import ToolError
from sandboxd.model import Rect

CAPACITY = 20_000


class TextBlock(NamedTuple):
    """Text that OCR read, and where it stood at the time."""

    text: str
    rect: Rect
    confidence: float


class Refs:
    """A thing keeps its ref for as long as it is remembered, and no ref is ever given out twice."""

    def __init__(self, first_ref: int = 1, capacity: int = CAPACITY) -> None:
        self.next_ref = first_ref
        self._first_ref = first_ref
        self._capacity = capacity
        self._things: OrderedDict[int, Hashable] = OrderedDict()
        self._refs: dict[Hashable, int] = {}

    def add(self, thing: Hashable) -> int:
        """The ref of `thing`, or of an equal one seen earlier, which it replaces."""
        ref = self._refs.get(thing)
        if ref is None:
            ref = self._refs[thing] = self.next_ref
            self.next_ref += 1
            if len(self._things) >= self._capacity:
                del self._refs[self._things.popitem(last=False)[1]]
        self._things[ref] = thing
        self._things.move_to_end(ref)
        return ref

    def get(self, ref: int) -> Hashable:
        """What `ref` names. Raises ToolError, saying why, if it names nothing."""
        if ref in self._things:
            self._things.move_to_end(ref)
            return self._things[ref]
        if 0 < ref < self._first_ref:
            fault = f"Ref {ref} belongs to an earlier desktop, which was lost."
        elif self._first_ref <= ref < self.next_ref:
            fault = f"Ref {ref} is too old to be remembered."
        else:
            fault = f"There is no ref {ref}."
        raise ToolError(fault, "Get a current one from get_ui_tree or find_element.")
