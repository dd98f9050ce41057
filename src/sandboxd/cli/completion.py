"""Shell completion."""

import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's completion script."""
    script = get_completion_class(shell)
    assert script
    click.echo(script(context.find_root().command, {}, "sandboxd", "_SANDBOXD_COMPLETE").source())
