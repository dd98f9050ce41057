"""Using a live sandbox's tools from the shell."""

import base64
import json
import sys
from pathlib import Path
from typing import Any

import click

from sandboxd.cli import output
from sandboxd.cli.names import find, name_argument
from sandboxd.cli.options import with_supervisor
from sandboxd.daemon.client import Supervisor
from sandboxd.daemon.direct import leader_of
from sandboxd.errors import InvalidArgs
from sandboxd.model import Picture
from sandboxd.sdk.connection import Connection, as_reply

_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
_EXAMPLE = """Quote it for the shell, as in '{"command": "xterm"}'."""


def _complete_tool(_: click.Context, __: click.Parameter, incomplete: str) -> list[str]:
    from sandboxd.tools.catalogue import TOOLS

    return [name for name in TOOLS if name.startswith(incomplete)]


@click.command()
@name_argument
@click.argument("tool", shell_complete=_complete_tool)
@click.argument("arguments", metavar="[JSON]", default="{}")
@click.option("-o", "--output", "file", type=_FILE, help="Save the reply's last picture here.")
@output.json_flag
@with_supervisor
async def call(
    supervisor: Supervisor, name: str, tool: str, arguments: str, file: Path | None, as_json: bool
) -> None:
    """Call a tool, as an agent would.

    JSON is an object with the tool's arguments; - reads it from stdin.
    """
    given = _parse(sys.stdin.buffer.read() if arguments == "-" else arguments)
    sandbox = await find(supervisor, name)
    async with await Connection.open(sandbox["McpSocket"], "cli") as connection:
        result = await connection.call(tool, given)
    reply = as_reply(result)
    pictures = [part for part in reply.content if isinstance(part, Picture)]
    if as_json:
        output.print_json(result)
    else:
        for text in (part for part in reply.content if isinstance(part, str)):
            click.echo(output.harmless(text), err=reply.is_error or str(file) == "-")
        if pictures and not file:
            click.echo(output.dim("The reply has a picture; -o FILE saves it."), err=True)
    if pictures and file:
        _save(pictures[-1].data, file)
    if reply.is_error:
        raise click.exceptions.Exit(1)


@click.command()
@name_argument
@click.option(
    "-o", "--output", "file", type=_FILE, required=True, help="A .png or .jpg file; - is PNG on stdout."
)
@with_supervisor
async def screenshot(supervisor: Supervisor, name: str, file: Path) -> None:
    """Save a picture of the whole screen."""
    if str(file) != "-" and file.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InvalidArgs(f"Cannot tell the format from the name {str(file)!r}.", "End it in .png or .jpg.")
    async with leader_of(await find(supervisor, name)) as leader:
        frame = await leader.request("frame", {"lossless": not file.suffix.lower().startswith(".j")})
    _save(base64.b64decode(frame["data"]), file)


def _parse(text: str | bytes) -> dict[str, Any]:
    try:
        given = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidArgs(f"The arguments are not JSON: {error}.", _EXAMPLE) from None
    if not isinstance(given, dict):
        raise InvalidArgs("The arguments are not a JSON object.", _EXAMPLE)
    return given


def _save(picture: bytes, file: Path) -> None:
    if str(file) != "-":
        file.write_bytes(picture)
    elif sys.stdout.isatty():
        raise InvalidArgs(
            "A picture cannot be printed on a terminal.", "Give -o FILE, or redirect the output."
        )
    else:
        click.echo(picture, nl=False)
