"""Reading what nodes hold, and naming those that have no name."""

from collections.abc import Sequence

from sandboxd.a11y import facts, protocol, quirks, roles
from sandboxd.a11y.app import App
from sandboxd.a11y.node import Node
from sandboxd.a11y.protocol import State
from sandboxd.model import Rect

EMBEDDED = "\ufffc"
"""Stands for a child in its parent's text."""

_TEXT_ROLES = roles.TEXT_FIELDS | {"paragraph", "heading"}
_LABEL_REACH = 400
_OPTIONS_LIMIT = 10_000


async def read_content(app: App, nodes: Sequence[Node], limit: int) -> None:
    """Fill in `text`, up to `limit` characters of it."""
    web = app.toolkit.web
    texts = [node for node in nodes if node.text is None and "Text" in node.interfaces and _has_text(node)]
    # Asking for the length first bounds the reply, and GTK 4 takes no -1 for the end.
    blocks = [node for node in texts if web and node.role not in roles.TEXT_FIELDS]
    fields = [node for node in texts if not web or node.role in roles.TEXT_FIELDS]
    ranges = [node for node in nodes if node.role in roles.RANGES and node.role != "spin button"]
    ranges = [node for node in ranges if "Value" in node.interfaces]
    lengths = facts.ask_each(app, fields, protocol.TEXT_LENGTH)
    wholes = facts.ask_each(app, blocks, protocol.text_between(0, -1))
    numbers = facts.ask_each(app, ranges, protocol.NUMBER)
    for node, length in zip(fields, await lengths, strict=True):
        node.text, node.length = "", max(length or 0, 0)
        if node.role == "password text":
            node.text = "•" * min(node.length, limit)
    filled = [node for node in fields if node.length and not node.text]
    starts = app.ask((node.path, protocol.text_between(0, min(node.length, limit))) for node in filled)
    for node, text in zip(blocks, await wholes, strict=True):
        node.text, node.length = quirks.unpadded(text or "")[:limit], len(text or "")
    for node, number in zip(ranges, await numbers, strict=True):
        node.text = None if number is None else format_number(number)
    for node, text in zip(filled, await starts, strict=True):
        node.text = quirks.unpadded(text or "")
    if app.toolkit.stale_numbers:
        spinners = [node for node in fields if node.role == "spin button"]
        for node, number in zip(spinners, await facts.ask_each(app, spinners, protocol.NUMBER), strict=True):
            node.text = format_number(number) if number or (node.text and number is not None) else node.text
    if app.toolkit.reveals_passwords:
        await _mask_passwords(app, [node for node in filled if not node.states & State.MULTI_LINE])
    await _read_choices(app, [node for node in nodes if node.role == "combo box"])


async def _mask_passwords(app: App, fields: Sequence[Node]) -> None:
    for node, drawn in zip(fields, await facts.ask_each(app, fields, protocol.FIRST_GLYPH), strict=True):
        if node.text and drawn and drawn[0] and not drawn[0].startswith(node.text[0]):
            node.role, node.text = "password text", "•" * len(node.text)


def format_number(number: float) -> str:
    """Browsers keep a number in single precision, whose noise starts at the eighth digit."""
    return f"{number:.0f}" if 1e6 <= abs(number) < 1e16 else f"{number:.7g}"


def _has_text(node: Node) -> bool:
    if node.role in _TEXT_ROLES:
        return not (node.role == "heading" and node.name)
    if node.app.toolkit.web:
        return node.role not in roles.CONTROLS and not (node.name and node.role in roles.CELLS)
    return not node.name and node.role in ("label", "static", "table cell", "list item", "status bar")


async def _read_choices(app: App, combos: Sequence[Node]) -> None:
    """The current choice is in an entry or a label within, is selected in a list, or is given as the name."""
    pending = []
    for combo in combos:
        inner = [node for node in combo.subtree() if node is not combo and not _is_in_list(node, combo)]
        shown = next((node for node in inner if node.role in (*roles.TEXT_FIELDS, "label")), None)
        if shown:
            combo.text = shown.text if shown.role != "label" else shown.name
        elif combo.editable and "Text" in combo.interfaces:
            combo.text = quirks.unpadded(await facts.ask(combo, protocol.text_between(0, -1)) or "")
        else:
            pending.append(combo)
    if not pending:
        return
    if app.toolkit.web:
        lists = await facts.ask_each(app, pending, protocol.matches(State.SELECTED, frozenset(), 1))
        selected = [found[0] if found else None for found in lists]
    else:
        selected = await facts.ask_each(app, pending, protocol.SELECTED_CHILD)
    paths = [facts.path_in(app, reference) for reference in selected]
    if app.toolkit.combo_named_by_value:
        paths = [path or combo.path for combo, path in zip(pending, paths, strict=True)]
    names = iter(await app.ask((path, protocol.NAME) for path in paths if path))
    for combo, path in zip(pending, paths, strict=True):
        combo.text = next(names) if path else None


