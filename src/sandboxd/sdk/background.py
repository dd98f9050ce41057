"""The event loop behind the synchronous API. It has its own thread, because a notebook's thread has a loop."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


class Background:
    """Runs from its first user's `join` to its last user's `leave`, and never delays the program's exit."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users: set[object] = set()

    def join(self, user: object) -> None:
        with self._lock:
            if not self._users:
                self._loop = asyncio.new_event_loop()
                self._thread = threading.Thread(target=self._run, name="sandboxd", daemon=True)
                self._thread.start()
            self._users.add(user)

    def leave(self, user: object) -> None:
        with self._lock:
            self._users.remove(user)
            if not self._users:
                self._loop.call_soon_threadsafe(self._loop.stop)
                self._thread.join()

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # Ctrl-C stops the work too.

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.get_loop().run_forever()
            # Other threads may still wait to hear that their sandbox was closed.
            if last := asyncio.all_tasks(self._loop):
                runner.run(asyncio.wait(last, timeout=1))


_of_process: dict[int, Background] = {}


def background() -> Background:
    """This process's own: a forked child has none of its parent's threads."""
    return _of_process.setdefault(os.getpid(), Background())
