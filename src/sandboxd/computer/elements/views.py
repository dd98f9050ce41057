"""Which accessible tree belongs to which X window, and reading it."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from sandboxd.a11y import content, facts, page, protocol, roles, sheet
from sandboxd.a11y.app import App, Unresponsive
from sandboxd.a11y.client import Accessibility
from sandboxd.a11y.depth import Depth
from sandboxd.a11y.node import Node
from sandboxd.a11y.protocol import State
from sandboxd.a11y.walk import Walk
from sandboxd.errors import ToolError
from sandboxd.x11.client import XClient
from sandboxd.x11.windows import Window

_SLACK = 80
"""By how many pixels, over all sides, a toolkit's idea of a window may differ from the X server's."""
_TO_ORIENT = 0.5
_Pair = Callable[[App, int | None], Awaitable[dict[int, Node]]]


@dataclass
class View:
    """A window's tree, or why there is none."""

    window: Window
    frame: Node | None = None
    popups: list[Node] = field(default_factory=list)
    fault: str = ""
    is_hung: bool = False
    cut: bool = False
    pages: list[Node] = field(default_factory=list)
    """A browser's pages, whether or not the reading took them in."""
    has_dialog: bool = False
    """Whether a dialog within the window stands in for the page, as while a script's alert is open."""

    @property
    def roots(self) -> list[Node]:
        return [*self.popups, self.frame] if self.frame else []

    @property
    def is_web(self) -> bool:
        """Only there do `Depth.only` and `Depth.sought` leave anything out."""
        return bool(self.frame and self.frame.app.toolkit.web)

    @property
    def lacks_page(self) -> bool:
        """A browser's window is up before its page is."""
        is_whole = self.frame and self.frame.role == "frame" and self.window.kind == "normal"
        # Until then Chromium has an empty stand-in, which cannot take the focus.
        has_page = any(page.children or page.states & State.FOCUSABLE for page in self.pages)
        return bool(is_whole) and self.is_web and not has_page

    @property
    def is_loading(self) -> bool:
        return self.lacks_page or any(page.states & State.BUSY for page in self.pages)

    @property
    def doubts(self) -> list[str]:
        """Why something may be in the window and yet not in this reading."""
        if self.fault:
            return [self.fault]
        doubts = [f"{self.window} is too large, and was cut short: narrow it or scroll."] * self.cut
        if self.has_dialog:
            return [*doubts, f"A dialog hides the page in {self.window}: answer it first."]
        return doubts + [f"The page in {self.window} is still loading: use wait_for."] * self.is_loading

    def nodes(self) -> list[Node]:
        return [node for root in self.roots for node in root.subtree()]


