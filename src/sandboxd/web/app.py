"""The dashboard's pages and requests. It is a client of the daemon like any other."""

import asyncio
from typing import Literal

from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import BaseRoute, Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles

from sandboxd.daemon import oversight
from sandboxd.daemon.client import Supervisor, callers_options
from sandboxd.errors import InvalidArgs, NoSuchSandbox, SandboxdError
from sandboxd.web import novnc, recordings, streams


class Order(BaseModel):
    action: Literal["create", "stop", "takeover", "handback"]
    name: str
    screen: str = ""
    strict: bool = False
    record: bool = False


def build(system: bool) -> Starlette:
    routes: list[BaseRoute] = [
        Route("/", _index),
        Route("/orders", _obey, methods=["POST"]),
        Route("/recordings", _recordings),
        Route("/recordings/{id}", _replay),
        WebSocketRoute("/state", streams.state),
        WebSocketRoute("/live", streams.live),
        WebSocketRoute("/vnc", streams.vnc),
        Mount("/static", StaticFiles(directory=recordings.STATIC)),
    ]
    if folder := novnc.folder():
        routes.append(Mount("/novnc", StaticFiles(directory=folder, follow_symlink=True)))
    app = Starlette(routes=routes, exception_handlers={SandboxdError: _explain})
    app.state.system = system
    return app


async def _index(_: Request) -> Response:
    return FileResponse(recordings.STATIC / "index.html")


async def _obey(request: Request) -> Response:
    try:
        order = Order.model_validate_json(await request.body())
    except ValidationError as error:
        raise InvalidArgs(f"The request is malformed: {error.errors()[0]['msg']}.") from None
    async with Supervisor.connect(request.app.state.system) as supervisor:
        match order.action:
            case "create":
                wishes = {
                    "Screen": order.screen,
                    "Confinement": "strict" * order.strict,
                    "Record": order.record,
                }
                options = callers_options("dashboard") | {key: wish for key, wish in wishes.items() if wish}
                await supervisor.create(order.name, options | {"Backend": "xvfb"})
            case "stop":
                await supervisor.terminate(order.name)
            case "takeover":
                await oversight.take_over(supervisor, (await supervisor.sandbox(order.name))["Name"])
            case "handback":
                await oversight.hand_back(supervisor, (await supervisor.sandbox(order.name))["Name"])
    return JSONResponse({})


async def _recordings(_: Request) -> Response:
    return JSONResponse(await asyncio.to_thread(lambda: [each.summary() for each in recordings.every()]))


async def _replay(request: Request) -> Response:
    for recording in await asyncio.to_thread(recordings.every):
        if recording.files.root.name == request.path_params["id"]:
            return StreamingResponse(recording.page(), media_type="text/html")
    return PlainTextResponse("There is no such recording. It may have been deleted.\n", 404)


async def _explain(_: Request, error: Exception) -> Response:
    return JSONResponse({"error": str(error)}, 404 if isinstance(error, NoSuchSandbox) else 400)
