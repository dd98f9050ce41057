"""Making and ending sandboxes."""

import asyncio
import contextlib
from typing import Any

import click

from sandboxd.cli.names import complete, find
from sandboxd.cli.options import sandbox_flags, sandbox_options, with_supervisor
from sandboxd.daemon.client import Supervisor
from sandboxd.errors import NoSuchSandbox


@click.command()
@click.argument("name")
@sandbox_flags
@with_supervisor
async def create(supervisor: Supervisor, /, name: str, **flags: Any) -> None:
    """Start a sandbox that lives until it is stopped."""
    await supervisor.create(name, sandbox_options("cli", flags))
    click.echo(f"Created {name} on display {(await supervisor.sandbox(name))['Display']}.")


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=complete)
@click.option("--all", "everything", is_flag=True, help="Stop every sandbox.")
@with_supervisor
async def stop(supervisor: Supervisor, names: tuple[str, ...], everything: bool) -> None:
    """End sandboxes and everything in them. Saved files stay."""
    if bool(names) == everything:
        raise click.UsageError("Give names, or --all.")
    chosen = await supervisor.sandboxes() if everything else [await find(supervisor, name) for name in names]

    async def end(name: str) -> None:
        with contextlib.suppress(NoSuchSandbox):
            await supervisor.terminate(name)
        click.echo(f"Stopped {name}.")

    await asyncio.gather(*map(end, {sandbox["Name"] for sandbox in chosen}))
