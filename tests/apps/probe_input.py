#!/usr/bin/python3
"""probe_input.py LOG [TITLE]: a GTK 3 window that writes each input it gets to LOG, as JSON lines."""

import json
import sys

import gi

gi.require_version("Gtk", "3.0")
gi.require_version("Gdk", "3.0")
from gi.repository import Gdk, GLib, Gtk  # noqa: E402

MODIFIERS = {"ctrl": Gdk.ModifierType.CONTROL_MASK, "shift": Gdk.ModifierType.SHIFT_MASK}
CLICKS = {Gdk.EventType.BUTTON_PRESS: "press", Gdk.EventType._2BUTTON_PRESS: "double"}


def log(kind, **facts):
    with open(sys.argv[1], "a") as file:
        print(json.dumps({"kind": kind, **facts}), file=file)


def pointer(kind, event, **facts):
    held = [name for name, mask in MODIFIERS.items() if event.state & mask]
    log(kind, x=int(event.x_root), y=int(event.y_root), held=held, **facts)
    return True


def patch(name, colour):
    box = Gtk.EventBox()
    style = Gtk.CssProvider()
    style.load_from_data(f"* {{ background: {colour}; }}".encode())
    box.get_style_context().add_provider(style, Gtk.STYLE_PROVIDER_PRIORITY_USER)
    box.add_events(Gdk.EventMask.SCROLL_MASK)
    box.connect("button-press-event", lambda _, e: pointer(CLICKS.get(e.type), e, button=e.button, on=name))
    box.connect("button-release-event", lambda _, e: pointer("release", e, button=e.button, on=name))
    box.connect("scroll-event", lambda _, e: pointer("scroll", e, direction=e.direction.value_nick))
    return box


def canvas(caption):
    """Text that is only pixels, and so is missing from the tree."""
    box = patch("map", "#fff")
    box.add(Gtk.CellView.new_with_text(caption))
    return box


def button(label, action):
    made = Gtk.Button(label=label, tooltip_text=f"Tip for {label}")
    made.connect("clicked", lambda _: (log("clicked", label=label), action()))
    return made


def field(name, widget):
    widget.get_accessible().set_name(name)
    return widget


def ask():
    dialog = Gtk.Dialog(title="Question", transient_for=window, modal=True)
    dialog.add_button("Confirm", Gtk.ResponseType.OK)
    dialog.connect(
        "response", lambda _, answer: (log("answer", ok=answer == Gtk.ResponseType.OK), dialog.destroy())
    )
    dialog.show_all()


def work(steps_left=10):
    status.set_text(f"Working {'#' * 3 * steps_left}" if steps_left else "Finished")
    if steps_left:
        GLib.timeout_add(40, work, steps_left - 1)
    else:
        log("finished")


window = Gtk.Window(title=sys.argv[2] if len(sys.argv) > 2 else "Probe")
window.connect("destroy", Gtk.main_quit)
window.connect("key-press-event", lambda _, e: log("key", name=Gdk.keyval_name(e.keyval)))
window.connect("key-release-event", lambda _, e: log("key_up", name=Gdk.keyval_name(e.keyval)))
line = field("Line", Gtk.Entry())
line.connect("changed", lambda entry: log("line", text=entry.get_text()))
status = Gtk.Label(label="Idle", xalign=0)
layout = Gtk.Fixed()
for widget, (x, y, w, h) in (
    (line, (10, 10, 300, 30)),
    (field("Short", Gtk.Entry(max_length=3)), (320, 10, 100, 30)),
    (button("Ask", ask), (10, 60, 100, 34)),
    (button("Work", work), (130, 60, 100, 34)),
    (status, (250, 60, 200, 34)),
    (patch("grey", "#ccc"), (10, 120, 300, 200)),
    (canvas("Harbour"), (480, 10, 120, 34)),
    (patch("square", "#f0f"), (400, 250, 14, 14)),
):
    widget.set_size_request(w, h)
    layout.put(widget, x, y)
window.add(layout)
window.show_all()
Gtk.main()
