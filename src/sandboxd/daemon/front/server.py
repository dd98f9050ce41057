"""The front's process. It runs no desktop or tool code, and opens no socket but the system bus."""

import asyncio
import logging
import os
import signal
from collections.abc import Coroutine
from typing import Any

from dbus_fast import DBusError, ErrorType, Message, MessageFlag, MessageType, NameFlag, RequestNameReply
from dbus_fast.aio import MessageBus

from sandboxd import settings
from sandboxd.daemon import api
from sandboxd.daemon.front import overview, protocol
from sandboxd.daemon.front.link import Link, checked
from sandboxd.daemon.front.users import SystemManager, Users
from sandboxd.daemon.notify import Notifier
from sandboxd.errors import SandboxdError, StartFailed
from sandboxd.system import bus as dbus

# Longer than a daemon gives a desktop to start.
_DEADLINE = 65.0

log = logging.getLogger(__name__)


class Front:
    def __init__(self, bus: MessageBus, users: Users) -> None:
        self.ready = asyncio.Event()
        self._bus = bus
        self._users = users
        self._overview = overview.Overview(users)
        self._listeners: dict[str, int | None] = {}
        """The uid of each connection that has called, and so gets signals."""
        self._tasks: set[asyncio.Task[None]] = set()
        bus.add_message_handler(self._receive)

    def _receive(self, message: Message) -> bool:
        sender = message.sender or ""
        if message.message_type is MessageType.METHOD_CALL:
            if message.interface == "org.freedesktop.DBus.Peer":
                return False
            if message.interface != protocol.DELEGATE:
                self._listeners.setdefault(sender, None)
            self._spawn(self._reply(message))
            return True
        if protocol.is_owner_change(message):
            if not message.body[2]:
                self._listeners.pop(message.body[0], None)
                self._users.remove(message.body[0])
        elif message.message_type is MessageType.SIGNAL:
            if (message.interface, message.member, message.signature) == (protocol.DELEGATE, "Joined", "as"):
                self._spawn(self._users.identify(self._users.add(sender, message.body[0])))
            elif link := self._users.by_address.get(sender):
                self._relay(link, message)
        return False

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _reply(self, call: Message) -> None:
        try:
            await self.ready.wait()
            reply = checked(Message.new_method_return(call, *await self._answer(call)))
        except (DBusError, SandboxdError) as error:
            refusal = error if isinstance(error, DBusError) else api.to_bus(error)
            reply = Message.new_error(call, refusal.type, refusal.text[:10_000])
        except Exception as error:
            log.exception("%s failed", call.member)
            reply = Message.new_error(
                call, ErrorType.FAILED.value, f"The system instance failed: {error!r:.300}"
            )
        if not call.flags & MessageFlag.NO_REPLY_EXPECTED:
            self._bus.send(reply)

    async def _answer(self, call: Message) -> overview.Answer:
        sender = call.sender or ""
        if (call.interface, call.member, call.signature) == (protocol.DELEGATE, "Admit", "s"):
            self._users.admit(sender, call.body[0])
            return "", []
        uid = await self._users.uid_of(sender)
        if sender in self._listeners:
            self._listeners[sender] = uid
        if uid == 0:
            return await self._overview.answer(call, _DEADLINE)
        link = await self._users.reach(uid)
        reply = await link.forward(call, call.path or "/", call.body, _DEADLINE)
        return reply.signature, reply.body

    def _relay(self, link: Link, event: Message) -> None:
        if event.member == "SandboxRemoved" and event.signature == "sos":
            link.names.discard(event.body[0])
        if link.uid is None:
            return
        for address, uid in self._listeners.items():
            path, body = event.path or "/", event.body
            if uid == 0:
                path = overview.qualified_path(path, link.user)
                body = overview.qualified_values(event.signature_tree.types, body, link.user)
            elif uid != link.uid:
                continue
            copy = Message.new_signal(path, event.interface or "", event.member or "", event.signature, body)
            copy.destination = address
            self._bus.send(checked(copy))


async def serve() -> int:
    """Returns the exit status. Sandboxes and the users' daemons live on."""
    logging.basicConfig(format="%(message)s")
    maximum = settings.load({**os.environ, "XDG_CONFIG_HOME": "/etc"}).max_sandboxes
    leaving = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, leaving.set)
    try:
        bus = await dbus.connect(protocol.ADDRESS)
    except (OSError, EOFError) as error:
        raise StartFailed(f"Cannot reach the system bus: {error}.", "Install the package dbus.") from None
    users = Users(bus, await SystemManager.attach(bus), maximum)
    front = Front(bus, users)
    await dbus.ask_bus(bus, "AddMatch", "s", protocol.OWNER_CHANGES)
    await _own_name(bus)
    await users.roll_call()
    front.ready.set()
    supervision = {name: os.environ.get(name, "") for name in ("NOTIFY_SOCKET", "WATCHDOG_USEC")}
    Notifier(supervision).send("READY=1")
    waits = [asyncio.create_task(leaving.wait()), asyncio.create_task(bus.wait_for_disconnect())]
    await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    if leaving.is_set():
        return 0
    log.error("The system bus has gone: %r", waits[1].exception())
    return 1


async def _own_name(bus: MessageBus) -> None:
    try:
        outcome = await bus.request_name(api.BUS_NAME, NameFlag.DO_NOT_QUEUE)
    except DBusError:
        raise StartFailed(
            f"The system bus does not let this process own {api.BUS_NAME}.",
            f"Run it as root, with {api.BUS_NAME}.conf in /etc/dbus-1/system.d or the Debian package installed.",
        ) from None
    if outcome is not RequestNameReply.PRIMARY_OWNER:
        raise StartFailed("The system instance is running already.", "Use that one, or stop it first.")
