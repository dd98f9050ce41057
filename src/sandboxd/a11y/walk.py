"""Reading the structure below a node: a level at a time, each level in a few batches."""

import time
from collections.abc import Sequence

from sandboxd.a11y import facts, protocol, roles, sheet
from sandboxd.a11y.depth import CHUNK, TIME_LIMIT, Depth
from sandboxd.a11y.node import Node
from sandboxd.a11y.protocol import State
from sandboxd.model import Rect

_MANY_CHILDREN = 200
_TOO_MANY_CHILDREN = 20_000
_NODE_LIMIT = 60_000
_PROBES = (3, 16, 30, 45, 70)


class Walk:
    def __init__(self, root: Node, depth: Depth) -> None:
        self._cut = False
        self._root = root
        self._app = root.app
        self._toolkit = root.app.toolkit
        self._reach = depth.reach
        self._menus = depth.menus
        self._region = depth.region
        self._cells = depth.cells
        self._seen = {root.path}
        self._deadline = time.monotonic() + TIME_LIMIT

    async def run(self) -> bool:
        """Fill in the descendants of the root. True if a limit left some out."""
        level = [self._root]
        while level:
            found = await self._children_of([node for node in level if self._is_open(node)])
            level = []
            for start in range(0, len(found), CHUNK):
                if self._exhausted():
                    return True
                level += await self._admit(found[start : start + CHUNK])
        return self._cut

    def _exhausted(self) -> bool:
        self._cut |= (over := len(self._seen) > _NODE_LIMIT or time.monotonic() > self._deadline)
        return over

    def _is_open(self, node: Node) -> bool:
        if not node.child_count:
            return False
        if node.role == "menu" and node.parent and node.parent.role in ("menu", "menu bar"):
            is_title = self._toolkit.reports_showing and node is not self._root
            return self._menus or not is_title or bool(node.states & (State.SELECTED | State.EXPANDED))
        return not (node.role in roles.BUTTONS and node.name and not self._toolkit.names_by_class)

    async def _children_of(self, parents: Sequence[Node]) -> list[Node]:
        small = [node for node in parents if 0 < node.child_count <= _MANY_CHILDREN]
        lists = facts.ask_each(self._app, small, protocol.CHILDREN)
        await facts.read_rects(self._app, [n for n in parents if _has_cells(n) and not n.rect])
        found = []
        for parent, references in zip(small, await lists, strict=True):
            found += facts.children_from(parent, references)
        for parent in parents:
            if sheet.is_sheet(parent):
                if self._cells:
                    await sheet.read_cells_in_view(parent, self._region)
            elif self._reach and _MANY_CHILDREN < parent.child_count <= _TOO_MANY_CHILDREN:
                found += await self._all_of_many(parent)
            elif not 0 < parent.child_count <= _MANY_CHILDREN:
                found += await self._children_in_view(parent)
        return found

    async def _all_of_many(self, parent: Node) -> list[Node]:
        """One at a time, because a toolkit may take so long to list them that it seems hung."""
        found: list[Node] = []
        for start in range(0, parent.child_count, CHUNK):
            if not self._exhausted():
                found += await self._children_at(parent, range(start, min(start + CHUNK, parent.child_count)))
        return found

    async def _children_in_view(self, parent: Node) -> list[Node]:
        """Of many children, those around the first that is in view."""
        app, count = self._app, parent.child_count
        self._cut |= self._reach
        await facts.read_rects(app, [parent])
        view = self._view_of(parent)
        first = await self._first_in_view(parent, view) if view else None
        if first is None and 0 < count <= _TOO_MANY_CHILDREN and not _has_cells(parent):
            return await self._all_of_many(parent)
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
            if len(found) > CHUNK:
                self._cut = True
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
        await self._restore_viewports([node for node in nodes if node.states & State.VISIBLE])
        nodes = [node for node in nodes if node.showing or (self._reach and self._may_come_into_view(node))]
        await facts.read_identities(app, nodes)
        if toolkit.office and (bars := [node for node in nodes if node.role == "menu bar"]):
            await facts.read_rects(app, bars)  # Behind the one that is drawn lies a twin with no height.
            nodes = [node for node in nodes if node.rect or node.role != "menu bar"]
        for node in placed:
            self._apply_clip(node)
        nodes = [node for node in nodes if node.showing or (self._reach and self._is_reachable(node))]
        for node in nodes:
            assert node.parent
            node.parent.children.append(node)
        return nodes

    async def _restore_viewports(self, nodes: Sequence[Node]) -> None:
        """GTK 3 takes a viewport that is scrolled far for one that is itself out of view."""
        doubted = [n for n in nodes if not n.showing and n.parent and n.parent.role == "scroll pane"]
        await facts.read_kinds(self._app, doubted)
        for node in doubted:
            node.showing = node.role == "viewport" and bool(node.parent and node.parent.showing)

    async def _mapped(self, nodes: Sequence[Node]) -> list[Node]:
        # A node without a size may only hold others together, as a stack's page does.
        sized = [(node, node.rect.centre) for node in nodes if node.rect and not node.states & State.SHOWING]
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
            if node.role in roles.POPUPS and self._toolkit.window_coordinates and not facts.anchor(node):
                node.showing = False
                node.window.unplaced += (node.path,)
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


def _has_cells(node: Node) -> bool:
    """Cells claim to show wherever they are, and only their place tells their row."""
    return node.role in roles.TABLES or bool(node.states & State.MANAGES_DESCENDANTS)
