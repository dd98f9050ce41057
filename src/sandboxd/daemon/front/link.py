"""The front's link to one user's daemon."""

import asyncio
from typing import Any

from dbus_fast import DBusError, ErrorType, Message, MessageType
from dbus_fast.aio import MessageBus

from sandboxd.errors import InvalidArgs

# The bus lets the front await 128 replies in all, so a daemon that hangs must not take many.
_CALLS_AT_ONCE = 8
# The bus drops a connection that sends over 32 MiB at once, and the front adds to what it passes on.
_LARGEST_MESSAGE = 1 << 24


def checked(message: Message) -> Message:
    if len(message._marshall(False)) > _LARGEST_MESSAGE:
        raise InvalidArgs(f"A message cannot exceed {_LARGEST_MESSAGE >> 20} MiB.")
    return message


class Link:
    def __init__(self, bus: MessageBus, address: str, names: list[str]) -> None:
        self.address = address
        self.names = set(names)
        """Of the sandboxes that count towards the cap."""
        self.uid: int | None = None
        self.user = ""
        self._bus = bus
        self._slots = asyncio.Semaphore(_CALLS_AT_ONCE)

    async def forward(self, call: Message, path: str, body: list[Any], deadline: float) -> Message:
        """The daemon's reply to a call, made at this path with these arguments. Raises its error."""
        signature = f"{call.signature}s"
        passed = checked(
            Message(
                self.address,
                path,
                call.interface,
                call.member,
                signature=signature,
                body=[*body, call.sender],
            )
        )
        try:
            async with asyncio.timeout(deadline):
                await self._slots.acquire()
                # The bus counts a call until its reply comes, however soon we give up.
                pending = asyncio.ensure_future(self._bus.call(passed))
                pending.add_done_callback(lambda _: self._slots.release())
                reply = await asyncio.shield(pending)
        except TimeoutError:
            raise DBusError(ErrorType.NO_REPLY, f"The daemon of {self.user} does not answer.") from None
        if reply.message_type is MessageType.ERROR:
            raise DBusError(reply.error_name or ErrorType.FAILED, str(reply.body[0]) if reply.body else "")
        return reply
