"""A client of the D-Bus API, for the commands, the dashboard and the Python API."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Any, Self

from dbus_fast import DBusError, ErrorType, Variant
from dbus_fast.aio import MessageBus

from sandboxd.daemon import api, launch
from sandboxd.daemon.front import protocol
from sandboxd.errors import Disconnected, InvalidArgs, NoSuchSandbox
from sandboxd.paths import SandboxPaths
from sandboxd.system import bus as dbus

# Longer than the daemon gives a desktop to start.
_DEADLINE = 70.0
_DAEMON_GONE = (ErrorType.NO_REPLY.value, ErrorType.SERVICE_UNKNOWN.value, ErrorType.NAME_HAS_NO_OWNER.value)
_ENABLE_SYSTEM = "Drop --system, or have root run `systemctl enable --now sandboxd-system`."

Properties = dict[str, Any]


class Supervisor:
    def __init__(self, bus: MessageBus) -> None:
        self.bus = bus

    @classmethod
    @contextlib.asynccontextmanager
    async def connect(cls, system: bool = False) -> AsyncIterator[Self]:
        """Starts the user's daemon if need be. `system` reaches it through the system instance."""
        if system:
            address = protocol.ADDRESS
        elif launch.is_running():
            address = launch.bus_address()
        else:
            address = await asyncio.to_thread(launch.bus_address)
        try:
            bus = await dbus.connect(address)
        except (OSError, EOFError) as error:
            remedy = _ENABLE_SYSTEM if system else "Try again."
            raise Disconnected(f"Cannot reach the daemon's bus: {error}.", remedy) from None
        try:
            if system and not (await dbus.ask_bus(bus, "NameHasOwner", "s", api.BUS_NAME))[0]:
                raise Disconnected("The system instance is not running.", _ENABLE_SYSTEM)
            yield cls(bus)
        finally:
            bus.disconnect()
            with contextlib.suppress(OSError, EOFError):
                await bus.wait_for_disconnect()

    async def create(self, name: str, options: Mapping[str, Any]) -> None:
        await self.call(api.MANAGER_PATH, api.MANAGER, "CreateSandbox", "sa{sv}", name, _variants(options))

    async def acquire(self, name: str, options: Mapping[str, Any]) -> bool:
        """Hold a sandbox for as long as this process lives. Returns whether it is new."""
        reply = await self.call(
            api.MANAGER_PATH, api.MANAGER, "AcquireSandbox", "sa{sv}", name, _variants(options)
        )
        return bool(reply[1])

    async def release(self, name: str) -> None:
        await self.call(api.MANAGER_PATH, api.MANAGER, "ReleaseSandbox", "s", name)

    async def terminate(self, name: str) -> None:
        await self.call(api.MANAGER_PATH, api.MANAGER, "TerminateSandbox", "s", name)

    async def sandboxes(self) -> list[Properties]:
        """The properties of every sandbox, oldest first."""
        (objects,) = await self.call(api.MANAGER_PATH, api.OBJECT_MANAGER, "GetManagedObjects")
        found = [
            {name: each.value for name, each in faces[api.SANDBOX].items()} for faces in objects.values()
        ]
        return sorted(found, key=lambda properties: properties["Timestamp"])

    async def sandbox(self, name: str) -> Properties:
        (path,) = await self.call(api.MANAGER_PATH, api.MANAGER, "GetSandbox", "s", name)
        (found,) = await self.call(path, dbus.PROPERTIES, "GetAll", "s", api.SANDBOX)
        return {key: each.value for key, each in found.items()}

    async def call(
        self, path: str, interface: str, member: str, signature: str = "", *body: Any
    ) -> list[Any]:
        for text in body:
            if isinstance(text, str) and not _sendable(text):
                raise InvalidArgs(f"{text!r:.100} is not UTF-8 text.")
        try:
            return await dbus.call(
                self.bus, api.BUS_NAME, path, interface, member, signature, *body, timeout=_DEADLINE
            )
        except DBusError as error:
            if error.type == ErrorType.UNKNOWN_OBJECT.value:
                raise NoSuchSandbox("The sandbox has just ended.") from None
            if error.type not in _DAEMON_GONE:
                raise api.from_bus(error) from None
        except (OSError, EOFError):
            pass
        raise Disconnected(f"The daemon did not answer {member}.", "See `sandboxd list`, then try again.")


def callers_options(client: str, environment: Mapping[str, str] = os.environ) -> dict[str, Any]:
    """The options that give a sandbox this process's folder, display and settings."""
    entries = (f"{name}={value}" for name, value in environment.items())
    options = {"Client": client, "Environment": list(filter(_sendable, entries))}
    with contextlib.suppress(FileNotFoundError):
        return options | {"Workspace": os.getcwd()}
    return options


def paths_of(sandbox: Properties) -> SandboxPaths:
    return SandboxPaths(Path(sandbox["McpSocket"]).parent)


def _sendable(text: str) -> bool:
    return "\0" not in text and text.encode(errors="replace").decode() == text


def _variants(options: Mapping[str, Any]) -> dict[str, Variant]:
    for name, value in options.items():
        if isinstance(value, str) and not _sendable(value):
            raise InvalidArgs(f"{name} {value!r:.300} is not UTF-8 text.")
    return {name: Variant(api.OPTIONS[name][0], value) for name, value in options.items()}
