"""Many calls in flight on one D-Bus connection, at the cost of one future a batch."""

import asyncio
from collections.abc import Iterable
from typing import Any

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus

from sandboxd.a11y.protocol import Call


class Batch:
    """Calls that were sent together. A call that failed leaves None among the results."""

    def __init__(self) -> None:
        self.results: list[Any] = []
        self.missing = 0
        self._waiter: asyncio.Future[None] | None = None

    async def wait(self, timeout: float) -> None:
        """Return when every reply is in, or when the time is up."""
        if not self.missing:
            return
        loop = asyncio.get_running_loop()
        self._waiter = loop.create_future()
        timer = loop.call_later(timeout, self._wake)
        try:
            await self._waiter
        finally:
            timer.cancel()

    def deliver(self, index: int, result: Any) -> None:
        self.results[index] = result
        self.missing -= 1
        if not self.missing:
            self._wake()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)


class Channel:
    """A connection to the bus, or straight to one app."""

    def __init__(self, bus: MessageBus) -> None:
        self.bus = bus
        self._pending: dict[int, tuple[Batch, int]] = {}
        bus.add_message_handler(self._receive)

    @property
    def idle(self) -> bool:
        return not self._pending

    def send(self, destination: str | None, calls: Iterable[tuple[str, Call]]) -> Batch:
        """Send each call to its object path, at once."""
        batch = Batch()
        bus, results = self.bus, batch.results
        for path, (interface, member, signature, body) in calls:
            if bus.connected:
                serial = bus.next_serial()
                self._pending[serial] = batch, len(results)
                batch.missing += 1
                message = Message(
                    destination,
                    path,
                    interface,
                    member,
                    signature=signature,
                    body=body,
                    serial=serial,
                    validate=False,
                )
                bus.send(message).add_done_callback(_ignore_failure)
            results.append(None)
        return batch

    def close(self) -> None:
        """Disconnect. Calls that still wait have failed."""
        if self.bus.connected:
            self.bus.disconnect()
        while self._pending:
            batch, index = self._pending.popitem()[1]
            batch.deliver(index, None)

    def _receive(self, message: Message) -> bool:
        waiting = self._pending.pop(message.reply_serial, None)
        if waiting is None:
            return False
        result: Any = None
        if message.message_type is MessageType.METHOD_RETURN:
            result = message.body[0] if len(message.body) == 1 else message.body
            if type(result) is Variant:
                result = result.value
        waiting[0].deliver(waiting[1], result)
        return True


def _ignore_failure(sent: "asyncio.Future[None]") -> None:
    """A write fails only when the peer has gone, and that is noticed on the bus."""
    sent.exception()
