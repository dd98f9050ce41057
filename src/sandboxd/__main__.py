"""The `sandboxd` executable."""

import io
import os
import sys


def _settle_stdio() -> None:
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        stream = getattr(sys, name)
        if stream is None:
            # It is closed, so the next socket would get its number and be taken for it.
            setattr(sys, name, open(os.devnull, "w" if number else "r"))  # noqa: SIM115
            os.set_inheritable(number, True)
        elif name == "stdout" and isinstance(stream, io.TextIOWrapper):
            # Names and titles can hold characters that the locale lacks.
            stream.reconfigure(errors="replace")


def main() -> None:
    _settle_stdio()
    try:
        _dispatch()
    except KeyboardInterrupt:
        # It came while a command was still loading.
        sys.exit(130)


def _dispatch() -> None:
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
