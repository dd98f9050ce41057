"""The MCP server: it lists the tools without a desktop, and hands calls to whoever routes them."""

import functools
import itertools
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import mcp_types as types
from mcp.server import Server, ServerRequestContext
from mcp.shared.exceptions import MCPError

from sandboxd import __version__
from sandboxd.tools import catalogue

Progress = Callable[[str], Awaitable[None]]
Route = Callable[[str, Mapping[str, Any], str, Mapping[str, Any], Progress], Awaitable[dict[str, Any]]]
"""From the client's name, `_meta`, the tool and its arguments to the result."""


@functools.cache
def listing() -> types.ListToolsResult:
    return types.ListToolsResult.model_validate({"tools": catalogue.listing()})


def build(route: Route, show_life: Callable[[], None]) -> Server[Any]:
    async def list_tools(_: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        return listing()

    async def call_tool(
        context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if call.name not in catalogue.TOOLS:
            message = f"There is no tool {call.name!r:.80}. The tools are {', '.join(catalogue.TOOLS)}."
            raise MCPError(code=types.INVALID_PARAMS, message=message)
        beats = itertools.count(1)

        async def progress(doing: str) -> None:
            show_life()
            await context.session.report_progress(next(beats), message=doing or None)

        known = context.session.client_params
        client = known.client_info.name if known else "mcp"
        result = await route(client, context.meta or {}, call.name, call.arguments or {}, progress)
        return types.CallToolResult.model_validate(result)

    server: Server[Any] = Server(
        "sandboxd",
        version=__version__,
        instructions=catalogue.INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    # The default is tracing, which costs time on every call and has no exporter here.
    server.middleware.clear()
    return server
