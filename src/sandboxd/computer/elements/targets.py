"""From a ref or a text to the one element that is meant."""

import asyncio
import difflib
import re
import time
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Literal, NamedTuple

from sandboxd.a11y import roles, sheet
from sandboxd.a11y.depth import Depth
from sandboxd.a11y.node import Node
from sandboxd.a11y.protocol import State
from sandboxd.computer.elements import wording
from sandboxd.computer.elements.results import NotFound, Target
from sandboxd.computer.elements.views import View, Views, is_control
from sandboxd.computer.refs import Refs, TextBlock
from sandboxd.errors import ToolError
from sandboxd.x11.client import XClient
from sandboxd.x11.windows import Window

Purpose = Literal["click", "type", "set", "menu"]

_LISTED = 8
_GRACE_FOR_EXACT = 0.3
_SYNONYMS = {
    "entry": roles.TEXT_FIELDS - {"terminal"},
    "text": roles.TEXT_FIELDS - {"terminal"},
    "textbox": roles.TEXT_FIELDS - {"terminal"},
    "hyperlink": frozenset({"link"}),
    "tab": frozenset({"page tab"}),
    "select": frozenset({"combo box"}),
    "toolbutton": roles.BUTTONS,
}


class Placed(NamedTuple):
    node: Node
    window: Window


def fold(text: str) -> str:
    return wording.one_line(text).casefold()


def plain(name: str) -> str:
    """A name without the marks that nobody types: `Save As…` and `Name:` are `save as` and `name`."""
    folded = fold(name)
    return re.sub(r"\s*(\.\.\.|[…:：*])+$", "", folded) or folded


def containing(parts: Sequence[str]) -> Callable[[str], bool] | None:
    """For `Depth.sought`. The parts are folded, and an empty one is in everything."""
    if not all(parts):
        return None
    return lambda said: any(map(fold(said).__contains__, parts))


def role_fits(wanted: str | None, role: str) -> bool:
    """By substring, or by a common name for it: toolkits differ on whether a field is `text` or `entry`."""
    squeezed = re.sub(r"[\s_-]", "", (wanted or "").casefold())
    if squeezed in _SYNONYMS:
        return role in _SYNONYMS[squeezed]
    return squeezed in role.replace(" ", "")


def is_page_button(node: Node) -> bool:
    """It may be one that uploads a file, which its role does not tell."""
    return node.role == "push button" and any(above.role == "document web" for above in node.ancestors())


def closed_menus(node: Node) -> list[str]:
    """The menus to open, outermost first, for an item that does not show."""
    if node.showing:
        return []
    return [above.title for above in node.ancestors() if above.role in roles.MENU_ITEMS and above.title][::-1]


async def attempts(x: XClient, timeout: float) -> AsyncIterator[float]:
    """Yield the time that has passed: at once, whenever the screen has changed, and at the end.

    AT-SPI events miss scrolling and many changes of name and state; drawing does not. A tree can lag behind
    the pixels, so there are further looks at growing intervals.
    """
    start = time.monotonic()
    pause = 0.01
    while True:
        version, began = x.screen.version(), time.monotonic()
        yield began - start
        now = time.monotonic()
        if began - start >= timeout:
            return
        # No event: this paces the looks, to leave the app at least as much time as one took from it.
        await asyncio.sleep(min(max(now - began, pause / 8), start + timeout - now))
        await x.screen.changed(version, min(pause, max(0, start + timeout - time.monotonic())))
        pause = min(2 * pause, 0.4)