class _Pairings:
    """Pairs an app's windows once, for all that are read together."""

    def __init__(self, pair: _Pair) -> None:
        self._pair = pair
        self._locks: defaultdict[App, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._found: dict[tuple[App, int | None], dict[int, Node]] = {}

    async def get(self, app: App, pid: int | None) -> dict[int, Node]:
        async with self._locks[app]:
            if (app, pid) not in self._found:
                self._found[app, pid] = await self._pair(app, pid)
        return self._found[app, pid]


class Views:
    def __init__(self, accessibility: Accessibility, x: XClient) -> None:
        self._accessibility = accessibility
        self._x = x
        self._oriented: tuple[int, float] | None = None

    async def orient(self, app: App, window: Window) -> None:
        """Let an app learn where its window is, if it needs the pointer for that."""
        windows = self._x.windows
        if not app.toolkit.placed_by_pointer or self._oriented == (window.id, windows.changed_at):
            return
        if window.kind == "normal" and window == windows.active() and not windows.popups():
            self._oriented = window.id, windows.changed_at
            x, y = (window.rect.clip(self._x.screen.rect) or window.rect).centre
            for step in (1, 0):
                self._x.pointer.move(x + step, y)
                await windows.ping(window, _TO_ORIENT)

    async def windows(self, app: str | None = None) -> list[Window]:
        """All windows or one app's: the active one, then those that show, newest first."""
        self._x.connection.sync()
        active = self._x.windows.active()
        windows = sorted(self._x.windows.all(), key=lambda w: (w == active, not w.hidden))[::-1]
        if app is None or not app.strip():
            return windows
        wanted = app.strip().casefold()
        apps = await self._accessibility.apps()
        await asyncio.gather(*(each.introduce() for each in apps), return_exceptions=True)
        names = {window.id: [each.name for each in apps if each.pid == window.pid] for window in windows}
        for window in windows:
            names[window.id] += [window.wm_class, window.instance]
        for fits in (str.__eq__, str.__contains__):
            if chosen := [w for w in windows if any(fits(name.casefold(), wanted) for name in names[w.id])]:
                return chosen
        known = ", ".join(sorted({names[window.id][0] for window in windows})) or "none"
        raise ToolError(f"No app with a window is called {app!r:.80}.", f"The apps are: {known}.")

    async def read_all(self, windows: Sequence[Window], depth: Depth) -> list[View]:
        if len(windows) == 1:
            return [await self.read(windows[0], depth)]
        pairings = _Pairings(self._pair)
        return list(await asyncio.gather(*(self.read(window, depth, pairings.get) for window in windows)))

    async def read(self, window: Window, depth: Depth, pair: _Pair | None = None) -> View:
        try:
            view = await self.find(window, pair)
            if view.frame:
                view.cut = await fill(view.frame, depth)
                view.pages = await page.pages_in(view.frame) if view.is_web else []
                view.has_dialog = view.lacks_page and await page.shows_dialog(view.frame)
                within = {node.path for node in view.frame.subtree()} if view.popups else set()
                within.update(view.frame.unplaced)  # One may have been paired with its parent menu's window.
                view.popups = [popup for popup in view.popups if popup.path not in within]
                for popup in view.popups:
                    await fill(popup, depth)
                    popup.children = [child for child in popup.children if child.path not in within]
                view.popups = [popup for popup in view.popups if popup.children]
        except Unresponsive as error:
            return View(window, fault=f"{window}: {error}", is_hung=True)
        return view

    async def find(self, window: Window, pair: _Pair | None = None) -> View:
        """The window's node and those of its open popups, without their content."""
        apps = await self._accessibility.apps()
        # A proxy, as in Flatpak, puts an app on the bus under a pid that owns no window.
        owners = {each.pid for each in self._x.windows.all()}
        own = [app for app in apps if app.pid == window.pid]
        for app in own or [app for app in apps if app.pid not in owners]:
            try:
                paired = await (pair or self._pair)(app, window.pid)
            except Unresponsive:
                if own:
                    raise
                continue
            frame = paired.get(window.id)
            if frame and (own or frame.name == window.title):
                await self.orient(app, window)
                is_active = window == self._x.windows.active()
                popups = [paired[p.id] for p in self._x.windows.popups() if is_active and p.id in paired]
                return View(window, frame, popups[::-1])
        fault = f"{window} exposes no accessibility tree. Use get_screen_text or screenshot, and keys."
        if window.kind == "dialog" and any(app.toolkit.hides_file_dialogs for app in own):
            fault += (
                " Return cancels this file dialog. To upload, close it and set_value the path on the button."
            )
        return View(window, fault=fault)

    async def refresh(self, known: Node) -> tuple[Node, Window] | None:
        """A new reading of a node and of the chain above it, with its window. None if it is gone."""
        app = known.app
        if not app.alive:
            return None
        chain: list[Node] = []
        for old in reversed([known, *known.ancestors()]):
            above = chain[-1] if chain else None
            chain.append(Node(app, old.path, above, old.role, old.interfaces, old.name, label=old.label))
        if known.cell:
            chain[-1:] = await sheet.cells(chain[-2], [known.cell])
            if not chain[-1].cell:
                return None
        node = chain[-1]
        states = facts.ask_each(app, chain, protocol.STATES)
        parent = app.ask_one(node.path, protocol.PARENT)
        cell_name = node.name
        await facts.read_identities(app, [node])
        node.name = cell_name if node.cell else node.name
        for link, words in zip(chain, await states, strict=True):
            link.states = facts.state_set(words)
        is_orphan = not facts.path_in(app, (await parent)[0]) and node.parent
        if is_orphan or any(link.states & State.DEFUNCT for link in (chain[0], node)):
            return None
        node.showing = bool(node.states & State.SHOWING) or not app.toolkit.reports_showing
        window = await self._window_of(chain[0])
        for link in chain:
            if link.role in roles.POPUPS and app.toolkit.window_coordinates:
                await facts.read_rects(app, [link])
                facts.anchor(link)
        return (node, window) if window else None

    async def _window_of(self, top: Node) -> Window | None:
        self._x.connection.sync()
        windows = [*self._x.windows.all(), *self._x.windows.popups()]
        pids = {window.pid for window in windows}
        for pid in pids & {top.app.pid} or pids:
            for window_id, frame in (await self._pair(top.app, pid)).items():
                if frame.path == top.path:
                    top.origin, top.rect, top.popups = frame.origin, frame.rect, frame.popups
                    top.is_covered = frame.is_covered
                    return next((window for window in windows if window.id == window_id), None)
        return None

    async def _pair(self, app: App, pid: int | None) -> dict[int, Node]:
        """An app's top-level nodes by the id of their X window. Those with none are not on the screen."""
        await app.introduce()
        (references,) = await app.ask_one(protocol.ROOT, protocol.CHILDREN)
        tops = [Node(app, path) for reference in references or () if (path := facts.path_in(app, reference))]
        popups = [popup for popup in self._x.windows.menus() if popup.pid == pid]
        if popups and app.announced:
            tops += [node for node in await facts.announced_popups(app) if node not in tops]
        if app.toolkit.sleeps:
            app.ask((top.path, call) for top in tops for call in (protocol.ATTRIBUTES, protocol.RELATIONS))
        states = facts.ask_each(app, tops, protocol.STATES)
        await facts.read_rects(app, tops)
        for top, words in zip(tops, await states, strict=True):
            top.states = facts.state_set(words)
        tops = [top for top in tops if top.states & (State.SHOWING | State.VISIBLE) and top.rect]
        await facts.read_identities(app, tops)
        active = self._x.windows.active()
        windows = [window for window in (*self._x.windows.all(), *popups) if window.pid == pid]
        ranked = sorted(
            (misfit, abs(i - j), i, j)
            for i, window in enumerate(windows)
            for j, top in enumerate(tops)
            if (misfit := _misfit(window, top, window == active))
        )
        paired: dict[int, Node] = {}
        for _, _, i, j in ranked:
            window, top = windows[i], tops[j]
            if window.id not in paired and top not in paired.values():
                paired[window.id] = top
                if app.toolkit.window_coordinates and top.rect:
                    x, y, w, h = window.rect
                    top.origin = (
                        x + (w - top.rect.w) // 2 - top.rect.x,
                        y + (h - top.rect.h) // 2 - top.rect.y,
                    )
                top.rect, top.is_covered = window.rect, window.hidden
                top.popups = tuple(popup.rect for popup in popups)
        return paired


def _misfit(window: Window, top: Node, is_active: bool) -> tuple[bool, bool, int] | None:
    """How badly a node fits a window. None if it cannot be that window's."""
    assert top.rect
    first = 2 if top.app.toolkit.window_coordinates else 0
    distance = sum(abs(a - b) for a, b in zip(window.rect[first:], top.rect[first:], strict=True))
    same_title = bool(window.title) and window.title == top.name and window.kind != "popup"
    if not same_title and distance > _SLACK:
        return None
    return not same_title, is_active != bool(top.states & State.ACTIVE), distance


async def fill(root: Node, depth: Depth) -> bool:
    """Read what is below a node. True if a limit cut that short."""
    root.children = []
    is_cut = await (page.read(root, depth) if root.app.toolkit.web else Walk(root, depth).run())
    if depth.text_limit:
        nodes = list(root.subtree())
        wanted = [node for node in nodes if node.role in depth.only] if depth.only else nodes
        await content.read_content(root.app, wanted, depth.text_limit)
        await content.read_clickability(root.app, wanted)
        await content.name_the_nameless(root.app, nodes, nodes)
    return is_cut


def is_control(node: Node) -> bool:
    """Whether it can be acted on."""
    if node.role in roles.CONTROLS or node.clickable:
        return True
    if node.role in roles.ITEMS or node.role in roles.HEADERS:
        return not node.app.toolkit.web or bool(node.states & (State.SELECTABLE | State.FOCUSABLE))
    if node.states & State.EDITABLE:
        return not node.app.toolkit.web or not (node.parent and node.parent.states & State.EDITABLE)
    return False
