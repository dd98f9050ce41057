"""Whose turn it is at the screen: the agent's, or a person's."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from contextvars import ContextVar
from dataclasses import dataclass, field

from sandboxd.errors import ToolError
from sandboxd.leader.presence import Presence

_GRACE = 1.0
"""How long an action that is under way may go on after a takeover."""


@dataclass(eq=False)
class Turn:
    """One tool call."""

    limit: asyncio.Timeout
    refused: bool = False
    over: asyncio.Event = field(default_factory=asyncio.Event)


_turn: ContextVar[Turn] = ContextVar("turn")


class Turns:
    def __init__(self, presence: Presence | None, patience: float) -> None:
        self.taken_over = False
        self._presence = presence
        self._patience = patience
        self._acting: set[Turn] = set()

    @contextlib.asynccontextmanager
    async def of_agent(self) -> AsyncIterator[Turn]:
        """Around each call. Raises TimeoutError if a takeover cuts it short."""
        async with asyncio.timeout(None) as limit:
            turn = Turn(limit)
            _turn.set(turn)
            try:
                yield turn
            finally:
                self._acting.discard(turn)
                turn.over.set()

    async def gate(self) -> None:
        """Before each action."""
        turn = _turn.get()
        is_free = self.taken_over or not self._presence or await self._presence.gone(self._patience)
        if self.taken_over or not is_free:
            turn.refused = True
            raise ToolError(
                "A person has taken over this desktop."
                if self.taken_over
                else f"A person has been using this desktop's window for over {self._patience:g} s.",
                "This action was not done. Reading still works. Try again later, or ask them to hand it back.",
            )
        self._acting.add(turn)

    async def take_over(self) -> None:
        """Returns once no action is under way."""
        self.taken_over = True
        acting = list(self._acting)
        for turn in acting:
            if turn.limit.when() is None:
                turn.limit.reschedule(asyncio.get_running_loop().time() + _GRACE)
        for turn in acting:
            await turn.over.wait()

    def hand_back(self) -> None:
        self.taken_over = False
