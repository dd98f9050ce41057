"""Running and finding the daemon."""

import sys

import click


@click.command()
@click.option(
    "--system", is_flag=True, help="Serve every user on the system bus, each through their own daemon."
)
@click.option("--embedded", is_flag=True, hidden=True)
def daemon(system: bool, embedded: bool) -> None:
    """Run the supervisor in the foreground."""
    if system:
        import asyncio

        from sandboxd.daemon.front.server import serve

        sys.exit(asyncio.run(serve()))

    from sandboxd.daemon import main

    sys.exit(main.run(embedded))


@click.command("bus-address")
def bus_address() -> None:
    """Print the daemon's D-Bus address, starting it if need be."""
    from sandboxd.daemon import launch

    click.echo(launch.bus_address())
