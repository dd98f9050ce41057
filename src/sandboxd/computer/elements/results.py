"""What the work with elements hands back."""

from typing import Literal, NamedTuple

from sandboxd.errors import ToolError
from sandboxd.model import Rect


class NotFound(ToolError):
    """No element has the name."""


class Target(NamedTuple):
    """An element, or an OCR block, that is known to exist."""

    ref: int
    label: str
    """Such as `[12] push button | Save`."""
    remark: str = ""
    """A warning for the reply, such as that a dead ref was matched again."""


class Outcome(NamedTuple):
    """What an action did."""

    level: Literal["element", "coord", "key"]
    message: str
    """Whole sentences that name the target and, where there is one, the value read back."""
    point: tuple[int, int] | None = None
    """Where the pointer clicked, if it was used."""


class Sighting(NamedTuple):
    """An element on the screen."""

    ref: int
    role: str
    name: str
    rect: Rect


class Field(NamedTuple):
    """The element that has the keyboard focus."""

    label: str
    text: str | None
    """Its whole text. None for a password, or where the app does not tell."""
    editable: bool
    multiline: bool
