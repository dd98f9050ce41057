"""Many calls in flight on one D-Bus connection, at the cost of one future a batch."""

import asyncio
from collections.abc import Iterable
from typing import Any

from dbus_fast import Message, MessageType, Variant
from dbus_fast.aio import MessageBus

from sandboxd.a11y.protocol import Call

_CALLS_A_WRITE = 48
"""Few enough that the app starts on the first while we prepare the next."""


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
        bus, results, pending = self.bus, batch.results, self._pending
        if not bus.connected:
            results += (None for _ in calls)
            return batch
        messages = []
        for path, (interface, member, signature, body) in calls:
            serial = bus.next_serial()
            pending[serial] = batch, len(results)
            results.append(None)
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
            messages.append(message)
            if len(messages) == _CALLS_A_WRITE:
                self._write(messages)
                messages = []
        if messages:
            self._write(messages)
        return batch

    def _write(self, messages: list[Message]) -> None:
        """`bus.send` would spend a system call and a future on each, which is most of a reading's cost."""
        writer: Any = self.bus._writer
        writer.messages.append((b"".join([message._marshall(False) for message in messages]), None, None))
        if writer.buf is None and self.bus.connected:
            writer.write_callback(remove_writer=False)
            if writer.buf is not None and self.bus.connected:
                writer.loop.add_writer(writer.fd, writer.write_callback)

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
