"""Reading a browser: one call lists the nodes, and the tree is built of those that matter."""

import time
from collections.abc import AsyncIterator, Callable, Sequence

from sandboxd.a11y import facts, protocol, quirks, roles
from sandboxd.a11y.app import App
from sandboxd.a11y.content import EMBEDDED
from sandboxd.a11y.depth import CHUNK, TIME_LIMIT, Depth
from sandboxd.a11y.node import Node
from sandboxd.a11y.protocol import State

_BUILT_LIMIT = 30_000


async def read(root: Node, depth: Depth) -> bool:
    """Fill in the descendants of the root. True if a limit left some out."""
    app, deadline = root.app, time.monotonic() + TIME_LIMIT
    is_cut = False
    nodes: list[Node] = []
    inline: set[str] = set()
    async for chunk in _listed(root, State.VISIBLE if depth.reach else State.SHOWING, depth.only):
        if time.monotonic() > deadline or len(nodes) > _BUILT_LIMIT:
            is_cut = True
            break
        if depth.sought and depth.only & roles.BUTTONS:
            names = await facts.ask_each(app, chunk, protocol.NAME)
            chunk = [node for node, name in zip(chunk, names, strict=True) if not name or depth.sought(name)]
        elif depth.sought:
            chunk = await _saying(app, chunk, depth.sought, inline)
        if depth.region:
            await facts.read_rects(app, chunk)
            chunk = [node for node in chunk if node.rect and node.rect.clip(depth.region)]
        await facts.read_kinds(app, chunk)
        nodes += [node for node in chunk if not quirks.is_text_run(node.role, node.interfaces)]
    await _link(root, nodes)
    return is_cut


async def pages_in(frame: Node) -> list[Node]:
    """The pages that show in a window that has been read. A search may have passed them over."""
    pages = [node for node in frame.subtree() if node.role == "document web" and node.showing]
    if not pages:
        call = protocol.matches(State.SHOWING, frozenset({"document web"}), 1)
        pages = facts.children_from(frame, await facts.ask(frame, call))
        await facts.read_states(frame.app, pages)
    return pages


async def shows_dialog(frame: Node) -> bool:
    return bool(await facts.ask(frame, protocol.matches(State.SHOWING, frozenset({"dialog"}), 1)))


async def _listed(root: Node, states: int, only: frozenset[str]) -> AsyncIterator[list[Node]]:
    """In document order, a chunk at a time: the time that ATK takes grows with the square of a list."""
    seen: set[str] = set()
    last = None
    while True:
        found = facts.children_from(root, await facts.ask(root, protocol.matches(states, only, CHUNK, last)))
        chunk = [node for node in found if node.path not in seen]
        seen.update(node.path for node in chunk)
        yield chunk
        if len(found) < CHUNK or not chunk:
            return
        last = chunk[-1].path


async def _saying(
    app: App, nodes: Sequence[Node], sought: Callable[[str], bool], inline: set[str]
) -> list[Node]:
    """Those that may say what is sought. A phrase can run on into a link, so `inline` gathers such parts."""
    names = facts.ask_each(app, nodes, protocol.NAME)
    texts = [text or "" for text in await facts.ask_each(app, nodes, protocol.text_between(0, -1))]
    mixed = [
        n for n, text in zip(nodes, texts, strict=True) if EMBEDDED in text and text.strip(EMBEDDED + " ")
    ]
    for block, references in zip(mixed, await facts.ask_each(app, mixed, protocol.CHILDREN), strict=True):
        inline.update(node.path for node in (block, *facts.children_from(block, references)))
    return [
        node
        for node, name, text in zip(nodes, await names, texts, strict=True)
        if node.path in inline or (name and sought(name)) or (text and sought(quirks.unpadded(text)))
    ]


async def _link(root: Node, nodes: Sequence[Node]) -> None:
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
            node.states = facts.state_set(words)
            facts.set_name(node, name)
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
            is_attached = attached[link.path] = is_attached and not _hides_its_content(link)
            if is_attached and link.parent:
                link.parent.children.append(link)


def _hides_its_content(node: Node) -> bool:
    """Background tabs and closed lists hold nodes that claim to show."""
    if node.parent and node.parent.role == "combo box" and node.role in roles.POPUPS:
        return not node.parent.states & State.EXPANDED
    if node.showing:
        return False
    is_page = node.role in roles.DOCUMENTS and not any(a.role in roles.DOCUMENTS for a in node.ancestors())
    return is_page or node.role in roles.POPUPS or not node.states & State.VISIBLE
