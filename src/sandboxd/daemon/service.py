"""The D-Bus face of the manager. dbus/io.sandboxd.Supervisor1.xml is its contract."""

import asyncio
import contextlib
import functools
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from typing import Annotated, Any

from dbus_fast import Message, MessageType, PropertyAccess, Variant
from dbus_fast.aio import MessageBus
from dbus_fast.annotations import DBusDict, DBusObjectPath, DBusSignature, DBusStr, DBusUInt32
from dbus_fast.service import ServiceInterface, dbus_method, dbus_property, dbus_signal

from sandboxd import __version__, runtime
from sandboxd.daemon import api, names, usage
from sandboxd.daemon.manager import Change, Manager
from sandboxd.daemon.request import from_options
from sandboxd.daemon.sandbox import Sandbox
from sandboxd.errors import SandboxdError
from sandboxd.system import bus as dbus

Strings = Annotated[list[str], DBusSignature("as")]

_LEADER_PATIENCE = 0.5
"""A frozen desktop must not hold up a listing."""

sender: ContextVar[str] = ContextVar("sender")

# Each property of a sandbox: its type and how to get it.
PROPERTIES: dict[str, tuple[str, Callable[[Sandbox], Any]]] = {
    "Name": ("s", lambda box: box.name),
    "State": ("s", lambda box: box.status.state),
    "Client": ("s", lambda box: box.identity.client),
    "Unit": ("s", lambda box: box.identity.unit),
    "Display": ("s", lambda box: box.status.display),
    "Backend": ("s", lambda box: box.status.backend),
    "Width": ("u", lambda box: box.identity.width),
    "Height": ("u", lambda box: box.identity.height),
    "Leader": ("u", lambda box: box.status.leader),
    "Keeper": ("u", lambda box: box.status.keeper),
    "Holders": ("au", lambda box: box.status.holders),
    "McpSocket": ("s", lambda box: str(box.paths.mcp_socket)),
    "Home": ("s", lambda box: str(box.identity.home)),
    "Workspace": ("s", lambda box: str(box.identity.workspace)),
    "Containment": ("s", lambda box: box.status.containment),
    "Confinement": ("s", lambda box: box.identity.confinement),
    "Exposures": ("as", lambda box: box.status.exposures),
    "TakenOver": ("b", lambda box: box.status.taken_over),
    "Recording": ("s", lambda box: box.status.recording),
    "Timestamp": ("t", lambda box: int(box.identity.timestamp * 1e6)),
    "LastActivity": ("t", lambda box: int(box.last_activity * 1e6)),
}


class ServiceBus(MessageBus):
    """Sends ObjectManager's signals from the manager's path, where the specification has clients listen."""

    def send(self, msg: Message) -> Any:
        if msg.message_type is MessageType.SIGNAL and msg.interface == api.OBJECT_MANAGER:
            msg.path = api.MANAGER_PATH
        return super().send(msg)


@contextlib.contextmanager
def _bus_errors() -> Iterator[None]:
    try:
        yield
    except SandboxdError as error:
        raise api.to_bus(error) from None


def method(handler: Callable[..., Awaitable[Any]]) -> Any:
    @functools.wraps(handler)
    async def guarded(*arguments: Any) -> Any:
        with _bus_errors():
            return await handler(*arguments)

    return dbus_method()(guarded)


readonly = dbus_property(access=PropertyAccess.READ)


class SandboxObject(ServiceInterface):
    def __init__(self, sandbox: Sandbox) -> None:
        super().__init__(api.SANDBOX)
        self.sandbox = sandbox
        self._announced = self._values()

    @method
    async def Terminate(self) -> None:
        await self.sandbox.terminate()

    @method
    async def GetEnvironment(self) -> Strings:
        await self.sandbox.running()
        return [f"{name}={value}" for name, value in self.sandbox.status.environment.items()]

    @method
    async def TakeOver(self) -> None:
        await self._change_turn("take_over")

    @method
    async def HandBack(self) -> None:
        await self._change_turn("hand_back")

    @method
    async def GetUsage(self) -> DBusDict:
        box = self.sandbox
        used, windows = await asyncio.gather(
            asyncio.to_thread(usage.measure, box.status.keeper, box.identity.unit), self._windows()
        )
        return {
            "MemoryBytes": Variant("t", used.memory),
            "CpuUSec": Variant("t", int(used.cpu_seconds * 1e6)),
            "Processes": Variant("u", used.processes),
        } | ({} if windows is None else {"Windows": Variant("as", windows)})

    async def _windows(self) -> list[str] | None:
        if self.sandbox.status.state == "running":
            with contextlib.suppress(SandboxdError, TimeoutError):
                async with asyncio.timeout(_LEADER_PATIENCE):
                    return list(await self.sandbox.request("windows", {}))
        return None

    async def _change_turn(self, request: str) -> None:
        await self.sandbox.running()
        # The keeper tells us too, but the caller may read the property before it has.
        self.sandbox.status.taken_over = await self.sandbox.request(request, {})
        self.announce_changes()

    def announce_changes(self) -> None:
        before, self._announced = self._announced, self._values()
        if changed := {name: value for name, value in self._announced.items() if value != before[name]}:
            self.emit_properties_changed(changed)

    def _values(self) -> dict[str, Any]:
        return {name: get(self.sandbox) for name, (_, get) in PROPERTIES.items()}


