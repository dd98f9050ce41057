"""linux-x11-harness: a daemon, and a stdio proxy for each client."""

import base64
import contextlib

import psutil
from Xlib.display import Display

from benchmarks import install
from benchmarks.contenders.base import Peer
from benchmarks.meters import until
from benchmarks.run import require

_PROGRAM = install.PYTHON / "linux_x11_harness/bin/linux-x11-harness"
# The daemon serves its desktops through x11vnc, on every interface with no password.
_WITHOUT_NETWORK = ("unshare", "--user", "--map-current-user", "--net")


class Lxh(Peer):
    name = "lxh"
    argv = (_PROGRAM, "mcp")
    _root = None

    def prepare(self):
        super().prepare()
        self._start_daemon()

    def settle(self):
        """For 6 s after a desktop is gone its daemon may keep the next one waiting. A new daemon does not."""
        self.daemon.kill()
        self.daemon.wait()
        self._start_daemon()
        super().settle()

    def _start_daemon(self):
        address = self.desktop.home / "linux-x11-harness.sock"
        address.unlink(missing_ok=True)
        self.daemon = self.desktop.spawn(*_WITHOUT_NETWORK, _PROGRAM, "serve")
        # The proxy must find this daemon, or it would start one that has the network.
        until(address.exists, "no daemon")

    def connect(self):
        require(self.daemon.poll() is None, "its daemon has ended")
        return super().connect()

    def open_desktop(self):
        """A new client, with a desktop of its own, as far as its first screenshot."""
        self.client = self.connect()
        made = self.call("lxh_display_create", preview=False).json
        if not self._root:  # No tool tells it. It is the same each time, so only the first sample pays.
            with contextlib.closing(Display(made["display"])) as x:
                self._root = x.screen().root.id
        reply = self.call("lxh_capture_window", display_id=made["display_id"], window_id=self._root)
        require(self.image_in(reply), "no picture")

    def daemon_processes(self):
        return [psutil.Process(self.daemon.pid)]

    def desktop_processes(self):
        return psutil.Process(self.daemon.pid).children(recursive=True)

    def desktop_files(self):
        """It keeps none apart from its X server's."""
        return []

    def launch(self, title, argv):
        super().launch(title, argv)
        self._on_display("display_attach")

    def tree(self):
        window = {"pid": self.app.pid, "window_id": self.app.window}
        return self._on_display("get_window_state", **window, include_tree=True, include_screenshot=False)

    def find(self, _text):
        """Only the whole tree gives an element's index."""
        return self.tree()

    def screenshot(self):
        return self._on_display("capture_window", window_id=self.app.window)

    def image_in(self, reply):
        return base64.b64decode(reply.json["data"])

    def windows(self):
        return self._on_display("get_desktop_overview")

    def probe_handles(self):
        return self._indices(["Count", "Notes"])

    def click_element(self, handle):
        return self._on_display("click_element", pid=self.app.pid, index=handle)

    def click_point(self, x, y):
        return self._on_display("input_click", x=x, y=y)

    def type_keys(self, text):
        return self._on_display("input_type", text=text)

    def type_into(self, handle, text):
        return self._on_display("set_value", pid=self.app.pid, index=handle, value=text)

    def write_and_save(self, text):
        # Its typing stops at the first character that the keyboard lacks.
        self._on_display("clipboard_set", text=text)
        self._press("v", "Control_L")
        # The paste takes a moment. Watching the title from outside costs it no call.
        until(lambda: self.desktop.window("*"), "nothing was pasted")
        self._press("s", "Control_L")

    def calculate(self, buttons):
        for index in self._indices(buttons):
            self.click_element(index)
        return self.tree()

    def fill_column_and_save(self, cells):
        # Its typing drops line ends.
        for cell in cells:
            self.type_keys(cell)
            self._press("Return")
        self._press("s", "Control_L")

    def submit_form(self, fields):
        # It cannot set the values of a page's controls, so this goes by keys.
        self.tree()
        for _, role, value in fields:
            self._press("Tab")
            self.type_keys(" " if role == "checkbox" else value)
        self._press("Tab")
        self._press("Return")

    def _indices(self, names):
        elements = self.tree().json["tree"]["elements"]
        by_name = {element["name"]: element["index"] for element in elements}
        if missing := [name for name in names if name not in by_name]:
            raise LookupError(f"no {missing[0]!r} among the tree's {len(elements)} elements")
        return [by_name[name] for name in names]

    def _press(self, key, *modifiers):
        self._on_display("input_key", key=key, modifiers=modifiers)

    def _on_display(self, tool, **arguments):
        return self.call(f"lxh_{tool}", display_id=self.desktop.env["DISPLAY"], **arguments)
