"""Where an element is on the screen, and bringing it there."""

import re

from sandboxd.a11y import facts, protocol, roles
from sandboxd.a11y.node import Node
from sandboxd.a11y.protocol import State
from sandboxd.computer.elements import wording
from sandboxd.computer.elements.targets import Placed, attempts, closed_menus
from sandboxd.computer.elements.views import Views
from sandboxd.computer.input import Input
from sandboxd.errors import ToolError
from sandboxd.model import Rect
from sandboxd.x11.client import XClient

_SCROLL_PATIENCE = 2.0
_COVER_PATIENCE = 0.15
_SCROLL_STEPS = 40
_ROWS_A_NOTCH = 3
_RUNNING_TEXT = ("link", "static", "section", "paragraph", "heading")


async def visible_part(node: Node) -> Rect | None:
    """What can be seen of an element now."""
    app, toolkit = node.app, node.app.toolkit
    clippers = []
    for inner, above in zip([node, *node.ancestors()], node.ancestors(), strict=False):
        if inner.role in roles.POPUPS or above.role in roles.POPUPS or above.role == "combo box":
            break
        if above.parent and (toolkit.all_clip or _scrolls(above)):
            clippers.append(above)
    else:
        clippers.append(node.window)
    states = facts.ask_each(app, [node], protocol.STATES)
    await facts.read_rects(app, [node, *(above for above in clippers if above.parent)])
    node.states = facts.state_set((await states)[0])
    part = node.rect
    if toolkit.reports_showing and not node.states & State.SHOWING:
        return None
    for above in clippers:
        part = part.clip(above.rect) if part and above.rect else part
    if part and not toolkit.reports_showing and node.states & State.SHOWING:
        # A hidden widget keeps its states and its last place, but is no longer among its parent's children.
        chain = [link for link in (node, *node.ancestors()) if link.parent]
        lists = await app.ask((link.parent.path, protocol.CHILDREN) for link in chain if link.parent)
        pairs = zip(chain, lists, strict=True)
        return part if all(link in facts.children_from(link, found) for link, found in pairs) else None
    if part and not node.states & State.SHOWING:
        return (
            part
            if await facts.ask(node, facts.at_point(node, "Contains", *part.centre)) is not False
            else None
        )
    return part


async def _on_text(node: Node, place: Rect) -> Rect:
    """Its first letter: the middle of a link that wraps, or of a wide block, may lie beside its text."""
    if node.role not in _RUNNING_TEXT or node.editable or "Text" not in node.interfaces:
        return place
    letter = re.search(r"\w", await facts.ask(node, protocol.text_between(0, -1)) or "")
    box = await facts.ask(node, protocol.extents_of_character(letter.start())) if letter else None
    return (Rect(*box).clip(place) if box else None) or place


def _scrolls(node: Node) -> bool:
    if node.app.toolkit.web:
        return node.role in roles.DOCUMENTS
    return node.role in ("scroll pane", *roles.LISTS, *roles.DOCUMENTS)


