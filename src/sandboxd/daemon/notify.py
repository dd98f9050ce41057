"""Telling systemd that the daemon is ready and alive."""

import asyncio
import os
from collections.abc import Mapping

import sdnotify


class Notifier:
    def __init__(self, supervision: Mapping[str, str]) -> None:
        # sdnotify reads the address from the environment, and is silent without one.
        os.environ["NOTIFY_SOCKET"] = supervision["NOTIFY_SOCKET"]
        self._systemd = sdnotify.SystemdNotifier()
        del os.environ["NOTIFY_SOCKET"]
        if supervision["WATCHDOG_USEC"]:
            self._ping(int(supervision["WATCHDOG_USEC"]) / 4e6)

    def send(self, state: str) -> None:
        """sdnotify drops a message that is not Latin-1, so send no names."""
        self._systemd.notify(state)

    def _ping(self, interval: float) -> None:
        self.send("WATCHDOG=1")
        asyncio.get_running_loop().call_later(interval, self._ping, interval)
