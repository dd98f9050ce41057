"""When this process lets go of a sandbox."""

import asyncio
import concurrent.futures
import contextlib
import os
import threading
from collections import Counter

from sandboxd.daemon.client import Supervisor
from sandboxd.errors import NoSuchSandbox


class Holds:
    """The daemon counts a process once, however many of its objects, on whichever loops, use a sandbox."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users: Counter[str] = Counter()
        self._releases: dict[str, concurrent.futures.Future[None]] = {}

    async def add(self, name: str) -> None:
        """Call it before acquiring: it waits for a release of the same name that is under way."""
        with self._lock:
            self._users[name] += 1
            release = self._releases.get(name)
        if release:
            await asyncio.shield(asyncio.wrap_future(release))

    async def remove(self, name: str) -> None:
        with self._lock:
            self._users[name] -= 1
            if self._users[name]:
                return
            del self._users[name]
            release = self._releases[name] = concurrent.futures.Future()
        try:
            with contextlib.suppress(NoSuchSandbox):
                async with Supervisor.connect() as supervisor:
                    await supervisor.release(name)
        finally:
            with self._lock:
                self._releases.pop(name, None)
            release.set_result(None)


holds = Holds()
os.register_at_fork(after_in_child=lambda: Holds.__init__(holds))
