"""`sandboxd mcp` on stdio: passes lines to the daemon and back, and rides out its restarts.

Clients start this for every session, so until something goes wrong it imports next to nothing.
"""

import _socket
import os
import select
import sys
import time

from sandboxd import runtime
from sandboxd.errors import SandboxdError
from sandboxd.gateway import wire

_CHUNK = 1 << 20
_SILENCE_LIMIT = 75.0
"""Longer than a desktop may take to start. During a call the daemon shows life every few seconds."""
_ATTEMPTS = 3
_INTERNAL_ERROR = -32603


class Relay:
    def __init__(self, sandbox: str | None) -> None:
        self._sandbox = sandbox
        self._poll = select.poll()
        self._daemon: _socket.socket | None = None
        self._from_client = wire.Lines()
        self._from_daemon = wire.Lines(sys.maxsize)
        self._unacknowledged: list[bytes] = []
        self._unanswered: set[bytes] = set()
        self._notes: dict[bytes, bytes] = {}
        self._attempts = 0
        self._heard = 0.0

    def run(self) -> None:
        os.set_blocking(1, True)
        # Once it has freed a block this large, malloc reuses its pages. Else each picture faults in new ones.
        bytes(2 * _CHUNK)
        self._poll.register(0, select.POLLIN)
        self._poll.register(1, 0)
        # Our stdin stays open if the client dies while a child of its own has inherited the pipe.
        parent = os.pidfd_open(os.getppid()) if os.getppid() > 1 else 1
        self._poll.register(parent, select.POLLIN if parent != 1 else 0)
        listening = True
        while listening or self._waiting():
            if self._daemon is None and self._unacknowledged:
                self._connect()
                continue
            timeout = (
                max(0, self._heard + _SILENCE_LIMIT - time.monotonic()) * 1000 if self._waiting() else None
            )
            events = self._poll.poll(timeout)
            if not events:
                self._fail_unacknowledged("The sandboxd daemon does not answer. Restart it.")
                self._disconnect()
            for fd, _ in events:
                if fd in (1, parent):
                    return
                if fd != 0:
                    self._hear_daemon()
                elif not self._hear_client():
                    listening = False
                    self._poll.unregister(0)

    def _waiting(self) -> bool:
        return bool(self._unacknowledged or self._unanswered)

    def _hear_client(self) -> bool:
        try:
            data = os.read(0, _CHUNK)
        except ConnectionError:
            return False
        if not self._waiting():
            self._heard = time.monotonic()
        # The last line may lack its line end.
        lines = [line for line in self._from_client.feed(data or b"\n") if line.strip()]
        self._unacknowledged += lines
        self._send(lines)
        return bool(data)

    def _hear_daemon(self) -> None:
        try:
            data = self._daemon.recv(_CHUNK) if self._daemon else b""
        except ConnectionError:
            data = b""
        if not data:
            self._disconnect()
        self._heard = time.monotonic()
        for line in self._from_daemon.feed(data):
            head, _, value = line.partition(b"\t")
            tag, key = head[:1], head[1:]
            if tag == wire.TOOK:
                self._attempts = 0
                del self._unacknowledged[0]
                if key:
                    self._unanswered.add(key)
            elif tag == wire.REPLY:
                self._unanswered.discard(key)
                _write(value)
            elif tag == wire.MESSAGE:
                _write(line[1:])
            elif tag == wire.NOTE and value:
                self._notes[key] = value
            elif tag == wire.NOTE:
                self._notes.pop(key, None)

    def _connect(self) -> None:
        self._attempts += 1
        daemon = _socket.socket(_socket.AF_UNIX)
        try:
            if self._attempts > _ATTEMPTS:
                raise SandboxdError("The sandboxd daemon keeps dying.", "Run `sandboxd daemon` to see why.")
            if daemon.connect_ex(runtime.daemon_file("relay")):
                from sandboxd.daemon.launch import ensure_running

                ensure_running()
                if daemon.connect_ex(runtime.daemon_file("relay")):
                    daemon.close()
                    return
        except (SandboxdError, OSError) as error:
            daemon.close()
            self._attempts = 0
            print(f"sandboxd: {error}", file=sys.stderr)
            self._fail_unacknowledged(str(error))
            return
        daemon.settimeout(_SILENCE_LIMIT)
        self._daemon = daemon
        self._poll.register(daemon, select.POLLIN)
        self._heard = time.monotonic()
        self._send([self._hello(), *self._unacknowledged])

    def _hello(self) -> bytes:
        fields = [b"env:%s=%s" % pair for pair in os.environb.items()]
        fields += [b"note:%s=%s" % pair for pair in self._notes.items()]
        try:
            if os.access(folder := os.getcwdb(), os.X_OK):
                fields.append(b"relay:cwd=" + folder)
        except OSError:
            pass  # It was deleted. Apps then start in their HOME.
        if self._sandbox is not None:
            fields.append(b"relay:sandbox=" + os.fsencode(self._sandbox))
        return wire.hello(fields)

    def _send(self, lines: list[bytes]) -> None:
        if self._daemon and lines:
            try:  # noqa: SIM105 - importing contextlib would slow every start
                self._daemon.sendall(b"\n".join([*lines, b""]))
            except OSError:
                pass  # The reading side finds out, after the acknowledgements that are still on their way.

    def _disconnect(self) -> None:
        if self._daemon:
            self._poll.unregister(self._daemon)
            self._daemon.close()
        self._daemon = None
        self._from_daemon = wire.Lines(sys.maxsize)
        while self._unanswered:
            _write_error(
                self._unanswered.pop(),
                "The sandboxd daemon went away during this call. It was not repeated, and may or may not have "
                "taken effect. The desktop is still there: look at it before you try again.",
            )

    def _fail_unacknowledged(self, message: str) -> None:
        import json

        for line in self._unacknowledged:
            try:
                _write_error(json.dumps(json.loads(line)["id"]).encode(), message)
            except (ValueError, LookupError, TypeError, RecursionError):
                continue
        self._unacknowledged.clear()


def _write(line: bytes) -> None:
    pending = memoryview(line + b"\n" if line else b"")
    while pending:
        pending = pending[os.write(1, pending) :]


def _write_error(request_id: bytes, message: str) -> None:
    import json

    error = json.dumps({"code": _INTERNAL_ERROR, "message": message}).encode()
    _write(b'{"jsonrpc":"2.0","id":%s,"error":%s}' % (request_id, error))


def main(sandbox: str | None = None) -> None:
    try:  # noqa: SIM105
        Relay(sandbox).run()
    except (ConnectionError, KeyboardInterrupt):
        pass
