"""Reading the structure below a node: a level at a time, each level in a few batches."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from sandboxd.a11y import facts, protocol, quirks, roles, sheet
from sandboxd.a11y.node import Node
from sandboxd.a11y.protocol import State
from sandboxd.model import Rect

_MANY_CHILDREN = 200
_TOO_MANY_CHILDREN = 20_000
_NODE_LIMIT = 60_000
_TIME_LIMIT = 8.0
_CHUNK = 2000
_PROBES = (3, 16, 30, 45, 70)


@dataclass(frozen=True)
class Depth:
    """How much a reading takes in. By default, all that shows."""

    reach: bool = False
    """Also what scrolling would show."""
    menus: bool = False
    """With `reach`, also the items of closed menus."""
    region: Rect | None = None
    """Only what lies there."""
    only: frozenset[str] = frozenset()
    """The roles of interest. Others may be left out."""
    cells: bool = True
    """Whether the cells of sheets are of interest."""
    text_limit: int = 400
    """Of each node's content. With 0, neither content nor stand-ins for names are read."""


class Walk:
    def __init__(self, root: Node, depth: Depth) -> None:
        self.cut = False
        """Whether a limit left something out."""
        self._root = root
        self._app = root.app
        self._toolkit = root.app.toolkit
        self._reach = depth.reach
        self._menus = depth.menus
        self._region = depth.region
        self._only = depth.only
        self._cells = depth.cells
        self._seen = {root.path}
        self._deadline = time.monotonic() + _TIME_LIMIT

    async def run(self) -> None:
        """Fill in the descendants of the root, whose own identity and states have been read."""
        self._root.children = []
        if self._toolkit.web:
            await self._read_flat()
            return
        level = [self._root]
        while level:
            found = await self._children_of([node for node in level if self._is_open(node)])
            level = []
            for start in range(0, len(found), _CHUNK):
                if self._exhausted():
                    return
                level += await self._admit(found[start : start + _CHUNK])

    def _exhausted(self) -> bool:
        self.cut |= (over := len(self._seen) > _NODE_LIMIT or time.monotonic() > self._deadline)
        return over

    def _is_open(self, node: Node) -> bool:
        if not node.child_count:
            return False
        if node.role == "menu" and node.parent and node.parent.role in ("menu", "menu bar"):
            is_title = self._toolkit.reports_showing and node is not self._root
            return self._menus or not is_title or bool(node.states & (State.SELECTED | State.EXPANDED))
        return not (node.role in roles.BUTTONS and node.name and not self._toolkit.names_by_class)

    async def _children_of(self, parents: Sequence[Node]) -> list[Node]:
        limit = _TOO_MANY_CHILDREN if self._reach else _MANY_CHILDREN
        small = [node for node in parents if 0 < node.child_count <= limit]
        lists = facts.ask_each(self._app, small, protocol.CHILDREN)
        await facts.read_rects(self._app, [n for n in parents if _has_cells(n) and not n.rect])
        found = []
        for parent, references in zip(small, await lists, strict=True):
            found += facts.children_from(parent, references)
        for parent in parents:
            if sheet.is_sheet(parent):
                if self._cells:
                    await sheet.read_cells_in_view(parent, self._region)
            elif not 0 < parent.child_count <= limit:
                found += await self._children_in_view(parent)
        return found

    async def _children_in_view(self, parent: Node) -> list[Node]:
        """Of many children, those around the first that is in view."""
        app, count = self._app, parent.child_count
        self.cut |= self._reach
        await facts.read_rects(app, [parent])
        view = self._view_of(parent)
        first = await self._first_in_view(parent, view) if view else None
        if first is None and 0 < count <= _TOO_MANY_CHILDREN and not _has_cells(parent):
            return facts.children_from(parent, await facts.ask(parent, protocol.CHILDREN))
        columns = await facts.ask(parent, protocol.COLUMN_COUNT) if "Table" in parent.interfaces else 0
        step = max(64, 2 * (columns or 0))
        start = max(0, (first or 0) - step // 2)
        found = await self._children_at(parent, range(min((columns or 0) + 1, start)))
        while start < count and not self._exhausted():
            chunk = await self._children_at(parent, range(start, min(start + step, count)))
            await facts.read_rects(app, chunk)
            found += chunk
            start += step
            if not view or not any(node.rect and node.rect.clip(view) for node in chunk[step // 2 :]):
                break
            if len(found) > _CHUNK:
                self.cut = True
                break
        return found

    async def _children_at(self, parent: Node, indices: range) -> list[Node]:
        return facts.children_from(
            parent, await self._app.ask_one(parent.path, *map(protocol.child_at, indices))
        )

    async def _first_in_view(self, parent: Node, view: Rect) -> int | None:
        """Its index. Headers, which come first whatever is in view, may cover the top."""
        calls = [
            facts.at_point(parent, "GetAccessibleAtPoint", view.x + view.w // 8, view.y + y) for y in _PROBES
        ]
        hits = facts.children_from(parent, await self._app.ask_one(parent.path, *calls))
        while hits := [hit for hit in hits if hit.path not in (parent.path, protocol.ROOT)]:
            above = facts.ask_each(self._app, hits, protocol.PARENT)
            indices = await facts.ask_each(self._app, hits, protocol.INDEX)
            parents = await above
            direct = [
                i
                for i, p in zip(indices, parents, strict=True)
                if p and p[1] == parent.path and i is not None
            ]
            if direct:
                return int(next((index for index in direct if max(direct) - index < 32), 0))
            hits = facts.children_from(parent, parents)
        return None

    def _view_of(self, node: Node) -> Rect | None:
        view = node.rect
        for outer in (node.clip, node.window.rect):
            view = view.clip(outer) if view and outer else view
        return view

    async def _admit(self, found: Sequence[Node]) -> list[Node]:
        """Attach those that belong in the reading to their parents."""
        app, toolkit = self._app, self._toolkit
        nodes = [node for node in found if node.path not in self._seen]
        self._seen.update(node.path for node in nodes)
        states = facts.ask_each(app, nodes, protocol.STATES)
        by_place = self._region or not toolkit.reports_clipping
        placed = [node for node in nodes if by_place or (node.parent and _has_cells(node.parent))]
        if placed:
            await facts.read_rects(app, [node for node in placed if not node.rect])
        for node, words in zip(nodes, await states, strict=True):
            assert node.parent
            node.states = facts.state_set(words)
            wanted = State.SHOWING if toolkit.reports_showing else State.VISIBLE
            node.showing = node.parent.showing and bool(node.states & wanted)
        if not toolkit.reports_showing:
            nodes = await self._mapped(nodes)
        nodes = [node for node in nodes if node.showing or (self._reach and self._may_come_into_view(node))]
        await facts.read_identities(app, nodes)
        for node in placed:
            self._apply_clip(node)
        nodes = [node for node in nodes if node.showing or (self._reach and self._is_reachable(node))]
        for node in nodes:
            assert node.parent
            node.parent.children.append(node)
        return nodes

    async def _mapped(self, nodes: Sequence[Node]) -> list[Node]:
        # A node without a size may only hold others together, as a stack's page does.
        sized = [(node, node.rect.centre) for node in nodes if node.rect]
        inside = await self._app.ask((n.path, facts.at_point(n, "Contains", *centre)) for n, centre in sized)
        hidden = {node.path for (node, _), answer in zip(sized, inside, strict=True) if answer is False}
        await facts.read_kinds(self._app, unsized := [node for node in nodes if not node.rect])
        hidden.update(n.path for n in unsized if "Component" in n.interfaces or n.role in roles.CONTROLS)
        return [node for node in nodes if node.path not in hidden]

    def _apply_clip(self, node: Node) -> None:
        parent = node.parent
        assert parent
        floats = node.role in roles.POPUPS | roles.WINDOWS or (
            parent.role == "combo box" and node.role == "list"
        )
        if floats:
            # In Qt 5 the list of a closed combo box claims to show.
            node.showing &= parent.role != "combo box" or bool(node.window.popups)
            if node.role == "popup menu" and self._toolkit.window_coordinates:
                facts.anchor(node)
            return
        node.clip = parent.clip
        clips = parent.role == "scroll pane" or parent.role in roles.LISTS or self._toolkit.all_clip
        if clips and parent.rect and parent.role not in roles.MENU_ITEMS:
            node.clip = (parent.rect.clip(parent.clip) if parent.clip else parent.rect) or Rect(0, 0, 0, 0)
        if node.rect:
            node.showing &= all(node.rect.clip(outer) for outer in (node.clip, self._region) if outer)
        elif _has_cells(parent):
            node.showing = False

    def _may_come_into_view(self, node: Node) -> bool:
        in_menu = self._menus and any(above.role in roles.MENU_ITEMS for above in node.ancestors())
        return bool(node.states & State.VISIBLE) or (in_menu and not self._toolkit.reports_clipping)

    def _is_reachable(self, node: Node) -> bool:
        """A hidden page claims to be visible too, but only scrolling or a menu counts."""
        parent = node.parent
        assert parent
        if parent.role == "combo box":
            return False
        if node.role in roles.POPUPS or parent.role in roles.POPUPS:
            return self._menus
        if parent.role == "page tab":
            return bool(parent.states & State.SELECTED)
        scrollers = ("scroll pane", "viewport", *roles.LISTS, *roles.DOCUMENTS)
        return bool(node.clip) or any(above.role in scrollers for above in node.ancestors())

    async def _read_flat(self) -> None:
        app, root = self._app, self._root
        wanted = State.VISIBLE if self._reach else State.SHOWING
        call = protocol.matches(wanted, self._only, deep=True, limit=_NODE_LIMIT)
        found = facts.children_from(root, await facts.ask(root, call))
        self.cut = len(found) >= _NODE_LIMIT
        nodes: list[Node] = []
        for start in range(0, len(found), _CHUNK):
            if self._exhausted():
                break
            chunk = found[start : start + _CHUNK]
            if self._region:
                await facts.read_rects(app, chunk)
                chunk = [node for node in chunk if node.rect and node.rect.clip(self._region)]
            await facts.read_kinds(app, chunk)
            nodes += [node for node in chunk if not quirks.is_text_run(node.role, node.interfaces)]
        await link(root, nodes, reach=self._reach)


async def link(root: Node, nodes: Sequence[Node], *, reach: bool) -> None:
    """Build the tree below `root` of these nodes, given in document order, and those between."""
    app = root.app
    known = {root.path: root} | {node.path: node for node in nodes}
    fresh = list(nodes)
    while fresh:
        states, names = facts.ask_each(app, fresh, protocol.STATES), facts.ask_each(app, fresh, protocol.NAME)
        parents = facts.ask_each(app, fresh, protocol.PARENT)
        await facts.read_kinds(app, [node for node in fresh if not node.role])
        above = []
        for node, words, name, parent in zip(fresh, await states, await names, await parents, strict=True):
            node.states, node.name = facts.state_set(words), name or ""
            node.showing = bool(node.states & State.SHOWING)
            path = facts.path_in(app, parent)
            if path and path != protocol.ROOT and path not in known:
                above.append(known.setdefault(path, Node(app, path)))
            node.parent = known.get(path or "")
        fresh = above
    attached = {root.path: True}
    for node in nodes:
        chain = []
        link: Node | None = node
        while link and link.path not in attached:
            attached[link.path] = False
            chain.append(link)
            link = link.parent
        is_attached = bool(link and attached[link.path])
        for link in reversed(chain):
            is_attached = attached[link.path] = is_attached and not _hides_its_content(link, reach)
            if is_attached and link.parent:
                link.parent.children.append(link)


def _hides_its_content(node: Node, reach: bool) -> bool:
    """Background tabs and closed lists hold nodes that claim to show."""
    if node.showing:
        return False
    is_page = node.role in roles.DOCUMENTS and not any(a.role in roles.DOCUMENTS for a in node.ancestors())
    return is_page or node.role in roles.POPUPS or not node.states & State.VISIBLE


def _has_cells(node: Node) -> bool:
    """Cells claim to show wherever they are, and only their place tells their row."""
    return node.role in roles.TABLES or bool(node.states & State.MANAGES_DESCENDANTS)
