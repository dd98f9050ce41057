"""MCP over a Unix socket, as the pair of streams that the SDK's server runs on."""

import asyncio
import contextlib
import json
import re
from collections import deque
from typing import Any, Self

import anyio
import mcp_types as types
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from sandboxd.gateway import wire

_CHUNK = 1 << 20
_REPLAY_ID = "sandboxd-replayed-handshake"
_ID = rb'"id"\s*:\s*(-?\d{1,18}|"[\w .:-]{0,100}")'
# Clients put the id either before the parameters or last.
_ID_AT_EDGE = re.compile(rb"^\s*\{[^{]*?" + _ID + b"|" + _ID + rb"[^{}]*\}\s*$")


class Transport:
    """Plain JSON-RPC, one message a line."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.notes: dict[str, str] = {}
        self._reader = reader
        self._writer = writer
        self._splitter = wire.Lines()
        self._lines: deque[bytes] = deque()
        self._first_method = ""
        self.handshake: types.JSONRPCRequest | None = None
        """One that the next run of the server must begin with."""

    def note(self, key: str, value: str) -> None:
        """Keep a fact about this connection, beyond the daemon's life if the connection can outlive it."""
        if value:
            self.notes[key] = value
        else:
            self.notes.pop(key, None)

    def show_life(self) -> None:
        """Called every few seconds during a long call."""

    async def next_line(self) -> bytes:
        while not self._lines:
            with contextlib.suppress(ConnectionError):
                if data := await self._reader.read(_CHUNK):
                    self._lines.extend(line for line in self._splitter.feed(data) if line.strip())
                    continue
            raise anyio.EndOfStream
        return self._lines.popleft()

    async def receive(self) -> SessionMessage:
        message = self.handshake or await self._next_message()
        self.handshake = None
        if isinstance(message, types.JSONRPCRequest):
            self._first_method = self._first_method or message.method
            # The SDK fixes the protocol's era at the first request, but a client that tires of waiting for
            # discovery falls back to the handshake on the same connection.
            if (self._first_method, message.method) == ("server/discover", "initialize"):
                self._first_method, self.handshake = "", message
                raise anyio.EndOfStream
        return SessionMessage(message)

    async def _next_message(self) -> types.JSONRPCMessage:
        while True:
            line = await self.next_line()
            try:
                message = _parse(line)
            except _Malformed as fault:
                self._took(None)
                error = types.ErrorData(code=fault.code, message=str(fault))
                self._emit(types.JSONRPCError(jsonrpc="2.0", id=_recover_id(line), error=error))
                continue
            self._took(message)
            # A client that has gone cannot learn what became of its request.
            if self._writer.is_closing():
                raise anyio.EndOfStream
            return message

    async def send(self, item: SessionMessage, /) -> None:
        self._emit(item.message)
        with contextlib.suppress(ConnectionError):
            await self._writer.drain()

    def _took(self, message: types.JSONRPCMessage | None) -> None:
        pass

    def _emit(self, message: types.JSONRPCMessage) -> None:
        self._write(_encode(message))

    def _write(self, *parts: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(b"".join((*parts, b"\n")))

    async def aclose(self) -> None:
        """The socket belongs to whoever accepted it."""

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage:
        try:
            return await self.receive()
        except anyio.EndOfStream:
            raise StopAsyncIteration from None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: Any) -> None:
        pass


class RelayTransport(Transport):
    """The same with the framing of `wire`, so that the relay's client survives this daemon."""

    async def greet(self) -> dict[str, dict[str, str]]:
        hello = wire.parse_hello(await self.next_line())
        self.notes = hello.get("note", {})
        if handshake := self.notes.get("handshake"):
            params = json.loads(handshake)
            self.handshake = types.JSONRPCRequest(
                jsonrpc="2.0", id=_REPLAY_ID, method="initialize", params=params
            )
        return hello

    def note(self, key: str, value: str) -> None:
        if self.notes.get(key, "") != value:
            super().note(key, value)
            self._write(wire.NOTE, f"{key}\t{value}".encode())

    def show_life(self) -> None:
        self._write(wire.MESSAGE)

    def _took(self, message: types.JSONRPCMessage | None) -> None:
        if isinstance(message, types.JSONRPCRequest):
            self._write(wire.TOOK, json.dumps(message.id).encode())
            if message.method == "initialize":
                self.note("handshake", json.dumps(message.params))
            return
        self._write(wire.TOOK)
        if isinstance(message, types.JSONRPCNotification) and message.method == "notifications/cancelled":
            self._write(wire.REPLY, json.dumps((message.params or {}).get("requestId")).encode(), b"\t")

    def _emit(self, message: types.JSONRPCMessage) -> None:
        if not isinstance(message, types.JSONRPCResponse | types.JSONRPCError):
            self._write(wire.MESSAGE, _encode(message))
        elif message.id != _REPLAY_ID:
            self._write(wire.REPLY, json.dumps(message.id).encode(), b"\t", _encode(message))


class _Malformed(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def _parse(line: bytes) -> types.JSONRPCMessage:
    if len(line) > wire.MAX_LINE:
        raise _Malformed(
            types.INVALID_REQUEST, f"The message is over {wire.MAX_LINE >> 20} MiB. Send less at a time."
        )
    try:
        message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        if fault["type"] == "json_invalid":
            raise _Malformed(types.PARSE_ERROR, fault["msg"]) from None
        raise _Malformed(types.INVALID_REQUEST, "Expected one JSON-RPC 2.0 message a line.") from None
    if isinstance(message, types.JSONRPCNotification) and not message.method.startswith("notifications/"):
        raise _Malformed(types.INVALID_REQUEST, "A request needs an id that is a string or an integer.")
    return message


def _recover_id(line: bytes) -> types.RequestId | None:
    found = _ID_AT_EDGE.search(line[: wire.EDGE]) or _ID_AT_EDGE.search(line[-wire.EDGE :])
    with contextlib.suppress(ValueError):
        return json.loads(found[1] or found[2]) if found else None
    return None


def _encode(message: types.JSONRPCMessage) -> bytes:
    return message.__pydantic_serializer__.to_json(message, by_alias=True, exclude_unset=True)
