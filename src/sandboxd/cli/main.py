"""The command group. Each command's module loads only when it is used."""

import gc
import importlib
from typing import Any

import click

from sandboxd import __version__, errors

# Where each command is defined, in the order of the help text.
COMMANDS = {
    "mcp": "mcp:mcp",
    "setup": "setup:setup",
    "doctor": "doctor:doctor",
    "list": "inspect:list_",
    "status": "inspect:status",
    "logs": "logs:logs",
    "create": "lifecycle:create",
    "stop": "lifecycle:stop",
    "run": "execute:run",
    "exec": "execute:exec_",
    "call": "work:call",
    "screenshot": "work:screenshot",
    "ui": "supervise:ui",
    "watch": "supervise:watch",
    "takeover": "supervise:takeover",
    "handback": "supervise:handback",
    "recordings": "replay:recordings",
    "replay": "replay:replay",
    "daemon": "daemon:daemon",
    "bus-address": "daemon:bus_address",
    "completion": "completion:completion",
}

EXIT_CODES: dict[type[errors.SandboxdError], int] = {
    errors.InvalidArgs: 2,
    errors.SandboxExists: 3,
    errors.NoSuchSandbox: 4,
    errors.LimitsExceeded: 5,
    errors.Disconnected: 6,
}
_INTERRUPTED = 130


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            import difflib

            if not ctx.resilient_parsing and (
                close := difflib.get_close_matches(cmd_name.lower(), COMMANDS, 2)
            ):
                ctx.fail(f"No such command {cmd_name!r}. Did you mean {' or '.join(map(repr, close))}?")
            return None
        module, _, name = COMMANDS[cmd_name].partition(":")
        # Modules stay to the end. Searching them for garbage, now and at exit, is a fifth of a short command.
        gc.disable()
        command: click.Command = getattr(importlib.import_module(f"sandboxd.cli.{module}"), name)
        gc.freeze()
        gc.enable()
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except errors.SandboxdError as error:
            click.echo(f"sandboxd: {error}", err=True)
            ctx.exit(EXIT_CODES.get(type(error), 1))
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except BrokenPipeError:
            raise  # click ends quietly.
        except OSError as error:
            about = f"{error.filename}: " if error.filename else ""
            click.echo(f"sandboxd: {about}{error.strerror or 'No answer in time'}.", err=True)
            ctx.exit(1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s")
def cli() -> None:
    """A private Linux desktop for every AI agent conversation."""
