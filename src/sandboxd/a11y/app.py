"""One application on the accessibility bus. It tells dead from hung, and never waits without a deadline."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Generator, Iterable
from typing import Any

import psutil
from dbus_fast import DBusFastError

from sandboxd.a11y import protocol, quirks
from sandboxd.a11y.channel import Batch, Channel
from sandboxd.a11y.protocol import Call
from sandboxd.errors import ToolError
from sandboxd.system import bus

# How long an app may give no answer: stopped, blocked on something, or computing.
_STOPPED_PATIENCE = 0.1
_BLOCKED_PATIENCE = 1.5
_BUSY_PATIENCE = 8.0
_OVERDUE_PATIENCE = 0.2
"""For one that still computes after it has missed a deadline."""
_MEMO_CAPACITY = 200_000
_ANNOUNCED = 200


class Unresponsive(ToolError):
    def __init__(self, app: "App") -> None:
        super().__init__(
            f"{app.name} (pid {app.pid}) is unresponsive.",
            "It may be busy or blocked by a dialog: wait, or look with screenshot.",
        )


class Answers:
    """Await this for the results of calls that are already on their way."""

    def __init__(self, app: "App", batch: Batch) -> None:
        self._app = app
        self._batch = batch

    def __await__(self) -> Generator[Any, None, list[Any]]:
        return self._app.collect(self._batch).__await__()


class App:
    def __init__(self, shared: Channel, bus_address: str, bus_name: str, pid: int) -> None:
        self.bus_name = bus_name
        self.pid = pid
        self.name = _process_name(pid)
        self.toolkit = quirks.UNKNOWN
        self.alive = True
        self.kinds: dict[str, tuple[str, frozenset[str]]] = {}
        """Role and interfaces by path. A path is never reused, and an object keeps its kind."""
        self.announced: deque[str] = deque(maxlen=_ANNOUNCED)
        """Paths among which its unlisted popups are."""
        self._shared = shared
        self._bus_address = bus_address
        self._reader = shared
        self._address: str | None = None
        self._actors: dict[Channel, frozenset[str]] = {}
        """Connections for actions, each with the windows that were open at its last one."""
        self._introduction = asyncio.Lock()
        self._overdue: Batch | None = None

    async def introduce(self) -> None:
        """Learn name and toolkit, and move to the app's own socket, which halves the cost of a call."""
        async with self._introduction:
            if self._address is not None:
                return
            name, toolkit, version = await self.ask_one(
                protocol.ROOT,
                protocol.NAME,
                protocol.getter("Application.ToolkitName"),
                protocol.getter("Application.Version"),
            )
            self.name = name or self.name
            self.toolkit = quirks.identify(toolkit or "", version or "", self.name)
            address = await self._own_address()
            self._reader = await self._connect(address)
            self._address = address
            for state in self.toolkit.popups_announced_by:
                rule = f"sender='{self.bus_name}',member='StateChanged',arg0='{state}'"
                self._shared.send(protocol.BUS, [(protocol.BUS_PATH, protocol.add_match(rule))])
                listen = protocol.listen_for(state, self.bus_name)
                self._shared.send(protocol.REGISTRY, [(protocol.REGISTRY_PATH, listen)])

    def ask(self, calls: Iterable[tuple[str, Call]]) -> Answers:
        """Send calls that only read."""
        if self._overdue and self._overdue.missing and self._status() != psutil.STATUS_RUNNING:
            raise Unresponsive(self)
        if len(self.kinds) > _MEMO_CAPACITY:
            self.kinds.clear()
        return Answers(self, self._reader.send(self.bus_name, calls))

    def ask_one(self, path: str, *calls: Call) -> Answers:
        return self.ask((path, call) for call in calls)

    async def act(self, path: str, call: Call) -> bool:
        """Send a call that changes something, once. False if the app declined it.

        A handler that opens a modal dialog runs until the dialog closes. GTK 3 replies first, and freezes
        if that connection is used or closed meanwhile. So a connection carries no further action while a
        window is open that came after its last. Qt holds back the reply, but answers later calls.
        """
        # This also keeps the call from a hung app, which would act on it much later.
        (tops,) = await self.ask_one(protocol.ROOT, protocol.CHILDREN)
        windows = frozenset(path for _, path in tops or ())
        free = (actor for actor, before in self._actors.items() if actor.idle and windows <= before)
        channel = next(free, None) or await self._connect(self._address or "")
        if channel is not self._shared:
            self._actors[channel] = windows
        action = channel.send(self.bus_name, [(path, call)])
        await action.wait(_STOPPED_PATIENCE)
        if action.missing:
            await self.ask_one(protocol.ROOT, protocol.ROLE)
        return bool(action.missing) or not self.alive or action.results[0] not in (None, False)

    async def collect(self, batch: Batch) -> list[Any]:
        heard = active = time.monotonic()
        while missing := batch.missing:
            await batch.wait(_STOPPED_PATIENCE)
            now = time.monotonic()
            if batch.missing < missing:
                heard = active = now
                continue
            status = self._status()
            if status == psutil.STATUS_RUNNING:
                active = now
            stopped = status in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP)
            patience = _OVERDUE_PATIENCE if self._overdue and self._overdue.missing else _BUSY_PATIENCE
            if stopped or now - active > _BLOCKED_PATIENCE or now - heard > patience:
                self._overdue = batch
                raise Unresponsive(self)
        return batch.results

    def close(self) -> None:
        self.alive = False
        self.kinds.clear()
        for channel in (self._reader, *self._actors):
            if channel is not self._shared:
                channel.close()

    async def _own_address(self) -> str:
        """Whoever asks for it counts as a screen reader while they stay on the bus, so a guest asks.

        For a screen reader ATK reports every change, and holds up each key until the registry has seen it.
        That wait never ends if a call is queued behind one that opened a modal dialog.
        """
        guest = await self._connect(self._bus_address)
        try:
            call = protocol.method("Application.GetApplicationBusAddress")
            (address,) = await self.collect(guest.send(self.bus_name, [(protocol.ROOT, call)]))
        finally:
            if guest is not self._shared:
                guest.close()
        return address or ""

    async def _connect(self, address: str) -> Channel:
        if address.startswith("unix:"):
            with contextlib.suppress(OSError, EOFError, DBusFastError):
                try:
                    async with asyncio.timeout(_BUSY_PATIENCE):
                        channel = Channel(await bus.connect(address))
                except TimeoutError:
                    raise Unresponsive(self) from None
                if self.alive:
                    return channel
                channel.close()
        return self._shared

    def _status(self) -> str:
        try:
            status = psutil.Process(self.pid).status()
        except psutil.Error:
            return psutil.STATUS_DEAD
        return psutil.STATUS_RUNNING if status == psutil.STATUS_DISK_SLEEP else status


def _process_name(pid: int) -> str:
    try:
        return psutil.Process(pid).name()
    except psutil.Error:
        return "The app"
