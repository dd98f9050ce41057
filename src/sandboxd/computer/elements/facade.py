"""The one door to elements. Expected failures are raised as ToolError."""

from collections.abc import Mapping, Sequence
from typing import Literal

from Xlib import Xatom

from sandboxd.a11y import launching
from sandboxd.a11y.client import Accessibility
from sandboxd.computer.elements.clicks import Clicks
from sandboxd.computer.elements.glances import Glances
from sandboxd.computer.elements.results import Field, Outcome, Sighting, Target
from sandboxd.computer.elements.search import Search
from sandboxd.computer.elements.targets import Targets
from sandboxd.computer.elements.trees import Trees
from sandboxd.computer.elements.values import Values
from sandboxd.computer.elements.views import Views
from sandboxd.computer.input import Input
from sandboxd.computer.refs import Refs
from sandboxd.desktop.session import Session
from sandboxd.model import Rect
from sandboxd.x11.client import XClient
from sandboxd.x11.windows import Window


class Elements:
    """Making one costs nothing. `open` must finish before the first app starts."""

    def __init__(self, session: Session, refs: Refs, x: XClient, keys: Input) -> None:
        self._address = session.bus_address
        self._x = x
        self._accessibility = Accessibility(session.bus_address)
        views = Views(self._accessibility, x)
        self._targets = Targets(views, refs, x)
        self._trees = Trees(views, self._targets, x)
        self._search = Search(views, self._targets, x)
        self._glances = Glances(self._accessibility, views, self._targets, x)
        self._clicks = Clicks(views, self._targets, x, keys)
        self._values = Values(views, self._targets, self._clicks, x, keys)

    async def open(self) -> None:
        """Join the bus and tell toolkits that accessibility is on."""
        # Qt 5 finds the bus only here.
        x = self._x.connection
        x.root.change_property(x.atom("AT_SPI_BUS"), Xatom.STRING, 8, self._address.encode())
        x.display.flush()
        await self._accessibility.open()

    async def close(self) -> None:
        await self._accessibility.close()

    def prepare_launch(
        self, argv: Sequence[str], environment: Mapping[str, str]
    ) -> tuple[list[str], dict[str, str]]:
        """The command and environment with which a program has a tree and no first-run dialog."""
        return list(argv), launching.prepare(environment)

    async def until_readable(self, window: Window, timeout: float) -> bool:
        """Wait until a new window has a tree. False, and soon, for an app that has none."""
        return await self._glances.until_readable(window, timeout)

    async def has_tree(self, window: Window) -> bool:
        """False for a window that only OCR can read. A hung app has a tree, though it cannot be read now."""
        return await self._glances.has_tree(window)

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
        return await self._trees.read(scope, app, interactive_only, max_nodes, ref, offset, diff)

    async def find(
        self,
        text: str | None = None,
        role: str | None = None,
        app: str | None = None,
        interactive_only: bool = True,
        limit: int = 40,
    ) -> str:
        """The text of find_element."""
        return await self._search.find(text, role, app, interactive_only, limit)

    async def info(self, ref: int, offset: int = 0) -> str:
        """The text of element_info, for OCR refs too."""
        return await self._search.info(ref, offset)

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
        texts = [text] if isinstance(text, str) else text or []
        return await self._targets.resolve(ref, texts, role, app, purpose, patience)

    async def locate(self, target: Target) -> Rect:
        """Raise the target's window, scroll it into view, and give its visible rectangle."""
        return await self._clicks.locate(target)

    async def click(
        self,
        target: Target,
        button: int = 1,
        action: str | None = None,
        modifiers: Sequence[str] = (),
        count: int = 1,
    ) -> Outcome:
        """Click by the element's own action where that is right, else with the pointer."""
        return await self._clicks.click(target, button, action, modifiers, count)

    async def click_menu(self, path: Sequence[str], app: str | None = None) -> Outcome:
        """Choose a menu item, given by the names that lead to it."""
        return await self._clicks.click_menu(path, app)

    async def enter_text(self, target: Target, text: str) -> Outcome:
        """Focus the target, replace its content and read it back. A mismatch is an error."""
        return await self._values.enter_text(target, text)

    async def set_value(self, target: Target, value: str) -> Outcome:
        """Set a combo box, list, slider, spin button, check box or text field, and read it back."""
        return await self._values.set_value(target, value)

    async def focused(self) -> Field | None:
        """The focused element of the active window. None, never an error, if that cannot be told."""
        return await self._glances.focused()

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
        return await self._search.wait_for(text, role, app, ref, gone, timeout)

    async def near(self, x: int, y: int, radius: int = 64) -> tuple[Sighting | None, list[Sighting]]:
        """The element under a point, and the named ones around it, nearest first.

        Never an error: (None, []) means that the tree cannot answer, so OCR has to.
        """
        return await self._glances.near(x, y, radius)

    async def controls(self, region: Rect) -> list[Sighting]:
        """The controls that can be seen in a part of the screen, for numbering a screenshot."""
        return await self._glances.controls(region)
