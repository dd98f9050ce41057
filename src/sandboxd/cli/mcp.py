"""The MCP server that clients run."""

from pathlib import Path
from typing import Any

import click

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.option("--sandbox", metavar="NAME", help="Send every call to this sandbox, which is made if need be.")
@click.option("--http", metavar="HOST:PORT", help="Serve Streamable HTTP at /mcp instead.")
@click.option(
    "--token-file",
    type=_FILE,
    help="Holds the bearer token. Without it or SANDBOXD_HTTP_TOKEN, one is made and printed.",
)
@click.option("--tls-cert", type=_FILE, help="A PEM certificate chain, for HTTPS.")
@click.option("--tls-key", type=_FILE, help="Its key, if that is in another file.")
@click.option("--insecure", is_flag=True, help="Allow plain HTTP beyond loopback.")
@click.option("--lease", metavar="TIME", help="How long a sandbox outlives its last call, such as 10min.")
def mcp(sandbox: str | None, http: str | None, **http_flags: Any) -> None:
    """Serve MCP on stdin and stdout, or over HTTP."""
    if http is not None:
        from sandboxd.web import mcp as server

        server.main(http, sandbox, **http_flags)
    elif given := [name for name, value in http_flags.items() if value]:
        raise click.UsageError(f"--{given[0].replace('_', '-')} needs --http.")
    else:
        from sandboxd.gateway import relay

        relay.main(sandbox)
