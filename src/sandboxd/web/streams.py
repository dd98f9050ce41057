"""The dashboard's WebSockets. Each does work only for as long as a page keeps it open."""

import asyncio
import base64
import contextlib
import functools
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from dbus_fast import Message, MessageType
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from sandboxd.daemon import api, oversight
from sandboxd.daemon.client import Properties, Supervisor, paths_of
from sandboxd.daemon.direct import leader_of
from sandboxd.errors import SandboxdError
from sandboxd.system import bus as dbus

_USAGE_INTERVAL = 2.0
_LEAST_INTERVAL = 0.1
_LONG_POLL = 600
_TILE_WIDTH = 560
_CHUNK = 1 << 18


def _stream(serve: Callable[[WebSocket], Awaitable[None]]) -> Callable[[WebSocket], Awaitable[None]]:
    @functools.wraps(serve)
    async def endpoint(page: WebSocket) -> None:
        await page.accept()
        with contextlib.suppress(WebSocketDisconnect, OSError, EOFError):
            try:
                await serve(page)
            except SandboxdError as error:
                if _is_open(page):
                    await page.send_json({"error": str(error)})
            if _is_open(page):
                await page.close()

    return endpoint


@_stream
async def state(page: WebSocket) -> None:
    """Every sandbox's report: at each change, and every few seconds for its usage."""
    changed = asyncio.Event()

    def notice(message: Message) -> None:
        is_routine = message.member == "PropertiesChanged" and list(message.body[1]) == ["LastActivity"]
        if message.message_type is MessageType.SIGNAL and not is_routine:
            changed.set()

    async def report(supervisor: Supervisor) -> None:
        while True:
            changed.clear()
            await page.send_json({"sandboxes": await oversight.survey(supervisor)})
            await asyncio.sleep(_LEAST_INTERVAL)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), _USAGE_INTERVAL)

    async with Supervisor.connect(page.app.state.system) as supervisor:
        supervisor.bus.add_message_handler(notice)
        await dbus.ask_bus(
            supervisor.bus, "AddMatch", "s", f"type='signal',path_namespace='{api.MANAGER_PATH}'"
        )
        await _until_one_ends(report(supervisor), _listen(page, lambda: None))


@_stream
async def live(page: WebSocket) -> None:
    """One sandbox's timeline as it changes, and its next frame each time the page asks for one."""
    is_tile = "tile" in page.query_params
    wanted = asyncio.Event()

    async def timeline() -> None:
        revision = 0
        while True:
            news = await leader.request("timeline", {"since": revision, "wait": _LONG_POLL})
            revision = news["revision"]
            await page.send_json({"entries": news["entries"][-1:] if is_tile else news["entries"]})
            await asyncio.sleep(_LEAST_INTERVAL)

    async def frames() -> None:
        request: dict[str, Any] = {"wait": _LONG_POLL} | ({"width": _TILE_WIDTH} if is_tile else {})
        while await wanted.wait():
            if frame := await leader.request("frame", request):
                wanted.clear()
                request["since"] = frame["version"]
                await page.send_bytes(base64.b64decode(frame["data"]))

    async with leader_of(await _sandbox(page)) as leader:
        await _until_one_ends(timeline(), frames(), _listen(page, wanted.set))


@_stream
async def vnc(page: WebSocket) -> None:
    """The sandbox decides what a viewer may do: its view socket ignores input, and control needs a takeover."""
    files = paths_of(await _sandbox(page))
    path = files.control_socket if "control" in page.query_params else files.view_socket
    reader, writer = await asyncio.open_unix_connection(path, limit=_CHUNK)

    async def to_page() -> None:
        while data := await reader.read(_CHUNK):
            await page.send_bytes(data)

    async def to_sandbox() -> None:
        while data := (await page.receive()).get("bytes"):
            writer.write(data)
            await writer.drain()

    with contextlib.closing(writer):
        await _until_one_ends(to_page(), to_sandbox())


async def _sandbox(page: WebSocket) -> Properties:
    async with Supervisor.connect(page.app.state.system) as supervisor:
        return await supervisor.sandbox(page.query_params.get("name", ""))


async def _listen(page: WebSocket, on_message: Callable[[], None]) -> None:
    while (await page.receive())["type"] != "websocket.disconnect":
        on_message()


def _is_open(page: WebSocket) -> bool:
    return page.client_state is page.application_state is WebSocketState.CONNECTED


async def _until_one_ends(*jobs: Coroutine[Any, Any, None]) -> None:
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    done.pop().result()
