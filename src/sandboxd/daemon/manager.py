"""The set of live sandboxes."""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, Literal

import psutil
from pydantic import ValidationError

from sandboxd import paths
from sandboxd.daemon.forks import ForkServer
from sandboxd.daemon.request import Request, check_name, make_spec
from sandboxd.daemon.sandbox import Admission, Sandbox, explain
from sandboxd.errors import LimitsExceeded, NoSuchSandbox, SandboxExists
from sandboxd.leader import files
from sandboxd.leader.spec import Identity, Result
from sandboxd.system.systemd import Systemd

_REMEMBERED_ENDINGS = 1024
_SESSION_VARIABLES = ("DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "SSH_AUTH_SOCK")

Change = Literal["new", "adopted", "changed", "removed"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ending:
    id: str
    result: str
    next_ref: int


class Manager:
    def __init__(self, systemd: Systemd | None, forks: ForkServer, maximum: int) -> None:
        self.maximum = maximum
        self.sandboxes: dict[str, Sandbox] = {}
        self.endings: dict[str, Ending] = {}
        """How the last sandbox of each name ended."""
        self.observers: list[Callable[[Change, Sandbox], None]] = []
        self.admit: Admission | None = None
        self._systemd = systemd
        self._forks = forks
        self._tasks: set[asyncio.Task[None]] = set()

    async def adopt(self) -> None:
        """Take over the sandboxes that are alive, and remove what is left of the others."""
        paths.sandboxes_dir().mkdir(0o700, exist_ok=True)
        await asyncio.gather(
            *(self._adopt(paths.SandboxPaths(root)) for root in paths.sandboxes_dir().iterdir())
        )
        if self._systemd:
            known = {sandbox.identity.unit for sandbox in self.sandboxes.values()}
            for unit in set(await self._systemd.units("sandboxd-*-????????.scope")) - known:
                await self._systemd.remove(unit)

    def get(self, name: str) -> Sandbox:
        if sandbox := self.sandboxes.get(name):
            return sandbox
        raise NoSuchSandbox(f"There is no sandbox named {name!r:.300}.", "`sandboxd list` shows them.")

    def of_process(self, pid: int) -> Sandbox:
        # A keeper is a subreaper, so it stays the ancestor of all that its sandbox runs.
        with contextlib.suppress(psutil.Error):
            line = {pid, *(parent.pid for parent in psutil.Process(pid).parents())}
            for sandbox in self.sandboxes.values():
                if sandbox.status.keeper in line - {0}:
                    return sandbox
        raise NoSuchSandbox(f"Process {pid} is in no sandbox.")

    async def create(self, request: Request) -> Sandbox:
        sandbox, created = await self.acquire(request)
        if not created:
            raise SandboxExists(
                f"A sandbox named {request.name!r} exists.", "Stop it, or choose another name."
            )
        return sandbox

    async def acquire(self, request: Request) -> tuple[Sandbox, bool]:
        """The running sandbox of this name, held by the request's holder, and whether it is new."""
        while True:
            sandbox = self.sandboxes.get(request.name)
            if sandbox is None:
                check_name(request.name)
                session = await self._session_environment()
                if request.name not in self.sandboxes:
                    sandbox = self._start(request, session)
                    await sandbox.running()
                    return sandbox, True
            elif sandbox.status.state == "closing":
                await sandbox.gone.wait()
            else:
                await sandbox.running()
                if request.holder is None or await sandbox.hold(request.holder):
                    return sandbox, False

    def _start(self, request: Request, session: dict[str, str]) -> Sandbox:
        self._check_room()
        spec = make_spec(request, session, scoped=self._systemd is not None)
        if ending := self.endings.get(request.name):
            spec.first_ref = max(spec.first_ref, ending.next_ref)
        sandbox = Sandbox(spec.identity, self._systemd, self._changed)
        sandbox.next_ref = spec.first_ref
        self._add("new", sandbox, sandbox.start(spec, self._forks, self.admit))
        return sandbox

    def _check_room(self) -> None:
        live = [sandbox for sandbox in self.sandboxes.values() if sandbox.status.state != "closing"]
        if len(live) >= self.maximum:
            idlest = sorted(live, key=lambda sandbox: sandbox.last_activity)[:5]
            listed = ", ".join(f"{each.name!r} ({time.time() - each.last_activity:.0f} s)" for each in idlest)
            raise LimitsExceeded(
                f"All {self.maximum} sandboxes are taken. Idle the longest: {listed}.",
                "Stop one with `sandboxd stop NAME`, or raise max_sandboxes and restart the daemon.",
            )

    async def _session_environment(self) -> dict[str, str]:
        """The daemon may be older than the graphical session, so the user manager knows better."""
        session = await self._systemd.environment() if self._systemd else {}
        return dict(os.environ) | {name: session[name] for name in _SESSION_VARIABLES if name in session}

    async def _adopt(self, found: paths.SandboxPaths) -> None:
        try:
            identity = Identity.model_validate_json(found.identity.read_bytes())
        except (OSError, ValidationError):
            files.sweep(None, found)
            return
        sandbox = Sandbox(identity, self._systemd, self._changed)
        if await sandbox.adopt():
            self._add("adopted", sandbox, sandbox.follow())
        else:
            await sandbox.follow()
            self._retire(sandbox)

    def _add(self, change: Change, sandbox: Sandbox, life: Coroutine[Any, Any, None]) -> None:
        async def live() -> None:
            try:
                await life
            finally:
                del self.sandboxes[sandbox.name]
                self._retire(sandbox)

        self.sandboxes[sandbox.name] = sandbox
        self._announce(change, sandbox)
        log.info(
            "%s %r",
            "Starting" if change == "new" else "Adopted",
            sandbox.name,
            extra={"sandbox": sandbox.name},
        )
        task = asyncio.create_task(live())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _retire(self, sandbox: Sandbox) -> None:
        status = sandbox.status
        if status.state != "closing":
            return  # The daemon is leaving, not the sandbox.
        if status.result != Result.START_FAILED:
            self.endings.pop(sandbox.name, None)
            self.endings[sandbox.name] = Ending(sandbox.identity.id, status.result, sandbox.next_ref)
            if len(self.endings) > _REMEMBERED_ENDINGS:
                del self.endings[next(iter(self.endings))]
        reason = status.error[1] if status.error else explain(status.result)
        log.info("Removed %r: %s", sandbox.name, reason, extra={"sandbox": sandbox.name})
        self._announce("removed", sandbox)
        sandbox.gone.set()

    def _changed(self, sandbox: Sandbox) -> None:
        if self.sandboxes.get(sandbox.name) is sandbox:
            self._announce("changed", sandbox)

    def _announce(self, change: Change, sandbox: Sandbox) -> None:
        for observer in self.observers:
            observer(change, sandbox)
