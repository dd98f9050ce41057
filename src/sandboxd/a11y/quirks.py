"""Where toolkits depart from AT-SPI, and what is done about it. No other module names a toolkit."""

import re
from dataclasses import dataclass

from sandboxd.model import Rect


@dataclass(frozen=True)
class Toolkit:
    name: str

    web: bool = False
    """A browser. It lists all that shows in one call, and a parent may be off the screen while its child is
    on it, so its tree is read flat. A block's text holds that of its runs, and U+FFFC for each other child.
    Selection is never used: Firefox crashes if the list has just gone with its page."""

    sleeps: bool = False
    """Builds no tree until it is asked for attributes and relations, as only a screen reader would."""

    reports_showing: bool = True
    """If not, only Component.Contains tells a page that is on top from one that is hidden. Later versions
    of GTK 4 list no hidden page, say that all else shows, and answer Contains wrongly."""

    reports_clipping: bool = True
    """If not, what is scrolled out of view still claims to show, and rectangles have to tell."""

    all_clip: bool = False
    """A scrolling area has no role of its own, but every widget clips its children."""

    window_coordinates: bool = False
    """Rectangles count from the window's content, whatever is asked for."""

    names_by_class: bool = False
    """A widget with no name gives its class as one. Controls are made of further nodes."""

    combo_named_by_value: bool = False
    """A combo box gives its current choice as its name."""

    prompt_actions: bool = True
    """If not, a button's action plays an animation first (100 ms in Qt, 250 ms in GTK 4), during which a
    second one is dropped and keys overtake it. The pointer is used where it can be."""

    menu_actions: bool = False
    """A menu item's action opens or chooses it at once, where a click waits for a timer or closes it again."""

    focus_scrolls: bool = False
    """Component.ScrollTo is missing, but a cell that is given the focus comes into view."""

    sets_text: bool = True
    """If not, text is typed: EditableText is missing (Chromium), does nothing (Firefox), or takes the text
    for HTML and does not count as an edit (Qt)."""

    sets_numbers: bool = True
    """If not, a number is typed into a spin button, because the page does not hear of a value that is set."""

    stale_numbers: bool = False
    """A spin button's text stays as the page was loaded, and only its value follows."""

    selects: bool = False
    """Selection.SelectChild on a combo box chooses as a person would. Elsewhere its list is opened."""

    reveals_passwords: bool = False
    """A password field has the role of any other, and gives its text. Only its glyphs are masked."""

    popups_announced_by: tuple[str, ...] = ()
    """A context menu is nobody's child. It makes itself known only by an event, on it or in it, for a state."""

    hides_file_dialogs: bool = False
    """Its file dialog has no tree, and Return cancels it."""

    guesses_hits: bool = False
    """Its first answer about what is at a point is a guess. The page's own comes a moment later."""

    placed_by_pointer: bool = False
    """Once a window has been placed, rectangles lack the height of its menu bar until the pointer moves in it."""

    office: bool = False
    """A sheet claims 2**31 children, so cells are found by position. Collection calls hang the app."""


UNKNOWN = Toolkit("unknown")
GTK3 = Toolkit("GTK 3", menu_actions=True, focus_scrolls=True, combo_named_by_value=True, selects=True)
GTK4 = Toolkit(
    "GTK 4",
    reports_showing=False,
    reports_clipping=False,
    window_coordinates=True,
    names_by_class=True,
    combo_named_by_value=True,
    reveals_passwords=True,
    popups_announced_by=("vertical", "focused"),
    prompt_actions=False,
)
QT = Toolkit(
    "Qt",
    reports_clipping=False,
    all_clip=True,
    popups_announced_by=("showing",),
    combo_named_by_value=True,
    prompt_actions=False,
    sets_text=False,
)
LIBREOFFICE = Toolkit(
    "LibreOffice",
    menu_actions=True,
    focus_scrolls=True,
    combo_named_by_value=True,
    selects=True,
    office=True,
    placed_by_pointer=True,
    sets_numbers=False,
)
CHROMIUM = Toolkit(
    "Chromium",
    web=True,
    hides_file_dialogs=True,
    sleeps=True,
    guesses_hits=True,
    stale_numbers=True,
    sets_text=False,
    sets_numbers=False,
)
FIREFOX = Toolkit("Firefox", web=True, sets_text=False, sets_numbers=False)

_LIBRARY_CLASS = re.compile(r"(Gtk|Adw|Hdy)[A-Z]\w*")
_PADDED = re.compile("([\U00010000-\U0010ffff])\ufeff")
_ANY_CLASS = re.compile(r"[A-Z][a-z]*([A-Z][a-z0-9]+)+")


def identify(toolkit: str, version: str, app_name: str) -> Toolkit:
    """From the properties of an app's root."""
    toolkit = toolkit.lower()
    if toolkit == "vcl" or app_name.startswith("soffice"):
        return LIBREOFFICE
    if toolkit == "gtk":
        return GTK3 if version.startswith(("2.", "3.")) else GTK4
    return {"qt": QT, "chromium": CHROMIUM, "gecko": FIREFOX}.get(toolkit, UNKNOWN)


def is_class_name(name: str, *, of_container: bool) -> bool:
    """For `names_by_class`. An app's own classes cannot be told from a label such as "YouTube"."""
    return bool((_ANY_CLASS if of_container else _LIBRARY_CLASS).fullmatch(name))


def undoubled(name: str) -> str:
    """For `names_by_class`. A button that is labelled by its own child says its name twice."""
    half = name[: len(name) // 2]
    return half if name == f"{half} {half}" else name


def steady_tab_name(name: str) -> str:
    """Chromium adds a tab's memory use to its name, and each new figure would show as a change."""
    return re.sub(r" - (?:High m|M)emory usage - [\d.,]+\s[KMG]B$", "", name)


def accept_point(dialog: Rect) -> tuple[int, int]:
    """Where a browser's file dialog has Open. Chromium's has no tree, and takes Return for Cancel."""
    return dialog.x + dialog.w - 40, dialog.y + dialog.h - 24


def is_popover(name: str) -> bool:
    """GTK 4 lists a popover below its button, though it is a window of its own that nothing clips."""
    return name.endswith(("Popover", "PopoverMenu"))


def unpadded(text: str) -> str:
    """Firefox follows each character beyond U+FFFF with U+FEFF, to count as UTF-16 does."""
    return _PADDED.sub(r"\1", text) if "\ufeff" in text else text


def formula(escaped: str) -> tuple[str, bool]:
    """A cell's formula, and whether it is whole: LibreOffice cuts it after the backslash before a colon."""
    text = re.sub(r"\\(.?)", r"\1", escaped, flags=re.DOTALL)
    return "=" + text.removeprefix("="), (len(escaped) - len(escaped.rstrip("\\"))) % 2 == 0


def is_text_run(role: str, interfaces: frozenset[str]) -> bool:
    """Chromium repeats a block's text in leaves, which differ from `<code>` and the like only in this."""
    return role == "static" and "Hyperlink" not in interfaces
