"""Putting a text, a number, a choice or a check mark into an element, and reading it back."""

import contextlib
import datetime
import math
import re
from collections.abc import Awaitable, Callable
from typing import TypeVar

from sandboxd.a11y import content, facts, protocol, roles, sheet
from sandboxd.a11y.depth import Depth
from sandboxd.a11y.node import Node
from sandboxd.a11y.protocol import State
from sandboxd.computer.elements import wording
from sandboxd.computer.elements.clicks import Clicks, choose
from sandboxd.computer.elements.results import Outcome, Target
from sandboxd.computer.elements.search import whole_text
from sandboxd.computer.elements.targets import Targets, attempts, fold, is_page_button
from sandboxd.computer.elements.uploads import Uploads
from sandboxd.computer.elements.views import Views, fill
from sandboxd.computer.input import Input, typable
from sandboxd.errors import ToolError
from sandboxd.model import Rect
from sandboxd.x11.client import XClient

_PATIENCE = 1.5
_SHOWN = 80
_PASTE_FROM = 100
_SET_DIRECTLY = roles.TEXT_FIELDS - {"spin button"} | {"paragraph", "heading"}
_YES = ("true", "on", "yes", "1", "checked", "check")
_NO = ("false", "off", "no", "0", "unchecked", "uncheck")

T = TypeVar("T")


