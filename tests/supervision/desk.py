"""An agent at work on the probe app, and the person's handles on its sandbox."""

import json

import psutil

from tests.tools.probe import Probe


class Desk:
    def __init__(self, host, name="desk", title="Probe", env=None):
        self.host = host
        self.name = name
        self.agent = host.connect("--sandbox", name, env={"SANDBOXD_LINGER": "0"} | (env or {}))
        self.probe = Probe(self.agent, title)

    @property
    def properties(self):
        return self.host.sandboxes()[self.name]

    def timeline(self):
        return json.loads(self.host.cli("status", self.name, "--json").stdout)["timeline"]

    def processes(self):
        return psutil.Process(self.properties["Keeper"]).children(recursive=True)

    def vnc_servers(self):
        return [each for each in self.processes() if _name(each) == "X0tigervnc"]


def _name(process):
    try:
        return process.name()
    except psutil.NoSuchProcess:
        return ""
