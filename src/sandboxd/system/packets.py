"""JSON messages over Unix packet sockets, for processes that have no event loop or pass descriptors."""

import contextlib
import json
import socket
from pathlib import Path
from typing import Any

_MAX_BYTES = 1 << 18
_BACKLOG = 128

Packet = dict[str, Any]


def pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def listen(path: Path, kind: int = socket.SOCK_SEQPACKET) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX, kind)
    try:
        listener.bind(str(path))
        path.chmod(0o600)
        listener.listen(_BACKLOG)
    except OSError:
        listener.close()
        raise
    return listener


def connect(path: Path) -> socket.socket:
    sock = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    try:
        sock.connect(str(path))
    except OSError:
        sock.close()
        raise
    return sock


def send(sock: socket.socket, packet: Packet) -> None:
    """Never blocks. A peer that has gone, or has stopped reading, is noticed by the reading side."""
    with contextlib.suppress(ConnectionError, BlockingIOError):
        sock.send(json.dumps(packet).encode(), socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)


def receive(sock: socket.socket) -> Packet | None:
    """The next packet, or None once the peer has gone."""
    try:
        data = sock.recv(_MAX_BYTES)
    except ConnectionResetError:
        # The peer left packets unread. That is reported once, ahead of what it had sent.
        data = sock.recv(_MAX_BYTES)
    return json.loads(data) if data else None
