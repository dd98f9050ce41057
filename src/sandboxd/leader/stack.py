"""Bringing up a desktop's programs in order, and repairing or giving up when one dies."""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from typing import Any

from sandboxd.desktop import buses, parts, wm, xserver
from sandboxd.desktop.session import Session
from sandboxd.errors import StartFailed
from sandboxd.leader import confinement
from sandboxd.leader.spec import Result, Spec
from sandboxd.paths import SandboxPaths
from sandboxd.settings import Settings
from sandboxd.system.namespaces import Privilege
from sandboxd.system.processes import Program, Spawner, describe_exit

_REPAIRS, _REPAIR_WINDOW = 5, 60.0
_NOTICE_LAG = 0.1
"""i3 and the registry exit when X or the bus does, and may be noticed first."""

Starter = Callable[[Spawner, Settings, SandboxPaths], Awaitable[Program]]

log = logging.getLogger(__name__)


class Stack:
    def __init__(self, spec: Spec, paths: SandboxPaths, spawner: Spawner) -> None:
        self._spec = spec
        self._paths = paths
        self._spawner = spawner
        self._tasks: list[asyncio.Task[Any]] = []

    async def start(self, privilege: Privilege | None) -> Session:
        spec, paths, spawner = self._spec, self._paths, self._spawner
        display = spawner.environment["DISPLAY"]
        self._x = await xserver.start(
            spawner, spec.settings, paths, f"sandboxd: {spec.identity.name}", spec.host
        )
        self.backend = self._x.part.program.lower()
        self.exposures = confinement.apply(spec, paths, display, privilege)
        # From here on, nothing in this process can find the host's display or bus by mistake.
        os.environ.update(
            {name: spawner.environment[name] for name in ("DISPLAY", "XAUTHORITY", "TMPDIR", "HOME")}
        )
        os.environ.pop("DBUS_SESSION_BUS_ADDRESS", None)
        spawner.cwd = spec.identity.workspace
        os.chdir(spawner.cwd)

        # They start together, but are awaited in order, so that a failure is laid at the right door.
        starting_wm = asyncio.ensure_future(wm.start(spawner, spec.settings, paths))
        self._bus = await buses.start_bus(spawner, spec.settings, paths)
        starting_registry = asyncio.ensure_future(buses.start_registry(spawner, spec.settings, paths))
        await self._x.ready()
        async with self.blaming_the_dead():
            self._wm = await starting_wm
            self._registry = await starting_registry
        self._session = Session(
            display=display,
            bus_address=spawner.environment["DBUS_SESSION_BUS_ADDRESS"],
            i3_socket=paths.i3_socket,
            runtime_dir=paths.inside,
            settings=spec.settings,
            spawner=spawner,
            first_ref=spec.first_ref,
            service_pids={program.pid for program in (self._x.program, self._bus, self._wm, self._registry)},
        )
        return self._session

    @contextlib.asynccontextmanager
    async def blaming_the_dead(self) -> AsyncIterator[None]:
        """A client fails when its server dies, and then the server is the one to name."""
        try:
            yield
        except Exception:
            servers = {self._x.part: self._x.program, parts.DBUS: self._bus}
            endings = [asyncio.ensure_future(program.wait()) for program in servers.values()]
            await asyncio.wait(endings, timeout=_NOTICE_LAG, return_when=asyncio.FIRST_COMPLETED)
            for part, program in servers.items():
                if program.status is not None:
                    raise part.failure(describe_exit(program.status), program.output()) from None
            raise

    def supervise(self, notify: Callable[[str], None], stop: Callable[[Result], None]) -> None:
        async def essential(ending: Awaitable[object], result: Result) -> None:
            await ending
            stop(result)

        async def repairable(part: parts.Part, program: Program, start: Starter, result: Result) -> None:
            deaths: list[float] = []
            while len(deaths) < _REPAIRS:
                how = describe_exit(await program.wait())
                self._session.service_pids.discard(program.pid)
                deaths = [when for when in deaths if when > time.monotonic() - _REPAIR_WINDOW] + [
                    time.monotonic()
                ]
                log.warning("%s %s", part.program, how)
                try:
                    program = await start(self._spawner, self._spec.settings, self._paths)
                except (StartFailed, OSError) as error:
                    log.warning("%s", error)
                    break
                self._session.service_pids.add(program.pid)
                notify(f"{part.program} {how} and was restarted. Apps are intact; read the screen again.")
            await asyncio.wait(self._tasks[:2], timeout=_NOTICE_LAG, return_when=asyncio.FIRST_COMPLETED)
            stop(result)

        watches: list[Coroutine[Any, Any, None]] = [
            essential(self._x.program.wait(), Result.X_DIED),
            essential(self._bus.wait(), Result.BUS_DIED),
            repairable(parts.I3, self._wm, wm.start, Result.WM_DIED),
            repairable(parts.REGISTRY, self._registry, buses.start_registry, Result.REGISTRY_DIED),
        ]
        if self._x.window:
            watches.append(essential(self._x.window.closed(), Result.WINDOW_CLOSED))
        self._tasks = [asyncio.create_task(watch) for watch in watches]
