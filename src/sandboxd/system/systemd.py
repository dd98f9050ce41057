"""The user's service manager, over D-Bus."""

import asyncio
import contextlib
from collections.abc import Mapping
from typing import Any, Self

from dbus_fast import DBusError, Message, Variant
from dbus_fast.aio import MessageBus

from sandboxd.errors import StartFailed
from sandboxd.system import bus as dbus

_NAME = "org.freedesktop.systemd1"
_PATH = "/org/freedesktop/systemd1"
_MANAGER = f"{_NAME}.Manager"


class Systemd:
    def __init__(self, bus: MessageBus) -> None:
        self._bus = bus
        self._job_results: dict[str, asyncio.Queue[tuple[str, str]]] = {}

    @classmethod
    async def attach(cls, bus: MessageBus) -> Self:
        systemd = cls(bus)
        bus.add_message_handler(systemd._notice)
        # The manager tells whoever queued a job of its end, so there is no need to Subscribe,
        # which would make it announce every change of every unit.
        await dbus.ask_bus(bus, "AddMatch", "s", f"sender='{_NAME}',member='JobRemoved'")
        return systemd

    async def start_scope(self, unit: str, pid: int, properties: Mapping[str, Variant]) -> None:
        """Returns once the process is inside the scope. The method's own reply comes before that."""
        listed = [*properties.items(), ("PIDs", Variant("au", [pid]))]
        try:
            result = await self._job(unit, "StartTransientUnit", "ssa(sv)a(sa(sv))", "fail", listed, [])
        except (DBusError, TimeoutError) as error:
            result = str(error) or "no answer"
        if result != "done":
            raise StartFailed(f"systemd did not start {unit}: {result}.", "See `journalctl --user -e`.")

    async def remove(self, unit: str) -> None:
        """Kill what is in a unit and wait until it has stopped. One that is gone already is no error."""
        with contextlib.suppress(DBusError):
            await self._call("KillUnit", "ssi", unit, "all", 9)
        with contextlib.suppress(DBusError):
            await self._job(unit, "StopUnit", "ss", "replace")

    async def units(self, pattern: str) -> list[str]:
        (rows,) = await self._call("ListUnitsByPatterns", "asas", [], [pattern])
        return [row[0] for row in rows]

    async def environment(self) -> dict[str, str]:
        (found,) = await dbus.call(
            self._bus, _NAME, _PATH, dbus.PROPERTIES, "Get", "ss", _MANAGER, "Environment"
        )
        return dict(entry.split("=", 1) for entry in found.value)

    async def _call(self, member: str, signature: str, *body: Any) -> list[Any]:
        return await dbus.call(self._bus, _NAME, _PATH, _MANAGER, member, signature, *body)

    async def _job(self, unit: str, member: str, signature: str, *body: Any) -> str:
        results = self._job_results[unit] = asyncio.Queue()
        try:
            (job,) = await self._call(member, signature, unit, *body)
            async with asyncio.timeout(dbus.DEADLINE):
                while (ended := await results.get())[0] != job:
                    pass
            return ended[1]
        finally:
            self._job_results.pop(unit, None)

    def _notice(self, message: Message) -> None:
        if message.member == "JobRemoved" and message.interface == _MANAGER:
            _, job, unit, result = message.body
            if unit in self._job_results:
                self._job_results[unit].put_nowait((job, result))
