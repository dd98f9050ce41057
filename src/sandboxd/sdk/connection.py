"""A client of the daemon's MCP sockets. It does without the `mcp` package, which takes 600 ms to import."""

import asyncio
import base64
import contextlib
import itertools
import json
import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Self

from sandboxd import __version__
from sandboxd.errors import Disconnected, InvalidArgs
from sandboxd.gateway.wire import MAX_LINE
from sandboxd.model import Picture, Reply

_REVISION = "2025-11-25"
_LINE_LIMIT = 1 << 28
_SILENCE_LIMIT = 75.0
"""Longer than a desktop may take to start. During a call the daemon reports progress every few seconds."""

Message = dict[str, Any]
Progress = Callable[[str], Awaitable[None]]


class NotSent(Disconnected):
    """The daemon never saw the request, so it is safe to send it again."""

    def __init__(
        self, message: str = "Cannot reach the sandbox.", hint: str = "See `sandboxd list`, then try again."
    ) -> None:
        super().__init__(message, hint)


class Connection:
    """Calls may overlap and may be cancelled. None is ever repeated."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._ids = itertools.count(1)
        self._waiting: dict[int, asyncio.Queue[Message | None]] = {}
        self._reading = asyncio.create_task(self._read(reader))

    @classmethod
    async def open(cls, path: str, client: str) -> Self:
        connection = cls(*await connect(path))
        await connection.shake_hands(client)
        return connection

    async def shake_hands(self, client: str) -> None:
        info = {"name": client, "version": __version__}
        try:
            await self._request(
                "initialize", {"protocolVersion": _REVISION, "capabilities": {}, "clientInfo": info}
            )
        except BaseException as error:
            await self.close()
            if isinstance(error, Disconnected):
                raise NotSent from None
            raise
        self._send({"method": "notifications/initialized"})

    async def call(
        self, tool: str, arguments: Mapping[str, Any], progress: Progress | None = None
    ) -> Message:
        """The result in MCP's form. A tool's failure is a result too; `as_reply` decodes either."""
        return await self._request("tools/call", {"name": tool, "arguments": arguments}, progress)

    async def close(self) -> None:
        self._writer.transport.abort()
        await self._reading

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _request(self, method: str, params: Message, progress: Progress | None = None) -> Message:
        number = next(self._ids)
        self._send({"id": number, "method": method, "params": params | {"_meta": {"progressToken": number}}})
        # A write to a dead peer fails at once, even if the loop has not seen the socket close yet.
        if self._writer.is_closing():
            raise NotSent
        inbox = self._waiting[number] = asyncio.Queue()
        try:
            while True:
                async with asyncio.timeout(_SILENCE_LIMIT):
                    message = await inbox.get()
                if message is None:
                    raise _cut_off("The sandboxd daemon went away during this call.")
                if "result" in message:
                    return dict(message["result"])
                if "error" in message:
                    raise InvalidArgs(message["error"]["message"])
                if progress:
                    await progress(message["params"].get("message", ""))
        except (asyncio.CancelledError, TimeoutError) as error:
            self._send({"method": "notifications/cancelled", "params": {"requestId": number}})
            if isinstance(error, TimeoutError):
                raise _cut_off(f"The sandboxd daemon has not answered for {_SILENCE_LIMIT:g} s.") from None
            raise
        finally:
            del self._waiting[number]

    def _send(self, message: Message) -> None:
        try:
            text = json.dumps(
                {"jsonrpc": "2.0"} | message, ensure_ascii=False, allow_nan=False, default=os.fspath
            )
            line = text.encode()
        except (TypeError, ValueError) as error:
            raise InvalidArgs(
                f"The arguments cannot be sent: {error}.",
                "Use UTF-8 text, finite numbers, booleans, lists and dicts.",
            ) from None
        if len(line) > MAX_LINE:
            raise InvalidArgs(f"The arguments are over {MAX_LINE >> 20} MiB.", "Send less at a time.")
        if not self._writer.is_closing():
            self._writer.write(line + b"\n")

    def _unframe(self, line: bytes) -> bytes:
        """The JSON in a line, if it has any."""
        return line

    async def _read(self, reader: asyncio.StreamReader) -> None:
        try:
            with contextlib.suppress(OSError, asyncio.IncompleteReadError):
                while True:
                    if text := self._unframe((await reader.readuntil())[:-1]):
                        message = json.loads(text)
                        number = message.get("id") or message.get("params", {}).get("progressToken")
                        if inbox := self._waiting.get(number):
                            inbox.put_nowait(message)
        finally:
            self._writer.transport.abort()
            for inbox in self._waiting.values():
                inbox.put_nowait(None)


async def connect(path: str) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    try:
        return await asyncio.open_unix_connection(path, limit=_LINE_LIMIT)
    except OSError:
        raise NotSent from None


def as_reply(result: Message) -> Reply:
    content: list[str | Picture] = [
        block["text"] if "text" in block else Picture(base64.b64decode(block["data"]), block["mimeType"])
        for block in result["content"]
    ]
    return Reply(content, result.get("isError", False))


def _cut_off(what: str) -> Disconnected:
    return Disconnected(
        f"{what} The call was not repeated, and may or may not have taken effect.",
        "Look at the desktop before you try again.",
    )