class Targets:
    def __init__(self, views: Views, refs: Refs, x: XClient) -> None:
        self._views = views
        self._refs = refs
        self._x = x

    def ref_of(self, node: Node) -> int:
        return self._refs.add(node.kept())

    def label(self, node: Node) -> str:
        return wording.label(self.ref_of(node), node)

    def block(self, ref: int) -> TextBlock | None:
        thing = self._refs.get(ref)
        return thing if isinstance(thing, TextBlock) else None

    def known(self, ref: int) -> Node:
        """The element as it was last seen."""
        thing = self._refs.get(ref)
        if not isinstance(thing, Node):
            raise ToolError(f"Ref {ref} is text that OCR read, not an element.", "Use get_ui_tree for those.")
        return thing

    async def element(self, ref: int) -> Placed:
        """The element as it is now. Another with the same name is never taken for it."""
        known = self.known(ref)
        found = await self._views.refresh(known)
        hint = "Nothing was done. Get a current ref from get_ui_tree or find_element."
        if not found:
            raise ToolError(f"{wording.label(ref, known)} no longer exists.", hint)
        if known.role in roles.ITEMS and known.name and found[0].name != known.name:
            now = wording.quote(found[0].name, wording.NAME_LIMIT)
            raise ToolError(
                f"{wording.label(ref, known)} is stale: that place in the list now holds {now}.", hint
            )
        if not found[0].title and not wording.holds_value(known):
            found[0].text = known.text
        return Placed(*found)

    async def resolve(
        self,
        ref: int | None,
        texts: Sequence[str],
        role: str | None,
        app: str | None,
        purpose: Purpose,
        patience: float,
    ) -> Target:
        if ref is not None:
            if block := self.block(ref):
                return Target(ref, f"[{ref}] text-block | {wording.shorten(block.text, wording.NAME_LIMIT)}")
            return Target(ref, wording.label(ref, self.known(ref)))
        node = await self.search(texts, role, app, purpose, patience)
        return Target(self.ref_of(node), self.label(node))

    async def search(
        self, texts: Sequence[str], role: str | None, app: str | None, purpose: Purpose, patience: float
    ) -> Node:
        """A whole name wins over words of one, the active window over others, and what shows over the rest."""
        texts = [text for text in texts if text.strip()]
        if not texts and not (role and role.strip()):
            raise ToolError("No target was given.", "Give `ref`, or `text` with the element's name.")
        wanted = [_Wanted(text, role, purpose) for text in texts or [""]]
        views: list[View] = []
        async for waited in attempts(self._x, patience):
            windows = [w for w in await self._views.windows(app) if not self._x.windows.blocker(w)]
            views = await self._views.read_all(windows[:1], Depth(cells=False))
            found = await _best(wanted, views, exact=True)
            if not found and waited >= min(patience, _GRACE_FOR_EXACT):
                found, further = await self._look_further(wanted, windows)
                views += further
            # A window that opened meanwhile is probably the one that is meant.
            if found and (
                not patience or (await self._views.windows(app))[:1] == windows[:1] or waited >= patience
            ):
                return self._only(found)
        raise await self._not_found(wanted, views)

    async def _look_further(
        self, wanted: "Sequence[_Wanted]", windows: Sequence[Window]
    ) -> tuple[list[Node], list[View]]:
        views: list[View] = []
        sought = containing([each.plain for each in wanted])
        for group in (windows[:1], windows[1:]):
            read = await self._views.read_all(group, Depth(reach=True, only=roles.CONTROLS, sought=sought))
            found = await _best(wanted, read, exact=True)
            if not found and any(view.is_web for view in read):
                read = await self._views.read_all(group, Depth(reach=True, sought=sought))
                found = await _best(wanted, read, exact=True)
            views += read
            if found := found or await _best(wanted, read, exact=False):
                return found, views
            if any(view.fault for view in read):
                break  # It may well be in the window that cannot be read.
        return [], views

    def _only(self, found: Sequence[Node]) -> Node:
        if len(found) == 1:
            return found[0]
        listed = "".join(f"\n{self.label(node)}{_whereabouts(node)}" for node in found[:_LISTED])
        raise ToolError(f"{len(found)} elements fit, so nothing was done. Choose one by `ref`:{listed}")

    async def _not_found(self, wanted: "Sequence[_Wanted]", views: Sequence[View]) -> ToolError:
        names = " or ".join(wording.quote(each.text, wording.NAME_LIMIT) for each in wanted if each.text)
        kind = {"type": "text field", "set": "control with a value", "menu": "menu item"}.get(
            wanted[0].purpose
        )
        fault = f"No {wanted[0].role or kind or 'element'}" + (
            f" is named {names}." if names else " is there."
        )
        faults = " ".join(dict.fromkeys(doubt for view in views for doubt in view.doubts))
        if any(view.is_hung for view in views):
            return ToolError(f"Nothing was done, as not every window can be searched. {faults}")
        if views and views[0].frame and wanted[0].purpose == "click":
            with_menus = await self._views.read(
                views[0].window, Depth(reach=True, menus=True, only=roles.MENU_ITEMS)
            )
            for node in with_menus.nodes():
                if (path := closed_menus(node)) and any(plain(node.title) == each.plain for each in wanted):
                    menu = wording.quote(" > ".join([*path, node.title]))
                    return ToolError(fault, f"It is in a closed menu: use click with menu={menu}.")
        nodes = dict.fromkeys(node for view in views for node in view.nodes() if is_control(node))
        near = [n for n in nodes if any(each.text and each.plain in fold(n.title) for each in wanted)]
        if not near and kind:
            near = [node for node in nodes if node.showing and wanted[0].admits(node)]
        near.sort(key=wanted[0].likeness, reverse=True)
        listed = "".join(f"\n{self.label(node)}" for node in near[:_LISTED])
        return NotFound(
            f"{fault} {faults}".rstrip(),
            f"There are:{listed}" if near else "See what is there with get_ui_tree.",
        )