class Pointing:
    def __init__(self, views: Views, x: XClient, keys: Input) -> None:
        self._views = views
        self._x = x
        self._input = keys

    async def reveal(self, placed: Placed, label: str) -> Rect:
        """Raise the element's window, scroll it into view, and give what can be seen of it."""
        node, window = placed
        if window.kind != "popup" and window != self._x.windows.active():
            await self._x.windows.activate(window.id)
            await self._input.settle()
        await self._views.orient(node.app, window)
        part = await visible_part(node)
        if not part or (node.rect and 2 * part.h < min(node.rect.h, 40)):
            if path := closed_menus(node):
                menu = wording.quote(" > ".join([*path, node.title]))
                raise ToolError(f"{label} is in a closed menu.", f"Use click with menu={menu}.")
            part = await self._scroll_to(node) or await visible_part(node)
        part = part.clip(self._x.screen.rect) if part else None
        if not part:
            raise ToolError(
                f"{label} is hidden, and scrolling does not bring it into view.",
                "Nothing was done to it. See what shows with get_ui_tree.",
            )
        return part

    async def uncover(self, node: Node, place: Rect) -> tuple[Rect, bool]:
        """Scroll a page's element out from under a fixed bar. Its place then, and whether it is still covered."""
        pages = [above for above in node.ancestors() if above.role == "document web"]
        if not pages:
            return place, False
        place = await _on_text(node, place)
        if not await self._is_covered(node, pages[-1], place):
            return place, False
        if area := await visible_part(pages[-1]):
            await node.app.act(node.path, protocol.scroll_to_point(place.x, area.centre[1] - place.h // 2))
            await self._input.settle(quiet=0.05, cap=0.3)
            place = await _on_text(node, await self._at_rest(node) or place)
        return place, await self._is_covered(node, pages[-1], place)

    async def _is_covered(self, node: Node, page: Node, place: Rect) -> bool:
        around = {above.path for above in node.ancestors()}
        call = facts.at_point(page, "GetAccessibleAtPoint", *place.centre)
        if node.app.toolkit.guesses_hits:
            await facts.ask(page, call)
            await self._input.settle()
        async for _ in attempts(self._x, _COVER_PATIENCE):
            path = facts.path_in(node.app, await facts.ask(page, call))
            if not path or path in around:
                return False
            while path and path not in around and path != protocol.ROOT:
                if path == node.path:
                    return False
                path = facts.path_in(node.app, (await node.app.ask_one(path, protocol.PARENT))[0])
        return True

    async def _scroll_to(self, node: Node) -> Rect | None:
        if not node.states & State.VISIBLE and node.role not in roles.ITEMS:
            return None
        toolkit = node.app.toolkit
        if node.cell or (node.role in roles.CELLS and toolkit.focus_scrolls):
            moved = await node.app.act(node.path, protocol.GRAB_FOCUS)
            if moved and node.cell:  # A sheet follows its cursor only when a key moves it.
                for combo in ("Down", "Up"):
                    await self._input.press(combo)
                await self._input.settle()
        else:
            moved = (toolkit.web or toolkit.office) and await node.app.act(node.path, protocol.SCROLL_TO)
        if moved:
            return await self._at_rest(node)
        for above in node.ancestors():
            if above.role in roles.LISTS and toolkit.all_clip:
                await self._wheel(node, above)
            elif above.role == "scroll pane" or (toolkit.all_clip and above.states & State.FOCUSABLE):
                for bar in await _scroll_bars(above):
                    await self._slide(node, above, bar)
            else:
                continue
            if await visible_part(node):
                return await self._at_rest(node)
        return None

    async def _at_rest(self, node: Node) -> Rect | None:
        """Scrolling may be animated, and a browser's tree follows it with a delay."""
        last = None
        async for _ in attempts(self._x, _SCROLL_PATIENCE):
            part = await visible_part(node)
            if part and part == last:
                break
            if last := part:
                await self._input.settle()
        return last

    async def _slide(self, node: Node, pane: Node, bar: Node) -> None:
        app = node.app
        await facts.read_rects(app, [pane, bar])
        start, low, high = await app.ask_one(bar.path, protocol.NUMBER, protocol.MINIMUM, protocol.MAXIMUM)
        if not pane.rect or None in (start, low, high) or high <= low:
            return
        is_vertical = bar.states & State.VERTICAL or (bar.rect and bar.rect.h > bar.rect.w)
        axis = 1 if is_vertical else 0
        page = pane.rect[axis + 2]
        if node.rect:
            gap = node.rect.centre[axis] - pane.rect.centre[axis]
            stops = [start + gap] if 2 * abs(gap) + node.rect[axis + 2] > page else []
        else:  # GTK 3 gives no place for what is out of view, so it is sought a page at a time.
            stops = [*range(int(low), int(high) + page, max(1, page * 3 // 4)), start]
        for stop in stops:
            await app.act(bar.path, protocol.set_number(float(min(max(stop, low), high))))
            if node.rect:
                await self._input.settle()
            if await visible_part(node):
                return

    async def _wheel(self, node: Node, view: Node) -> None:
        """Qt's item views hide their scroll bars from the tree."""
        area = await visible_part(view)
        for _ in range(_SCROLL_STEPS):
            await facts.read_rects(node.app, [node])
            if not area or not node.rect or await visible_part(node):
                return
            rows = (node.rect.centre[1] - area.centre[1]) // node.rect.h
            notches = min(abs(rows) // _ROWS_A_NOTCH, 200)
            if not notches:
                return
            await self._input.wheel(*area.centre, "down" if rows > 0 else "up", notches)
            await self._input.settle()


async def _scroll_bars(pane: Node) -> list[Node]:
    """Those of a pane: its children, or wrapped in one."""
    app, level, bars = pane.app, [pane], []
    for _ in range(2):
        lists = await facts.ask_each(app, level, protocol.CHILDREN)
        level = [
            n for above, found in zip(level, lists, strict=True) for n in facts.children_from(above, found)
        ]
        await facts.read_identities(app, level)
        bars += [
            n
            for n in level
            if "Value" in n.interfaces and "scroll bar" in (n.role, n.parent and n.parent.role)
        ]
        level = [node for node in level if node.child_count == 1]
    await facts.read_states(app, bars)
    return sorted(bars, key=lambda bar: not bar.states & State.VERTICAL)