def _add_property(name: str, signature: str, get: Callable[[Sandbox], Any]) -> None:
    def getter(self: SandboxObject) -> Any:
        return get(self.sandbox)

    getter.__name__ = name
    getter.__annotations__["return"] = Annotated[Any, DBusSignature(signature)]
    setattr(SandboxObject, name, readonly(getter))


for _name, _property in PROPERTIES.items():
    _add_property(_name, *_property)


class ManagerObject(ServiceInterface):
    def __init__(self, bus: MessageBus, manager: Manager) -> None:
        super().__init__(api.MANAGER)
        self._bus = bus
        self._manager = manager
        self._objects: dict[Sandbox, SandboxObject] = {}
        # A method does not see its message, but its task inherits the context that this handler sets.
        bus.add_message_handler(lambda message: sender.set(message.sender or "") and None)
        bus.export(api.MANAGER_PATH, self)
        manager.observers.append(self.observe)

    @method
    async def CreateSandbox(self, name: DBusStr, options: DBusDict) -> DBusObjectPath:
        await self._manager.create(from_options(name, options, holder=None))
        return api.sandbox_path(name)

    @method
    async def AcquireSandbox(
        self, name: DBusStr, options: DBusDict
    ) -> Annotated[list[Any], DBusSignature("ob")]:
        _, created = await self._manager.acquire(from_options(name, options, await self._caller()))
        return [api.sandbox_path(name), created]

    @method
    async def ReleaseSandbox(self, name: DBusStr) -> None:
        await self._manager.get(name).release(await self._caller())

    @method
    async def TerminateSandbox(self, name: DBusStr) -> None:
        await self._manager.get(name).terminate()

    @method
    async def GetSandbox(self, name: DBusStr) -> DBusObjectPath:
        return api.sandbox_path(self._manager.get(name).name)

    @method
    async def FindSandbox(self, prefix: DBusStr) -> DBusStr:
        return names.complete(self._manager, prefix)

    @method
    async def GetSandboxByPID(self, pid: DBusUInt32) -> DBusObjectPath:
        return api.sandbox_path(self._manager.of_process(pid or await self._caller()).name)

    @method
    async def ListSandboxes(self) -> Annotated[list[tuple[str, str, str, str]], DBusSignature("a(ssso)")]:
        return [
            (name, sandbox.status.state, sandbox.status.display, api.sandbox_path(name))
            for name, sandbox in self._manager.sandboxes.items()
        ]

    @dbus_signal()
    def SandboxNew(self, name: str) -> Annotated[list[str], DBusSignature("so")]:
        return [name, api.sandbox_path(name)]

    @dbus_signal()
    def SandboxRemoved(self, name: str, result: str) -> Annotated[list[str], DBusSignature("sos")]:
        return [name, api.sandbox_path(name), result]

    @readonly
    def Version(self) -> DBusStr:
        return __version__

    @readonly
    def McpSocket(self) -> DBusStr:
        return runtime.daemon_file("mcp")

    @readonly
    def SandboxesMax(self) -> DBusUInt32:
        return self._manager.maximum

    async def _caller(self) -> int:
        (pid,) = await dbus.ask_bus(self._bus, "GetConnectionUnixProcessID", "s", sender.get())
        return int(pid)

    def observe(self, change: Change, sandbox: Sandbox) -> None:
        if not self._bus.connected:
            return
        path = api.sandbox_path(sandbox.name)
        if change in ("new", "adopted"):
            self._objects[sandbox] = SandboxObject(sandbox)
            self._bus.export(path, self._objects[sandbox])
        if change == "new":
            self.SandboxNew(sandbox.name)
        elif change == "changed":
            self._objects[sandbox].announce_changes()
        elif change == "removed":
            if self._objects.pop(sandbox, None):
                self._bus.unexport(path)
            self.SandboxRemoved(sandbox.name, sandbox.status.result)
