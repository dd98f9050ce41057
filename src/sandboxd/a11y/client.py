"""The connection to the accessibility bus, and the apps on it."""

import asyncio
import contextlib
from collections.abc import Sequence
from typing import Any

from dbus_fast import Message, MessageType, Variant

from sandboxd.a11y import protocol
from sandboxd.a11y.app import App
from sandboxd.a11y.channel import Channel
from sandboxd.a11y.protocol import BUS, REGISTRY, Call
from sandboxd.errors import ToolError
from sandboxd.system import bus

_BUS_PATIENCE = 10
_RULES = (
    f"sender='{REGISTRY}',member='ChildrenChanged'",
    f"sender='{BUS}',member='NameOwnerChanged',arg2=''",
)
_STATUS = {"IsEnabled": Variant("b", True), "ScreenReaderEnabled": Variant("b", False)}


class Accessibility:
    """Apps are known from the moment they register until they leave the bus, so the registry may restart."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._registered: dict[str, App | None] = {}
        self._channel: Channel

    async def open(self) -> None:
        self._channel = Channel(await bus.connect(self._address))
        self._channel.bus.add_message_handler(self._receive)
        calls = [protocol.add_match(rule) for rule in _RULES]
        await self._ask_bus([*calls, Call(BUS, "RequestName", "su", ["org.a11y.Bus", 0])])

    async def close(self) -> None:
        for app in self._registered.values():
            if app:
                app.close()
        self._channel.close()
        await asyncio.wait([asyncio.ensure_future(self._channel.bus.wait_for_disconnect())], timeout=1)

    async def apps(self) -> list[App]:
        """The live apps, oldest first. This asks none of them anything."""
        if new := [name for name, app in self._registered.items() if app is None]:
            for name, pid in zip(new, await self._pids(new), strict=True):
                if pid is None:
                    self._registered.pop(name, None)
                elif name in self._registered and not self._registered[name]:
                    self._registered[name] = App(self._channel, self._address, name, pid)
        return [app for app in self._registered.values() if app]

    async def is_connected(self, pid: int) -> bool:
        """Whether a process is on the bus at all, and so may yet register."""
        (names,) = await self._ask_bus([Call(BUS, "ListNames", "", [])])
        return pid in await self._pids([name for name in names or () if name.startswith(":")])

    async def _pids(self, names: Sequence[str]) -> list[int | None]:
        return await self._ask_bus([Call(BUS, "GetConnectionUnixProcessID", "s", [name]) for name in names])

    async def _ask_bus(self, calls: Sequence[Call]) -> list[Any]:
        batch = self._channel.send(BUS, [(protocol.BUS_PATH, call) for call in calls])
        await batch.wait(_BUS_PATIENCE)
        if batch.missing:
            raise ToolError("The accessibility bus does not answer.", "Use get_screen_text or screenshot.")
        return batch.results

    def _receive(self, message: Message) -> Message | None:
        if message.message_type is MessageType.METHOD_CALL:
            return self._serve_status(message)
        if message.member == "NameOwnerChanged" and message.sender == BUS:
            if app := self._registered.pop(message.body[0], None):
                app.close()
        elif message.member == "ChildrenChanged" and message.body[0] == "add":
            name, path = message.body[3].value
            if path == protocol.ROOT:
                self._registered.setdefault(name, None)
        elif message.member == "StateChanged" and message.path and message.body[1]:
            app = self._registered.get(message.sender or "")
            if app:
                with contextlib.suppress(ValueError):
                    app.announced.remove(message.path)
                app.announced.append(message.path)
        return None

    def _serve_status(self, call: Message) -> Message | None:
        """Stand in for at-spi-bus-launcher: browsers and Qt build no tree unless it says they should."""
        if call.path != "/org/a11y/bus":
            return None
        if call.member == "GetAddress":
            return Message.new_method_return(call, "s", [self._address])
        if call.member == "GetAll":
            return Message.new_method_return(call, "a{sv}", [_STATUS])
        if call.member == "Get" and call.signature == "ss" and call.body[1] in _STATUS:
            return Message.new_method_return(call, "v", [_STATUS[call.body[1]]])
        return None
