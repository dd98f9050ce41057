"""`AsyncSandbox`, and `Sandbox`, which runs one on a background loop."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Coroutine, Generator
from typing import Any, Self, Unpack

from PIL.Image import Image

from sandboxd.errors import Disconnected, InvalidArgs, SandboxdError
from sandboxd.sdk.background import background
from sandboxd.sdk.link import Info, Link, Options, check_options
from sandboxd.sdk.local import LocalLink
from sandboxd.sdk.methods import Tools
from sandboxd.sdk.results import Result, ToolFailed, as_image, checked

__all__ = ["AsyncSandbox", "Result", "Sandbox", "SandboxdError", "ToolFailed"]

# A loop refers to its tasks weakly, and a sandbox lives until it is closed even if its object is dropped.
_open: set["AsyncSandbox"] = set()


class AsyncSandbox(Tools[Coroutine[Any, Any, Result], Coroutine[Any, Any, Image]]):
    """A desktop that lives until it is closed or this process ends. Start it with `async with` or `await`.

    With a name, it is the sandbox of that name, which is made if need be. Calls may overlap and be cancelled.
    """

    def __init__(self, name: str | None = None, **options: Unpack[Options]) -> None:
        check_options(options)
        self._use(LocalLink(name, options))

    @staticmethod
    def attach(name: str) -> "AsyncSandbox":
        """A sandbox that exists. Its life does not depend on this object."""
        box = AsyncSandbox.__new__(AsyncSandbox)
        box._use(LocalLink(name, None))
        return box

    def _use(self, link: Link) -> None:
        self._link = link
        self._info: Info | None = None
        self._opening: asyncio.Task[Info] | None = None
        self._closing: asyncio.Task[None] | None = None

    @property
    def info(self) -> Info:
        if self._info is None:
            raise InvalidArgs(
                "This sandbox has not been started.", "Use `async with` or `await` on it first."
            )
        return self._info

    @property
    def name(self) -> str:
        return self.info.name

    async def call(self, tool: str, /, **arguments: Any) -> Result:
        """Run a tool by its name. Raises ToolFailed if it fails, and Disconnected if the desktop is lost."""
        name = self.name
        if self._closing:
            raise _closed(name)
        given = {key: value for key, value in arguments.items() if value is not None}
        try:
            return checked(await self._link.call(tool, given))
        except Disconnected:
            if self._closing:
                raise _closed(name) from None
            raise

    async def close(self) -> None:
        """Let go of the sandbox. If nobody else holds it, it is gone when this returns."""
        if self._opening:
            self._closing = self._closing or asyncio.create_task(self._close(self._opening))
            await asyncio.shield(self._closing)

    async def _close(self, opening: Awaitable[Info]) -> None:
        # A start that is under way would otherwise take its hold after the release.
        try:
            await opening
        except Exception:
            with contextlib.suppress(SandboxdError):
                await self._link.close()
        else:
            await self._link.close()
        finally:
            _open.discard(self)

    async def _picture(self, tool: str, /, **arguments: Any) -> Image:
        return as_image(await self.call(tool, **arguments))

    async def __aenter__(self) -> Self:
        if self._closing:
            raise InvalidArgs("A sandbox that was closed cannot be opened again.", "Make a new one.")
        _open.add(self)
        self._opening = self._opening or asyncio.create_task(self._link.open())
        try:
            self._info = await asyncio.shield(self._opening)
        except BaseException:
            self._link.hurry()
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    def __repr__(self) -> str:
        state = "closed" if self._closing else "open" if self._info else "not started"
        return f"<Sandbox {f'{self.name!r} ' if self._info else ''}{state}>"

    def _repr_jpeg_(self) -> bytes | None:
        """A notebook shows the screen. It cannot await, so this takes a way of its own."""
        if self._closing or not self._info:
            return None
        viewer = AsyncSandbox.__new__(AsyncSandbox)
        viewer._use(self._link.viewer())
        with Sandbox._around(viewer) as box:
            return box._repr_jpeg_()


class Sandbox(Tools[Result, Image]):
    """A desktop that lives until it is closed or this process ends. It is up when this returns.

    With a name, it is the sandbox of that name, which is made if need be. Threads may share it.
    """

    def __init__(self, name: str | None = None, **options: Unpack[Options]) -> None:
        self._start(AsyncSandbox(name, **options))

    @staticmethod
    def attach(name: str) -> "Sandbox":
        """A sandbox that exists. Its life does not depend on this object."""
        return Sandbox._around(AsyncSandbox.attach(name))

    @staticmethod
    def _around(inner: AsyncSandbox) -> "Sandbox":
        box = Sandbox.__new__(Sandbox)
        box._start(inner)
        return box

    def _start(self, inner: AsyncSandbox) -> None:
        self._inner = inner
        self._pid = os.getpid()
        self._background = background()
        self._background.join(self)
        self._is_open = True
        try:
            self._background.wait(inner.__aenter__())
        except BaseException:
            self.close()
            raise

    @property
    def info(self) -> Info:
        return self._inner.info

    @property
    def name(self) -> str:
        return self._inner.name

    def call(self, tool: str, /, **arguments: Any) -> Result:
        """Run a tool by its name. Raises ToolFailed if it fails, and Disconnected if the desktop is lost."""
        if not self._is_open:
            raise _closed(self.name)
        if self._pid != os.getpid():
            raise _not_ours(self.name)
        return self._background.wait(self._inner.call(tool, **arguments))

    def close(self) -> None:
        """Let go of the sandbox. If nobody else holds it, it is gone when this returns."""
        was_open, self._is_open = self._is_open, False
        if was_open and self._pid == os.getpid():
            try:
                self._background.wait(self._inner.close())
            finally:
                self._background.leave(self)

    def _picture(self, tool: str, /, **arguments: Any) -> Image:
        return as_image(self.call(tool, **arguments))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        raise _not_ours(self.name)

    def __repr__(self) -> str:
        return repr(self._inner)

    def _repr_jpeg_(self) -> bytes | None:
        """A notebook shows the screen."""
        return self.call("screenshot", scope="screen").pictures[0].data if self._is_open else None


def _closed(name: str) -> Disconnected:
    return Disconnected(f"The sandbox {name!r} was closed.", "Open a new one.")


def _not_ours(name: str) -> InvalidArgs:
    return InvalidArgs(
        "A Sandbox object works only in the process that made it.",
        f"Use Sandbox.attach({name!r}) in another.",
    )
