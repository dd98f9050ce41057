"""`sandboxd mcp --http`: the MCP server on Streamable HTTP."""

import asyncio
import contextlib
import ipaddress
import os
import re
import socket
import ssl
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import uvicorn
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.server.streamable_http_manager import DEFAULT_SESSION_IDLE_TIMEOUT, StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from sandboxd import settings
from sandboxd.daemon.request import check_name
from sandboxd.errors import InvalidArgs, StartFailed
from sandboxd.gateway.wire import MAX_LINE
from sandboxd.web import guard
from sandboxd.web.mcp_leases import Leases
from sandboxd.web.mcp_routes import Routes

PATH = "/mcp"
TOKEN_VARIABLE = "SANDBOXD_HTTP_TOKEN"
_SHORTEST_TOKEN = 16


@dataclass(frozen=True)
class Address:
    host: str
    """As in a URL, so an IPv6 address has brackets."""
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        match = re.fullmatch(r"(?:(\[[0-9a-f:.]+\]|[a-z0-9_.-]*):)?([0-9]{1,5})", text.strip().lower())
        if not match or int(match[2]) > 65535:
            raise InvalidArgs(f"--http cannot be {text!r:.80}.", "Give HOST:PORT, such as 127.0.0.1:8931.")
        return cls(match[1] or "127.0.0.1", int(match[2]))

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host.strip("[]")).is_loopback
        except ValueError:
            return self.host == "localhost"

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if self.host.startswith("[") else socket.AF_INET
        try:
            listener = socket.create_server((self.host.strip("[]"), self.port), family=family)
        except OSError as error:
            raise StartFailed(
                f"Cannot listen on {self.host}:{self.port}: {error.strerror}.", "Choose another address."
            ) from None
        # asyncio does this only for sockets that it made. Without it a reply in two writes waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return listener


def main(
    where: str,
    sandbox: str | None,
    token_file: Path | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    insecure: bool,
    lease: str | None,
) -> None:
    address = Address.parse(where)
    if tls_key and not tls_cert:
        raise InvalidArgs("--tls-key needs --tls-cert.")
    if not (address.is_loopback or tls_cert or insecure):
        raise InvalidArgs(
            f"{address.host} is not loopback, and without TLS the token and the screen would travel in the clear.",
            "Give --tls-cert and --tls-key, or --insecure on a network that you trust.",
        )
    if sandbox is not None:
        check_name(sandbox)
    environment = {name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE}
    chosen = settings.load(environment, {} if lease is None else {"http_lease": lease})
    given = _given_token(token_file, os.environ)
    token = given or guard.new_token()

    routes = Routes(Leases(chosen.http_lease, environment), token, sandbox, chosen.session_keys)
    sessions = StreamableHTTPSessionManager(
        routes.server,
        max_request_body_size=MAX_LINE,
        # A session outlives its lease, so that a client that comes back late is told what became of its desktop.
        session_idle_timeout=chosen.http_lease + DEFAULT_SESSION_IDLE_TIMEOUT,
    )

    async def endpoint(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"].rstrip("/") != PATH:
            await PlainTextResponse(f"The MCP endpoint is {PATH}.\n", 404)(scope, receive, send)
            return
        await sessions.handle_request(scope, receive, send)
        if scope["method"] == "DELETE":
            routes.end_session(Headers(scope=scope).get(MCP_SESSION_ID_HEADER, ""))

    config = uvicorn.Config(
        guard.Guard(endpoint, token, (*guard.LOOPBACK, address.host) if address.is_loopback else None),
        lifespan="off",
        ws="none",
        log_level="warning",
        server_header=False,
        timeout_graceful_shutdown=1,
        ssl_certfile=tls_cert,
        ssl_keyfile=tls_key,
    )
    try:
        config.load()
    except ssl.SSLError as error:
        raise InvalidArgs(
            f"Cannot use {tls_cert} for TLS: {error.strerror}.", "Give a PEM certificate and its own key."
        ) from None

    async def serve(listener: socket.socket) -> None:
        async with sessions.run():
            await uvicorn.Server(config).serve([listener])

    with address.listen() as listener, contextlib.suppress(KeyboardInterrupt):
        url = f"{'https' if tls_cert else 'http'}://{address.host}:{listener.getsockname()[1]}{PATH}"
        print(f"Serving MCP at {url}", *([] if given else [f"Token: {token}"]), sep="\n", file=sys.stderr)
        asyncio.run(serve(listener))


def _given_token(file: Path | None, environment: Mapping[str, str]) -> str | None:
    if file is None and TOKEN_VARIABLE not in environment:
        return None
    token = (file.read_text("utf-8-sig", "replace") if file else environment[TOKEN_VARIABLE]).strip()
    if not re.fullmatch(f"[!-~]{{{_SHORTEST_TOKEN},1024}}", token):
        raise InvalidArgs(
            f"The token in {file or TOKEN_VARIABLE} must be {_SHORTEST_TOKEN} to 1024 ASCII characters, no spaces.",
            "`openssl rand -hex 24` makes one.",
        )
    return token
