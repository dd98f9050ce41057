"""Logging to the systemd journal, with the sandbox's name as a field."""

import contextlib
import logging
import os
import socket
import struct
import syslog
import traceback
from typing import Any

from sandboxd.leader.spec import Identity

_SOCKET = "/run/systemd/journal/socket"
_MAX_MESSAGE = 16_000
_PRIORITIES = {logging.INFO: syslog.LOG_INFO, logging.WARNING: syslog.LOG_WARNING}


class Discreet(logging.Formatter):
    """Leaves an exception's message out of its traceback, as it may quote what was being typed."""

    def formatException(self, ei: Any) -> str:
        kind, _, frames = ei
        return "".join(traceback.format_tb(frames)) + getattr(kind, "__name__", "")


class Journal(logging.Handler):
    """Speaks the journal's native protocol. It drops a line rather than hold up a desktop."""

    def __init__(self, unit: str, sandbox: str = "") -> None:
        super().__init__()
        self._unit = unit
        self._sandbox = sandbox
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        # Now, because confinement may hide the path.
        with contextlib.suppress(OSError):
            self._socket.connect(_SOCKET)

    def emit(self, record: logging.LogRecord) -> None:
        fields = {
            "MESSAGE": self.format(record)[:_MAX_MESSAGE],
            "PRIORITY": str(_PRIORITIES.get(record.levelno, syslog.LOG_ERR)),
            "SYSLOG_IDENTIFIER": "sandboxd",
            # The journal cannot tell the unit of a process that has ended before its line is read.
            "USER_UNIT": self._unit,
            "SANDBOX": getattr(record, "sandbox", self._sandbox),
        }
        with contextlib.suppress(OSError):
            self._socket.send(b"".join(_field(name, value) for name, value in fields.items() if value))


def log_as_daemon(unit: str) -> None:
    """To the journal if stderr leads there anyway, else to stderr."""
    stderr = os.fstat(2)
    if os.environ.get("JOURNAL_STREAM") == f"{stderr.st_dev}:{stderr.st_ino}":
        _install(Discreet(), Journal(unit))
    else:
        _install(Discreet("%(asctime)s %(message)s", "%H:%M:%S"), logging.StreamHandler())


def log_as_leader(identity: Identity, own_log: logging.Handler) -> None:
    """What apps print is not among this: it stays in the sandbox's own log, and goes when that does."""
    _install(Discreet(), own_log, *([Journal(identity.unit, identity.name)] if identity.unit else []))


def _install(formatter: logging.Formatter, *handlers: logging.Handler) -> None:
    for handler in handlers:
        handler.setFormatter(formatter)
    logging.basicConfig(handlers=handlers, force=True)
    logging.getLogger("sandboxd").setLevel(logging.INFO)
    # The MCP library quotes the messages that it finds fault with.
    logging.getLogger("mcp").setLevel(logging.CRITICAL)


def _field(name: str, value: str) -> bytes:
    data = value.encode(errors="replace")
    return name.encode() + b"\n" + struct.pack("<Q", len(data)) + data + b"\n"
