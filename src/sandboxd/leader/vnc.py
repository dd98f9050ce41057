"""VNC on demand. A server runs from its first viewer's arrival until its last one leaves.

Viewers connect to a socket that apps cannot see, and the leader stands between them and the server, which only
ever sends pictures.
"""

import asyncio
import contextlib
import logging
import signal
import socket
import subprocess
from collections.abc import Callable
from pathlib import Path

from sandboxd.desktop import parts
from sandboxd.desktop.session import Session
from sandboxd.errors import SandboxdError
from sandboxd.leader import rfb
from sandboxd.leader.hands import Hands
from sandboxd.system import packets
from sandboxd.system.processes import Program
from sandboxd.x11.client import XClient

_CHUNK = 1 << 18

log = logging.getLogger(__name__)


class Vnc:
    def __init__(self, path: Path, title: str) -> None:
        """Call this before confinement hides the path."""
        self._listener = packets.listen(path, socket.SOCK_STREAM)
        self._name = path.name
        self._title = title
        self._viewers: dict[asyncio.StreamWriter, Hands | None] = {}
        self._server: Program | None = None
        self._changing = asyncio.Lock()

    async def serve(self, session: Session, admits: Callable[[], bool], input_to: XClient | None) -> None:
        self._session = session
        self._admits = admits
        self._input_to = input_to
        self._socket = session.runtime_dir / f"vnc-{self._name}"
        await asyncio.start_unix_server(self._attend, sock=self._listener)

    async def dismiss(self) -> None:
        """Send all viewers away. Returns once none of their input can arrive any more."""
        for viewer in list(self._viewers):
            await self._send_away(viewer)
        await self._stop_if_unused()

    async def _attend(self, reader: asyncio.StreamReader, viewer: asyncio.StreamWriter) -> None:
        try:
            if self._admits():
                self._viewers[viewer] = hands = Hands(self._input_to) if self._input_to else None
                async with self._changing:
                    if not self._server or self._server.status is not None:
                        await self._start()
                screen, server = await asyncio.open_unix_connection(self._socket, limit=_CHUNK)
                await asyncio.gather(_from_viewer(reader, server, hands), _to_viewer(screen, viewer))
        except (SandboxdError, OSError) as error:
            log.warning("Cannot show the screen: %s", error)
        finally:
            await self._send_away(viewer)
            await self._stop_if_unused()

    async def _send_away(self, viewer: asyncio.StreamWriter) -> None:
        viewer.transport.abort()
        if hands := self._viewers.pop(viewer, None):
            await hands.let_go()

    async def _start(self) -> None:
        program = parts.VNC_SERVER.locate(self._session.settings)
        options = {
            "display": self._session.display,
            "desktop": self._title,
            "rfbport": -1,
            "rfbunixpath": self._socket,
            "SecurityTypes": "None",
            "UseBlacklist": 0,
            "AlwaysShared": 1,
            "FrameRate": 30,
            "AcceptSetDesktopSize": 0,
            "AcceptKeyEvents": 0,
            "AcceptPointerEvents": 0,
        }
        self._server, output = await self._spawn(
            [program, *(f"-{key}={value}" for key, value in options.items())]
        )
        said = b""
        try:
            async with asyncio.timeout(parts.START_DEADLINE):
                while b"Listening" not in said and (line := await output.readline()):
                    said += line
        except TimeoutError:
            raise parts.VNC_SERVER.failure("did not start in time") from None
        if b"Listening" not in said:
            raise parts.VNC_SERVER.failure("exited", said.decode(errors="replace"))
        self._discarding = asyncio.create_task(_discard(output))

    async def _spawn(self, argv: list[str]) -> tuple[Program, asyncio.StreamReader]:
        ours, theirs = socket.socketpair()
        with theirs:
            stdio = (subprocess.DEVNULL, theirs.fileno(), theirs.fileno())
            program = parts.VNC_SERVER.spawn(self._session.spawner, argv, stdio=stdio)
        self._session.service_pids.add(program.pid)
        output = asyncio.StreamReader()
        await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(output), ours)
        return program, output

    async def _stop_if_unused(self) -> None:
        async with self._changing:
            if self._server and not self._viewers:
                if self._server.status is None:
                    self._server.signal_group(signal.SIGKILL)
                await self._server.wait()
                self._session.service_pids.discard(self._server.pid)
                self._server = None
                self._socket.unlink(missing_ok=True)


async def _from_viewer(
    viewer: asyncio.StreamReader, server: asyncio.StreamWriter, hands: Hands | None
) -> None:
    with contextlib.suppress(ConnectionError, EOFError), contextlib.closing(server):
        async for message in rfb.messages(viewer):
            if isinstance(message, bytes):
                server.write(message)
                await server.drain()
            elif hands:
                await hands.play(message)


async def _to_viewer(server: asyncio.StreamReader, viewer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(ConnectionError), contextlib.closing(viewer):
        while data := await server.read(_CHUNK):
            viewer.write(data)
            await viewer.drain()


async def _discard(output: asyncio.StreamReader) -> None:
    """The server prints pages of statistics about each viewer."""
    while await output.read(_CHUNK):
        pass