class _Wanted:
    def __init__(self, text: str, role: str | None, purpose: Purpose) -> None:
        self.text, self.role, self.purpose = text, role, purpose
        self.plain = plain(text)
        # "OK" must not be found in "Bookmarks".
        self._words = re.compile(rf"(?<![a-z0-9]){re.escape(self.plain)}(?![a-z0-9])")

    def admits(self, node: Node) -> bool:
        if self.role and not role_fits(self.role, node.role):
            return False
        if self.purpose == "type":
            return node.editable or node.role in roles.TEXT_FIELDS or node.role == "combo box"
        if self.purpose == "set":
            return node.editable or node.role in roles.FIELDS | roles.CHECKS | roles.LISTS | {"scroll bar"}
        return node.parent is not None

    def likeness(self, node: Node) -> int:
        """The length of the longest stretch that the two names share."""
        return (
            difflib.SequenceMatcher(None, self.plain[:100], fold(node.title[:100])).find_longest_match().size
        )

    def fits(self, node: Node, *, exact: bool) -> bool:
        may_upload = self.purpose == "set" and not exact and bool(self.text) and is_page_button(node)
        if not (may_upload or self.admits(node)) or (not self.text and not is_control(node)):
            return False
        if not self.text:
            return True
        names = [wording.caption(node)]
        if self.purpose == "click" and (node.cell or node.role == "combo box"):
            names.append(node.text or "")
        if exact:
            return self.plain in map(plain, names)
        return node.role not in roles.DOCUMENTS and any(self._words.search(fold(name)) for name in names)


async def _best(wanted: Sequence[_Wanted], views: Sequence[View], *, exact: bool) -> list[Node]:
    """The equally good matches for the first text that has any."""
    nodes = [node for view in views for node in view.nodes()]
    for each in wanted:
        found = [_acting_part(node, each) for node in nodes if each.fits(node, exact=exact)]
        if (
            not found
            and exact
            and (place := sheet.position(each.text))
            and role_fits(each.role, "table cell")
        ):
            found = [
                cell for node in nodes if sheet.is_sheet(node) for cell in await sheet.cells(node, [place])
            ]
        if found:
            ranks = {node: _rank(node, each) for node in found}
            lowest = min(ranks.values())
            best = [node for node, rank in ranks.items() if rank == lowest]
            outer = {above for node in best for above in node.ancestors()}
            return [node for node in best if node not in outer]
    return []


def _acting_part(node: Node, wanted: _Wanted) -> Node:
    """The control that a label is the face of."""
    if is_control(node) or wanted.role:
        return node
    faces = roles.BUTTONS | roles.CHECKS | {"link", "menu item", "combo box"}
    return next((above for above in list(node.ancestors())[:3] if above.role in faces), node)


def _rank(node: Node, wanted: _Wanted) -> tuple[bool, ...]:
    in_popup = node.window.role not in ("frame", "dialog") or any(
        above.role in roles.POPUPS or (above.states & State.MODAL and above.parent)
        for above in node.ancestors()
    )
    return (
        not is_control(node),
        not wanted.admits(node),
        not node.showing,
        not in_popup,
        not node.enabled,
        wording.caption(node) != wanted.text.strip(),
    )


def _whereabouts(node: Node) -> str:
    """What tells a node from its namesakes."""
    for above in node.ancestors():
        words = [
            wording.caption(n) for n in above.subtree() if n is not node and n.role not in roles.CONTROLS
        ]
        if text := next((word for word in words if word and word != wording.caption(node)), ""):
            return f" (near {wording.quote(text, 40)})"
    return ""
