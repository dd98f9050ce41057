"""What working with elements needs from X11."""

from collections.abc import Sequence
from typing import Protocol

from sandboxd.model import Rect


class Window(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def title(self) -> str: ...
    @property
    def pid(self) -> int | None: ...
    @property
    def rect(self) -> Rect:
        """The client area on the screen."""


class Desk(Protocol):
    """Windows and real input. The input methods return once the events are sent."""

    def windows(self) -> Sequence[Window]:
        """The managed windows that are showing, topmost last."""

    def active_window(self) -> Window | None: ...

    def popups(self) -> Sequence[Window]:
        """Mapped override-redirect windows (menus, lists of combo boxes), topmost last."""

    async def activate(self, window_id: int) -> None:
        """Raise and focus a window, and return when it has the focus."""

    async def click(
        self, x: int, y: int, button: int = 1, modifiers: Sequence[str] = (), count: int = 1
    ) -> None: ...

    async def wheel(self, x: int, y: int, direction: str, notches: int) -> None:
        """Turn the wheel `up`, `down`, `left` or `right` at a point."""

    async def press(self, combo: str) -> None: ...

    async def type(self, text: str) -> None:
        """Enter text exactly, at the caret of whatever has the focus."""
