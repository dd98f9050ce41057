"""The outermost process of a sandbox. It decides when the sandbox ends, and needs no daemon to end it.

It stays outside the PID namespace, where no app can signal it, and does nothing that can block.
"""

import contextlib
import math
import os
import select
import signal
import socket
import time
from collections.abc import Callable
from pathlib import Path

from sandboxd import errors
from sandboxd.desktop import display
from sandboxd.leader import files, init
from sandboxd.leader.log import BoundedLog
from sandboxd.leader.spec import Result, Spec, Status
from sandboxd.paths import SandboxPaths
from sandboxd.system import cgroups, linux, namespaces, packets
from sandboxd.system.namespaces import Privilege
from sandboxd.system.processes import kill_descendants, send_signal


def main(daemon: socket.socket, privilege: Privilege | None) -> None:
    os.setsid()
    linux.name_process("sandboxd-keeper")
    # The pid comes first, so that systemd makes the scope while we read the rest.
    packets.send(daemon, Status(keeper=os.getpid()).model_dump())
    if request := packets.receive(daemon):
        Keeper(Spec.model_validate(request), privilege).run(daemon)


class Keeper:
    def __init__(self, spec: Spec, privilege: Privilege | None) -> None:
        self._spec = spec
        self._privilege = privilege
        self._paths = SandboxPaths(spec.root)
        self._cgroup: Path | None = None
        self._poll = select.poll()
        self._handlers: dict[int, Callable[[], None]] = {}
        self._daemons: list[socket.socket] = []
        self._holders: dict[int, int] = {}
        self._deadlines: dict[Result, float] = {}
        self._kill_at = math.inf
        self._leader_gone = False
        strengths = ["scope"] * bool(spec.identity.unit) + ["pidns"] * bool(privilege)
        containment = "+".join(strengths) or "subreaper"
        self._status = Status(
            keeper=os.getpid(), containment=containment, stop_grace=spec.settings.stop_grace
        )

    def run(self, daemon: socket.socket) -> None:
        self._attend(daemon)
        try:
            listener = packets.listen(self._paths.keeper_socket)
            self._watch(listener.fileno(), lambda: self._attend(listener.accept()[0]))
            # Whatever starts before the daemon's word would escape the scope.
            if (word := packets.receive(daemon)) and "go" in word:
                self._start()
                self._loop()
        except errors.SandboxdError as error:
            self._fail(error)
        except OSError as error:
            self._fail(errors.StartFailed(f"The sandbox could not be set up: {error}."))
        finally:
            kill_descendants()
            files.sweep(self._spec.identity, self._paths)
            if self._cgroup:
                cgroups.kill(self._cgroup)

    def _start(self) -> None:
        spec = self._spec
        log = BoundedLog(self._paths)
        if spec.identity.unit:
            cgroup = cgroups.of_process(os.getpid())
            # Never kill a cgroup that is not ours.
            self._cgroup = cgroup if cgroup and cgroup.name == spec.identity.unit else None
        signals = self._catch_signals()
        if spec.holder and not self._hold(spec.holder):
            raise errors.StartFailed("The process that asked for the sandbox has exited.")
        files.prepare(spec.identity, self._paths)
        number, self._reservation = display.claim(self._paths.x_socket)
        self._status.display = f":{number}"
        display.write_cookie(self._paths.xauthority, number)

        linux.become_subreaper()
        if self._privilege:
            namespaces.prepare_for_init(self._privilege)
        self._reports, theirs = packets.pair()
        if (pid := os.fork()) == 0:
            signal.set_wakeup_fd(-1)
            for sock in (self._reports, *self._daemons):
                sock.close()
            for fd in (*signals, *self._holders.values(), *self._handlers):
                with contextlib.suppress(OSError):
                    os.close(fd)
            init.main(spec, self._status.display, self._privilege, self._cgroup, theirs, log)
        theirs.close()
        self._status.leader = pid
        self._watch(self._reports.fileno(), self._hear_leader)
        self._watch(os.pidfd_open(pid), self._leader_exited)
        if spec.settings.runtime_max:
            elapsed = time.time() - spec.identity.timestamp
            self._deadlines[Result.TIMEOUT] = time.monotonic() + spec.settings.runtime_max - elapsed
        if spec.settings.memory_max and self._cgroup:
            events = os.open(self._cgroup / "memory.events", os.O_RDONLY)
            self._watch(events, lambda: self._check_memory(events), select.POLLPRI)
        self._publish()

    def _loop(self) -> None:
        while not self._leader_gone and time.monotonic() < self._kill_at:
            wait = min([self._kill_at, *self._deadlines.values()]) - time.monotonic()
            # One event at a time: a handler may close a descriptor that a later one reuses.
            for fd, _ in self._poll.poll(min(max(wait, 0), 86400) * 1000)[:1]:
                self._handlers[fd]()
            for result, deadline in list(self._deadlines.items()):
                if deadline <= time.monotonic():
                    self._stop(result)

    def _watch(self, fd: int, handler: Callable[[], None], events: int = select.POLLIN) -> None:
        self._handlers[fd] = handler
        self._poll.register(fd, events)

    def _forget(self, fd: int) -> None:
        del self._handlers[fd]
        self._poll.unregister(fd)

    def _catch_signals(self) -> tuple[int, int]:
        """Registered before the leader's descriptors, so that a stop is not mistaken for the crash it causes."""
        pipe = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(pipe[1])
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)

        def stop() -> None:
            os.read(pipe[0], 64)
            overdue = self._deadlines.get(Result.TIMEOUT, math.inf) <= time.monotonic()
            self._stop(Result.TIMEOUT if overdue else Result.STOPPED)

        self._watch(pipe[0], stop)
        return pipe

    def _attend(self, daemon: socket.socket) -> None:
        self._daemons.append(daemon)
        self._watch(daemon.fileno(), lambda: self._hear_daemon(daemon))
        packets.send(daemon, self._status.model_dump())

    def _hear_daemon(self, daemon: socket.socket) -> None:
        match packets.receive(daemon):
            case None:
                self._forget(daemon.fileno())
                self._daemons.remove(daemon)
                daemon.close()
            case {"hold": int(pid)}:
                self._hold(pid)
                packets.send(daemon, self._status.model_dump() | {"answer": True})
            case {"release": int(pid)}:
                self._drop(pid, Result.RELEASED, 0)
                packets.send(daemon, self._status.model_dump() | {"answer": True})
            case {"stop": str(result)}:
                self._stop(result)

    def _hold(self, pid: int) -> bool:
        if pid not in self._holders:
            try:
                self._holders[pid] = os.pidfd_open(pid)
            except ProcessLookupError:
                return False
            self._watch(
                self._holders[pid], lambda: self._drop(pid, Result.ABANDONED, self._spec.settings.linger)
            )
            self._status.holders = list(self._holders)
        self._deadlines.pop(Result.ABANDONED, None)
        return True

    def _drop(self, pid: int, result: Result, linger: float) -> None:
        if (pidfd := self._holders.pop(pid, None)) is None:
            return
        self._forget(pidfd)
        os.close(pidfd)
        self._status.holders = list(self._holders)
        if self._spec.identity.held and not self._holders:
            if linger:
                self._deadlines[result] = time.monotonic() + linger
            else:
                self._stop(result)
        self._publish()

    def _hear_leader(self) -> None:
        match packets.receive(self._reports):
            case None:
                self._forget(self._reports.fileno())
            case {"ready": dict(facts)} if self._status.state == "opening":
                self._status = self._status.model_copy(update=facts | {"state": "running"})
                self._publish()
            case {"changed": dict(facts)}:
                self._status = self._status.model_copy(update=facts)
                self._publish()
            case {"failed": list(error)}:
                self._fail(errors.unpack(error))
            case {"stop": str(result)}:
                self._stop(result)

    def _leader_exited(self) -> None:
        self._leader_gone = True
        self._stop(Result.LEADER_DIED)

    def _check_memory(self, events: int) -> None:
        if cgroups.counters(os.pread(events, 4096, 0).decode()).get("oom_kill"):
            self._stop(Result.OOM_KILL)

    def _fail(self, error: errors.SandboxdError) -> None:
        self._status.error = errors.pack(error)
        self._stop(Result.START_FAILED)

    def _stop(self, result: str) -> None:
        self._deadlines.clear()
        if self._status.state == "closing":
            return
        # Before the desktop is up there is no app to give time to.
        grace = self._spec.settings.stop_grace if self._status.state == "running" else 0
        self._kill_at = time.monotonic() + grace
        self._status.state = "closing"
        self._status.result = str(result)
        if self._status.leader:
            send_signal(self._status.leader, signal.SIGTERM)
        self._publish()

    def _publish(self) -> None:
        for daemon in self._daemons:
            packets.send(daemon, self._status.model_dump())
