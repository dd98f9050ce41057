"""The text of get_ui_tree: whole, a page of it, or what changed."""

from collections import Counter, OrderedDict
from collections.abc import Sequence

from sandboxd.a11y import roles
from sandboxd.a11y.depth import Depth
from sandboxd.a11y.node import Node
from sandboxd.computer.elements import wording
from sandboxd.computer.elements.outline import Line, Outline
from sandboxd.computer.elements.targets import Targets
from sandboxd.computer.elements.views import View, Views, fill
from sandboxd.errors import ToolError
from sandboxd.x11.client import XClient

REPLY_BYTES = 9000
_DEFAULT_NODES = 400
_REMEMBERED_TREES = 32
_LONG_LIST = 200


class Trees:
    def __init__(self, views: Views, targets: Targets, x: XClient) -> None:
        self._x = x
        self._views = views
        self._targets = targets
        self._last: OrderedDict[tuple[Node, bool], dict[Node, tuple[str, bool]]] = OrderedDict()

    async def read(
        self,
        scope: str,
        app: str | None,
        interactive_only: bool,
        max_nodes: int,
        ref: int | None,
        offset: int,
        diff: bool,
    ) -> str:
        views = await self._subtree(ref) if ref is not None else await self._scope(scope, app)
        if not views:
            return "(No window is open. Start an app with launch_app.)"
        notes = [note for view in views for note in self._notes(view)]
        entries: list[tuple[str, Line]] = []
        for view in views:
            if view.frame:
                lines = [
                    x for root in view.roots for x in Outline(root, interactive_only=interactive_only).lines
                ]
                before = self._remember((view.frame.kept(), interactive_only), lines)
                entries += (
                    _changes(before, lines) if diff and before else [("  " * x.depth, x) for x in lines]
                )
        if diff and not entries and not notes:
            return "(Nothing changed since the last read.)"
        if offset and offset >= len(entries):
            raise ToolError(f"offset={offset} is past the end: the tree has {len(entries)} lines.")
        return self._page(notes, entries, offset, max_nodes, diff)

    async def _scope(self, scope: str, app: str | None) -> list[View]:
        if scope == "app" and not (app and app.strip()):
            raise ToolError("scope=app needs `app`.", "Give part of the app's name.")
        windows = await self._views.windows(None if scope == "desktop" else app)
        return await self._views.read_all(windows[:1] if scope == "active_window" else windows, Depth())

    async def _subtree(self, ref: int) -> list[View]:
        node, window = await self._targets.element(ref)
        is_menu = node.role in roles.MENU_ITEMS
        cut = await fill(node, Depth(reach=is_menu or not node.showing, menus=is_menu))
        return [View(window, node, cut=cut)]

    def _notes(self, view: View) -> list[str]:
        if view.fault:
            return [view.fault]
        notes = view.doubts
        if dialog := self._x.windows.blocker(view.window):
            notes.append(f"{view.window} is blocked by the dialog {dialog}.")
        if view.frame and not view.frame.children and not view.frame.parent:
            notes.append(f"{view.window} exposes nothing inside. Use get_screen_text or screenshot.")
        for node in view.nodes():
            if _LONG_LIST < node.child_count > 2 * len(node.children) and not (
                node.role == "table" and node.text
            ):
                name = wording.shorten(wording.caption(node), wording.NAME_LIMIT)
                notes.append(
                    f"A {node.role} {name}".rstrip() + f" is cut to the {len(node.children)} in view of its"
                    f" {node.child_count} children. Scroll, or use find_element."
                )
        return notes[:8]

    def _remember(self, key: tuple[Node, bool], lines: Sequence[Line]) -> dict[Node, tuple[str, bool]] | None:
        before = self._last.pop(key, None)
        self._last[key] = {line.node: (line.body, line.has_ref) for line in lines}
        if len(self._last) > _REMEMBERED_TREES:
            self._last.popitem(last=False)
        return before

    def _page(
        self, notes: list[str], entries: list[tuple[str, Line]], offset: int, max_nodes: int, diff: bool
    ) -> str:
        # Whoever asks for more nodes than the default has asked for more bytes too.
        room = REPLY_BYTES * max(1, max_nodes / _DEFAULT_NODES) - sum(len(note.encode()) for note in notes)
        printed: list[str] = []
        for prefix, line in entries[offset : offset + max_nodes]:
            ref = f"[{self._targets.ref_of(line.node)}] " if line.has_ref else ""
            text = f"{prefix[:60]}{ref}{line.body}"
            room -= len(text.encode()) + 1
            if room < 0 and printed:
                break
            printed.append(text)
        end = offset + len(printed)
        if end < len(entries):
            more = "Read the tree without `diff`" if diff else f"Continue with offset={end}"
            advice = f"{more}, or narrow with `ref`, interactive_only or find_element."
            notes = [*notes, f"Cut short: lines {offset + 1} to {end} of {len(entries)}. {advice}"]
            printed.append(f"... ({len(entries) - end} more lines; max_nodes={max_nodes})")
        return "\n".join([*(f"⚠️ {note}" for note in notes), *printed])


def _changes(before: dict[Node, tuple[str, bool]], lines: Sequence[Line]) -> list[tuple[str, Line]]:
    """New lines get +, changed ones ~ and lost ones -. Text that an app merely rebuilt has not changed."""
    present = {line.node for line in lines}
    lost = {node: entry for node, entry in before.items() if node not in present}
    rebuilt = Counter(body for body, _ in lost.values())
    changes = []
    for line in lines:
        if line.node in before:
            if before[line.node][0] != line.body:
                changes.append(("~ ", line))
        elif rebuilt[line.body] and not line.has_ref:
            rebuilt[line.body] -= 1
        else:
            changes.append(("+ ", line))
    for node, (body, _) in lost.items():
        if rebuilt[body]:
            rebuilt[body] -= 1
            changes.append(("- ", Line(node, 0, body, has_ref=False)))
    return changes
