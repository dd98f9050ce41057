"""Which sandbox a call over HTTP goes to."""

import hmac
import secrets
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

from mcp.server import ServerRequestContext
from mcp.server.context import CallNext, HandlerResult
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from starlette.requests import Request

from sandboxd.errors import InvalidArgs, SandboxdError
from sandboxd.gateway import conversations, server
from sandboxd.web.mcp_leases import Leases

NAME = "sandbox"
"""The query parameter that pins a sandbox, and the tool argument that carries a handle."""

_context: ContextVar[ServerRequestContext[Any, Request]] = ContextVar("context")


class Routes:
    def __init__(self, leases: Leases, token: str, pinned: str | None, session_keys: tuple[str, ...]) -> None:
        self._leases = leases
        self._key = token.encode()
        self._pinned = pinned
        self._session_keys = session_keys
        self.server = server.build(self._call, show_life=lambda: None)
        self.server.middleware.append(self._see_request)

    def end_session(self, session: str) -> None:
        self._leases.end(self._own_name(session))

    async def _see_request(self, ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        _context.set(ctx)
        result = await call_next(ctx)
        if ctx.method == "tools/list" and _is_stateless(ctx) and self._pin(ctx) is None:
            # Clients drop an argument that a tool's schema does not list.
            assert isinstance(result, dict)
            return result | {"tools": list(map(_with_handle, result["tools"]))}
        return result

    async def _call(
        self,
        client: str,
        meta: Mapping[str, Any],
        tool: str,
        arguments: Mapping[str, Any],
        progress: server.Progress,
    ) -> dict[str, Any]:
        context = _context.get()
        assert context.request
        try:
            name, lingers = self._pin(context), True
            if name is None and (conversation := conversations.root_id(meta, self._session_keys)):
                name = conversations.sandbox_name(client, conversation)
            elif name is None and _is_stateless(context):
                name = self._check_handle(arguments.get(NAME))
            elif name is None:
                name, lingers = self._own_name(context.request.headers[MCP_SESSION_ID_HEADER]), False
            for_tool = {key: value for key, value in arguments.items() if key != NAME}
            return await self._leases.call(name, lingers, client, tool, for_tool, progress)
        except SandboxdError as error:
            return {"content": [{"type": "text", "text": str(error)}], "isError": True}

    def _pin(self, context: ServerRequestContext[Any, Request]) -> str | None:
        assert context.request
        return self._pinned or context.request.query_params.get(NAME)

    def _own_name(self, session: str) -> str:
        return f"http-{self._sign(f'session {session}', 16)}"

    def _check_handle(self, given: object) -> str:
        """Handles are signed, because a name that a model makes up is one that another conversation makes up too."""
        handle = str(given).strip().lower()
        if handle == self._handle(handle.removeprefix("desk-")[:12]):
            return handle
        raise InvalidArgs(
            "Nothing was done: this call does not say which desktop it is for."
            if given in (None, "")
            else f"Nothing was done: {given!r:.80} is not a handle that this server gave out.",
            f'Pass the one you were given as the argument "{NAME}". If you have none, yours is '
            f'"{self._handle(secrets.token_hex(6))}": repeat the call with it, and pass it in every later one. '
            f"(A client can instead put ?{NAME}=NAME in the URL, or session_id in _meta.)",
        )

    def _handle(self, nonce: str) -> str:
        return f"desk-{nonce}{self._sign(f'handle {nonce}', 6)}"

    def _sign(self, text: str, length: int) -> str:
        return hmac.new(self._key, text.encode(errors="replace"), "sha256").hexdigest()[:length]


def _is_stateless(context: ServerRequestContext[Any, Any]) -> bool:
    return context.protocol_version in MODERN_PROTOCOL_VERSIONS


def _with_handle(tool: dict[str, Any]) -> dict[str, Any]:
    schema = tool["inputSchema"]
    return tool | {"inputSchema": schema | {"properties": schema["properties"] | {NAME: {"type": "string"}}}}
