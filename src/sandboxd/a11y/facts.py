"""Reading one kind of fact for many nodes of an app at once."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from sandboxd.a11y import protocol, quirks, roles
from sandboxd.a11y.app import Answers, App
from sandboxd.a11y.node import Node
from sandboxd.a11y.protocol import Call, State
from sandboxd.model import Rect

_FAR_AWAY = 1 << 30
_POPUP_DEPTH = 16


def ask_each(app: App, nodes: Sequence[Node], call: Call) -> Answers:
    return app.ask([(node.path, call) for node in nodes])


async def ask(node: Node, call: Call) -> Any:
    return (await node.app.ask_one(node.path, call))[0]


def path_in(app: App, reference: Any) -> str | None:
    """The path in a reply that names an object, if that is one of this app."""
    if not reference or reference[1] == protocol.NULL or reference[0] not in (app.bus_name, ""):
        return None
    return str(reference[1])


def children_from(parent: Node, references: Sequence[Any] | None) -> list[Node]:
    app = parent.app
    return [Node(app, path, parent) for reference in references or () if (path := path_in(app, reference))]


def state_set(words: Sequence[int] | None) -> int:
    return words[0] | words[1] << 32 if words else State.DEFUNCT


def coordinate_type(app: App) -> int:
    return protocol.WINDOW if app.toolkit.window_coordinates else protocol.SCREEN


def at_point(node: Node, member: str, x: int, y: int) -> Call:
    """A Component call that takes a point, given on the screen."""
    left, top = node.shift
    return protocol.method(f"Component.{member}", "iiu", x - left, y - top, coordinate_type(node.app))


async def read_states(app: App, nodes: Sequence[Node]) -> None:
    for node, words in zip(nodes, await ask_each(app, nodes, protocol.STATES), strict=True):
        node.states = state_set(words)


async def read_rects(app: App, nodes: Sequence[Node]) -> None:
    """A node that has no place on the screen gets None."""
    call = protocol.method("Component.GetExtents", "u", coordinate_type(app))
    shifted = app.toolkit.window_coordinates
    for node, box in zip(nodes, await ask_each(app, nodes, call), strict=True):
        node.rect = None
        if box and box[2] > 0 and box[3] > 0 and abs(box[0]) < _FAR_AWAY and abs(box[1]) < _FAR_AWAY:
            left, top = node.shift if shifted else (0, 0)
            node.rect = Rect(box[0] + left, box[1] + top, box[2], box[3])


def anchor(popover: Node) -> bool:
    """GTK 4 gives a popover the place of its button. The popup of its size is where it really is.

    False if there is none yet: a popover is in the tree before it is on the screen.
    """
    outer = [above.rect.centre for above in popover.ancestors() if above.role in roles.POPUPS and above.rect]
    free = [r for r in popover.window.popups if all(math.dist(r.centre, centre) > 2 for centre in outer)]
    if not popover.rect or not free:
        return False
    x, y, w, h = popover.rect
    real = min(free, key=lambda r: (abs(r.w - w) + abs(r.h - h), abs(r.x - x) + abs(r.y - y)))
    popover.rect = Rect(real.x + (real.w - w) // 2, real.y + (real.h - h) // 2, w, h)
    left, top = popover.shift
    popover.origin = left + popover.rect.x - x, top + popover.rect.y - y
    return True


async def announced_popups(app: App) -> list[Node]:
    """Those that announced themselves, and the one around the latest node that did."""
    nodes = [Node(app, path) for path in app.announced]
    await read_kinds(app, nodes)
    for _ in range(_POPUP_DEPTH):
        last = nodes[-1]
        if last.role in roles.POPUPS | roles.WINDOWS or not (
            path := path_in(app, await ask(last, protocol.PARENT))
        ):
            break
        nodes.append(Node(app, path))
        await read_kinds(app, nodes[-1:])
    return list(dict.fromkeys(node for node in nodes if node.role in roles.POPUPS))


async def read_kinds(app: App, nodes: Sequence[Node]) -> None:
    """Role and interfaces. A text field is asked again, as it may have become a password field."""
    unknown = []
    for node in nodes:
        kind = app.kinds.get(node.path)
        if kind and kind[0] not in ("text", "entry", "password text"):
            node.role, node.interfaces = kind
        else:
            unknown.append(node)
    if not unknown:
        return
    numbers, offered = ask_each(app, unknown, protocol.ROLE), ask_each(app, unknown, protocol.INTERFACES)
    for node, number, names in zip(unknown, await numbers, await offered, strict=True):
        node.role = protocol.ROLES[number] if number in range(len(protocol.ROLES)) else "unknown"
        node.interfaces = _interfaces(tuple(names or ()))
        if number is not None and not node.cell:
            app.kinds[node.path] = node.role, node.interfaces


async def read_identities(app: App, nodes: Sequence[Node]) -> None:
    """Kind, name and number of children."""
    names = ask_each(app, nodes, protocol.NAME)
    await read_kinds(app, nodes)
    parents = [node for node in nodes if node.role not in roles.LEAVES]
    counts = ask_each(app, parents, protocol.CHILD_COUNT)
    for node, name in zip(nodes, await names, strict=True):
        set_name(node, name)
    for node, count in zip(parents, await counts, strict=True):
        node.child_count = count or 0


async def read_actions(app: App, nodes: Sequence[Node]) -> list[list[str]]:
    """The names of each node's actions, by index."""
    able = [node for node in nodes if "Action" in node.interfaces]
    counts = dict(zip(able, await ask_each(app, able, protocol.ACTION_COUNT), strict=True))
    slots = [(node, index) for node in able for index in range(min(counts[node] or 0, 32))]
    names = await app.ask((node.path, protocol.action_name(index)) for node, index in slots)
    found: dict[Node, list[str]] = {node: [] for node in nodes}
    for (node, _), name in zip(slots, names, strict=True):
        found[node].append(name or "")
    return [found[node] for node in nodes]


def set_name(node: Node, name: str | None) -> None:
    """Without what its toolkit adds. The node's kind must have been read."""
    node.name = name or ""
    if node.app.toolkit.names_by_class:
        _drop_class_name(node)
    elif node.app.toolkit.web and node.role == "page tab":
        node.name = quirks.steady_tab_name(node.name)


def _drop_class_name(node: Node) -> None:
    if quirks.is_class_name(node.name, of_container=node.role in roles.BOXES or node.role in roles.LISTS):
        if quirks.is_popover(node.name):
            node.role = "popup menu"
        node.name = ""
    elif node.role in roles.CONTROLS:
        node.name = quirks.undoubled(node.name)


@functools.lru_cache(maxsize=256)
def _interfaces(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(name.removeprefix(protocol.PREFIX) for name in names)