async def read_options(combo: Node) -> list[Node]:
    """The choices of a combo box or list, in order, where the toolkit lists them while it is closed."""
    app = combo.app
    level = [combo]
    for _ in range(3):
        lists = await facts.ask_each(app, level, protocol.CHILDREN)
        level = [
            n for above, found in zip(level, lists, strict=True) for n in facts.children_from(above, found)
        ]
        await facts.read_identities(app, level)
        if options := [
            node for node in level if node.role in ("menu item", "list item", "table cell", "separator")
        ]:
            await facts.read_states(app, options)
            return options
        level = [node for node in level if 0 < node.child_count <= _OPTIONS_LIMIT]
    return []


def _is_in_list(node: Node, combo: Node) -> bool:
    for above in node.ancestors():
        if above is combo:
            return False
        if above.role in roles.POPUPS | roles.LISTS:
            return True
    return False


async def read_clickability(app: App, nodes: Sequence[Node]) -> None:
    """On a page any block or picture may have a click handler."""
    if app.toolkit.web:
        blocks = [node for node in nodes if node.role in ("section", "image", "canvas")]
        for node, action in zip(
            blocks, await facts.ask_each(app, blocks, protocol.action_name(0)), strict=True
        ):
            node.clickable = action == "click"


async def name_the_nameless(app: App, nodes: Sequence[Node], context: Sequence[Node]) -> None:
    """Fill in `label`: from the text within, a related label, the label in `context` beside it, or a hint."""
    for node in nodes:
        is_generic = app.toolkit.names_by_class and node.role == "page tab"
        if (is_generic or not node.name) and node.role in roles.CONTROLS - roles.FIELDS | {"list item"}:
            words = (n.name for n in node.subtree() if n.role == "label" and not _is_in_list(n, node))
            node.label = " ".join(dict.fromkeys(filter(None, words)))
    nameless = [node for node in nodes if _needs_name(node)]
    if not nameless:
        return
    relations = facts.ask_each(app, nameless, protocol.RELATIONS)
    descriptions = facts.ask_each(app, nameless, protocol.DESCRIPTION)
    related = [
        (node, path)
        for node, found in zip(nameless, await relations, strict=True)
        for kind, targets in found or ()
        if kind == protocol.LABELLED_BY and targets and (path := facts.path_in(app, targets[0]))
    ]
    names = app.ask((path, protocol.NAME) for _, path in related)
    # The label of a GTK 4 menu item has text, but no name.
    texts = app.ask((path, protocol.text_between(0, -1)) for _, path in related)
    for (node, _), name, text in zip(related, await names, await texts, strict=True):
        is_class = app.toolkit.names_by_class and quirks.is_class_name(name or "", of_container=False)
        node.label = "" if is_class else name or (text or "").replace(EMBEDDED, "")
    await _name_by_neighbour(app, [n for n in nameless if not n.label and n.role in roles.FIELDS], context)
    for node, description in zip(nameless, await descriptions, strict=True):
        node.label = node.label or description or ""
    fields = [node for node in nameless if not node.label and node.role in roles.TEXT_FIELDS]
    for node, attributes in zip(fields, await facts.ask_each(app, fields, protocol.ATTRIBUTES), strict=True):
        node.label = (attributes or {}).get("placeholder-text") or (attributes or {}).get("placeholder", "")


def _needs_name(node: Node) -> bool:
    if node.label or node.role not in roles.CONTROLS or node.role in ("scroll bar", "menu"):
        return False
    named_by_value = node.role == "combo box" and node.app.toolkit.combo_named_by_value
    return not node.name or (named_by_value and node.name == node.text)


async def _name_by_neighbour(app: App, fields: Sequence[Node], context: Sequence[Node]) -> None:
    fields = [field for field in fields if field.showing]
    if not fields:
        return
    captions = [n for n in context if n.role == "label" and n.showing and (n.name or n.text)]
    captions = [
        n for n in captions if not any(a.role in roles.CONTROLS - {"page tab"} for a in n.ancestors())
    ]
    if not captions:
        return
    await facts.read_rects(app, [node for node in (*fields, *captions) if not node.rect])
    # Each caption names the one field that is nearest to it.
    pairs = sorted(
        (gap, i, j)
        for i, field in enumerate(fields)
        for j, caption in enumerate(captions)
        if field.rect and caption.rect and (gap := _gap(caption.rect, field.rect, field)) is not None
        if _are_close_kin(caption, field)
    )
    taken = set()
    for _, i, j in pairs:
        if not fields[i].label and j not in taken:
            fields[i].label = (captions[j].name or captions[j].text or "").replace(EMBEDDED, "").strip()
            taken.add(j)


def _gap(caption: Rect, place: Rect, field: Node) -> int | None:
    """How far a caption is from a field that it stands left of, or right above."""
    beside = caption.y < place.y + place.h and place.y < caption.y + caption.h
    across = place.x - caption.x - caption.w
    if beside and -4 <= across <= _LABEL_REACH:
        return across
    down = place.y - caption.y - caption.h
    is_document = field.states & State.MULTI_LINE and place.h > 300
    if abs(caption.x - place.x) <= 12 and -4 <= down <= 12 and not is_document:
        return _LABEL_REACH + down
    return None


def _are_close_kin(caption: Node, field: Node) -> bool:
    """A caption shares a box with its field, and no other control stands between them there."""
    near = list(field.ancestors())[:3]
    return any(above in near for above in list(caption.ancestors())[:2])
