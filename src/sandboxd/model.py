"""Value types that every layer shares."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Rect(NamedTuple):
    """A rectangle in screen pixels."""

    x: int
    y: int
    w: int
    h: int

    @property
    def area(self) -> int:
        return self.w * self.h

    @property
    def centre(self) -> tuple[int, int]:
        return self.x + self.w // 2, self.y + self.h // 2

    def contains(self, x: int, y: int) -> bool:
        return self.x <= x < self.x + self.w and self.y <= y < self.y + self.h

    def clip(self, other: "Rect") -> "Rect | None":
        """The part inside `other`, if there is one."""
        left, top = max(self.x, other.x), max(self.y, other.y)
        right = min(self.x + self.w, other.x + other.w)
        bottom = min(self.y + self.h, other.y + other.h)
        return Rect(left, top, right - left, bottom - top) if right > left and bottom > top else None


class Picture(NamedTuple):
    """An encoded image."""

    data: bytes
    mime_type: str = "image/jpeg"


@dataclass
class Reply:
    """What a tool answers: texts and pictures, in order."""

    content: list[str | Picture] = field(default_factory=list)
    is_error: bool = False
