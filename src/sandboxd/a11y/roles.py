"""Families of roles."""


def _family(names: str) -> frozenset[str]:
    return frozenset(name.strip() for name in names.split(","))


WINDOWS = _family("frame, dialog, window, alert, file chooser, color chooser, font chooser")
BUTTONS = _family("push button, toggle button, push button menu")
MENU_ITEMS = _family("menu, menu item, check menu item, radio menu item")
POPUPS = _family("menu, popup menu")
CHECKS = _family("check box, radio button, toggle button, check menu item, radio menu item, switch")
TEXT_FIELDS = _family("text, entry, password text, spin button, editbar, date editor, terminal")
RANGES = _family("slider, spin button, scroll bar, dial, progress bar, level bar")
HEADERS = _family("column header, row header, table column header, table row header")
CELLS = HEADERS | {"table cell"}
ITEMS = _family("list item, tree item, table cell, table row, icon")
TABLES = _family("table, tree table, tree")
LISTS = TABLES | {"list", "list box"}
DOCUMENTS = _family(
    "document web, document frame, document text, document spreadsheet, document presentation, document email"
)
FIELDS = TEXT_FIELDS | {"combo box", "slider", "dial", "switch"}
"""What takes a value, and so is named by a label beside it."""
CONTROLS = BUTTONS | MENU_ITEMS | CHECKS | FIELDS | {"link", "page tab", "scroll bar", "calendar"}
LAYOUT = _family(
    "filler, panel, unknown, section, scroll pane, viewport, layered pane, split pane, root pane, grouping,"
    "internal frame, option pane, glass pane, redundant object, invalid, form, landmark, menu bar, window,"
    "tool bar, status bar, page tab list, popup menu, drawing area, image, icon, animation, embedded"
)
"""Without a name these tell nothing."""
BOXES = _family("filler, panel, scroll pane, viewport, split pane, grouping, unknown")
LEAVES = _family("label, separator, slider, progress bar, level bar, spin button, password text, image")
