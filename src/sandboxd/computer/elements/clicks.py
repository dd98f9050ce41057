"""Clicking elements and choosing from menus."""

from collections.abc import Sequence

from sandboxd.a11y import facts, protocol, roles
from sandboxd.a11y.depth import Depth
from sandboxd.a11y.node import Node
from sandboxd.a11y.protocol import State
from sandboxd.computer.elements import wording
from sandboxd.computer.elements.pointing import Pointing
from sandboxd.computer.elements.results import Outcome, Target
from sandboxd.computer.elements.targets import Placed, Targets, attempts, plain
from sandboxd.computer.elements.views import Views, is_control
from sandboxd.computer.input import Input
from sandboxd.errors import ToolError
from sandboxd.model import Rect
from sandboxd.x11.client import XClient

_CLICK_ACTIONS = (
    "click",
    "press",
    "toggle",
    "check",
    "uncheck",
    "jump",
    "open",
    "select",
    "switch",
    "activate",
)
# On anything else an action is not what a click does: that of an entry is Enter, that of a row opens it.
_CLICKED_BY_ACTION = roles.BUTTONS | roles.CHECKS | {"link"}
_MENU_PATIENCE = 2.0
_ENABLING_PATIENCE = 0.5


class Clicks:
    def __init__(self, views: Views, targets: Targets, x: XClient, keys: Input) -> None:
        self._views = views
        self._targets = targets
        self._x = x
        self._input = keys
        self._pointing = Pointing(views, x, keys)

    async def ready(self, target: Target) -> tuple[Placed, Rect]:
        """The element, in view and able to take input, and what can be seen of it."""
        placed = await self._targets.element(target.ref)
        return placed, await self._prepare(placed, target.label)

    async def locate(self, target: Target) -> Rect:
        if block := self._targets.block(target.ref):
            return block.rect
        return await self._pointing.reveal(await self._targets.element(target.ref), target.label)

    async def click(
        self, target: Target, button: int, action: str | None, modifiers: Sequence[str], count: int
    ) -> Outcome:
        is_plain = button == 1 and count == 1 and not modifiers
        if action and not is_plain:
            raise ToolError("`action` goes with no other button and no modifiers.")
        if not action and (block := self._targets.block(target.ref)):
            return await self._point(target.label, block.rect, button, modifiers, count)
        (node, _), place = await self.ready(target)
        label = self._targets.label(node)
        if action:
            return await self._named_action(node, label, action)
        if is_plain:
            return await self.press(node, label, place)
        return await self._point_at(node, label, place, button, modifiers, count)

    async def press(self, node: Node, label: str, place: Rect) -> Outcome:
        """A plain click on an element that is ready for it."""
        # A click beside an open menu only closes it, whereas an action would leave it holding the keyboard.
        if (
            node.app.toolkit.prompt_actions
            and (node.role in _CLICKED_BY_ACTION or node.clickable)
            and not self._popups()
        ):
            (offered,) = await facts.read_actions(node.app, [node])
            names = [name.casefold() for name in offered]
            index = next((names.index(name) for name in _CLICK_ACTIONS if name in names), None)
            if index is not None and await node.app.act(node.path, protocol.do_action(index)):
                return Outcome("element", f"Clicked {label}.")
        return await self._point_at(node, label, place, 1, (), 1)

    async def click_menu(self, names: Sequence[str], app: str | None) -> Outcome:
        """Each menu is opened as a person would, since apps fill and update them only then."""
        windows = await self._views.windows(app)
        if not windows:
            raise ToolError("No window is open.", "Start an app with launch_app.")
        window = windows[0]
        if await self._x.windows.activate(window.id) and self._popups():
            view = await self._views.read(window, Depth())
            if not any(plain(n.title) == plain(names[0]) and _is_in_popup(n) for n in view.nodes()):
                await self._input.close_menus()
        taken: list[str] = []
        before: set[Node] = set()
        try:
            for name in names:
                node, before = await self.await_item(name, before, opened=" > ".join(taken))
                taken.append(wording.caption(node))
                label = wording.quote(" > ".join(taken))
                place = await self._prepare(Placed(node, window), f"The menu item {label}")
                await self.open_item(node, label, place)
        except ToolError:
            await self._input.close_menus()
            raise
        return Outcome("element", f"Chose the menu item {label}.")

    async def open_item(self, node: Node, label: str, place: Rect) -> None:
        by_action = node.role in roles.MENU_ITEMS and node.app.toolkit.menu_actions
        if not (by_action and await node.app.act(node.path, protocol.do_action(0))):
            await self.press(node, label, place)

    async def await_item(self, name: str, before: set[Node], *, opened: str) -> tuple[Node, set[Node]]:
        """The item of this name among those that were not there `before`, and all that is there now."""
        fresh: list[Node] = []
        async for _ in attempts(self._x, _MENU_PATIENCE if opened else 0):
            windows = await self._views.windows()
            if not windows:
                break
            view = await self._views.read(windows[0], Depth())
            if view.fault:
                raise ToolError(view.fault)
            nodes = view.nodes()
            fresh = [
                node for node in nodes if node not in before and is_control(node) and wording.caption(node)
            ]
            if found := choose(fresh, name):
                return found, set(nodes)
        items = [node for node in fresh if node.role in roles.MENU_ITEMS] or fresh
        listed = ", ".join(wording.shorten(wording.caption(node), 40) for node in items[:60])
        fault = f"{opened or 'The window'} has no single item {wording.quote(name, wording.NAME_LIMIT)}."
        raise ToolError(fault, f"It has: {listed}." if listed else "Nothing opened; see get_ui_tree.")

    def _popups(self) -> bool:
        self._x.connection.sync()
        return bool(self._x.windows.menus())

    async def _prepare(self, placed: Placed, label: str) -> Rect:
        if dialog := self._x.windows.blocker(placed.window):
            raise ToolError(f"{label} is blocked by the dialog {dialog}.", "Answer that first.")
        if is_control(placed.node) and not placed.node.enabled and not await self._comes_alive(placed.node):
            raise ToolError(f"{label} is disabled.", "Nothing was done.")
        return await self._pointing.reveal(placed, label)

    async def _comes_alive(self, node: Node) -> bool:
        """A form may enable its button on a timer after the last input, as GTK's file chooser does."""
        async for _ in attempts(self._x, _ENABLING_PATIENCE):
            await facts.read_states(node.app, [node])
            if node.enabled:
                break
        return node.enabled

    async def _named_action(self, node: Node, label: str, action: str) -> Outcome:
        (offered,) = await facts.read_actions(node.app, [node])
        wanted = action.strip().casefold()
        fitting = [i for i, name in enumerate(offered) if name.casefold() == wanted]
        fitting = fitting or [i for i, name in enumerate(offered) if wanted in name.casefold()]
        if len(fitting) != 1:
            has = f"Its actions are: {', '.join(filter(None, offered))}." if any(offered) else "It has none."
            raise ToolError(f"{label} has no single action {action!r:.60}, so nothing was done.", has)
        if not await node.app.act(node.path, protocol.do_action(fitting[0])):
            raise ToolError(
                f"{label} declined the action {offered[fitting[0]]}.", "Click it without `action`."
            )
        return Outcome("element", f"Did {offered[fitting[0]]} on {label}.")

    async def _point_at(
        self, node: Node, label: str, place: Rect, button: int, modifiers: Sequence[str], count: int
    ) -> Outcome:
        place, is_covered = await self._pointing.uncover(node, place)
        outcome = await self._point(label, _face(node, place), button, modifiers, count)
        doubt = "\n⚠️ Something else lies over it there, and may have taken the click." * is_covered
        return outcome._replace(message=outcome.message + doubt)

    async def _point(
        self, label: str, place: Rect, button: int, modifiers: Sequence[str], count: int
    ) -> Outcome:
        x, y = place.centre
        await self._input.click(x, y, button, count, modifiers)
        verb = (
            "Double-clicked"
            if count == 2
            else {2: "Middle-clicked", 3: "Right-clicked"}.get(button, "Clicked")
        )
        held = f" with {'+'.join(modifiers)}" if modifiers else ""
        return Outcome("coord", f"{verb} {label}{held}.", (x, y))


def choose(items: Sequence[Node], name: str) -> Node | None:
    """The one item of this name, or the one whose name starts so. Items of menus come first."""
    wanted = plain(name)
    tiers = (
        [node for node in items if node.role in roles.MENU_ITEMS and _is_in_popup(node)],
        [node for node in items if node.role in roles.MENU_ITEMS],
        items,
    )
    for fits in (str.__eq__, lambda whole, start: whole.startswith(start + " ")):
        for tier in tiers:
            if found := [node for node in tier if fits(plain(wording.caption(node)), wanted)]:
                is_repeat = len({wording.caption(node) for node in found}) == 1
                return found[0] if is_repeat else None
    return None


def _is_in_popup(node: Node) -> bool:
    return any(above.role in roles.POPUPS for above in node.ancestors())


def _face(node: Node, place: Rect) -> Rect:
    """A check box may be stretched far beyond its mark and label, which alone take a click."""
    is_stretched = node.role in ("check box", "radio button") and not node.states & State.SELECTABLE
    return place._replace(w=min(place.w, place.h)) if is_stretched else place
