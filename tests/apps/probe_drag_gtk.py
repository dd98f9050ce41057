#!/usr/bin/python3
"""A GTK 3 window of buttons whose captions can be dragged to another app."""

import gi

gi.require_version("Gtk", "3.0")
gi.require_version("Gdk", "3.0")
from gi.repository import Gdk, Gtk  # noqa: E402

shelf = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
for fruit in ("Apple", "Pear", "Quince"):
    item = Gtk.Button(label=fruit)
    item.drag_source_set(Gdk.ModifierType.BUTTON1_MASK, [], Gdk.DragAction.COPY)
    item.drag_source_add_text_targets()
    item.connect("drag-data-get", lambda source, _context, data, *_: data.set_text(source.get_label(), -1))
    shelf.add(item)
window = Gtk.Window(title="Shelf", child=shelf)
window.connect("destroy", Gtk.main_quit)
window.show_all()
Gtk.main()
