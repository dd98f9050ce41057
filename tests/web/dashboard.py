"""A running `sandboxd ui`, and a browser for it."""

import contextlib
import re
import signal
import subprocess

from playwright.sync_api import expect, sync_playwright

from tests.rig.host import SANDBOXD

expect.set_options(timeout=30_000)


class Dashboard:
    def __init__(self, host, *arguments, env=None):
        self.process = subprocess.Popen(
            [SANDBOXD, "ui", *arguments],
            env=host.env | (env or {}),
            cwd=host.cwd,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        found = re.search(r"(http://127.0.0.1:(\d+))/\S+/", self.process.stdout.readline())
        self.url, self.origin, self.port = found[0], found[1], int(found[2])
        self.socket_url = self.url.replace("http", "ws", 1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.stop()

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        complaints = self.process.communicate(timeout=30)[1]
        assert (self.process.returncode, complaints) == (0, "")


@contextlib.contextmanager
def browser_page(host, **options):
    """A page of the distribution's Chromium. An uncaught error in it fails the test."""
    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium", env=host.env)
        page = browser.new_page(**{"viewport": {"width": 1440, "height": 900}} | options)
        page.on("pageerror", lambda error: errors.append(error))
        try:
            yield page
        finally:
            browser.close()
    assert not errors
