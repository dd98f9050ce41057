"""Playwright MCP. It starts the same Chromium, with a window, and drives it through DevTools."""

import json
import re
import shutil

from benchmarks import install
from benchmarks.contenders.base import Peer


class Playwright(Peer):
    name = "playwright"

    def prepare(self):
        super().prepare()
        browser = {"browserName": "chromium", "launchOptions": {"executablePath": shutil.which("chromium")}}
        browser["launchOptions"]["args"] = ["--disable-gpu"]
        config = self.desktop.home / "playwright.json"
        config.write_text(json.dumps({"browser": browser}))
        program = install.MODULES / "@playwright/mcp/cli.js"
        self.argv = (install.NODE, program, "--config", config, "--allow-unrestricted-file-access")

    def launch(self, title, argv):
        self.call("browser_navigate", url=argv[-1])
        self.desktop.await_window(title)

    def tree(self):
        return self.call("browser_snapshot")

    def find(self, text):
        return self.call("browser_find", text=text)

    def submit_form(self, fields):
        tree = self.tree()

        def ref(role, name):
            return re.search(rf'{role} "{name}".*?\[ref=(\w+)\]', tree.text)[1]

        values = [
            {"name": label, "type": role, "target": ref(role, label), "value": value}
            for label, role, value in fields
        ]
        self.call("browser_fill_form", fields=values)
        self.call("browser_click", target=ref("button", "Send"))
