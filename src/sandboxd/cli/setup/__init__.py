"""Registering sandboxd with a client."""

from collections.abc import Callable

import click

from sandboxd.cli.setup.target import Target

TARGETS: dict[str, Callable[[], Target]] = {}


@click.command()
@click.argument("target", type=click.Choice(list(TARGETS), case_sensitive=False))
@click.option(
    "--print", "preview", is_flag=True, help="Show what would be run or written, and change nothing."
)
@click.option("--remove", is_flag=True, help="Undo the set-up.")
def setup(target: str, preview: bool, remove: bool) -> None:
    """Register sandboxd with a client."""
    if preview and remove:
        raise click.UsageError("Give --print or --remove, not both.")
    chosen = TARGETS[target]()
    click.echo(chosen.preview() if preview else chosen.remove() if remove else chosen.install())
