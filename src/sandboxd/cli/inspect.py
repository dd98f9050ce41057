"""Looking at sandboxes."""

import json
import re

import click

from sandboxd.cli.options import with_supervisor
from sandboxd.daemon.client import Supervisor


@click.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@with_supervisor
async def list_(supervisor: Supervisor, as_json: bool) -> None:
    """List the sandboxes."""
    rows = [
        {re.sub(r"(?<!^)(?=[A-Z])", "_", key).lower(): value for key, value in sandbox.items()}
        for sandbox in await supervisor.sandboxes()
    ]
    if as_json:
        click.echo(json.dumps(rows, indent=2))
        return
    for row in rows:
        click.echo("\t".join(str(row[key]) for key in ("name", "state", "display", "containment")))
