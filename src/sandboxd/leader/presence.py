"""Noticing a person at the Xephyr window, by the input of its own devices. A parked pointer sends none."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from Xlib.ext import ge, xinput

from sandboxd.x11.connection import Connection

# How long the person counts as present after each kind of input.
_PAUSES = {
    xinput.RawMotion: 1.0,
    xinput.RawButtonPress: 2.5,
    xinput.RawButtonRelease: 2.5,
    xinput.RawKeyPress: 2.5,
}


class Presence:
    def __init__(self, connection: Connection, on_use: Callable[[], None]) -> None:
        """`on_use` hears of clicks and keys. Mere motion changes nothing that an agent must know."""
        self._on_use = on_use
        self._until = 0.0
        display = connection.display
        self._opcode = display.display.get_extension_major(xinput.extname)
        # Before version 2.1 raw events stop while an app has a grab, as it has for each menu and drag.
        xinput.XIQueryVersion(display=display.display, opcode=self._opcode, major_version=2, minor_version=2)
        mask = sum(1 << kind for kind in _PAUSES)
        devices = display.xinput_query_device(xinput.AllDevices).devices
        connection.root.xinput_select_events(
            [(device.deviceid, mask) for device in devices if device.name.startswith("Xephyr")]
        )
        display.flush()
        connection.listen(ge.GenericEventCode, self._on_input)

    async def gone(self, patience: float) -> bool:
        """Wait for the person to pause. False if they have not within `patience`."""
        deadline = time.monotonic() + patience
        while (now := time.monotonic()) < self._until:
            if now >= deadline:
                return False
            await asyncio.sleep(min(self._until, deadline) - now)
        return True

    def _on_input(self, event: Any) -> None:
        if event.extension == self._opcode and event.evtype in _PAUSES:
            self._until = max(self._until, time.monotonic() + _PAUSES[event.evtype])
            if event.evtype != xinput.RawMotion:
                self._on_use()
