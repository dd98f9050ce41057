"""OCR of real programs, on a bare X server."""

import os
import subprocess
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageGrab

from sandboxd.model import Rect

TK = """
menu .m; . configure -menu .m; foreach name {File Edit Help} {.m add cascade -label $name}
label .l -text "Delete 3 files from 桌面?"; entry .e; .e insert 0 report_2024.txt
checkbutton .c -text "Do not ask again"; .c select
ttk::treeview .t -columns size -height 1; .t heading #0 -text Name; .t heading size -text Size
.t insert {} end -text cat.png -values 7
frame .f; foreach name {OK Cancel} {pack [button .f.b$name -text $name] -side left}
pack .l .e .c .t .f
"""
TK_TEXTS = ["File", "Edit", "Help", "Delete 3 files from 桌面?", "report_2024.txt", "Do not ask again"]
TK_TEXTS += ["Name", "Size", "cat.png", "7", "OK", "Cancel"]
GTK = """
import gi
gi.require_version("Gtk", "3.0")
from gi.repository import Gtk
window, box, icons = Gtk.Window(), Gtk.VBox(spacing=8, margin=12), Gtk.HBox()
for name in "edit-find", "open-menu", "view-refresh", "go-next", "folder", "user-trash", "view-grid":
    icons.add(Gtk.Button.new_from_icon_name(name + "-symbolic", Gtk.IconSize.BUTTON))
for widget in (icons, Gtk.CheckButton(label="Wrap lines", active=True), Gtk.RadioButton(label="保存副本"),
               Gtk.Button(label="Unavailable", sensitive=False), Gtk.Button(label="Save As")):
    box.add(widget)
window.add(box); window.show_all(); Gtk.main()
"""
GTK_TEXTS = ["Wrap lines", "保存副本", "Unavailable", "Save As"]
TERMINAL = r"printf '\033[?25ltotal 2168\nnotes.txt and main.py\n\033[7m reverse video \033[0m\n'; read line"
WINDOWS = {
    "Tk": (["wish", "dialog.tcl"], TK_TEXTS),
    "GTK": (["/usr/bin/python3", "-c", GTK], GTK_TEXTS),
    "GTK dark": (["env", "GTK_THEME=Adwaita:dark", "/usr/bin/python3", "-c", GTK], GTK_TEXTS),
    "xterm": (
        ["xterm", "-e", "sh", "-c", TERMINAL],
        ["total 2168", "notes.txt and main.py", "reverse video"],
    ),
}


@pytest.fixture
def display():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "640x480x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{int(server.stdout.readline())}"
        server.terminate()


@pytest.mark.parametrize("name", WINDOWS)
def test_a_window_reads_as_its_labels_and_nothing_else(engine, display, tmp_path, name):
    command, expected = WINDOWS[name]
    (tmp_path / "dialog.tcl").write_text(TK)
    environment = {"PATH": os.environ["PATH"], "HOME": tmp_path, "LANG": "C.UTF-8", "DISPLAY": display}
    environment |= {
        "NO_AT_BRIDGE": "1",
        "GSETTINGS_BACKEND": "memory",
        "DBUS_SESSION_BUS_ADDRESS": "disabled:",
    }
    deadline, texts = time.monotonic() + 30, []
    with subprocess.Popen(command, env=environment, cwd=tmp_path) as app:
        try:
            while texts != expected and time.monotonic() < deadline:
                time.sleep(0.1)
                texts = [text for text, _, _ in engine.read(np.asarray(ImageGrab.grab(xdisplay=display)))]
        finally:
            app.terminate()
    assert texts == expected


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(*[st.integers(-5, 90)] * 2, *[st.integers(0, 45)] * 2, st.integers(0, 255), st.booleans())
    )
)
def test_any_shapes_give_sorted_blocks_inside_the_picture(engine, shapes):
    image = Image.new("RGB", (100, 70), "white")
    draw = ImageDraw.Draw(image)
    draw.text((4, 20), "Some words 12", fill="black", font_size=14)
    for x, y, w, h, shade, round_ in shapes:
        (draw.ellipse if round_ else draw.rectangle)((x, y, x + w, y + h), outline=(shade,) * 3)
    rects = [rect for _, rect, _ in engine.read(np.asarray(image))]
    assert all(rect.clip(Rect(0, 0, 100, 70)) == rect for rect in rects)
    assert rects == sorted(rects, key=lambda rect: (rect.y, rect.x))
