"""Writing a recording: the timeline as JSON Lines, and the screen after each call that changed it."""

import asyncio
import contextlib
import json
import logging
import os
import time
from collections.abc import Mapping

from sandboxd import paths
from sandboxd.computer.camera import encode
from sandboxd.errors import StartFailed, ToolError
from sandboxd.leader.spec import Identity
from sandboxd.leader.timeline import Entry
from sandboxd.paths import RecordingPaths
from sandboxd.x11.client import XClient

MAX_BYTES = 1 << 30

log = logging.getLogger(__name__)


class Recorder:
    def __init__(self, identity: Identity) -> None:
        """Call this before confinement hides the folder of recordings."""
        self._identity = identity
        started = time.strftime("%Y%m%d-%H%M%S", time.localtime(identity.timestamp))
        parent = paths.recordings_dir(os.environ)
        self.folder = parent / f"{started}-{paths.slug(identity.name)}-{identity.id}"
        self._files = RecordingPaths(self.folder.relative_to(parent))
        self._waiting: asyncio.Queue[tuple[Entry, bool]] = asyncio.Queue()
        self._written = 0
        self._version: int | None = None
        try:
            parent.mkdir(0o700, exist_ok=True)
            self._parent = os.open(parent, os.O_PATH)
        except OSError as error:
            raise self._failure(error) from None

    def start(self, x: XClient) -> None:
        self._x = x
        facts = self._identity.model_dump(include={"name", "client", "width", "height", "timestamp"})
        try:
            for folder in (self._files.root, self._files.frames):
                os.mkdir(folder, 0o700, dir_fd=self._parent)
            self._append({"version": RecordingPaths.VERSION} | facts)
        except OSError as error:
            raise self._failure(error) from None
        self._writing = asyncio.create_task(self._write_entries())

    def add(self, entry: Entry, with_frame: bool) -> None:
        self._waiting.put_nowait((entry, with_frame))

    async def flush(self) -> None:
        await self._waiting.join()

    async def _write_entries(self) -> None:
        while True:
            entry, with_frame = await self._waiting.get()
            try:
                frame = False
                with contextlib.suppress(ToolError):
                    frame = with_frame and await self._write_frame(entry["id"])
                self._append({**entry, "frame": frame})
            except OSError as error:
                log.warning("The recording lacks entry %d: %s", entry["id"], error.strerror)
            finally:
                self._waiting.task_done()

    async def _write_frame(self, number: int) -> bool:
        if self._written >= MAX_BYTES:
            return False
        await self._x.connection.check()
        version = self._x.screen.version()
        if version == self._version:
            return False
        self._write(self._files.frame(number), encode(self._x.screen.grab(self._x.screen.rect)).data)
        self._version = version
        if self._written >= MAX_BYTES:
            log.warning("The recording has reached %d GiB, and goes on without frames.", MAX_BYTES >> 30)
        return True

    def _append(self, record: Mapping[str, object]) -> None:
        self._write(self._files.timeline, json.dumps(record).encode() + b"\n")

    def _write(self, path: os.PathLike[str], data: bytes) -> None:
        with open(
            path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600, dir_fd=self._parent)
        ) as file:
            self._written += file.write(data)

    def _failure(self, error: OSError) -> StartFailed:
        return StartFailed(
            f"Cannot record to {self.folder}: {error.strerror}.", "Mend that, or do not record."
        )
