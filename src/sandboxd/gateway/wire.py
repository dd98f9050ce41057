"""What the relay and the gateway say to each other. The relay imports this, so it imports nothing.

The relay opens with a hello line, then passes on the client's lines as they are. Each line from the gateway starts
with a tag. It acknowledges every line before it acts on it, so after a crash the relay knows which requests were
never seen, and can be sent again, and which must fail. It does so without parsing any JSON.

A relay outlives an upgrade of the daemon, so tags and hello fields may be added but not changed.
"""

TOOK = b"T"
"""The oldest unacknowledged line was read. If it needs a reply, its id follows."""
REPLY = b"R"
"""An id, a tab, and the reply to that request, or nothing if it was cancelled."""
MESSAGE = b"M"
"""Any other message for the client. An empty one only shows that the daemon is alive."""
NOTE = b"N"
"""A key, a tab, and a value to repeat in the next hello. An empty value withdraws the key."""

MAX_LINE = 1 << 23
EDGE = 256
"""Of a longer line, this much of each end is kept to find the request's id in."""


def hello(fields: list[bytes]) -> bytes:
    """Fields have the form `kind:key=value`."""
    return b"\0".join(fields).hex().encode()


def parse_hello(line: bytes) -> dict[str, dict[str, str]]:
    kinds: dict[str, dict[str, str]] = {}
    for field in bytes.fromhex(line.decode()).decode(errors="surrogateescape").split("\0"):
        kind, _, rest = field.partition(":")
        key, _, value = rest.partition("=")
        kinds.setdefault(kind, {})[key] = value
    return kinds


class Lines:
    """Splits a stream into lines. One past the limit comes out just over it, with its middle missing."""

    def __init__(self, limit: int = MAX_LINE) -> None:
        self._limit = limit
        self._partial = bytearray()

    def feed(self, data: bytes) -> list[bytes]:
        lines, start = [], 0
        # `find` is many times faster than `split` on a line as long as a picture.
        while (end := data.find(b"\n", start)) >= 0:
            line, start = data[start:end], end + 1
            if self._partial or len(line) > self._limit:
                self._add(line)
                line = bytes(self._partial)
                self._partial.clear()
            lines.append(line)
        self._add(data[start:])
        return lines

    def _add(self, data: bytes) -> None:
        self._partial += data
        del self._partial[self._limit : max(self._limit, len(self._partial) - EDGE)]