class Values:
    def __init__(self, views: Views, targets: Targets, clicks: Clicks, x: XClient, keys: Input) -> None:
        self._views = views
        self._targets = targets
        self._clicks = clicks
        self._x = x
        self._input = keys
        self._uploads = Uploads(x, keys)

    async def enter_text(self, target: Target, text: str) -> Outcome:
        text = typable(text)
        (node, _), place = await self._clicks.ready(target)
        return await self._enter(node, target.label, place, text)

    async def set_value(self, target: Target, text: str) -> Outcome:
        (node, _), place = await self._clicks.ready(target)
        label = target.label
        if node.role in roles.CHECKS or node.states & State.CHECKABLE:
            return await self._set_check(node, label, place, text)
        if is_page_button(node):
            return await self._uploads.choose_file(node, label, place, text)
        if node.role == "date editor" and node.app.toolkit.web:
            return await self._set_date(node, label, place, text)
        if node.role == "combo box" or node.role in roles.LISTS:
            return await self._set_choice(node, label, place, text)
        if node.role in roles.RANGES and "Value" in node.interfaces:
            if node.role != "spin button" or node.app.toolkit.sets_numbers:
                return await self._set_number(node, label, text)
            if node.app.toolkit.web:  # A page keeps a number that is out of range, and an office has units.
                await _in_range(node, label, text)
        return await self._enter(node, label, place, typable(text))

    async def _enter(self, node: Node, label: str, place: Rect, text: str) -> Outcome:
        if node.cell:
            return await self._enter_in_cell(node, label, text)
        if node.role == "combo box" and not node.editable:
            await fill(node, Depth(text_limit=0))
            node = next((inner for inner in node.subtree() if inner.editable), node)
        if not node.editable:
            has_value = node.role in roles.FIELDS - roles.TEXT_FIELDS | {"date editor"}
            hint = "Use set_value." if has_value else "Nothing was typed."
            hint += " To upload a file, give its path to set_value." * is_page_button(node)
            raise ToolError(f"{label} takes no text.", hint)
        own, rest = _split_at_key(node, text)
        await self._focus(node, label, place)
        is_set = (
            node.app.toolkit.sets_text
            and node.role in _SET_DIRECTLY
            and "EditableText" in node.interfaces
            and await node.app.act(node.path, protocol.method("EditableText.SetTextContents", "s", own))
        )
        if is_set:
            node.app.ask_one(node.path, protocol.method("Text.SetCaretOffset", "i", len(own)))
        elif _is_paragraph(node):
            raise ToolError(f"{label} declined the text.", "Click in it and type with no ref.")
        else:
            await self._overtype(own)
        found = await self._read_until(lambda: whole_text(node), lambda now: _same(node, now or "", own))
        if not _same(node, found or "", own):
            raise ToolError(
                f"{label} now holds {_describe(found or '', own)}, which is not what was typed.",
                "The app may have limited, completed or corrected it.",
            )
        if node.role == "spin button" and not rest:
            rest = "\t"  # It takes the number only when it is left.
        await self._input.type_text(rest)
        then = f" Then typed {wording.quote(rest, _SHOWN)}." if rest else ""
        return Outcome(
            "element" if is_set else "key", f"{label} now holds {_describe(found or '', '')}.{then}"
        )

    async def _enter_in_cell(self, cell: Node, label: str, text: str) -> Outcome:
        """What a cell shows is formatted or computed, so it is reported and not compared."""
        assert cell.parent and cell.cell
        await self._focus(cell, label, cell.rect or Rect(0, 0, 0, 0))
        if text:
            await self._input.type_text(text if text[-1] in "\n\t" else text + "\n")
        else:
            await self._input.press("Delete")
        await self._input.settle(patience=10)
        now = await sheet.cells(cell.parent, [cell.cell])
        return Outcome(
            "key", f"Typed from {label} on. It now shows {_describe(now[0].text or '' if now else '', '')}."
        )

    async def _focus(self, node: Node, label: str, place: Rect) -> None:
        async def is_focused() -> bool:
            if node.role in roles.TEXT_FIELDS or node.cell:
                await facts.read_states(node.app, [node])
                return bool(node.states & State.FOCUSED)
            await facts.read_states(node.app, [node])
            await fill(node, Depth(text_limit=0))
            return any(inner.states & State.FOCUSED for inner in node.subtree())

        if node.states & State.FOCUSED:
            return
        if await node.app.act(node.path, protocol.GRAB_FOCUS) and await self._read_until(
            is_focused, bool, _PATIENCE / 3
        ):
            return
        await self._input.click(*place.centre)
        if not await self._read_until(is_focused, bool):
            raise ToolError(f"{label} did not take the focus, so nothing was typed.", "See get_ui_tree.")

    async def _overtype(self, text: str) -> None:
        await self._input.press("ctrl+a")
        await self._input.let_command_run()
        if not text or text[0] in "\t":
            await self._input.press("BackSpace")
            await self._input.let_command_run()
        await (self._input.type_as_block if len(text) >= _PASTE_FROM else self._input.type_text)(text)
        if window := self._x.windows.active():
            await self._x.windows.ping(window, _PATIENCE)

    async def _set_check(self, node: Node, label: str, place: Rect, text: str) -> Outcome:
        if fold(text) not in _YES + _NO:
            raise ToolError(f"{label} cannot be set to {text!r:.60}.", "Give true or false.")
        wanted = fold(text) in _YES
        word = "checked" if wanted else "unchecked"

        async def is_right() -> bool:
            await facts.read_states(node.app, [node])
            return node.checked == wanted and not node.states & State.INDETERMINATE

        if await is_right():
            return Outcome("element", f"{label} was already {word}.")
        if "radio" in node.role and not wanted:
            raise ToolError(f"{label} cannot be unchecked.", "Check another of its group.")
        for _ in range(2 if node.states & State.INDETERMINATE else 1):
            outcome = await self._clicks.press(node, label, place)
            if await self._read_until(is_right, bool):
                return outcome._replace(message=f"{label} is now {word}.")
        raise ToolError(f"{label} was clicked, but did not become {word}.", "See get_ui_tree.")

    async def _set_number(self, node: Node, label: str, text: str) -> Outcome:
        number = await _in_range(node, label, text)
        await node.app.act(node.path, protocol.set_number(number))

        def is_right(now: float | None) -> bool:
            return now is not None and math.isclose(now, number, rel_tol=1e-6, abs_tol=1e-6)

        found = await self._read_until(lambda: facts.ask(node, protocol.NUMBER), is_right)
        shown = content.format_number(found) if found is not None else "unknown"
        if not is_right(found):
            raise ToolError(f"{label} is now {shown}, not {text}.", "It may take only certain steps.")
        return Outcome("element", f"{label} is now {shown}.")

    async def _set_date(self, node: Node, label: str, place: Rect, text: str) -> Outcome:
        await fill(node, Depth())
        fields = [inner for inner in node.subtree() if inner.role == "spin button"]
        highs = await facts.ask_each(node.app, fields, protocol.MAXIMUM)
        named = {_part_of_date(field.name, high): field for field, high in zip(fields, highs, strict=True)}
        if len(fields) != 3 or named.keys() != {"month", "day", "year"}:
            listed = "".join(f"\n{self._targets.label(field)}" for field in fields)
            raise ToolError(f"{label} is not a plain date.", f"Set each of its parts:{listed}")
        parts = [named["month"], named["day"], named["year"]]
        try:
            date = datetime.date.fromisoformat(text.strip())
        except ValueError:
            raise ToolError(f"{label} cannot be set to {text!r:.60}.", "Give a date as YYYY-MM-DD.") from None
        wanted = [date.month, date.day, date.year]
        for part, number in zip(parts, wanted, strict=True):
            await facts.read_states(part.app, [part])
            await facts.read_rects(part.app, [part])
            await self._focus(part, label, part.rect or place)
            await self._input.type_text(f"{number:02}")
            await self._input.settle()

        async def read() -> list[float | None]:
            return [_first_number(await whole_text(part) or "") for part in parts]

        if await self._read_until(read, lambda now: now == wanted) != wanted:
            raise ToolError(f"{label} did not take {date}.", "See get_ui_tree.")
        return Outcome("key", f"{label} is now {date}.")

    async def _set_choice(self, node: Node, label: str, place: Rect, text: str) -> Outcome:
        options = await content.read_options(node)
        option = choose([each for each in options if each.name], text)
        await fill(node, Depth())
        if not option and any(inner.editable for inner in node.subtree()) and node.role == "combo box":
            return await self._enter(node, label, place, typable(text))
        if not option and any(each.name for each in options):
            listed = ", ".join(wording.shorten(each.name, 40) for each in options[:60] if each.name)
            raise ToolError(
                f"{label} has no single option {wording.quote(text, _SHOWN)}.", f"It has: {listed}."
            )
        if option and not option.enabled and node.role == "combo box":
            raise ToolError(f"The option {wording.quote(option.name, _SHOWN)} of {label} is disabled.")
        name = option.name if option else text
        if node.role != "combo box":
            return await self._pick_from_list(node, label, name)
        if fold(node.text or "") != fold(name):
            name = await self._pick(node, label, place, options, option, name)
        found = await self._read_until(lambda: whole_text(node), lambda now: fold(now or "") == fold(name))
        if fold(found or "") != fold(name):
            raise ToolError(
                f"{label} shows {wording.quote(found or '', _SHOWN)}, not the choice.", "See get_ui_tree."
            )
        return Outcome("element", f"{label} is now {wording.quote(found or '', _SHOWN)}.")

    async def _pick(
        self, combo: Node, label: str, place: Rect, options: list[Node], option: Node | None, name: str
    ) -> str:
        """Choose from a combo box, and give the full name of the choice."""
        if option and combo.app.toolkit.selects:
            select = protocol.method("Selection.SelectChild", "i", options.index(option))
            if await combo.app.act(combo.path, select):
                return name
        before = set((await self._views.read((await self._views.windows())[0], Depth(text_limit=0))).nodes())
        await self._input.click(place.x + place.w - min(place.w // 2, 10), place.centre[1])
        try:
            has_popup = option is not None and await self._read_until(self._has_popup, bool)
            if option and has_popup:
                # The list may be longer than its popup, so keys are surer than the pointer.
                await self._input.settle()
                await self._input.press("Home")
                for _ in range(
                    sum(
                        each.enabled and bool(each.role != "separator")
                        for each in options[: options.index(option)]
                    )
                ):
                    await self._input.press("Down")
                await self._input.press("Return")
                return name
            item, _ = await self._clicks.await_item(name, before, opened=label)
            await self._clicks.click(Target(self._targets.ref_of(item), label), 1, None, (), 1)
        except ToolError:
            await self._input.close_menus()
            raise
        return wording.caption(item)

    async def _has_popup(self) -> bool:
        return bool(self._x.windows.menus())

    async def _pick_from_list(self, node: Node, label: str, name: str) -> Outcome:
        await fill(node, Depth(reach=True))
        item = choose(
            [inner for inner in node.subtree() if inner.role in roles.ITEMS | roles.MENU_ITEMS], name
        )
        if not item:
            raise ToolError(f"{label} has no single item {wording.quote(name, _SHOWN)}.", "See get_ui_tree.")
        outcome = await self._clicks.click(
            Target(self._targets.ref_of(item), self._targets.label(item)), 1, None, (), 1
        )

        async def is_selected() -> bool:
            await facts.read_states(item.app, [item])
            return bool(item.states & State.SELECTED)

        if not await self._read_until(is_selected, bool):
            raise ToolError(
                f"{self._targets.label(item)} was clicked, but is not selected.", "See get_ui_tree."
            )
        return outcome._replace(message=f"Selected {self._targets.label(item)} in {label}.")

    async def _read_until(
        self, read: Callable[[], Awaitable[T]], is_right: Callable[[T], bool], patience: float = _PATIENCE
    ) -> T:
        """The first reading that is right, or the last. One that still changes gets more time."""
        found = await read()
        while not is_right(found):
            first = found
            async for _ in attempts(self._x, patience):
                if is_right(found := await read()):
                    break
            if found == first or not isinstance(found, str) or len(found) <= len(str(first)):
                break
        return found


async def _in_range(node: Node, label: str, text: str) -> float:
    low, high = await node.app.ask_one(node.path, protocol.MINIMUM, protocol.MAXIMUM)
    is_bounded = low is not None and high is not None and low < high
    with contextlib.suppress(ValueError):
        number = float(text.strip().removesuffix("%"))
        if low <= number <= high if is_bounded else math.isfinite(number):
            return number
    ends = f" from {content.format_number(low)} to {content.format_number(high)}" if is_bounded else ""
    raise ToolError(f"{label} cannot be set to {text!r:.60}.", f"Give a number{ends}.")


def _part_of_date(name: str, high: float | None) -> str:
    """The locale orders and names the parts, so the range tells best. Firefox gives none."""
    if high and high >= 12:
        return "month" if high == 12 else "day" if high <= 31 else "year"
    return fold(name)


def _is_paragraph(node: Node) -> bool:
    """One of a word processor, in which ctrl+a would select the whole document."""
    return node.role in ("paragraph", "heading") and not node.app.toolkit.web


def _split_at_key(node: Node, text: str) -> tuple[str, str]:
    """The part that goes into the field, and the rest from the first Return or Tab that leaves it."""
    is_multiline = node.states & State.MULTI_LINE or node.role not in roles.TEXT_FIELDS
    leaving = "\n\t" if not is_multiline else "\t" if node.app.toolkit.web else "\n" * _is_paragraph(node)
    end = min((text.index(key) for key in leaving if key in text), default=len(text))
    return text[:end], text[end:]


def _same(node: Node, found: str, typed: str) -> bool:
    if node.role == "password text":  # Browsers count in UTF-16.
        return len(found) in (len(typed), len(typed.encode("utf-16-le")) // 2)
    if node.role == "spin button":  # It may add a unit or decimals.
        return found == typed or _first_number(found) == _first_number(typed) is not None
    if found.rstrip("\n") == typed.rstrip("\n"):
        return True
    # Rich text keeps its spaces and line ends in its own way.
    return node.role != "text" and node.states & State.MULTI_LINE > 0 and found.split() == typed.split()


def _first_number(text: str) -> float | None:
    match = re.search(r"-?\d+(?:[.,]\d+)?", text)
    return float(match[0].replace(",", ".")) if match else None


def _describe(found: str, expected: str) -> str:
    """A text in short. Given what was `expected`, from where the two part."""
    if len(found) <= _SHOWN:
        return wording.quote(found)
    same = next(
        (i for i, (a, b) in enumerate(zip(found, expected, strict=False)) if a != b),
        min(len(found), len(expected)),
    )
    start = max(0, same - _SHOWN // 2)
    return f"{len(found)} characters, {wording.quote(('...' if start else '') + found[start:], _SHOWN)}"
