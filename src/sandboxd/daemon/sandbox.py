"""One sandbox, as the daemon sees it. Its keeper owns the truth; this follows and makes sure of the end."""

import asyncio
import contextlib
import logging
import os
import signal
import socket
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from sandboxd import errors
from sandboxd.daemon import limits
from sandboxd.daemon.forks import ForkServer
from sandboxd.leader import files
from sandboxd.leader.spec import EXPLANATIONS, Identity, Result, Spec, Status
from sandboxd.system import packets, rpc
from sandboxd.system.processes import readable
from sandboxd.system.systemd import Systemd

START_DEADLINE = 45.0
KEEPER_DEADLINE = 5.0
"""How long a keeper, which never blocks, may take to answer or to finish after the grace."""

Admission = Callable[[str], Awaitable[None]]
"""Is given a new sandbox's name, and raises if it may not start."""

log = logging.getLogger(__name__)


class Sandbox:
    def __init__(
        self, identity: Identity, systemd: Systemd | None, changed: Callable[["Sandbox"], None]
    ) -> None:
        self.identity = identity
        self.name = identity.name
        self.paths = identity.paths()
        self.status = Status()
        self.last_activity = identity.timestamp
        self.next_ref = 1
        self.gone = asyncio.Event()
        """Set once its processes and files are gone."""
        self._settled = asyncio.Event()
        self._systemd = systemd if identity.unit else None
        self._changed = changed
        self._channel: socket.socket | None = None
        self._answers: deque[asyncio.Future[None]] = deque()
        self._pidfds: dict[int, int] = {}
        self._leader: asyncio.Task[rpc.Client] | None = None
        self._overdue: asyncio.TimerHandle | None = None

    async def start(self, spec: Spec, forks: ForkServer, admit: Admission | None) -> None:
        """Start the sandbox and follow it to its end."""
        try:
            self.paths.root.mkdir(0o700, parents=True)
            self.paths.identity.write_text(self.identity.model_dump_json())
            async with asyncio.timeout(START_DEADLINE):
                if admit:
                    await admit(self.name)
                await self._fork(spec, forks)
                while self.status.state == "opening" and await self._hear():
                    pass
        except TimeoutError:
            self._abort(errors.StartFailed(f"The desktop was not up after {START_DEADLINE:g} s."))
        except OSError as error:
            self._abort(errors.StartFailed(f"The sandbox could not be set up: {error}."))
        except errors.SandboxdError as error:
            self._abort(error)
        await self.follow()

    async def adopt(self) -> bool:
        """Reach the keeper of a sandbox that an earlier daemon started. False if there is none."""
        try:
            self._channel = packets.connect(self.paths.keeper_socket)
            self.last_activity = self.paths.identity.stat().st_mtime
            async with asyncio.timeout(KEEPER_DEADLINE):
                return await self._hear()
        except TimeoutError:
            # It is frozen or stopped, and may hold unsaved work. It speaks when it runs again.
            return True
        except OSError:
            return False

    async def follow(self) -> None:
        while self._channel and await self._hear():
            pass
        self._close(Result.KEEPER_DIED)
        await self._reclaim()

    async def running(self) -> None:
        """Wait for the desktop. Raises why it did not come up, once nothing of it is left."""
        await self._settled.wait()
        if self.status.state != "running":
            await self.gone.wait()
            if self.status.error:
                raise errors.unpack(self.status.error)
            raise errors.StartFailed(f"The desktop ended as it started: {explain(self.status.result)}.")

    async def hold(self, pid: int) -> bool:
        """Add a holder. False if the sandbox is ending."""
        if pid not in self.status.holders:
            await self._ask({"hold": pid})
        return self.status.state != "closing"

    async def release(self, pid: int) -> None:
        await self._settled.wait()
        await self._ask({"release": pid})
        if self.status.state == "closing":
            await self.terminate()

    async def terminate(self) -> None:
        """Returns once the processes and files are gone."""
        if self._channel:
            packets.send(self._channel, {"stop": Result.TERMINATED})
        self._close(Result.TERMINATED)
        await self.gone.wait()

    async def request(
        self, method: str, params: Mapping[str, Any], progress: Callable[[str], Awaitable[None]] | None = None
    ) -> Any:
        """Ask the leader. Raises Disconnected if the desktop ends or hangs meanwhile."""
        try:
            if self._leader is None:
                self._leader = asyncio.create_task(rpc.Client.connect(self.paths.leader_socket))
            leader = self._leader.result() if self._leader.done() else await asyncio.shield(self._leader)
            return await leader.request(method, params, progress)
        except TimeoutError:
            raise errors.Disconnected(
                f"The desktop has not answered for {rpc.SILENCE_LIMIT:g} s; the call may or may not take effect.",
                "If this goes on, `sandboxd stop` it; the next call then gets a new one.",
            ) from None
        except OSError:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.gone.wait(), KEEPER_DEADLINE)
            raise errors.Disconnected(
                f"The desktop ended during this call: {explain(self.status.result)}.",
                "The call may or may not have taken effect. The next one gets a new, empty desktop.",
            ) from None

    def touch(self) -> None:
        """Note a tool call, to the second. The file's time carries this over a restart of the daemon."""
        if time.time() - self.last_activity >= 1:
            self.last_activity = time.time()
            with contextlib.suppress(FileNotFoundError):
                os.utime(self.paths.identity)
            self._changed(self)

    async def _fork(self, spec: Spec, forks: ForkServer) -> None:
        for _ in range(3):
            self._channel = forks.fork()
            if await self._hear():
                break
            self._channel.close()
            self._channel = None
        else:
            raise errors.StartFailed("The fork server died.", "The daemon's log has its output.")
        packets.send(self._channel, spec.model_dump(mode="json"))
        if self._systemd:
            await self._systemd.start_scope(
                self.identity.unit, self.status.keeper, limits.scope_properties(spec)
            )
        limits.check_enforced(spec, self.status.keeper)
        packets.send(self._channel, {"go" if self.status.state == "opening" else "stop": Result.TERMINATED})

    async def _hear(self) -> bool:
        """Take the keeper's next status. False once the keeper has gone."""
        assert self._channel
        await readable(self._channel.fileno())
        packet = packets.receive(self._channel)
        if packet is None:
            return False
        status = Status.model_validate(packet)
        for pid in {status.keeper, status.leader} - {0, *self._pidfds}:
            with contextlib.suppress(ProcessLookupError):
                self._pidfds[pid] = os.pidfd_open(pid)
        if self.status.state == "closing":
            status = status.model_copy(update=self.status.model_dump(include={"state", "result", "error"}))
        self._update(status)
        if "answer" in packet and not (answer := self._answers.popleft()).done():
            answer.set_result(None)
        return True

    async def _ask(self, command: packets.Packet) -> None:
        if self._channel is None or self.status.state == "closing":
            return
        self._answers.append(asyncio.get_running_loop().create_future())
        packets.send(self._channel, command)
        try:
            await asyncio.wait_for(self._answers[-1], KEEPER_DEADLINE)
        except TimeoutError:
            raise errors.Disconnected(
                f"The sandbox {self.name!r} does not answer.", "Thaw it if it is frozen, or stop it."
            ) from None

    def _update(self, status: Status) -> None:
        self.status = status
        if status.state != "opening":
            self._settled.set()
        if status.state == "closing" and self._overdue is None:
            wait = status.stop_grace + KEEPER_DEADLINE
            self._overdue = asyncio.get_running_loop().call_later(wait, self._cut_off)
        self._changed(self)

    def _close(self, result: Result, error: list[str] | None = None) -> None:
        if self.status.state != "closing":
            self._update(
                self.status.model_copy(update={"state": "closing", "result": str(result), "error": error})
            )

    def _abort(self, error: errors.SandboxdError) -> None:
        self._close(Result.START_FAILED, errors.pack(error))
        self._cut_off()

    def _cut_off(self) -> None:
        """Stop waiting for the keeper, so that `follow` goes on to clean up in its place."""
        if self._channel:
            self._channel.shutdown(socket.SHUT_RDWR)

    async def _reclaim(self) -> None:
        """After an orderly end this finds nothing to do."""
        if self._overdue:
            self._overdue.cancel()
        if self._channel:
            self._channel.close()
            self._channel = None
        for answer in self._answers:
            if not answer.done():
                answer.set_result(None)
        try:
            async with asyncio.timeout(3 * KEEPER_DEADLINE):
                await self._end_processes()
        except (TimeoutError, OSError, EOFError) as error:
            log.warning("Could not make sure that %r has ended: %r", self.name, error)
        for pidfd in self._pidfds.values():
            os.close(pidfd)
        if self._leader:
            with contextlib.suppress(OSError):
                (await self._leader).close()
        if self.paths.root.exists():
            await asyncio.to_thread(files.sweep, self.identity, self.paths)

    async def _end_processes(self) -> None:
        # The keeper's death ends the leader, which takes all else along. SIGKILL would deny it that chance.
        for pid, pidfd in self._pidfds.items():
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(
                    pidfd, signal.SIGKILL if pid == self.status.keeper else signal.SIGCONT
                )
        if self._systemd:
            await self._systemd.remove(self.identity.unit)
        for pidfd in self._pidfds.values():
            await readable(pidfd)


def explain(result: str) -> str:
    return EXPLANATIONS.get(result, "the reason is unknown")
