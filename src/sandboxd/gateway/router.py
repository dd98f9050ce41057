"""Sends each tool call of one connection to its conversation's sandbox."""

import functools
import json
import secrets
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sandboxd import paths, settings
from sandboxd.daemon.manager import Manager
from sandboxd.daemon.request import Request
from sandboxd.daemon.sandbox import Sandbox, explain
from sandboxd.errors import Disconnected, SandboxdError
from sandboxd.gateway import conversations
from sandboxd.gateway.transport import Transport

_REMEMBERED_SANDBOXES = 1024


@dataclass
class Caller:
    """The process at the other end of a connection."""

    pid: int
    environment: Mapping[str, str] = field(default_factory=dict)
    workspace: str = ""
    pinned: str | None = None
    """The name of the one sandbox that all its calls go to."""
    bound: Sandbox | None = None
    """The same, for a connection to a sandbox's own socket, which neither holds nor replaces it."""


class Router:
    def __init__(self, manager: Manager, caller: Caller, transport: Transport) -> None:
        self._manager = manager
        self._caller = caller
        self._transport = transport

    async def call(
        self,
        client: str,
        meta: Mapping[str, Any],
        tool: str,
        arguments: Mapping[str, Any],
        progress: Callable[[str], Awaitable[None]],
    ) -> dict[str, Any]:
        """The tool's result in MCP's form."""
        remarks: list[str] = []
        try:
            sandbox = self._caller.bound or await self._acquire(client, meta, remarks)
            await sandbox.running()
            result = await self._forward(sandbox, {"tool": tool, "arguments": arguments}, progress)
        except SandboxdError as error:
            result = {"content": [{"type": "text", "text": str(error)}], "isError": True}
        result["content"][:0] = [{"type": "text", "text": remark} for remark in remarks]
        return result

    def own_sandbox(self) -> Sandbox | None:
        return self._manager.sandboxes.get(self._transport.notes.get("own", ""))

    @functools.cached_property
    def _session_keys(self) -> tuple[str, ...]:
        return settings.load(self._caller.environment).session_keys

    async def _acquire(self, client: str, meta: Mapping[str, Any], remarks: list[str]) -> Sandbox:
        caller = self._caller
        flags = {}
        if caller.pinned is not None:
            name = caller.pinned
        elif meta and (conversation := conversations.root_id(meta, self._session_keys)):
            name = conversations.sandbox_name(client, conversation)
        else:
            name = self._transport.notes.get("own") or f"{paths.slug(client)}-{secrets.token_hex(4)}"
            self._transport.note("own", name)
            flags["linger"] = 0
        request = Request(name, caller.pid, caller.environment, caller.workspace, client, flags)
        request.first_ref = self._recall(name)[1]
        sandbox, created = await self._manager.acquire(request)

        known, ending = self._recall(name)[0], self._manager.endings.get(name)
        if known is None and created and ending:
            known = ending.id
        if known and known != sandbox.identity.id:
            why = explain(ending.result) if ending else "it ended while the daemon was not running"
            remarks.append(
                f"Your previous desktop is gone: {why}. This is a new one. The old windows and refs no longer "
                "exist; saved files do."
            )
        self._remember(sandbox, sandbox.identity.id)
        return sandbox

    async def _forward(
        self, sandbox: Sandbox, call: dict[str, Any], progress: Callable[[str], Awaitable[None]]
    ) -> dict[str, Any]:
        sandbox.touch()
        try:
            result: dict[str, Any] = await sandbox.request("call", call, progress)
        except Disconnected:
            if sandbox.status.state == "closing":
                self._remember(sandbox, "")  # The error tells of the loss.
            raise
        sandbox.next_ref = max(sandbox.next_ref, result.pop("nextRef"))
        self._remember(sandbox, sandbox.identity.id)
        return result

    def _recall(self, name: str) -> tuple[str | None, int]:
        """The id of the desktop that this connection last used under a name, and its next ref."""
        note = self._transport.notes.get(_key(name))
        return tuple(json.loads(note)) if note else (None, 1)

    def _remember(self, sandbox: Sandbox, known_as: str) -> None:
        notes = self._transport.notes
        next_ref = max(sandbox.next_ref, self._recall(sandbox.name)[1])
        self._transport.note(_key(sandbox.name), json.dumps([known_as, next_ref]))
        if len(notes) > _REMEMBERED_SANDBOXES:
            self._transport.note(next(key for key in notes if key.startswith(_key(""))), "")


def _key(name: str) -> str:
    return f"sandbox-{name.encode(errors='surrogateescape').hex()}"
