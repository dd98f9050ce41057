"""What a running sandbox does for the daemon: tool calls, and telling when it has been idle too long."""

import asyncio
import base64
import contextlib
import functools
import os
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sandboxd.computer.computer import Computer
from sandboxd.desktop.session import Session
from sandboxd.leader.spec import Result, Spec
from sandboxd.leader.supervision import Supervision
from sandboxd.model import Picture
from sandboxd.system import rpc
from sandboxd.system.processes import descendants_of, readable, send_signal


class Service:
    def __init__(
        self,
        spec: Spec,
        session: Session,
        computer: Computer,
        supervision: Supervision,
        stop: Callable[[Result], None],
    ) -> None:
        self._held = spec.identity.held
        self._session = session
        self._computer = computer
        self._supervision = supervision
        self._stop = stop
        self._calls = 0
        self._idle_timers: list[asyncio.TimerHandle] = []
        self._restart_idle_timers()
        supervision.on_use = self._restart_idle_timers

    def handlers(self) -> dict[str, rpc.Handler]:
        return {"call": self._call} | self._supervision.handlers()

    async def end_programs(self) -> None:
        """Ask the user's programs to quit, while X and the bus still serve them. The keeper limits the wait."""
        await self._supervision.finish()
        pidfds = []
        for pid in self._programs():
            with contextlib.suppress(OSError):
                pidfds.append(os.pidfd_open(pid))
            send_signal(pid, signal.SIGTERM)
            send_signal(pid, signal.SIGCONT)
        for pidfd in pidfds:
            await readable(pidfd)

    async def _call(self, request: dict[str, Any], progress: rpc.Progress) -> dict[str, Any]:
        self._calls += 1
        try:
            reply = await self._supervision.call(request["tool"], request["arguments"], progress)
        finally:
            self._calls -= 1
            self._restart_idle_timers()
        if self._computer.x.connection.is_lost:
            self._stop(Result.X_DIED)
            await asyncio.Future()  # The daemon answers, with why the desktop ended.
        return {
            "content": [_content_block(part) for part in reply.content],
            "isError": reply.is_error,
            "nextRef": self._computer.refs.next_ref,
        }

    def _programs(self) -> list[int]:
        return [pid for pid in descendants_of(os.getpid()) if pid not in self._session.service_pids]

    def _restart_idle_timers(self) -> None:
        for timer in self._idle_timers:
            timer.cancel()
        settings = self._session.settings
        timeouts = ((settings.idle_timeout, self._idle), (settings.empty_timeout, self._idle_if_empty))
        loop = asyncio.get_running_loop()
        self._idle_timers = [loop.call_later(after, act) for after, act in timeouts if after and self._held]

    def _idle(self) -> None:
        if not self._calls and not self._supervision.taken_over:
            self._stop(Result.IDLE)

    def _idle_if_empty(self) -> None:
        if self._computer.has_windows() or not all(map(_started_by_the_bus, self._programs())):
            again = asyncio.get_running_loop().call_later(
                self._session.settings.empty_timeout, self._idle_if_empty
            )
            self._idle_timers[-1] = again
        else:
            self._idle()


def _started_by_the_bus(pid: int) -> bool:
    """Such a helper outlives the app that wanted it, and holds no work unless it has a window."""
    try:
        return b"DBUS_STARTER_ADDRESS=" in Path(f"/proc/{pid}/environ").read_bytes()
    except OSError:
        return False


def _content_block(part: str | Picture) -> dict[str, str]:
    if isinstance(part, str):
        return {"type": "text", "text": part.encode(errors="replace").decode()}
    return {"type": "image", "data": _base64(part.data), "mimeType": part.mime_type}


@functools.lru_cache(maxsize=1)
def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
