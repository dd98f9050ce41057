"""Registering sandboxd with a client."""

from collections.abc import Callable

import click

from sandboxd.cli.setup import dsh, servers
from sandboxd.cli.setup.systemd import UserUnits
from sandboxd.cli.setup.target import Target

TARGETS: dict[str, Callable[[], Target]] = {
    "dsh": dsh.Harness,
    "claude-code": servers.claude_code,
    "codex": servers.codex,
    "gemini": servers.gemini,
    "cursor": servers.cursor,
    "opencode": servers.opencode,
    "systemd": UserUnits,
}


@click.command()
@click.argument("target", type=click.Choice(list(TARGETS), case_sensitive=False))
@click.option(
    "--print", "preview", is_flag=True, help="Show what would be run or written, and change nothing."
)
@click.option("--remove", is_flag=True, help="Undo the set-up.")
@click.option(
    "--profile",
    "profiles",
    multiple=True,
    metavar="NAME",
    help="For dsh: this profile, not web and headless.",
)
def setup(target: str, preview: bool, remove: bool, profiles: tuple[str, ...]) -> None:
    """Register sandboxd with a client."""
    if preview and remove:
        raise click.UsageError("Give --print or --remove, not both.")
    if profiles and target != "dsh":
        raise click.UsageError("Only dsh has profiles.")
    chosen = dsh.Harness(profiles) if profiles else TARGETS[target]()
    click.echo(chosen.preview() if preview else chosen.remove() if remove else chosen.install())
