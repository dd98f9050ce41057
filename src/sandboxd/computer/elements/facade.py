"""The one door to elements. Expected failures are raised as ToolError."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from sandboxd.computer.elements.desk import Desk, Window
from sandboxd.computer.refs import Refs
from sandboxd.desktop.session import Session
from sandboxd.model import Rect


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


class Elements:
    """Making one costs nothing. `open` must finish before the first app starts."""

    def __init__(self, session: Session, refs: Refs, desk: Desk) -> None:
        self._session = session

    async def open(self) -> None:
        """Join the bus and tell toolkits that accessibility is on."""

    async def close(self) -> None:
        """Leave the bus."""

    def prepare_launch(
        self, argv: Sequence[str], environment: Mapping[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """The command and environment with which a program has a tree and no first-run dialog."""
        return list(argv), dict(environment)

    async def until_readable(self, window: Window, timeout: float) -> bool:
        """Wait until a new window has a tree. False, and soon, for an app that has none."""
        return False

    async def tree(
        self,
        scope: str = "active_window",
        app: str | None = None,
        interactive_only: bool = False,
        max_nodes: int = 400,
        ref: int | None = None,
        offset: int = 0,
        diff: bool = False,
    ) -> str:
        """The text of get_ui_tree. With `diff`, what changed since the last read, or all if there was none."""
        raise NotImplementedError

    async def find(
        self,
        text: str | None = None,
        role: str | None = None,
        app: str | None = None,
        interactive_only: bool = True,
        limit: int = 40,
    ) -> str:
        """The text of find_element."""
        raise NotImplementedError

    async def info(self, ref: int, offset: int = 0) -> str:
        """The text of element_info, for OCR refs too."""
        raise NotImplementedError

    async def resolve(
        self,
        ref: int | None = None,
        text: str | Sequence[str] | None = None,
        role: str | None = None,
        app: str | None = None,
        *,
        purpose: Literal["click", "type", "set"] = "click",
        patience: float = 0,
    ) -> Target:
        """The one thing that is meant. `ref` wins; of several texts, the first that exists does.

        Waits up to `patience` seconds for it to appear. Refuses what is stale, ambiguous or unknown.
        """
        raise NotImplementedError

    async def locate(self, target: Target) -> Rect:
        """Raise the target's window, scroll it into view, and give its visible rectangle."""
        raise NotImplementedError

    async def click(
        self,
        target: Target,
        button: int = 1,
        action: str | None = None,
        modifiers: Sequence[str] = (),
        count: int = 1,
    ) -> Outcome:
        """Click by the element's own action where that is right, else with the pointer."""
        raise NotImplementedError

    async def click_menu(self, path: str | Sequence[str], app: str | None = None) -> Outcome:
        """Choose a menu item, given as `File > Save As` or as a list of names."""
        raise NotImplementedError

    async def enter_text(self, target: Target, text: str) -> Outcome:
        """Focus the target, replace its content and read it back. A mismatch is an error."""
        raise NotImplementedError

    async def set_value(self, target: Target, value: str | float | bool) -> Outcome:
        """Set a combo box, list, slider, spin button, check box or text field, and read it back."""
        raise NotImplementedError

    async def focused(self) -> Field | None:
        """The focused element of the active window. None, never an error, if that cannot be told."""
        return None

    async def wait_for(
        self,
        text: str | None = None,
        role: str | None = None,
        app: str | None = None,
        ref: int | None = None,
        gone: bool = False,
        timeout: float = 10,
    ) -> str | None:
        """Wait until an element shows `text` in its name or content, or, with `gone`, until none does.

        Gives the text of the reply, or None when the time is up.
        """
        raise NotImplementedError

    async def near(self, x: int, y: int, radius: int = 64) -> tuple[Sighting | None, list[Sighting]]:
        """The element under a point, and the named ones around it, nearest first.

        Never an error: (None, []) means that the tree cannot answer, so OCR has to.
        """
        return None, []

    async def controls(self, region: Rect) -> list[Sighting]:
        """The controls that can be seen in a part of the screen, for numbering a screenshot."""
        return []
