"""One X connection, served by the event loop."""

import asyncio
import contextlib
import importlib
import logging
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from Xlib import X, Xatom, error, ext
from Xlib.display import Display
from Xlib.protocol import event, request

from sandboxd.errors import ToolError

log = logging.getLogger(__name__)

_SERVER_DEADLINE = 5.0

# python-xlib would import these while it connects, in each sandbox rather than once in the fork server.
for _module in ("support.unix_connect", *(f"ext.{name}" for _, name in vars(ext)["__extensions__"])):
    importlib.import_module(f"Xlib.{_module}")


class _EventQueue(list[Any]):
    """python-xlib also queues events while it waits for a reply, which leaves the socket unreadable."""

    def __init__(self, on_event: Callable[[], None]) -> None:
        super().__init__()
        self._on_event = on_event

    def append(self, item: Any) -> None:
        if not self:
            self._on_event()
        super().append(item)


class Connection:
    """Requests are made directly on `display`. Events go to listeners and wake whoever is in `until`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._loop = asyncio.get_running_loop()
        self._listeners: dict[int, list[Callable[[Any], None]]] = defaultdict(list)
        self._waiters: list[asyncio.Future[None]] = []
        """Woken in order, so that calls which come together reach the screen lock as they came."""
        # Without the protocol, python-xlib would retry over TCP.
        self.display: Any = Display(f"unix/{name}")
        self.display.set_error_handler(self._ignore)
        self._events = self.display.display.event_queue = _EventQueue(self._dispatch_soon)
        self.root = self.display.screen().root
        self.own_window = self.root.create_window(
            -1, -1, 1, 1, 0, 0, X.InputOnly, override_redirect=True, event_mask=X.PropertyChangeMask
        )
        self._probes_sent = self._probes_seen = 0
        self.listen(X.PropertyNotify, self._on_probe)
        self._fd = self.display.fileno()
        self._loop.add_reader(self._fd, self._read)

    def close(self) -> None:
        self._loop.remove_reader(self._fd)
        with contextlib.suppress(error.ConnectionClosedError):
            self.display.close()

    @property
    def is_lost(self) -> bool:
        return self.display.display.socket_error is not None

    def atom(self, name: str) -> int:
        return int(self.display.get_atom(name))

    def window(self, window_id: int) -> Any:
        return self.display.create_resource_object("window", window_id)

    def owns(self, resource_id: int) -> bool:
        info = self.display.display.info
        return bool(resource_id & ~info.resource_id_mask == info.resource_id_base)

    def listen(self, event_type: int, listener: Callable[[Any], None]) -> None:
        self._listeners[event_type].append(listener)

    def ask(self, kind: Any, **fields: Any) -> Any:
        """Queue a request, so that many share one round trip. `answer` gives its reply."""
        return kind(display=self.display.display, defer=True, **fields)

    def ask_property(self, window_id: int, name: str, words: int = 1024) -> Any:
        return self.ask(
            request.GetProperty,
            delete=False,
            window=window_id,
            property=self.atom(name),
            type=X.AnyPropertyType,
            long_offset=0,
            long_length=words,
        )

    def send_message(self, to: Any, about: int, kind: str, data: list[int], mask: int = 0) -> None:
        message = event.ClientMessage(
            window=about, client_type=self.atom(kind), data=(32, [*data, 0, 0, 0, 0, 0][:5])
        )
        to.send_event(message, event_mask=mask)
        self.display.flush()

    def sync(self) -> None:
        """Return once the server has done all we asked and the listeners have heard all it did before."""
        answer(self.ask(request.GetInputFocus))
        self._dispatch()

    async def check(self) -> None:
        """Like `sync`, but refuses instead of blocking the process if the server is stopped or grabbed."""
        # An event rather than a reply, which another task's request could read without waking us.
        self._probes_sent += 1
        probe = self._probes_sent
        self.own_window.change_property(Xatom.WM_NAME, Xatom.STRING, 8, b"")
        self.display.flush()
        if not await self.until(lambda: self._probes_seen >= probe, _SERVER_DEADLINE):
            raise ToolError("The X server does not answer.", "An app may have grabbed it. Try again shortly.")

    async def until(self, condition: Callable[[], object], timeout: float) -> bool:
        """Wait for a condition that is tested whenever the server sends something."""
        deadline = self._loop.time() + timeout
        while not condition():
            if self._loop.time() >= deadline:
                return False
            waiter = self._loop.create_future()
            self._waiters.append(waiter)
            timer = self._loop.call_at(deadline, _resolve, waiter)
            try:
                await waiter
            finally:
                timer.cancel()
                self._waiters.remove(waiter)
            self.display.display.check_for_error()
        return True

    def wake(self) -> None:
        """Have those in `until` test their conditions again."""
        for waiter in self._waiters:
            _resolve(waiter)

    def _on_probe(self, change: Any) -> None:
        self._probes_seen += change.window == self.own_window

    def _read(self) -> None:
        try:
            self.display.pending_events()
        except error.ConnectionClosedError:
            self._loop.remove_reader(self._fd)
            self._events.clear()
        self._dispatch()
        self.wake()

    def _dispatch_soon(self) -> None:
        self._loop.call_soon(self._dispatch)

    def _dispatch(self) -> None:
        while self._events:
            received = self._events.pop(0)
            for listener in self._listeners[received.type & 0x7F]:
                listener(received)
            self.wake()

    @staticmethod
    def _ignore(fault: error.XError, _request: object) -> None:
        # A window can go at any moment, and then a request about it fails.
        log.debug("X error: %s", fault)


def answer(asked: Any) -> Any:
    """The reply to `Connection.ask`, or None if the window has gone."""
    try:
        asked.reply()
    except error.XError:
        return None
    return asked


def property_value(asked: Any) -> Any:
    """Bytes or a sequence of numbers. Empty if the property or its window is missing."""
    reply = answer(asked)
    return reply.value[1] if reply and reply.property_type else b""


def _resolve(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)
