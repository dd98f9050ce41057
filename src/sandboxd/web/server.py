"""Running the dashboard's server."""

import contextlib
import socket
import threading
import webbrowser
from collections.abc import Callable

import uvicorn

from sandboxd.errors import StartFailed
from sandboxd.web import app, guard

_ADDRESS = "127.0.0.1"
_HEADERS = [
    (
        "Content-Security-Policy",
        # Inline code is for replays, whose own policy narrows it to one script.
        "default-src 'self'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; "
        "img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
]


def run(port: int, browse: bool, system: bool, say: Callable[[str], None]) -> None:
    try:
        listener = socket.create_server((_ADDRESS, port))
    except OSError as error:
        reason = error.strerror and error.strerror.partition(" (")[0]
        raise StartFailed(f"Cannot listen on port {port}: {reason}.", "Choose another with --port.") from None
    token = guard.new_token()
    guarded = guard.Guard(app.build(system), token, in_path=True)
    origin = f"http://{_ADDRESS}:{listener.getsockname()[1]}"
    say(f"The dashboard is at {origin}/{token}/")
    say("Whoever has this address controls your sandboxes. Ctrl+C ends it; they keep running.")
    if browse:
        threading.Thread(target=webbrowser.open, args=[origin + guarded.ticket()], daemon=True).start()
    config = uvicorn.Config(
        guarded,
        log_level="error",
        headers=_HEADERS,
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        ws="websockets-sansio",
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=2,
    )
    with contextlib.suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
