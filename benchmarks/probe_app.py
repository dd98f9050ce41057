"""A GTK 3 app that says when input reaches it, and changes on command. It runs on the system's Python.

Commands and events are JSON lines on the socket named by the first argument.
"""

import json
import socket
import sys
import time

import gi

gi.require_versions({"Gdk": "3.0", "Gtk": "3.0"})
from gi.repository import Gdk, GLib, Gtk  # noqa: E402


def tell(event, value=None):
    link.sendall(json.dumps([event, time.monotonic(), value]).encode() + b"\n")


class Probe:
    """The button fills the top half of the window and the text view most of the rest."""

    def __init__(self):
        self.expected = None
        self.others = []
        self.window = Gtk.Window(title="probe")
        self.button = Gtk.Button(label="Count", can_focus=False)
        self.button.connect("clicked", lambda _: tell("clicked"))
        self.view = Gtk.TextView(wrap_mode=Gtk.WrapMode.WORD_CHAR)
        self.view.get_accessible().set_name("Notes")
        self.view.get_buffer().connect("changed", self.on_text)
        self.view.connect("scroll-event", lambda *_: tell("scrolled"))
        self.view.connect("button-release-event", lambda _, event: tell("released", event.x_root))
        self.view.connect("key-press-event", self.on_key)
        self.status = Gtk.Label(label="Ready")
        self.amount = Gtk.SpinButton.new_with_range(0, 1e6, 1)
        self.amount.get_accessible().set_name("Amount")
        self.amount.connect("value-changed", lambda spin: tell("amount", spin.get_value()))
        lower = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
        lower.pack_start(Gtk.ScrolledWindow(child=self.view), True, True, 0)
        lower.add(self.status)
        lower.add(self.amount)
        controls = Gtk.Box(orientation=Gtk.Orientation.VERTICAL, homogeneous=True)
        controls.add(self.button)
        controls.add(lower)
        self.swatch = Gtk.EventBox(height_request=40)
        self.prose = Gtk.Label(xalign=0, yalign=0, margin=16)
        self.paper = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
        self.paper.add(self.prose)
        self.paper.pack_end(self.swatch, False, False, 0)
        self.stack = Gtk.Stack()
        self.stack.add_named(controls, "controls")
        self.stack.add_named(self.paper, "page")
        self.window.add(self.stack)
        self.window.show_all()
        self.view.grab_focus()

    def on_text(self, buffer):
        whole = self.expected and buffer.get_char_count() == len(self.expected)
        if whole and buffer.props.text == self.expected:
            tell("arrived")

    def on_key(self, _, event):
        if event.keyval == Gdk.KEY_F5:
            tell("F5")

    def expect(self, text):
        self.expected = text
        self.view.get_buffer().set_text("")
        self.view.grab_focus()

    def fill(self, text):
        self.view.get_buffer().set_text(text)

    def say(self, text):
        self.status.set_text(text)

    def page(self, text):
        self.prose.set_text(text)
        self.stack.set_visible_child_name("page")

    def paint(self, part, red):
        """Colours the whole "paper", or only the "swatch" along its lower edge."""
        getattr(self, part).override_background_color(Gtk.StateFlags.NORMAL, Gdk.RGBA(red / 255, 0.9, 0.9))

    def open_windows(self, count):
        for number in range(count):
            self.others.append(Gtk.Window(title=f"extra {number}", child=Gtk.Button(label=f"Extra {number}")))
            self.others[-1].show_all()

    def copy(self, text):
        Gtk.Clipboard.get(Gdk.SELECTION_CLIPBOARD).set_text(text, -1)

    def clipboard(self):
        return Gtk.Clipboard.get(Gdk.SELECTION_CLIPBOARD).wait_for_text()


def obey(*_):
    if not (line := commands.readline()):
        return Gtk.main_quit()
    name, arguments = json.loads(line)
    result = getattr(probe, name)(*arguments)
    # The answer waits until the change is on the screen.
    clock = probe.window.get_frame_clock()

    def painted(_):
        clock.disconnect(handler)
        Gdk.Display.get_default().sync()
        tell("done", result)

    handler = clock.connect_after("after-paint", painted)
    clock.request_phase(Gdk.FrameClockPhase.AFTER_PAINT)
    return True


link = socket.socket(socket.AF_UNIX)
link.connect(sys.argv[1])
commands = link.makefile("rb")
probe = Probe()
GLib.io_add_watch(link.fileno(), GLib.IO_IN | GLib.IO_HUP, obey)
Gtk.main()
