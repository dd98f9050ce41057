"""A sandbox on this machine: held over D-Bus, and called on its own MCP socket."""

import asyncio
import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sandboxd.cli.options import sandbox_options
from sandboxd.daemon import launch
from sandboxd.daemon.client import Supervisor
from sandboxd.errors import Disconnected
from sandboxd.model import Reply
from sandboxd.sdk.connection import Connection, NotSent, as_reply
from sandboxd.sdk.holds import holds
from sandboxd.sdk.link import Info, Options

CLIENT = "python"
# Headless, as a program may want hundreds. It is in use for as long as it is open, however idle.
_DEFAULTS = {"SANDBOXD_BACKEND": "xvfb", "SANDBOXD_EMPTY_TIMEOUT": "0"}


class LocalLink:
    def __init__(self, name: str | None, options: Options | None) -> None:
        """Without options it only attaches: it neither makes nor holds the sandbox."""
        self._name = f"{CLIENT}-{secrets.token_hex(6)}" if name is None else name
        self._options = None if options is None else _bus_options(options)
        self._socket = ""
        self._connection: Connection | None = None
        self._connecting = asyncio.Lock()

    async def open(self) -> Info:
        if self._options:
            await holds.add(self._name)
        async with Supervisor.connect() as supervisor:
            created = await supervisor.acquire(self._name, self._options) if self._options else False
            found = await supervisor.sandbox(self._name)
        self._socket = found["McpSocket"]
        await self._reconnect(None)
        return Info(
            name=self._name,
            created=created,
            size=(found["Width"], found["Height"]),
            display=found["Display"],
            home=Path(found["Home"]),
            workspace=Path(found["Workspace"]),
            containment=found["Containment"],
        )

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> Reply:
        connection = self._connection
        assert connection
        try:
            result = await connection.call(tool, arguments)
        except NotSent:
            result = await (await self._reconnect(connection)).call(tool, arguments)
        reply = as_reply(result)
        if reply.is_error and not os.path.exists(self._socket):
            raise self._ended("ended, and the call may or may not have taken effect")
        return reply

    async def close(self) -> None:
        async with self._connecting:
            self._socket = ""
            if self._connection:
                await self._connection.close()
        if self._options:
            await holds.remove(self._name)

    def hurry(self) -> None:
        """A start takes a fraction of a second as it is."""

    def viewer(self) -> "LocalLink":
        return LocalLink(self._name, None)

    async def _reconnect(self, broken: Connection | None) -> Connection:
        """A sandbox outlives a daemon. Its socket's path is its own, so this never reaches a namesake."""
        async with self._connecting:
            if self._connection is None or self._connection is broken:
                if broken:
                    await broken.close()
                    await asyncio.to_thread(launch.ensure_running)
                try:
                    self._connection = await Connection.open(self._socket, CLIENT)
                except NotSent:
                    if os.path.isdir(os.path.dirname(self._socket)):
                        raise
                    raise self._ended("has ended") from None
            return self._connection

    def _ended(self, how: str) -> Disconnected:
        return Disconnected(f"The sandbox {self._name!r} {how}.", "Saved files remain. Open a new sandbox.")


def _bus_options(options: Options) -> dict[str, Any]:
    flags: dict[str, Any] = {"linger": 0} | {
        key: value for key, value in options.items() if value is not None
    }
    if isinstance(flags.get("screen"), tuple | list):
        flags["screen"] = "x".join(map(str, flags["screen"]))
    workspace = flags.pop("workspace", None)
    chosen = sandbox_options(CLIENT, flags, _DEFAULTS)
    return chosen | ({"Workspace": os.path.abspath(os.path.expanduser(workspace))} if workspace else {})
