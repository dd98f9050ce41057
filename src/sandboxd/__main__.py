"""The `sandboxd` executable."""

import sys


def main() -> None:
    # MCP clients wait for these two forms at every start, so they skip loading the command-line library.
    match sys.argv[1:]:
        case ["mcp"] | ["mcp", "--sandbox", _]:
            from sandboxd.gateway import relay

            relay.main(*sys.argv[3:])
        case _:
            from sandboxd.cli.main import cli

            cli(prog_name="sandboxd")


if __name__ == "__main__":
    main()
