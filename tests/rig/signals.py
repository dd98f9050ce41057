"""The daemon's D-Bus signals, as `busctl monitor` sees them."""

import json
import subprocess
import threading

from tests.rig.host import NAME
from tests.rig.waiting import until


class Signals:
    def __init__(self, host):
        self.messages = []
        argv = ["busctl", f"--address={host.bus_address()}", "--json=short", "monitor"]
        self._monitor = subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self._reader = threading.Thread(
            target=lambda: self.messages.extend(map(json.loads, self._monitor.stdout))
        )
        self._reader.start()
        until(lambda: host.busctl("call", NAME, "/", "org.freedesktop.DBus.Peer", "Ping") and self.messages)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._monitor.kill()
        self._reader.join()
        self._monitor.communicate()

    def named(self, member):
        return [each for each in self.messages if each["type"] == "signal" and each["member"] == member]

    def of(self, member, name):
        return [each["payload"]["data"] for each in self.named(member) if each["payload"]["data"][0] == name]

    def result(self, name):
        """Why a sandbox was removed, once it has been."""
        ((_, _, result),) = until(lambda: self.of("SandboxRemoved", name))
        return result
