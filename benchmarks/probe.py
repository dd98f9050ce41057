"""The benchmark's end of probe_app.py."""

import json
import select
import socket
import time
from pathlib import Path

from benchmarks.run import Wrong


class Probe:
    def __init__(self, run, contender):
        path = run.folder() / "probe"
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(path))
            listener.listen()
            listener.settimeout(30)
            program = Path(__file__).with_name("probe_app.py")
            contender.launch("probe", ["/usr/bin/python3", "-Wignore", str(program), str(path)])
            # The app ends when this closes.
            self._link = contender.enter_context(listener.accept()[0])
        self._unread = b""

    def do(self, command, *arguments):
        """Changes the app behind the tools' back, and drops earlier events."""
        self._link.sendall(json.dumps([command, arguments]).encode() + b"\n")
        return self._next("done", 30)[1]

    def moment_of(self, event, value=None, timeout=10):
        moment, got = self._next(event, timeout)
        if got != value:
            raise Wrong(f"the app got {got!r}, not {value!r}")
        return moment

    def _next(self, event, timeout):
        deadline = time.monotonic() + timeout
        while True:
            while b"\n" in self._unread:
                line, self._unread = self._unread.split(b"\n", 1)
                name, moment, value = json.loads(line)
                if name == event:
                    return moment, value
            ready = select.select([self._link], [], [], max(0, deadline - time.monotonic()))[0]
            if not ready or not (received := self._link.recv(1 << 20)):
                raise Wrong(f"the app did not report {event!r} within {timeout} s")
            self._unread += received
