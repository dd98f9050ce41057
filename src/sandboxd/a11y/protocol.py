"""The words of AT-SPI: roles, states and calls."""

from typing import Any, NamedTuple

from dbus_fast import Variant

BUS, BUS_PATH = "org.freedesktop.DBus", "/org/freedesktop/DBus"
REGISTRY, REGISTRY_PATH = "org.a11y.atspi.Registry", "/org/a11y/atspi/registry"
ROOT = "/org/a11y/atspi/accessible/root"
NULL = "/org/a11y/atspi/null"
PREFIX = "org.a11y.atspi."

# In the order of AtspiRole. Toolkits agree on the numbers, but not on what GetRoleName returns.
_ROLE_NAMES = """
    invalid accelerator-label alert animation arrow calendar canvas check-box check-menu-item color-chooser
    column-header combo-box date-editor desktop-icon desktop-frame dial dialog directory-pane drawing-area
    file-chooser filler focus-traversable font-chooser frame glass-pane html-container icon image
    internal-frame label layered-pane list list-item menu menu-bar menu-item option-pane page-tab
    page-tab-list panel password-text popup-menu progress-bar push-button radio-button radio-menu-item
    root-pane row-header scroll-bar scroll-pane separator slider spin-button split-pane status-bar table
    table-cell table-column-header table-row-header tearoff-menu-item terminal text toggle-button tool-bar
    tool-tip tree tree-table unknown viewport window extended header footer paragraph ruler application
    autocomplete editbar embedded entry chart caption document-frame heading page section redundant-object
    form link input-method-window table-row tree-item document-spreadsheet document-presentation
    document-text document-web document-email comment list-box grouping image-map notification info-bar
    level-bar title-bar block-quote audio video definition article landmark log marquee math rating timer
    static math-fraction math-root subscript superscript description-list description-term description-value
    footnote content-deletion content-insertion mark suggestion push-button-menu switch
"""
ROLES = tuple(name.replace("-", " ") for name in _ROLE_NAMES.split())


class State:
    """Bits of a state set. Plain integers, because a walk tests thousands of them."""

    ACTIVE = 1 << 1
    BUSY = 1 << 3
    CHECKED = 1 << 4
    DEFUNCT = 1 << 6
    EDITABLE = 1 << 7
    ENABLED = 1 << 8
    EXPANDABLE = 1 << 9
    EXPANDED = 1 << 10
    FOCUSABLE = 1 << 11
    FOCUSED = 1 << 12
    HORIZONTAL = 1 << 14
    MODAL = 1 << 16
    MULTI_LINE = 1 << 17
    PRESSED = 1 << 20
    SELECTABLE = 1 << 22
    SELECTED = 1 << 23
    SENSITIVE = 1 << 24
    SHOWING = 1 << 25
    VERTICAL = 1 << 29
    VISIBLE = 1 << 30
    MANAGES_DESCENDANTS = 1 << 31
    INDETERMINATE = 1 << 32
    REQUIRED = 1 << 33
    INVALID_ENTRY = 1 << 36
    CHECKABLE = 1 << 41
    READ_ONLY = 1 << 43


LABELLED_BY = 2
SCREEN, WINDOW = 0, 1
_MATCH_ALL, _MATCH_ANY = 1, 2
_DOCUMENT_ORDER = 1
_ONWARDS = 2
_ANYWHERE = 6


class Call(NamedTuple):
    interface: str
    member: str
    signature: str
    body: list[Any]


def method(name: str, signature: str = "", *body: Any) -> Call:
    """A call of a method such as `Text.GetText`."""
    interface, member = name.split(".")
    return Call(PREFIX + interface, member, signature, list(body))


def getter(name: str) -> Call:
    interface, member = name.split(".")
    return Call("org.freedesktop.DBus.Properties", "Get", "ss", [PREFIX + interface, member])


def add_match(rule: str) -> Call:
    return Call(BUS, "AddMatch", "s", [f"type='signal',{rule}"])


def listen_for(state: str, bus_name: str) -> Call:
    return method("Registry.RegisterEvent", "sass", f"object:state-changed:{state}", [], bus_name)


def set_number(value: float) -> Call:
    body = [PREFIX + "Value", "CurrentValue", Variant("d", value)]
    return Call("org.freedesktop.DBus.Properties", "Set", "ssv", body)


def _words(bits: int, count: int) -> list[int]:
    """A bit set as signed 32-bit integers."""
    return [((bits >> 32 * i & 0xFFFFFFFF) ^ 0x80000000) - 0x80000000 for i in range(count)]


def matches(states: int, roles: frozenset[str], limit: int, after: str | None = None) -> Call:
    """Ask for the descendants that have all `states` and one of `roles`, or for those `after` one of them."""
    role_bits = sum(1 << number for number, role in enumerate(ROLES) if role in roles)
    rule = [
        _words(states, 2),
        _MATCH_ALL,
        {},
        _MATCH_ALL,
        _words(role_bits, 5),
        _MATCH_ANY,
        [],
        _MATCH_ALL,
        False,
    ]
    if after:
        body = after, rule, _DOCUMENT_ORDER, _ONWARDS, limit, True
        return method("Collection.GetMatchesFrom", "o(aiia{ss}iaiiasib)uuib", *body)
    return method("Collection.GetMatches", "(aiia{ss}iaiiasib)uib", rule, _DOCUMENT_ORDER, limit, True)


def scroll_to_point(x: int, y: int) -> Call:
    """Bring a node's top-left corner to a point on the screen."""
    return method("Component.ScrollToPoint", "uii", SCREEN, x, y)


def child_at(index: int) -> Call:
    return method("Accessible.GetChildAtIndex", "i", index)


def cell_at(row: int, column: int) -> Call:
    return method("Table.GetAccessibleAt", "ii", row, column)


def text_between(start: int, end: int) -> Call:
    return method("Text.GetText", "ii", start, end)


def extents_of_character(offset: int) -> Call:
    return method("Text.GetCharacterExtents", "iu", offset, SCREEN)


def do_action(index: int) -> Call:
    return method("Action.DoAction", "i", index)


def action_name(index: int) -> Call:
    return method("Action.GetName", "i", index)


ROLE = method("Accessible.GetRole")
STATES = method("Accessible.GetState")
INTERFACES = method("Accessible.GetInterfaces")
CHILDREN = method("Accessible.GetChildren")
INDEX = method("Accessible.GetIndexInParent")
RELATIONS = method("Accessible.GetRelationSet")
ATTRIBUTES = method("Accessible.GetAttributes")
NAME = getter("Accessible.Name")
DESCRIPTION = getter("Accessible.Description")
PARENT = getter("Accessible.Parent")
CHILD_COUNT = getter("Accessible.ChildCount")
ACTION_COUNT = getter("Action.NActions")
TEXT_LENGTH = getter("Text.CharacterCount")
FIRST_GLYPH = method("Text.GetStringAtOffset", "iu", 0, 0)
NUMBER = getter("Value.CurrentValue")
MINIMUM = getter("Value.MinimumValue")
MAXIMUM = getter("Value.MaximumValue")
ROW_COUNT = getter("Table.NRows")
COLUMN_COUNT = getter("Table.NColumns")
SELECTED_CHILD = method("Selection.GetSelectedChild", "i", 0)
GRAB_FOCUS = method("Component.GrabFocus")
SCROLL_TO = method("Component.ScrollTo", "u", _ANYWHERE)
