"""The arguments of every tool. A field's docstring is what a model reads about it."""

import contextlib
import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.json_schema import WithJsonSchema

MAX_STEPS = 50
MAX_TYPED = 1_000_000

_BUTTON_NAMES = ("left", "middle", "right")
_OTHER_NAMES = {"title": "title_contains", "id": "window_id", "key": "combo", "value": "text"}
"""What replies and other tools call these. Passed over, a target would widen to the active window."""
_LISTS = ("steps", "region", "modifiers", "menu")
_CLIENTS_OWN = ("wait_for_previous",)


def _decoded(value: object) -> object:
    """Some models and clients send a list as the text of its JSON."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _word(value: object) -> object:
    return value.strip().lower().replace("-", "_").replace(" ", "_") if isinstance(value, str) else value


def _button_number(value: object) -> object:
    return _BUTTON_NAMES.index(str(_word(value))) + 1 if _word(value) in _BUTTON_NAMES else value


def _button_name(value: object) -> object:
    return _BUTTON_NAMES[int(str(value)) - 1] if str(value) in ("1", "2", "3") else _word(value)


def _bare_ref(value: object) -> object:
    return value.strip().removeprefix("[").removesuffix("]") if isinstance(value, str) else value


def _listed(value: object) -> object:
    return value.replace("+", " ").replace(",", " ").split() if isinstance(value, str) else value


def _rounded(value: object) -> object:
    """A point worked out from a scaled picture is seldom whole."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            value = float(value)
    return round(value) if isinstance(value, float) and abs(value) < 1e9 else value


