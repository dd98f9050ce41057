"""The texts of find_element, element_info and wait_for."""

import asyncio
from collections.abc import Sequence

from sandboxd.a11y import content, facts, protocol, quirks, roles, sheet
from sandboxd.a11y.app import Unresponsive
from sandboxd.a11y.depth import Depth
from sandboxd.a11y.node import Node
from sandboxd.a11y.protocol import State
from sandboxd.computer.elements import wording
from sandboxd.computer.elements.targets import Targets, attempts, closed_menus, containing, fold, role_fits
from sandboxd.computer.elements.trees import REPLY_BYTES
from sandboxd.computer.elements.views import View, Views, fill, is_control
from sandboxd.errors import ToolError
from sandboxd.model import Rect
from sandboxd.x11.client import XClient

_SEARCHED_TEXT = 1_000_000
_OPTIONS_LISTED = 40
_LAST_LOOK = 3.0
"""By how much reading a large window may overrun a wait."""
_STATES = (
    (State.FOCUSED, "focused"),
    (State.CHECKED, "checked"),
    (State.SELECTED, "selected"),
    (State.ENABLED | State.SENSITIVE, "enabled"),
    (State.VISIBLE, "visible"),
    (State.ACTIVE, "active"),
    (State.PRESSED, "pressed"),
    (State.EXPANDED, "expanded"),
    (State.EDITABLE, "editable"),
)
_ON_EVERYTHING = ("", "doDefault", "showContextMenu", "clickAncestor", "click ancestor", "SetFocus")


