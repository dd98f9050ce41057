"""Looking at a sandbox from outside."""

import contextlib
import shlex
from pathlib import Path

import psutil

from tests.rig.host import alive
from tests.rig.waiting import until, within

GRACE = 0.5

# One process that ignores SIGTERM, one that also double-forks into a session of its own, and one that is stopped.
UNRULY = "sh -c " + shlex.quote(
    """trap '' TERM; (setsid sleep 6001 &); sleep 6002 & until grep -qx sleep /proc/$!/comm; do :; done
    kill -STOP $!; exec sleep 6003"""
)


class Desktop:
    """A sandbox's processes and files, noted while it lives so that they can be sought after it has ended."""

    def __init__(self, host, properties):
        self.host = host
        self.properties = properties
        self.keeper = psutil.Process(properties["Keeper"])
        self.leader = psutil.Process(properties["Leader"])
        self.folder = Path(properties["McpSocket"]).parent
        self.x_socket = Path("/tmp/.X11-unix", "X" + properties["Display"][1:])
        self._seen = set()
        self.processes()

    @classmethod
    def of(cls, host, client):
        return cls(host, host.sandbox_of(client))

    def processes(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            self._seen |= {self.keeper, *self.keeper.children(recursive=True)}
        return set(filter(alive, self._seen))

    def named(self, name):
        found = []
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                found += [process] if process.name().startswith(name[:15]) else []
        return found

    def run_unruly_apps(self, client):
        client.call("launch_app", command=UNRULY, settle=0)
        until(lambda: len(self.named("sleep")) == 3)

    def files(self):
        files = [self.folder] if self.folder.exists() else []
        with contextlib.suppress(OSError):
            files += [self.x_socket] if self.x_socket.readlink().is_relative_to(self.folder) else []
        return files

    def remains(self, files=True):
        left = [*self.processes(), *(self.files() if files else ())]
        return left or [unit for unit in self.host.scopes() if unit == self.properties["Unit"]]

    def assert_ends(self, deadline=GRACE, files=True):
        within(deadline + 1, lambda: not self.remains(files), lambda: f"the end of {self.remains(files)}")


def titles(client, **meta):
    return [window["title"] for window in client.call("list_windows", **meta).json]


def open_window(client, title, **meta):
    client.call(
        "launch_app", command=f"xterm -T {shlex.quote(title)} -e tail -f /dev/null", settle=20, **meta
    )
    client.call("wait_window", title_contains=title, timeout=20, **meta)


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)
