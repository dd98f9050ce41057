"""The daemon's MCP sockets: one for relays, one for any client, and one for each sandbox."""

import asyncio
import contextlib
import functools
import logging
import socket
import struct
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

import anyio

from sandboxd import runtime
from sandboxd.daemon.manager import Change, Manager
from sandboxd.daemon.sandbox import Sandbox
from sandboxd.gateway import server
from sandboxd.gateway.router import Caller, Router
from sandboxd.gateway.transport import RelayTransport, Transport
from sandboxd.system import packets, rpc

Attendant = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]

log = logging.getLogger(__name__)


class Gateway:
    def __init__(self, manager: Manager) -> None:
        self.connections: dict[asyncio.StreamWriter, Sandbox | None] = {}
        self._manager = manager
        self._listeners: dict[Path, socket.socket] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._on_change: Callable[[], None] = lambda: None
        manager.observers.append(self._observe)
        server.listing()

    @contextlib.asynccontextmanager
    async def listening(self, on_change: Callable[[], None]) -> AsyncIterator[None]:
        self._on_change = on_change
        self._listen(Path(runtime.daemon_file("mcp")), self._attend_client)
        self._listen(Path(runtime.daemon_file("relay")), self._attend_relay)
        try:
            yield
        finally:
            for path in list(self._listeners):
                self._unlisten(path)
            for writer in self.connections:
                writer.transport.abort()

    def _observe(self, change: Change, sandbox: Sandbox) -> None:
        path = sandbox.paths.mcp_socket
        if change == "removed":
            self._unlisten(path)
            for writer in [writer for writer, bound in self.connections.items() if bound is sandbox]:
                # After the replies that tell calls in flight why.
                asyncio.get_running_loop().call_later(0.2, writer.close)
        elif sandbox.status.state == "running" and path not in self._listeners:
            with contextlib.suppress(FileNotFoundError):
                self._listen(path, functools.partial(self._attend_client, bound=sandbox), sandbox)

    def _listen(self, path: Path, attend: Attendant, bound: Sandbox | None = None) -> None:
        async def connection(sock: socket.socket) -> None:
            reader, writer = await asyncio.open_unix_connection(sock=sock)
            rpc.widen(writer)
            self.connections[writer] = bound
            self._on_change()
            try:
                await attend(reader, writer)
            except anyio.EndOfStream:
                pass
            except Exception:
                log.exception("An MCP connection failed")
            finally:
                writer.close()
                del self.connections[writer]
                self._on_change()

        def accept() -> None:
            task = asyncio.create_task(connection(listener.accept()[0]))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

        path.unlink(missing_ok=True)
        listener = self._listeners[path] = packets.listen(path, socket.SOCK_STREAM)
        asyncio.get_running_loop().add_reader(listener, accept)

    def _unlisten(self, path: Path) -> None:
        if listener := self._listeners.pop(path, None):
            asyncio.get_running_loop().remove_reader(listener)
            listener.close()
            path.unlink(missing_ok=True)

    async def _attend_relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        transport = RelayTransport(reader, writer)
        hello = await transport.greet()
        relay = hello.get("relay", {})
        caller = Caller(_peer_pid(writer), hello.get("env", {}), relay.get("cwd", ""), relay.get("sandbox"))
        await _serve(Router(self._manager, caller, transport), transport)

    async def _attend_client(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, bound: Sandbox | None = None
    ) -> None:
        transport = Transport(reader, writer)
        router = Router(self._manager, Caller(_peer_pid(writer), bound=bound), transport)
        await _serve(router, transport)
        # Unlike a relay, this client cannot come back to the connection's own sandbox.
        if sandbox := router.own_sandbox():
            await sandbox.terminate()


async def _serve(router: Router, transport: Transport) -> None:
    mcp = server.build(router.call, transport.show_life)
    while True:
        await mcp.run(transport, transport, mcp.create_initialization_options())
        if not transport.handshake:
            return


def _peer_pid(writer: asyncio.StreamWriter) -> int:
    credentials = writer.get_extra_info("socket").getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return int(struct.unpack("iII", credentials)[0])
