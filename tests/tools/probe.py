"""Launching the fixture apps, and reading what they record."""

import json
import re
import shlex
from pathlib import Path

from tests.rig.waiting import until

APPS = Path(__file__).parents[1] / "apps"


def launch(agent, *argv, **options):
    """Starts a program, or a script of tests/apps, and gives the reply."""
    if argv[0].endswith(".py"):
        argv = ("/usr/bin/python3", APPS / argv[0], *argv[1:])
    reply = agent.call("launch_app", command=shlex.join(map(str, argv)), settle=60, **options)
    assert "window" in reply.json, reply
    return reply


def rect_in(reply):
    return [int(number) for number in re.search(r"rect=\((\d+),(\d+),(\d+)x(\d+)\)", reply.text).groups()]


def centre_of(agent, text, **query):
    x, y, w, h = rect_in(agent.call("find_element", text=text, **query))
    return x + w // 2, y + h // 2


def wait_for_file(path, content):
    until(
        lambda: path.exists() and path.read_bytes() == content,
        what=lambda: f"{path}, which holds {path.exists() and path.read_bytes()[:300]}",
    )


class Probe:
    """probe_input.py on an agent's desktop."""

    def __init__(self, agent, title="Probe"):
        self.log = Path(agent.workspace, f"{title}.log")
        self.log.touch()
        self.window = launch(agent, "probe_input.py", self.log, title).json["window"]

    def point(self, x, y):
        return {"x": self.window["x"] + x, "y": self.window["y"] + y}

    def events(self, kind):
        lines = self.log.read_text().split("\n")[:-1]
        return [event for event in map(json.loads, lines) if event["kind"] == kind]

    def wait(self, kind, count=1):
        until(lambda: len(self.events(kind)) >= count, what=lambda: self.log.read_text()[-1000:])
        return self.events(kind)

    def line(self):
        return ["", *(event["text"] for event in self.events("line"))][-1]

    def wait_for_line(self, text):
        until(lambda: self.line() == text, what=lambda: f"{text!r}, not {self.line()!r}")
