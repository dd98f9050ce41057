"""sandboxd, through `sandboxd mcp`."""

import re
import shlex

import psutil

from benchmarks.contenders.base import Contender
from benchmarks.meters import until, until_calm
from benchmarks.results import OURS, Row
from benchmarks.run import require


def ref_of(reply, line):
    found = re.search(rf"\[(\d+)\] {line}", reply.text)
    require(found, f"no {line!r} in {reply.text!r:.120}")
    return int(found[1])


class Sandboxd(Contender):
    name = OURS
    patience = 60

    def __init__(self, run, screen=None):
        super().__init__(run)
        self._env = {"SANDBOXD_SCREEN": screen} if screen else {}

    def prepare(self):
        others = self.run.host.runtime_files()
        self.callback(until, lambda: len(self.run.host.runtime_files()) <= len(others), "a sandbox is left")

    def connect(self):
        client = self.run.host.connect(env=self._env)
        self.callback(client.close)
        return client

    def open_desktop(self):
        """A new client, with a desktop of the default size, as far as its first screenshot."""
        self._env = {"SANDBOXD_SCREEN": ""}
        self.client = self.connect()
        require(self.call("screenshot").images, "no picture")

    def daemon_processes(self):
        return self.run.host.daemon_family()

    def desktop_processes(self):
        keepers = [psutil.Process(each["Keeper"]) for each in self.run.host.sandboxes().values()]
        return [part for keeper in keepers for part in (keeper, *keeper.children(recursive=True))]

    def desktop_files(self):
        return self.run.host.runtime_files()

    def launch(self, title, argv):
        self.call("launch_app", command=shlex.join(argv), settle=30)
        self.call("wait_window", title_contains=title, timeout=50)
        until_calm()

    def time(self, label, tool, check, before=None, /, **arguments):
        self.run.time(Row(label), lambda: self.call(tool, **arguments), check, before, seconds=1)

    def tree(self):
        return self.call("get_ui_tree")

    def find(self, text):
        return self.call("find_element", text=text)

    def screenshot(self):
        return self.call("screenshot", max_side=2000)

    def windows(self):
        return self.call("list_windows")

    def probe_handles(self):
        tree = self.tree()
        return ref_of(tree, r"push button \| Count"), ref_of(tree, r"text \| Notes")

    def click_element(self, handle):
        return self.call("click", ref=handle)

    def click_point(self, x, y):
        return self.call("click", x=x, y=y)

    def type_keys(self, text):
        return self.call("type_text", text=text)

    def type_into(self, handle, text):
        return self.call("type_text", ref=handle, text=text)

    def write_and_save(self, text):
        self._steps({"op": "type", "text": text}, {"op": "key", "combo": "ctrl+s"})

    def calculate(self, buttons):
        self.tree()
        clicks = ({"op": "click", "role": "button", "text": name} for name in buttons)
        return self._steps(*clicks, observe="diff")

    def fill_column_and_save(self, cells):
        self.write_and_save("".join(f"{cell}\n" for cell in cells))

    def submit_form(self, fields):
        self.tree()
        values = ({"op": "set_value", "text": label, "value": value} for label, _, value in fields)
        self._steps(*values, {"op": "click", "text": "Send"})

    def _steps(self, *steps, **arguments):
        return self.call("act_sequence", steps=steps, **arguments)
