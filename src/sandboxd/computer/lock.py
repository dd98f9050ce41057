"""One pointer, one focus and one clipboard, so one action at a time."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from sandboxd.errors import ToolError

QUEUE_SECONDS = 2.0


class ScreenLock:
    """Actions queue in order, but not for long: their caller chose them for a screen that is changing."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._holder = ""
        self._since = 0.0
        self._task: asyncio.Task[object] | None = None

    @property
    def is_taken(self) -> bool:
        """By another task."""
        return self._lock.locked() and self._task is not asyncio.current_task()

    @contextlib.asynccontextmanager
    async def held(self, name: str) -> AsyncIterator[None]:
        if self._task is asyncio.current_task():
            yield
            return
        try:
            async with asyncio.timeout(QUEUE_SECONDS):
                await self._lock.acquire()
        except TimeoutError:
            raise ToolError(
                f"The screen is busy: {self._holder} has held it for {time.monotonic() - self._since:.1f} s.",
                "Nothing was done. Look at the screen again when that has finished, then retry.",
            ) from None
        self._holder, self._since, self._task = name, time.monotonic(), asyncio.current_task()
        try:
            yield
        finally:
            self._task = None
            self._lock.release()
