"""The same form of controls in every toolkit, and the effects that it records."""

import json
import re
import signal
from pathlib import Path

from tests.rig.host import rig_processes
from tests.rig.waiting import until
from tests.tools.probe import APPS, launch

NATIVE = ["gtk3", "gtk4", "qt5", "qt6"]
BROWSERS = ["chromium", "firefox-esr"]
TOOLKITS = NATIVE + BROWSERS


def ref_in(reply, pattern):
    """The ref on the first line that goes on with `pattern`."""
    found = re.search(rf"\[(\d+)\] {pattern}", reply.text)
    assert found, f"no {pattern!r} in:\n{reply.text}"
    return int(found[1])


def refused(agent, tool, /, **arguments):
    reply = agent.try_call(tool, **arguments)
    assert reply.is_error, reply
    return reply.text


class Form:
    def __init__(self, agent, site, toolkit):
        self.toolkit = toolkit
        self.is_web = toolkit in BROWSERS
        self._site = site
        self._log = Path(agent.workspace, f"{toolkit}.log")
        self._log.write_text("")
        if self.is_web:
            argv = toolkit, site.publish((APPS / "controls_web.html").read_text())
        else:
            argv = f"controls_{toolkit[:-1]}.py", toolkit[-1], self._log
        self.tree = launch(agent, *argv, observe="tree")

    def ref(self, name):
        return ref_in(self.tree, rf"[a-z ]+ \| {name}(?: =| {{|\n|$)")

    def effects(self):
        lines = (
            [body for _, body in self._site.posts] if self.is_web else self._log.read_text().split("\n")[:-1]
        )
        return [tuple(json.loads(line)) for line in lines]

    def wait(self, what, value=True):
        """Until the latest effect of this kind has this value."""
        until(
            lambda: dict(self.effects()).get(what) == value, what=lambda: (what, value, self.effects()[-5:])
        )

    def clicks(self):
        return [value for what, value in self.effects() if what == "clicked"]

    def signal(self, number):
        (process,) = (each for each in rig_processes() if str(self._log) in each.cmdline())
        process.send_signal(number)

    def change(self):
        """Have the app alter itself, unknown to the tools."""
        self._site.change.set() if self.is_web else self.signal(signal.SIGUSR1)
        self.wait("changed")
