"""A form of common controls. Usage: controls_gtk.py 3|4 LOG. Each effect becomes a JSON line in LOG."""

import json
import signal
import sys

import gi

VERSION, LOG = sys.argv[1:3]
gi.require_version("Gtk", f"{VERSION}.0")
from gi.repository import Gio, GLib, Gtk  # noqa: E402

GTK3 = VERSION == "3"


def log(what, value=True):
    with open(LOG, "a") as file:
        print(json.dumps([what, value]), file=file)


def box(orientation, *children):
    container = Gtk.Box(orientation=orientation, spacing=4)
    for child in children:
        (container.add if GTK3 else container.append)(child)
    return container


def row(*children):
    return box(Gtk.Orientation.HORIZONTAL, *children)


def column(*children):
    return box(Gtk.Orientation.VERTICAL, *children)


def scrolled(child, height):
    window = Gtk.ScrolledWindow(min_content_height=height, hexpand=True)
    (window.add if GTK3 else window.set_child)(child)
    return window


def button(label, handler=None):
    widget = Gtk.Button(label=label)
    widget.connect("clicked", lambda _: (log("clicked", label), handler and handler()))
    return widget


def ask(window):
    dialog = Gtk.MessageDialog(transient_for=window, modal=True, text="Really?", title="Question")
    dialog.add_button("Yes", 1)
    dialog.connect("response", lambda *_: (log("answered"), dialog.destroy()))
    dialog.run() if GTK3 else dialog.present()


def menus(app):
    export = Gio.Menu()
    export.append("As PDF…", "app.pdf")
    file = Gio.Menu()
    file.append("Revert", "app.revert")
    file.append_submenu("Export", export)
    bar = Gio.Menu()
    bar.append_submenu("File", file)
    for name in ("pdf", "revert"):
        action = Gio.SimpleAction(name=name)
        action.connect("activate", lambda action, _: log("menu", action.get_name()))
        app.add_action(action)
    app.set_menubar(bar)


def build(app):
    menus(app)
    window = Gtk.ApplicationWindow(application=app, title="Controls", show_menubar=True)
    name, secret = Gtk.Entry(), Gtk.Entry(visibility=False)
    name.connect("changed", lambda _: log("name", name.get_text()))
    name.connect("activate", lambda _: log("entered", name.get_text()))
    secret.connect("changed", lambda _: log("secret", secret.get_text()))
    notes = Gtk.TextView()
    notes.get_buffer().connect("changed", lambda buffer: log("notes", buffer.props.text))
    agree = Gtk.CheckButton(label="Agree")
    agree.connect("toggled", lambda _: log("agree", agree.get_active()))
    colour = Gtk.ComboBoxText() if GTK3 else Gtk.DropDown.new_from_strings(["Red", "Green", "Blue"])
    if GTK3:
        for text in ("Red", "Green", "Blue"):
            colour.append_text(text)
        colour.set_active(0)
        colour.connect("changed", lambda _: log("colour", colour.get_active_text()))
    else:
        colour.connect("notify::selected", lambda *_: log("colour", colour.get_selected_item().get_string()))
    count = Gtk.SpinButton.new_with_range(0, 50, 1)
    count.connect("value-changed", lambda _: log("count", count.get_value()))
    volume = Gtk.Scale.new_with_range(Gtk.Orientation.HORIZONTAL, 0, 100, 1)
    volume.set_hexpand(True)
    volume.connect("value-changed", lambda _: log("volume", volume.get_value()))
    pin = Gtk.Entry(text="pin4711")
    status = Gtk.Label(label="Waiting")
    locked = button("Locked")
    locked.set_sensitive(False)
    doomed = button("Doomed")
    pages = Gtk.Notebook()
    pages.append_page(button("Front"), Gtk.Label(label="First"))
    pages.append_page(button("Behind"), Gtk.Label(label="Second"))
    content = column(
        row(Gtk.Label(label="Name"), name, Gtk.Label(label="Secret"), secret),
        row(Gtk.Label(label="Notes"), scrolled(notes, 60)),
        row(agree, Gtk.Label(label="Colour"), colour, Gtk.Label(label="Count"), count),
        row(Gtk.Label(label="Volume"), volume),
        row(button("Save"), button("Save all"), button("Twin"), button("Twin"), locked, doomed),
        row(pin, button("Ask", lambda: ask(window)), status),
        pages,
        scrolled(column(*(button(f"Item {number}") for number in range(1, 61))), 120),
    )

    def change():
        status.set_text("Changed")
        name.set_text("behind your back")
        pin.set_visibility(False)
        agree.set_active(True)
        locked.set_sensitive(True)
        parent = doomed.get_parent()
        parent.remove(doomed)
        (parent.add if GTK3 else parent.append)(Gtk.Button(label="Newcomer", visible=True))
        log("changed")

    GLib.unix_signal_add(GLib.PRIORITY_DEFAULT, signal.SIGUSR1, change)
    if GTK3:
        window.add(content)
        window.show_all()
    else:
        window.set_child(content)
        window.present()


GLib.set_prgname(f"controls-gtk{VERSION}")
application = Gtk.Application(flags=Gio.ApplicationFlags.NON_UNIQUE)
application.connect("activate", build)
application.run([])
