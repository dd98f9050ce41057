"""Holds sandboxes for remote clients. They have no pidfd, so each has a lease that its calls renew."""

import asyncio
import contextlib
import logging
import os
from collections.abc import Mapping
from typing import Any

from sandboxd import runtime
from sandboxd.daemon import launch
from sandboxd.daemon.request import check_name
from sandboxd.errors import SandboxdError
from sandboxd.gateway import wire
from sandboxd.sdk.connection import Connection, Message, NotSent, Progress, connect
from sandboxd.sdk.holds import holds

log = logging.getLogger(__name__)


class _RelayConnection(Connection):
    """Speaks as `sandboxd mcp --sandbox NAME` does, so the daemon replaces a lost desktop and says so."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, notes: dict[bytes, bytes]
    ) -> None:
        super().__init__(reader, writer)
        self._notes = notes

    def _unframe(self, line: bytes) -> bytes:
        tag, rest = line[:1], line[1:]
        key, _, value = rest.partition(b"\t")
        if tag == wire.NOTE and key != b"handshake":
            self._notes[key] = value
        return {wire.REPLY: value, wire.MESSAGE: rest}.get(tag, b"")


class _Lease:
    def __init__(self, name: str, client: str, environment: Mapping[str, str]) -> None:
        self.name = name
        self.calls = 0
        self.expiry: asyncio.TimerHandle | None = None
        self.notes: dict[bytes, bytes] = {}
        """What the daemon has said of the desktop. Empty until there has been one."""
        self._client = client
        self._environment = environment
        self._connection: Connection | None = None
        self._connecting = asyncio.Lock()
        self._hold = asyncio.create_task(holds.add(name))

    async def call(self, tool: str, arguments: Mapping[str, Any], progress: Progress) -> Message:
        connection = await self._replace(None)
        try:
            return await connection.call(tool, arguments, progress)
        except NotSent:
            return await (await self._replace(connection)).call(tool, arguments, progress)

    async def end(self) -> None:
        await self._hold
        async with self._connecting:
            if self._connection:
                await self._connection.close()
        try:
            await holds.remove(self.name)
        except SandboxdError as error:
            log.warning("Could not release %r: %s", self.name, error)

    async def _replace(self, broken: Connection | None) -> Connection:
        async with self._connecting:
            if self._connection is None or self._connection is broken:
                await asyncio.shield(self._hold)
                if not launch.is_running():
                    await asyncio.to_thread(launch.ensure_running)
                reader, writer = await connect(runtime.daemon_file("relay"))
                writer.write(self._hello() + b"\n")
                connection = _RelayConnection(reader, writer, self.notes)
                await connection.shake_hands(self._client)
                self._connection = connection
            return self._connection

    def _hello(self) -> bytes:
        fields = [f"env:{name}={value}" for name, value in self._environment.items()]
        fields.append(f"relay:sandbox={self.name}")
        with contextlib.suppress(FileNotFoundError):
            fields.append(f"relay:cwd={os.getcwd()}")
        return wire.hello([*map(os.fsencode, fields), *(b"note:%s=%s" % note for note in self.notes.items())])


class Leases:
    def __init__(self, seconds: float, environment: Mapping[str, str]) -> None:
        self._seconds = seconds
        self._environment = environment
        self._leases: dict[str, _Lease] = {}
        self._endings: set[asyncio.Task[None]] = set()

    async def call(
        self,
        name: str,
        lingers: bool,
        client: str,
        tool: str,
        arguments: Mapping[str, Any],
        progress: Progress,
    ) -> Message:
        """The result in MCP's form. A sandbox that `lingers` can be found again after this server restarts."""
        check_name(name)
        if not (lease := self._leases.get(name)):
            environment = {**self._environment, **({} if lingers else {"SANDBOXD_LINGER": "0"})}
            lease = self._leases[name] = _Lease(name, client, environment)
        if lease.expiry:
            lease.expiry.cancel()
        lease.calls += 1
        remaining = self._seconds
        try:
            result = await lease.call(tool, arguments, progress)
            # A call that got no desktop, as at the limit, must not keep a connection open for long.
            remaining = remaining if lease.notes else 0
            return result
        finally:
            lease.calls -= 1
            if not lease.calls and self._leases.get(name) is lease:
                lease.expiry = asyncio.get_running_loop().call_later(remaining, self.end, name)

    def end(self, name: str) -> None:
        if lease := self._leases.pop(name, None):
            if lease.expiry:
                lease.expiry.cancel()
            task = asyncio.create_task(lease.end())
            self._endings.add(task)
            task.add_done_callback(self._endings.discard)
