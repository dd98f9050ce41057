"""What has happened on a desktop: its latest calls, and when a person stepped in."""

import asyncio
import contextlib
import logging
import time
from collections import deque
from collections.abc import Callable
from typing import Literal, TypedDict

KEPT = 500

Outcome = Literal["running", "ok", "failed", "refused", "cancelled", "note"]

log = logging.getLogger(__name__)


class Entry(TypedDict):
    """docs/supervising.md describes the fields. They are part of the format of recordings."""

    id: int
    time: float
    tool: str
    target: str
    outcome: Outcome
    seconds: float
    error: str
    window: str


class Timeline:
    def __init__(self) -> None:
        self.on_finish: Callable[[Entry], None] | None = None
        self._entries: deque[Entry] = deque(maxlen=KEPT)
        self._revisions: dict[int, int] = {}
        self._revision = 0
        self._changed = asyncio.Event()

    def begin(self, tool: str, target: str) -> Entry:
        number = self._entries[-1]["id"] + 1 if self._entries else 1
        entry = Entry(
            id=number,
            time=time.time(),
            tool=tool,
            target=target,
            outcome="running",
            seconds=0,
            error="",
            window="",
        )
        self._entries.append(entry)
        self._revisions.pop(number - KEPT, None)
        self._publish(entry)
        return entry

    def finish(self, entry: Entry, outcome: Outcome, error: str = "", window: str = "") -> None:
        seconds = 0 if outcome == "note" else round(max(0, time.time() - entry["time"]), 4)
        entry.update({"outcome": outcome, "seconds": seconds, "error": error, "window": window})
        self._publish(entry)
        # The caller gets its reply first.
        asyncio.get_running_loop().call_soon(log.info, "%s", line(entry))
        if self.on_finish:
            self.on_finish(entry)

    def note(self, text: str) -> None:
        self.finish(self.begin("", text), "note")

    async def since(self, revision: int, wait: float) -> tuple[int, list[Entry]]:
        """The current revision, and the entries that changed after an earlier one. Waits a while for some."""
        if revision == self._revision:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await self._changed.wait()
        return self._revision, [entry for entry in self._entries if self._revisions[entry["id"]] > revision]

    def _publish(self, entry: Entry) -> None:
        self._revision += 1
        if entry["id"] >= self._entries[0]["id"]:
            self._revisions[entry["id"]] = self._revision
        self._changed.set()
        self._changed.clear()


def line(entry: Entry) -> str:
    if not entry["tool"]:
        return entry["target"]
    call = f"{entry['tool']} {entry['target']}".rstrip()
    return f"{call}: {entry['outcome']} in {entry['seconds'] * 1000:.0f} ms. {entry['error']}".rstrip()
