"""A user's daemon on the system bus, where it answers the front and nobody else."""

import contextlib
import logging
import os
from typing import Any

from dbus_fast import DBusError, ErrorType, Message, MessageType

from sandboxd.daemon import api, service
from sandboxd.daemon.front import protocol
from sandboxd.daemon.manager import Manager
from sandboxd.errors import LimitsExceeded
from sandboxd.system import bus as dbus

_ADMISSION_DEADLINE = 10.0

log = logging.getLogger(__name__)


class _PrivateBus(service.ServiceBus):
    """Every user could hear a broadcast."""

    front = ""

    def send(self, msg: Message) -> Any:
        if msg.message_type is MessageType.SIGNAL:
            if not self.front:
                return None
            msg.destination = self.front
        return super().send(msg)


async def join(manager: Manager) -> None:
    """Serve the system instance whenever it runs. Does nothing where its bus policy is not installed."""
    if not os.path.exists(protocol.SOCKET):
        return
    try:
        bus = await dbus.connect(protocol.ADDRESS, _PrivateBus)
    except (OSError, EOFError, DBusError) as error:
        log.warning("Cannot reach the system bus: %r", error)
        return
    assert isinstance(bus, _PrivateBus)
    try:
        await _Delegate(bus, manager).start()
    except (OSError, EOFError, DBusError):
        bus.disconnect()


class _Delegate:
    def __init__(self, bus: _PrivateBus, manager: Manager) -> None:
        self._bus = bus
        self._manager = manager

    async def start(self) -> None:
        self._bus.add_message_handler(self._screen)
        await self._bus.request_name(protocol.DELEGATE)
        face = service.ManagerObject(self._bus, self._manager)
        for sandbox in self._manager.sandboxes.values():
            face.observe("adopted", sandbox)
        # After the face's own handler, which takes the front for the caller.
        self._bus.add_message_handler(self._unwrap)
        self._manager.admit = self._admit
        await dbus.ask_bus(self._bus, "AddMatch", "s", f"{protocol.OWNER_CHANGES},arg0='{api.BUS_NAME}'")
        with contextlib.suppress(DBusError):
            self._greet(*await dbus.ask_bus(self._bus, "GetNameOwner", "s", api.BUS_NAME))

    def _greet(self, front: str) -> None:
        self._bus.front = front
        names = list(self._manager.sandboxes)
        self._bus.send(Message.new_signal(api.MANAGER_PATH, protocol.DELEGATE, "Joined", "as", [names]))

    def _screen(self, message: Message) -> None:
        if protocol.is_owner_change(message):
            self._greet(message.body[2])
        # The bus policy says the same, but another package's policy can be too generous.
        elif message.message_type is MessageType.METHOD_CALL and message.sender != self._bus.front:
            raise DBusError(ErrorType.ACCESS_DENIED, f"Call {api.BUS_NAME} instead.")

    def _unwrap(self, message: Message) -> None:
        if message.message_type is MessageType.METHOD_CALL and message.signature:
            service.sender.set(message.body.pop())
            message.signature = message.signature[:-1]

    async def _admit(self, name: str) -> None:
        if not self._bus.front:
            return
        try:
            method = (self._bus.front, api.MANAGER_PATH, protocol.DELEGATE, "Admit")
            await dbus.call(self._bus, *method, "s", name, timeout=_ADMISSION_DEADLINE)
        except (DBusError, OSError, EOFError) as error:
            if isinstance(error, DBusError) and isinstance(refusal := api.from_bus(error), LimitsExceeded):
                raise refusal from None
            log.warning("The system instance did not answer, so %r starts without it: %r", name, error)
