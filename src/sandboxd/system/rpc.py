"""Requests from the daemon to a sandbox's leader: concurrent, cancellable, and watched by heartbeats.

One JSON object a line. A running leader outlives an upgrade of the daemon, so keys may be added but not changed.
"""

import asyncio
import contextlib
import itertools
import logging
import socket
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic_core import from_json, to_json

from sandboxd import errors

HEARTBEAT = 2.0
SILENCE_LIMIT = 20.0
_LINE_LIMIT = 1 << 28

Progress = Callable[[str], None]
Handler = Callable[[dict[str, Any], Progress], Awaitable[Any]]

log = logging.getLogger(__name__)


def widen(writer: asyncio.StreamWriter) -> None:
    """Let a picture pass in one write, as far as the kernel's limit allows."""
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 20)


def _send(writer: asyncio.StreamWriter, **message: Any) -> None:
    if not writer.is_closing():
        writer.write(to_json(message) + b"\n")


async def _receive(reader: asyncio.StreamReader) -> Any:
    with contextlib.suppress(ConnectionError, asyncio.IncompleteReadError):
        return from_json(await reader.readuntil())
    return None


async def serve(listener: Any, handlers: Mapping[str, Handler]) -> asyncio.Server:
    async def attend(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        running: dict[int, asyncio.Task[None]] = {}
        widen(writer)

        def start(request: dict[str, Any]) -> None:
            task = running[request["id"]] = asyncio.create_task(_answer(writer, handlers, request))
            task.add_done_callback(lambda _: running.pop(request["id"]))

        while message := await _receive(reader):
            if "method" in message:
                start(message)
            elif task := running.get(message["cancel"]):
                task.cancel()
        for task in running.values():
            task.cancel()
        writer.close()

    return await asyncio.start_unix_server(attend, sock=listener, limit=_LINE_LIMIT)


async def _answer(
    writer: asyncio.StreamWriter, handlers: Mapping[str, Handler], request: dict[str, Any]
) -> None:
    loop = asyncio.get_running_loop()
    doing = ""
    timer: asyncio.TimerHandle

    def progress(text: str) -> None:
        nonlocal doing
        doing = text

    def beat() -> None:
        nonlocal timer
        _send(writer, id=request["id"], progress=doing)
        timer = loop.call_later(HEARTBEAT, beat)

    timer = loop.call_later(HEARTBEAT, beat)
    try:
        if request["method"] not in handlers:
            raise errors.InvalidArgs("This sandbox was started by an older sandboxd.", "Start a new one.")
        _send(writer, id=request["id"], result=await handlers[request["method"]](request["params"], progress))
    except errors.SandboxdError as error:
        _send(writer, id=request["id"], error=errors.pack(error))
    except Exception as error:
        log.exception("%s failed", request["method"])
        fault = errors.SandboxdError(f"Internal error: {error!r}.", "`sandboxd logs` has the traceback.")
        _send(writer, id=request["id"], error=errors.pack(fault))
    finally:
        timer.cancel()


class Client:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._ids = itertools.count()
        self._waiting: dict[int, asyncio.Queue[dict[str, Any] | None]] = {}
        self._reading = asyncio.create_task(self._read(reader))

    @classmethod
    async def connect(cls, path: Path) -> Self:
        return cls(*await asyncio.open_unix_connection(path, limit=_LINE_LIMIT))

    async def request(
        self, method: str, params: Mapping[str, Any], progress: Callable[[str], Awaitable[None]] | None = None
    ) -> Any:
        """Raises the handler's error, ConnectionError if the leader has gone, TimeoutError if it is silent."""
        if self._reading.done():
            raise ConnectionError
        number = next(self._ids)
        inbox = self._waiting[number] = asyncio.Queue()
        try:
            _send(self._writer, id=number, method=method, params=params)
            while True:
                async with asyncio.timeout(SILENCE_LIMIT):
                    message = await inbox.get()
                if message is None:
                    raise ConnectionError
                if "result" in message:
                    return message["result"]
                if "error" in message:
                    raise errors.unpack(message["error"])
                if progress:
                    await progress(message["progress"])
        except (asyncio.CancelledError, TimeoutError):
            _send(self._writer, cancel=number)
            raise
        finally:
            del self._waiting[number]

    def close(self) -> None:
        self._writer.close()

    async def _read(self, reader: asyncio.StreamReader) -> None:
        while message := await _receive(reader):
            if inbox := self._waiting.get(message["id"]):
                inbox.put_nowait(message)
        for inbox in self._waiting.values():
            inbox.put_nowait(None)
