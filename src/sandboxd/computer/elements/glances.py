"""Quick looks on behalf of other tools. Where the tree cannot answer they say nothing, and never fail."""

import asyncio
import contextlib
import math

from sandboxd.a11y import facts, roles
from sandboxd.a11y.app import Unresponsive
from sandboxd.a11y.client import Accessibility
from sandboxd.a11y.depth import Depth
from sandboxd.a11y.node import Node
from sandboxd.a11y.protocol import State
from sandboxd.computer.elements import wording
from sandboxd.computer.elements.results import Field, Sighting
from sandboxd.computer.elements.search import whole_text
from sandboxd.computer.elements.targets import Targets, attempts
from sandboxd.computer.elements.views import View, Views, is_control
from sandboxd.model import Rect
from sandboxd.x11.client import XClient
from sandboxd.x11.windows import Window

_GLANCE = 1.0
_TO_REGISTER = 2.0
_TO_FILL = 3.0


class Glances:
    def __init__(self, accessibility: Accessibility, views: Views, targets: Targets, x: XClient) -> None:
        self._accessibility = accessibility
        self._views = views
        self._targets = targets
        self._x = x
        self._last_focus: tuple[int, Node] | None = None

    async def until_readable(self, window: Window, timeout: float) -> bool:
        if window.pid is None or not await self._accessibility.is_connected(window.pid):
            return False
        view = View(window)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                progressed = 0.0
                async for waited in attempts(self._x, timeout):
                    if not (current := self._x.windows.get(window.id)):
                        return False
                    view = await self._views.read(current, Depth(text_limit=0))
                    if view.is_hung or view.lacks_page:
                        progressed = waited
                    elif _is_complete(view) or waited - progressed > (
                        _TO_FILL if view.frame else _TO_REGISTER
                    ):
                        break
        return view.frame is not None

    async def has_tree(self, window: Window) -> bool:
        try:
            return (await self._views.find(window)).frame is not None
        except Unresponsive:
            return True

    async def focused(self) -> Field | None:
        with contextlib.suppress(TimeoutError, Unresponsive):
            async with asyncio.timeout(_GLANCE):
                if node := await self._focused_node():
                    text = await whole_text(node) if node.role in roles.TEXT_FIELDS - {"terminal"} else None
                    text = None if node.role == "password text" else text
                    is_multiline = bool(node.states & State.MULTI_LINE)
                    return Field(self._targets.label(node), text, node.editable, is_multiline)
        return None

    async def near(self, x: int, y: int, radius: int) -> tuple[Sighting | None, list[Sighting]]:
        window = self._x.windows.at(x, y)
        nodes = await self._placed(window, Rect(x - radius, y - radius, 2 * radius, 2 * radius))
        under = [node for node in nodes if node.rect and node.rect.contains(x, y)]
        hit = min(under, key=lambda node: (not is_control(node), node.rect and node.rect.area), default=None)
        said = {wording.caption(hit) if hit else "", ""}
        others = [node for node in nodes if node not in under and wording.caption(node) not in said]
        others.sort(key=lambda node: (_distance(node, x, y), not is_control(node)))
        return self._sighting(hit) if hit else None, [self._sighting(node) for node in others[:5]]

    async def controls(self, region: Rect) -> list[Sighting]:
        windows = [w for w in await self._views.windows() if not w.hidden and w.rect.clip(region)]
        found = []
        for window in (*windows, *self._x.windows.popups()):
            for node in await self._placed(window, region):
                part = node.rect.clip(region) if node.rect else None
                if part and is_control(node) and not node.cell and self._x.windows.at(*part.centre) == window:
                    found.append(self._sighting(node))
        return found

    async def _focused_node(self) -> Node | None:
        window = self._x.windows.active()
        if not window:
            return None
        if self._last_focus and self._last_focus[0] == window.id and self._last_focus[1].app.alive:
            node = self._last_focus[1]
            await facts.read_states(node.app, [node])
            if node.states & State.FOCUSED:
                return node
        view = await self._views.read(window, Depth(text_limit=wording.NAME_LIMIT + 1, cells=False))
        holders = [node for node in view.nodes() if node.states & State.FOCUSED]
        found = next((node for node in reversed(holders) if node.editable), holders[-1] if holders else None)
        # A container keeps the focus while it moves among the children.
        self._last_focus = (window.id, found.kept()) if found and found.role in roles.TEXT_FIELDS else None
        return found

    async def _placed(self, window: Window | None, region: Rect) -> list[Node]:
        """The controls and texts of a window or popup that lie in a region."""
        is_popup = window is not None and window.kind == "popup"
        owner = self._x.windows.active() if is_popup else window
        if not window or not owner:
            return []
        with contextlib.suppress(TimeoutError, Unresponsive):
            async with asyncio.timeout(_GLANCE):
                # A menu hangs from a title that may lie outside the region.
                view = await self._views.read(
                    owner, Depth(region=None if is_popup else region, text_limit=100)
                )
                nodes = [
                    node for node in view.nodes() if _is_landmark(node) and _floats(node, view) == is_popup
                ]
                if nodes:
                    await facts.read_rects(nodes[0].app, [node for node in nodes if not node.rect])
                return [node for node in nodes if node.rect and node.rect.clip(region)]
        return []

    def _sighting(self, node: Node) -> Sighting:
        assert node.rect
        name = wording.shorten(wording.caption(node), wording.NAME_LIMIT)
        return Sighting(self._targets.ref_of(node), node.role, name, node.rect)


def _is_complete(view: View) -> bool:
    if not view.is_web:
        return len(view.nodes()) > 1
    return any(page.name or page.children for page in view.pages) and not view.is_loading


def _is_landmark(node: Node) -> bool:
    is_area = node.role in roles.WINDOWS | roles.DOCUMENTS | roles.LISTS | roles.BOXES or node.role in (
        "tool bar",
        "canvas",
        "drawing area",
    )
    return is_control(node) or (not is_area and bool(wording.caption(node)))


def _floats(node: Node, view: View) -> bool:
    return node.window is not view.frame or any(
        above.role in roles.POPUPS
        or (above.role in roles.LISTS and above.parent and above.parent.role == "combo box")
        for above in node.ancestors()
    )


def _distance(node: Node, x: int, y: int) -> float:
    assert node.rect
    left, top, w, h = node.rect
    return math.hypot(max(left - x, 0, x - left - w), max(top - y, 0, y - top - h))
