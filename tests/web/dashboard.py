"""A running `sandboxd ui`, and a browser for it."""

import contextlib
import re
import signal
import subprocess

from playwright.sync_api import expect, sync_playwright

from tests.rig.host import SANDBOXD

expect.set_options(timeout=30_000)

# Chromium calls home. With these it can reach nothing but this machine.
_OFFLINE = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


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
        browser = playwright.chromium.launch(executable_path="/usr/bin/chromium", args=_OFFLINE, env=host.env)
        page = browser.new_page(**{"viewport": {"width": 1440, "height": 900}} | options)
        page.on("pageerror", lambda error: errors.append(error))
        try:
            yield page
        finally:
            browser.close()
    assert not errors


def tile(page, name):
    return page.locator(".tile").filter(has=page.get_by_role("heading", name=name, exact=True))


def colour_of(picture, x, y, screen_width=1280):
    """The colour, to the nearest corner of the RGB cube, that a canvas or image has at a point of the screen."""
    return picture.evaluate(
        """(picture, [x, y, screenWidth]) => {
            const width = picture.naturalWidth ?? picture.width;
            if (!width) return null;
            const probe = new OffscreenCanvas(1, 1).getContext("2d");
            probe.drawImage(picture, (x * width) / screenWidth, (y * width) / screenWidth, 1, 1, 0, 0, 1, 1);
            const [red, green, blue] = probe.getImageData(0, 0, 1, 1).data;
            return "#" + [red, green, blue].map((level) => (level > 127 ? "f" : "0")).join("");
        }""",
        [x, y, screen_width],
    )