class Search:
    def __init__(self, views: Views, targets: Targets, x: XClient) -> None:
        self._views = views
        self._targets = targets
        self._x = x

    async def find(
        self, text: str | None, role: str | None, app: str | None, interactive_only: bool, limit: int
    ) -> str:
        _need(text, role)
        windows = await self._views.windows(app)
        fitting = _roles(role)
        # Controls are a small part of a page, so its other text is read only if none of them fits.
        narrow = fitting or (roles.CONTROLS if interactive_only else frozenset())
        views = await self._views.read_all(windows, _everything(text, narrow))
        found = await _matches(views, text, role)
        if not found and narrow and not fitting and any(view.is_web for view in views):
            views = await self._views.read_all(windows, _everything(text))
            found = await _matches(views, text, role)
        if interactive_only and not role:
            found = [node for node in found if is_control(node) or node.role == "label"] or found
        notes = [f"⚠️ {doubt}" for view in views for doubt in view.doubts][:8]
        if not found:
            if any(sheet.is_sheet(node) for view in views for node in view.nodes()):
                notes.append(
                    "⚠️ Of a sheet only the cells in view are searched. Any cell is found by its name, as B3."
                )
            return "\n".join(
                [*notes, "(No element matches. Try fewer words, get_ui_tree, or get_screen_text.)"]
            )
        found.sort(key=lambda node: not node.showing)
        lines = await self._lines(found[:limit], text)
        while len(lines) > 1 and len("\n".join(lines).encode()) > REPLY_BYTES * max(1, limit / 40):
            del lines[-max(1, len(lines) // 16) :]
        header = f"{len(found)} found"
        if len(lines) < len(found):
            header += f", cut to the first {len(lines)}. Narrow with text, role or app, or raise limit"
        return "\n".join([*notes, header + ":", *lines])

    async def info(self, ref: int, offset: int) -> str:
        if block := self._targets.block(ref):
            line = f"[{ref}] text-block | {block.text} | rect={_rect(block.rect)}"
            return f"{line}\n     value={block.text!r} states=ocr-conf={block.confidence:.0f}"
        node, _ = await self._targets.element(ref)
        whole = await whole_text(node)
        if offset and offset >= len(whole or ""):
            raise ToolError(f"offset={offset} is past the end: the text has {len(whole or '')} characters.")
        page = None if whole is None else whole[offset : offset + REPLY_BYTES]
        while page and len(repr(page).encode()) > REPLY_BYTES:
            page = page[: len(page) * 7 // 8]
        lines = []
        if whole and page and offset + len(page) < len(whole):
            end = offset + len(page)
            lines.append(
                f"⚠️ Cut short: characters {offset} to {end} of {len(whole)}. Continue with offset={end}."
            )
        states = [word for bit, word in _STATES if node.states & bit]
        lines += await self._lines([node], None, with_value=False)
        lines.append(f"     value={page!r} states={','.join(states)}")
        return "\n".join(lines + [f"     {extra}" for extra in await _extras(node)])

    async def wait_for(
        self, text: str | None, role: str | None, app: str | None, ref: int | None, gone: bool, timeout: float
    ) -> str | None:
        if ref is None:
            _need(text, role)
        else:
            self._targets.known(ref)
        deadline = asyncio.get_running_loop().time() + timeout + _LAST_LOOK
        async for _ in attempts(self._x, timeout):
            look = self._look(text, role, app, gone) if ref is None else self._look_at(ref, text)
            try:
                async with asyncio.timeout_at(deadline):
                    found = await look
            except TimeoutError:
                break
            if gone and found == []:
                return "It is gone."
            if found and not gone:
                return "\n".join(["It is there:", *await self._lines(found[:5], text)])
        return None

    async def _look(
        self, text: str | None, role: str | None, app: str | None, gone: bool
    ) -> list[Node] | None:
        """None if a hung app or a page yet to come leaves the matter open."""
        try:
            windows = await self._views.windows(app)
        except ToolError:
            return []  # The app is not up yet, or no longer.
        views = await self._views.read_all(windows, Depth(text_limit=_SEARCHED_TEXT))
        found = await _matches(views, text, role)
        if not found:
            views = await self._views.read_all(windows, _everything(text, _roles(role), menus=False))
            found = await _matches(views, text, role)
        if not found and gone and views and all(view.fault and not view.is_hung for view in views):
            raise ToolError(f"Cannot tell whether it is gone: {views[0].fault}")
        return found or (None if any(view.is_hung or view.lacks_page for view in views) else [])

    async def _look_at(self, ref: int, text: str | None) -> list[Node] | None:
        try:
            node, _ = await self._targets.element(ref)
            whole = await whole_text(node) if text else ""
        except Unresponsive:
            return None
        except ToolError:
            return []
        fits = not text or fold(text) in fold(f"{node.title} {whole or ''}")
        return [node] if fits and node.states & State.VISIBLE else []

    async def _lines(self, nodes: Sequence[Node], text: str | None, *, with_value: bool = True) -> list[str]:
        actions: dict[Node, list[str]] = {}
        for app in {node.app for node in nodes}:
            own = [node for node in nodes if node.app is app]
            await facts.read_rects(app, own)
            controls = [node for node in own if is_control(node)]
            actions.update(zip(controls, await facts.read_actions(app, controls), strict=True))
        lines = []
        for node in nodes:
            parts = [self._targets.label(node), f"app={node.app.name}"]
            if path := closed_menus(node):
                parts.append(f"menu={wording.quote(' > '.join([*path, node.title]))}")
            elif node.showing and node.rect:
                parts.append(f"rect={_rect(node.rect)}")
            else:
                parts.append("out of view")
            if node.window.is_covered:
                parts.append("in a window behind another")
            # GTK 4 lists its widgets' internal commands, as `clipboard.copy`, and Chromium ways to scroll.
            if names := [
                n
                for n in actions.get(node, ())
                if n not in _ON_EVERYTHING and "." not in n and "croll" not in n
            ]:
                parts.append(f"actions={','.join(names)}")
            if with_value and (value := _excerpt(node, text)):
                parts.append(f"value={value}")
            if with_value and (flags := wording.flags(node, is_control=is_control(node))):
                parts.append(f"states={','.join(flags)}")
            lines.append(" | ".join(parts))
        return lines


def _need(text: str | None, role: str | None) -> None:
    if not (text and text.strip()) and not (role and role.strip()):
        raise ToolError("There is nothing to look for.", "Give `text`, `role` or both.")


def _roles(role: str | None) -> frozenset[str]:
    return frozenset(each for each in protocol.ROLES if role and role_fits(role, each))


def _everything(text: str | None, only: frozenset[str] = frozenset(), *, menus: bool = True) -> Depth:
    sought = containing([fold(text or "")])
    return Depth(reach=True, menus=menus, only=only, sought=sought, text_limit=_SEARCHED_TEXT)


async def _matches(views: Sequence[View], text: str | None, role: str | None) -> list[Node]:
    wanted = fold(text or "")
    found: list[Node] = []
    for node in (node for view in views for node in view.nodes()):
        if sheet.is_sheet(node) and (place := sheet.position(wanted)) and role_fits(role, "table cell"):
            found += await sheet.cells(node, [place])
        if role and not role_fits(role, node.role):
            continue
        if (
            not wanted
            or wanted in fold(node.title)
            or (node.text and wanted in fold(wording.flowed_text(node)))
        ):
            found.append(node)
    if not wanted:
        return found
    # A cell or a button and the text in it are one match: the control, or else the innermost.
    found = list(dict.fromkeys(found))
    controls = {node for node in found if node.role in roles.CONTROLS - {"menu", "page tab"}}
    found = [n for n in found if is_control(n) or not any(above in controls for above in n.ancestors())]
    outer = {above for node in found for above in node.ancestors()}
    return [node for node in found if node.role in roles.CONTROLS or node not in outer]


def _excerpt(node: Node, text: str | None) -> str:
    """Its value, or the part of its text around a match that the name does not show."""
    wanted = fold(text or "")
    whole = wording.one_line(wording.flowed_text(node) or ("" if wording.holds_value(node) else node.title))
    shown = wording.shorten(wording.caption(node), wording.NAME_LIMIT)
    if not whole or (not wording.holds_value(node) and wanted in fold(shown)):
        return ""
    start = max(0, whole.casefold().find(wanted) - 40) if len(whole) > 120 else 0
    return wording.quote(("..." if start else "") + whole[start:], 120)


def _rect(rect: Rect) -> str:
    return f"({rect.x},{rect.y},{rect.w}x{rect.h})"


async def whole_text(node: Node) -> str | None:
    """Its value, or all the text within it. None if it has neither."""
    if node.cell:
        return node.text
    node.text = None
    if node.role in roles.TEXT_FIELDS or (node.role in roles.RANGES and not node.child_count):
        await content.read_content(node.app, [node], 1 << 30)
        if content.EMBEDDED not in (node.text or ""):
            return node.text
    await fill(node, Depth(reach=node.role != "combo box", text_limit=1 << 30))
    if node.role == "combo box" or node.role in roles.RANGES:
        return node.text
    lines: list[str] = []
    for inner in node.subtree():
        said = wording.flowed_text(inner).replace(content.EMBEDDED, "")
        if not said and not inner.children and (inner is not node or inner.role not in roles.CONTROLS):
            said = inner.name if inner.role not in ("paragraph", *roles.DOCUMENTS) else ""
        is_inline = inner.role in wording.INLINE and lines and said in lines[-1]
        if not is_inline and (said.strip() or (inner.role == "paragraph" and not inner.children)):
            lines.append(said)
    return "\n".join(lines) if lines else None


def _formula(escaped: str) -> str:
    text, is_whole = quirks.formula(escaped)
    if is_whole:
        return f"formula={wording.quote(text)}"
    return f"formula starts with {wording.quote(text)}; for all of it, click the cell and use get_screen_text"


async def _extras(node: Node) -> list[str]:
    extras = []
    description, attributes = await node.app.ask_one(node.path, protocol.DESCRIPTION, protocol.ATTRIBUTES)
    if description and description != node.title:
        extras.append(f"description={wording.quote(description)}")
    if formula := (attributes or {}).get("Formula"):
        extras.append(_formula(formula))
    if node.role in roles.RANGES and "Value" in node.interfaces:
        ends = await node.app.ask_one(node.path, protocol.MINIMUM, protocol.MAXIMUM)
        if None not in ends:
            extras.append("range=" + "..".join(map(content.format_number, ends)))
    if node.role == "combo box" and (options := await content.read_options(node)):
        more = f" and {len(options) - _OPTIONS_LISTED} more" if len(options) > _OPTIONS_LISTED else ""
        extras.append(f"options={[wording.shorten(o.name, 60) for o in options[:_OPTIONS_LISTED]]!r}{more}")
    return extras
