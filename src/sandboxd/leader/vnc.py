"""VNC on demand. A server runs from its first viewer's arrival until its last one leaves.

Viewers connect to a socket that apps cannot see, and the leader passes their bytes on.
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
from sandboxd.system import packets
from sandboxd.system.processes import Program

_CHUNK = 1 << 18

log = logging.getLogger(__name__)


class Vnc:
    def __init__(self, path: Path, title: str, takes_input: bool) -> None:
        """Call this before confinement hides the path."""
        self._listener = packets.listen(path, socket.SOCK_STREAM)
        self._name = path.name
        self._title = title
        self._takes_input = takes_input
        self._viewers: set[asyncio.StreamWriter] = set()
        self._server: Program | None = None
        self._changing = asyncio.Lock()

    async def serve(self, session: Session, admits: Callable[[], bool], on_exit: Callable[[], None]) -> None:
        self._session = session
        self._admits = admits
        self._on_exit = on_exit
        self._socket = session.runtime_dir / f"vnc-{self._name}"
        await asyncio.start_unix_server(self._attend, sock=self._listener)

    async def dismiss(self) -> None:
        """Send all viewers away. Returns once none of their input can arrive any more."""
        for viewer in self._viewers:
            viewer.transport.abort()
        self._viewers.clear()
        await self._stop_if_unused()

    async def _attend(self, reader: asyncio.StreamReader, viewer: asyncio.StreamWriter) -> None:
        try:
            if self._admits():
                self._viewers.add(viewer)
                async with self._changing:
                    if not self._server or self._server.status is not None:
                        await self._start()
                screen, server = await asyncio.open_unix_connection(self._socket, limit=_CHUNK)
                await asyncio.gather(_pass_on(reader, server), _pass_on(screen, viewer))
        except (SandboxdError, OSError) as error:
            log.warning("Cannot show the screen: %s", error)
        finally:
            viewer.close()
            self._viewers.discard(viewer)
            await self._stop_if_unused()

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
            "AcceptKeyEvents": int(self._takes_input),
            "AcceptPointerEvents": int(self._takes_input),
        }
        # Older servers have no clipboard, and refuse the option.
        if b"AcceptCutText" in await self._usage(program):
            options["AcceptCutText"] = int(self._takes_input)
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

    async def _usage(self, program: str) -> bytes:
        process, output = await self._spawn([program, "-help"])
        try:
            return await asyncio.wait_for(output.read(), parts.START_DEADLINE)
        finally:
            await self._end(process)

    async def _spawn(self, argv: list[str]) -> tuple[Program, asyncio.StreamReader]:
        ours, theirs = socket.socketpair()
        with theirs:
            stdio = (subprocess.DEVNULL, theirs.fileno(), theirs.fileno())
            program = parts.VNC_SERVER.spawn(self._session.spawner, argv, stdio=stdio)
        self._session.service_pids.add(program.pid)
        output = asyncio.StreamReader()
        await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(output), ours)
        return program, output

    async def _end(self, program: Program) -> None:
        if program.status is None:
            program.signal_group(signal.SIGKILL)
        await program.wait()
        self._session.service_pids.discard(program.pid)

    async def _stop_if_unused(self) -> None:
        async with self._changing:
            if self._server and not self._viewers:
                await self._end(self._server)
                self._server = None
                self._socket.unlink(missing_ok=True)
                self._on_exit()


async def _pass_on(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    with contextlib.suppress(ConnectionError), contextlib.closing(sink):
        while data := await source.read(_CHUNK):
            sink.write(data)
            await sink.drain()


async def _discard(output: asyncio.StreamReader) -> None:
    """The server names each key that it cannot press, so its output belongs in no log."""
    while await output.read(_CHUNK):
        pass
