"""The MCP server that clients run."""

import click


@click.command()
@click.option("--sandbox", metavar="NAME", help="Send every call to this sandbox, which is made if need be.")
def mcp(sandbox: str | None) -> None:
    """Serve MCP on stdin and stdout."""
    from sandboxd.gateway import relay

    relay.main(sandbox)
