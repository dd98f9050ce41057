"""D-Bus connections and calls, with deadlines."""

import asyncio
import socket
from typing import Any

from dbus_fast import DBusError, Message, MessageType
from dbus_fast.aio import MessageBus

DEADLINE = 25.0
PROPERTIES = "org.freedesktop.DBus.Properties"


class _PatientSocket:
    """dbus-fast takes a full socket buffer for a broken connection. To it, this one just wrote nothing."""

    def __init__(self, sock: socket.socket) -> None:
        self._sock = sock

    def send(self, data: memoryview) -> int:
        try:
            return self._sock.send(data)
        except BlockingIOError:
            return 0


async def connect(address: str, kind: type[MessageBus] = MessageBus) -> MessageBus:
    async with asyncio.timeout(DEADLINE):
        bus = await kind(bus_address=address).connect()
    writer: Any = bus._writer
    writer.sock = _PatientSocket(writer.sock)
    return bus


async def call(
    bus: MessageBus,
    destination: str,
    path: str,
    interface: str,
    member: str,
    signature: str = "",
    *body: Any,
    timeout: float = DEADLINE,
) -> list[Any]:
    """The reply's values. Raises DBusError or TimeoutError, and OSError or EOFError if the bus has gone."""
    message = Message(destination, path, interface, member, signature=signature, body=list(body))
    async with asyncio.timeout(timeout):
        reply = await bus.call(message)
    if reply.message_type is MessageType.ERROR:
        raise DBusError(reply.error_name or "", reply.body[0] if reply.body else "", reply)
    return list(reply.body)


async def ask_bus(bus: MessageBus, member: str, signature: str = "", *body: Any) -> list[Any]:
    """Call a method of the bus itself."""
    name = "org.freedesktop.DBus"
    return await call(bus, name, "/org/freedesktop/DBus", name, member, signature, *body)


async def wait_for_name(bus: MessageBus, name: str) -> None:
    """Wait until a name has an owner, without activating it."""
    owned = asyncio.Event()

    def notice(message: Message) -> None:
        if message.member == "NameOwnerChanged" and message.body[0] == name and message.body[2]:
            owned.set()

    bus.add_message_handler(notice)
    try:
        await ask_bus(bus, "AddMatch", "s", f"member='NameOwnerChanged',arg0='{name}'")
        if not (await ask_bus(bus, "NameHasOwner", "s", name))[0]:
            await owned.wait()
    finally:
        bus.remove_message_handler(notice)


def socket_address(path: object) -> str:
    """The address of a bus at a socket path, whatever characters the path has."""
    escaped = (
        chr(b) if (chr(b).isalnum() and b < 128) or b in b"/-_." else f"%{b:02x}" for b in str(path).encode()
    )
    return "unix:path=" + "".join(escaped)


def path_label(text: str) -> str:
    """Text as one element of an object path, escaped as systemd does it."""
    return "".join(
        chr(byte)
        if byte < 128 and (chr(byte).isalpha() or (index and chr(byte).isdigit()))
        else f"_{byte:02x}"
        for index, byte in enumerate(text.encode())
    )