def _spelled(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


Word = BeforeValidator(_word)
Ref = Annotated[int, BeforeValidator(_bare_ref)]
Pixel = Annotated[int, BeforeValidator(_rounded)]
Count = Annotated[int, Field(ge=1)]
Offset = Annotated[int, Field(ge=0)]
Seconds = Annotated[float, Field(ge=0, le=86400)]
Region = Annotated[list[Pixel], Field(min_length=4, max_length=4)]
ButtonName = Annotated[Literal["left", "middle", "right"], BeforeValidator(_button_name)]
Names = Annotated[str | list[str], WithJsonSchema({"type": "string"})]


class Arguments(BaseModel):
    model_config = ConfigDict(
        extra="ignore", frozen=True, use_attribute_docstrings=True, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        return cls.as_meant(given) if isinstance(given, dict) else given

    @classmethod
    def as_meant(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Under their own names and with lists decoded, but not checked."""
        meant = {name: _decoded(value) if name in _LISTS else value for name, value in given.items()}
        meant |= {own: given[other] for other, own in cls._stand_ins(given).items()}
        # Some models fill each optional parameter, with null or with nothing.
        return {
            name: value
            for name, value in meant.items()
            if value is not None and (value not in ("", []) or cls._may_be_empty(name))
        }

    @classmethod
    def _stand_ins(cls, given: Mapping[str, Any]) -> dict[str, str]:
        return {
            other: own
            for other, own in _OTHER_NAMES.items()
            if given.get(other) is not None and given.get(own) in (None, "")
            if own in cls.model_fields and other not in cls.model_fields
            if own != "text" or cls in (TypeText, Clipboard)  # Elsewhere `text` names a target.
        }

    @classmethod
    def ignored(cls, given: Mapping[str, Any]) -> list[str]:
        """The names that were given a value and mean nothing here."""
        known = {*cls.model_fields, *cls._stand_ins(given), *_CLIENTS_OWN}
        return [name for name, value in given.items() if name not in known and value not in (None, "", [])]

    @classmethod
    def _may_be_empty(cls, name: str) -> bool:
        return name in cls.model_fields and cls.model_fields[name].is_required()


class Action(Arguments):
    observe: Annotated[Literal["diff", "tree", "screenshot"], Word] | None = None
    """Also return this view of the result."""


class GetUiTree(Arguments):
    scope: Annotated[Literal["active_window", "app", "desktop"], Word] = "active_window"
    app: str | None = None
    """Part of an app's name, for scope=app."""
    interactive_only: bool = False
    max_nodes: Count = 400
    ref: Ref | None = None
    """Read only this subtree."""
    offset: Offset = 0
    """Lines to skip, for paging."""
    diff: bool = False
    """Only what changed since the last read."""


class FindElement(Arguments):
    text: str | None = None
    """Part of the name."""
    role: str | None = None
    app: str | None = None
    interactive_only: bool = True
    limit: Count = 40


class ElementInfo(Arguments):
    ref: Ref
    offset: Offset = 0
    """Characters of a long text to skip."""


class Click(Action):
    ref: Ref | None = None
    text: Names | None = None
    """The element's name."""
    role: str | None = None
    app: str | None = None
    button: Annotated[int, Field(ge=1, le=3), BeforeValidator(_button_number)] = 1
    """1 left, 2 middle, 3 right."""
    action: str | None = None
    """One of the element's listed actions."""
    x: Pixel | None = None
    y: Pixel | None = None
    preview: bool = True
    """With x,y: attach a picture of the spot."""
    expect: str | None = None
    """With x,y: text that should be there. A sure miss is not clicked."""
    menu: Names | None = None
    """A menu path such as "File > Save As"."""
    modifiers: Annotated[list[str], BeforeValidator(_listed)] | None = None
    """Keys to hold: ctrl, shift, alt, super."""
    count: Annotated[int, Field(ge=0, le=3)] = 1
    """2 is a double click; 0 only hovers."""

    @property
    def menu_path(self) -> list[str]:
        parts = re.split(r"->|[>→▸›]", self.menu) if isinstance(self.menu, str) else self.menu or []
        return [part.strip() for part in parts if part.strip()]

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        _both_or_neither(self.x, self.y)
        by_element = self.ref is not None or self.text or self.role
        if [self.x is not None, bool(by_element), bool(self.menu_path)].count(True) != 1:
            raise ValueError("give one target: ref, or text and role, or menu, or x and y")
        if self.action and not by_element:
            raise ValueError("action needs ref, text or role")
        if self.menu and (self.button != 1 or self.count != 1 or self.modifiers):
            raise ValueError("menu takes no button, count or modifiers")
        return self


class DoubleClick(Action):
    x: Pixel
    y: Pixel
    button: ButtonName = "left"


class Scroll(Action):
    direction: Annotated[Literal["up", "down", "left", "right"], Word] = "down"
    amount: Annotated[int, Field(ge=1, le=200)] = 5
    """Wheel notches."""
    x: Pixel | None = None
    y: Pixel | None = None
    ref: Ref | None = None
    """Scroll over this element."""

    @model_validator(mode="after")
    def _whole_point(self) -> Self:
        _both_or_neither(self.x, self.y)
        return self


class Drag(Action):
    from_x: Pixel
    from_y: Pixel
    to_x: Pixel
    to_y: Pixel
    button: ButtonName = "left"
    steps: Annotated[int, Field(ge=1, le=200)] = 10

    @model_validator(mode="after")
    def _ends_differ(self) -> Self:
        if (self.from_x, self.from_y) == (self.to_x, self.to_y):
            raise ValueError("the two ends are the same point; use click")
        return self


class TypeText(Action):
    text: Annotated[str, Field(max_length=MAX_TYPED)]
    ref: Ref | None = None
    """The field whose content to replace."""
    app: str | None = None
    clear_first: bool = False
    into: str | None = None
    """The field's name or label, instead of ref."""


class PressKey(Action):
    combo: str
    repeat: Annotated[int, Field(ge=1, le=200)] = 1


class SetValue(Action):
    value: Annotated[str, Field(max_length=MAX_TYPED), BeforeValidator(_spelled)]
    """An option's name, a number, true or false, or text."""
    ref: Ref | None = None
    text: str | None = None
    """The control's name or label, instead of ref."""
    role: str | None = None
    app: str | None = None

    @model_validator(mode="after")
    def _has_target(self) -> Self:
        if self.ref is None and not self.text and not self.role:
            raise ValueError("name the control with ref, text or role")
        return self


class GetLastClickImage(Arguments):
    index: int = -1
    """-1 is the latest of the last 8."""


class ActSequence(Action):
    steps: Annotated[list[dict[str, Any]], Field(min_length=1, max_length=MAX_STEPS)]
    stop_on_error: bool = True


class Sleep(Arguments):
    seconds: Seconds = 0.2


class GetScreenLayout(Arguments):
    pass


class Screenshot(Arguments):
    region: Region | None = None
    """[x, y, w, h]"""
    max_side: Annotated[int, Field(ge=16)] = 1280
    """Shrink to this many pixels, 2000 at most."""
    inline: bool = True
    """false writes a file instead."""
    save_path: str | None = None
    """A new .jpg or .png file, with inline=false."""
    scope: Annotated[Literal["auto", "window", "screen"], Word] = "auto"
    window_id: str | None = None
    app: str | None = None
    marks: bool = False
    """Number the controls with their refs."""


class GetScreenText(Arguments):
    region: Region | None = None
    """[x, y, w, h]"""
    scope: Annotated[Literal["window", "screen"], Word] = "window"
    min_conf: Annotated[float, Field(ge=0, le=100)] = 40.0
    max_items: Count = 150
    window_id: str | None = None
    app: str | None = None


class ListWindows(Arguments):
    limit: Count = 100


class WaitWindow(Arguments):
    title_contains: str | None = None
    window_id: str | None = None
    timeout: Seconds = 10.0
    gone: bool = False
    """Wait for it to close instead."""

    @model_validator(mode="after")
    def _names_what_goes(self) -> Self:
        if self.gone and not self.title_contains and not self.window_id:
            raise ValueError("gone needs title_contains or window_id")
        return self


class WaitFor(Arguments):
    text: str | None = None
    """Part of a name or of shown text."""
    role: str | None = None
    app: str | None = None
    ref: Ref | None = None
    gone: bool = False
    """Wait for it to disappear instead."""
    quiet: Seconds | None = None
    """Seconds for which the screen must stay still."""
    timeout: Seconds = 10.0

    @property
    def names_element(self) -> bool:
        return bool(self.text or self.role or self.ref is not None)

    @model_validator(mode="after")
    def _has_condition(self) -> Self:
        if not self.names_element and not self.quiet:
            raise ValueError("give text, role, ref or quiet")
        return self


class LaunchApp(Action):
    command: Annotated[str, Field(max_length=100_000)]
    """A program and its arguments (quotes work, no shell), or a .desktop id."""
    settle: Seconds = 2.0
    """Longest wait, in seconds, for a program that shows nothing. 30 if left out with observe."""


class ManageWindow(Action):
    action: Annotated[Literal["focus", "close", "move", "resize", "maximize", "side_by_side"], Word]
    window_id: str | None = None
    title_contains: str | None = None
    x: Annotated[Pixel, Field(ge=-8192, le=8192)] | None = None
    y: Annotated[Pixel, Field(ge=-8192, le=8192)] | None = None
    w: Annotated[Pixel, Field(ge=1, le=8192)] | None = None
    h: Annotated[Pixel, Field(ge=1, le=8192)] | None = None
    other: str | None = None
    """For side_by_side: id or title of the window for the right half."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        needed = {"move": ("x", "y"), "resize": ("w", "h")}.get(self.action, ())
        if any(getattr(self, name) is None for name in needed):
            raise ValueError(f"{self.action} needs {' and '.join(needed)}")
        return self


class Clipboard(Arguments):
    action: Annotated[Literal["get", "set", "clear"], Word] | None = None
    """By default set if there is text, else get."""
    text: Annotated[str, Field(max_length=8 * MAX_TYPED)] | None = None
    offset: Offset = 0
    """Characters to skip when reading."""

    @property
    def writes(self) -> bool:
        return self.action != "get" and bool(self.action or self.text)


def _both_or_neither(x: int | None, y: int | None) -> None:
    if (x is None) != (y is None):
        raise ValueError("x and y go together")
