"""Running and finding the daemon."""

import sys

import click


@click.command()
@click.option("--embedded", is_flag=True, hidden=True)
def daemon(embedded: bool) -> None:
    """Run the supervisor in the foreground."""
    from sandboxd.daemon import main

    sys.exit(main.run(embedded))


@click.command("bus-address")
def bus_address() -> None:
    """Print the daemon's D-Bus address, starting it if need be."""
    from sandboxd.daemon import launch

    click.echo(launch.bus_address())
