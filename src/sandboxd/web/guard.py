"""Keeps an HTTP server to whoever has its token: other users, web pages and sandboxed apps all reach loopback."""

import secrets
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

LOOPBACK = ("127.0.0.1", "localhost", "[::1]")


def new_token() -> str:
    return secrets.token_urlsafe(24)


class Guard:
    """ASGI middleware that checks Host, Origin and the token of every request and WebSocket.

    The token comes as `Authorization: Bearer`, or with `in_path` as the path's first element, which the app then
    does not see. It is never a cookie, because a browser sends those to every port of a host.
    `hosts` are names without a port, so that a forwarded port works. None accepts any.
    """

    def __init__(
        self, app: ASGIApp, token: str, hosts: Collection[str] | None = LOOPBACK, in_path: bool = False
    ) -> None:
        self._app = app
        self._token = token
        self._hosts = hosts
        self._in_path = in_path
        self._tickets: set[str] = set()

    def ticket(self) -> str:
        """A path that leads to the token once. Unlike the token, it may stand on a browser's command line."""
        path = f"/{new_token()}"
        self._tickets.add(path)
        return path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif (answer := self._intercept(scope)) is None:
            await self._app(
                {**scope, "root_path": f"/{self._token}"} if self._in_path else scope, receive, send
            )
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await answer(scope, receive, send)

    def _intercept(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        name = host if host.endswith("]") else host.rsplit(":", 1)[0]
        if self._hosts is not None and name not in self._hosts:
            return PlainTextResponse("This server does not answer to that host name.\n", 403)
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return PlainTextResponse("Pages of another origin may not use this server.\n", 403)
        if scope["path"] in self._tickets:
            self._tickets.remove(scope["path"])
            return RedirectResponse(f"/{self._token}/", 303)
        if self._in_path:
            given = scope["path"].removeprefix("/").partition("/")[0]
            remedy = "Open the whole address that sandboxd printed."
        else:
            scheme, _, rest = headers.get("authorization", "").partition(" ")
            given = rest.strip() if scheme.lower() == "bearer" else ""
            remedy = "Send it as `Authorization: Bearer TOKEN`."
        if given and secrets.compare_digest(given.encode(errors="replace"), self._token.encode()):
            return None
        return PlainTextResponse(
            f"The token is missing or wrong. {remedy}\n", 401, {"WWW-Authenticate": "Bearer"}
        )
