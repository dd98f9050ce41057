"""cua-driver. It works on a desktop that is already there."""

import re

from benchmarks import install
from benchmarks.contenders.base import Peer

# By default it cuts a tree short after a second, which would fail it on a slow machine.
_TIME = {"timeout_ms": Peer.patience * 900}


class Cua(Peer):
    name = "cua"
    argv = (install.PYTHON / "cua_driver/bin/cua-driver", "mcp")

    def tree(self, **arguments):
        return self._on_window("get_window_state", include_screenshot=False, **_TIME, **arguments)

    def find(self, text):
        return self.tree(query=text, max_elements=20_000)

    def screenshot(self):
        return self.call("get_desktop_state")

    def windows(self):
        return self.call("list_windows")

    def probe_handles(self):
        tree = self.tree()
        return _token(tree, 'push button "Count"'), _token(tree, 'text "Notes"')

    def click_element(self, handle):
        return self.call("click", element_token=handle)

    def click_point(self, x, y):
        return self.call("click", scope="desktop", x=x, y=y)

    def type_keys(self, text):
        return self.call("type_text", scope="desktop", text=text)

    def type_into(self, handle, text):
        return self.call("type_text", pid=self.app.pid, element_token=handle, text=text)

    def write_and_save(self, text):
        # By element it drops text that is not ASCII, and in the background it refuses hotkeys.
        steps = {"type_text": {"text": text}}, {"hotkey": {"keys": ["ctrl", "s"]}}
        self._on_window("run_steps", steps=steps, delivery_mode="foreground")

    def calculate(self, buttons):
        tree = self.tree()
        clicks = [{"click": {"element_token": _token(tree, f'button "{name}[ "]')}} for name in buttons]
        return self._on_window("run_steps", steps=clicks, observe=_TIME)

    def fill_column_and_save(self, cells):
        self.write_and_save("".join(f"{cell}\n" for cell in cells))

    def submit_form(self, fields):
        self.tree()
        steps = []
        for _, role, value in fields:
            steps += (
                {"press_key": {"key": "Tab"}},
                {"type_text": {"text": " " if role == "checkbox" else value}},
            )
        steps += {"press_key": {"key": "Tab"}}, {"press_key": {"key": "Return"}}
        self._on_window("run_steps", steps=steps, delivery_mode="foreground")

    def _on_window(self, tool, **arguments):
        return self.call(tool, pid=self.app.pid, window_id=self.app.window, **arguments)


def _token(tree, line):
    return (
        tree.result["structuredContent"]["snapshot_id"] + ":" + re.search(rf"\[(\d+)\] {line}", tree.text)[1]
    )
