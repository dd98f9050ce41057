"""What the commands that talk to the daemon share."""

import asyncio
import functools
import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Concatenate, ParamSpec, TypeVar

import click

from sandboxd.daemon.client import Supervisor, callers_options

P = ParamSpec("P")
T = TypeVar("T")

_SYSTEM = "sandboxd.system"

# Each flag is the setting of the same name.
_SANDBOX_FLAGS = (
    click.option("--screen", metavar="WxH", help="Size of the desktop."),
    click.option("--backend", metavar="auto|xephyr|xvfb", help="A window on your screen, or headless."),
    click.option("--confinement", metavar="desktop|strict", help="What apps can reach."),
    click.option("--network/--no-network", default=None, help="Whether apps have the network."),
    click.option("--profile", metavar="NAME", help="A home folder that keeps logins."),
    click.option("--record/--no-record", default=None, help="Keep a recording for `sandboxd replay`."),
    click.option("--memory-max", metavar="SIZE", help="Memory limit, such as 2G."),
    click.option("--tasks-max", metavar="N", help="Limit on processes and threads."),
    click.option("--cpu-quota", metavar="PERCENT", help="CPU limit, in percent of one core."),
    click.option("--runtime-max", metavar="TIME", help="Stop the sandbox after this long, such as 2h."),
)


def _note_system(context: click.Context, _: click.Parameter, given: bool) -> None:
    context.meta[_SYSTEM] = given


system_flag = click.option(
    "--system", is_flag=True, expose_value=False, callback=_note_system, help="Use the system instance."
)


def uses_system() -> bool:
    return bool(click.get_current_context().meta.get(_SYSTEM))


def with_supervisor(command: Callable[Concatenate[Supervisor, P], Awaitable[T]]) -> Callable[P, T]:
    """Connects for a command, which also gets the flag --system, or for a step of one that has the flag."""

    @system_flag
    @functools.wraps(command)
    def connected(*arguments: P.args, **keywords: P.kwargs) -> T:
        async def run() -> T:
            async with Supervisor.connect(uses_system()) as supervisor:
                return await command(supervisor, *arguments, **keywords)

        return asyncio.run(run())

    return connected


def sandbox_flags(command: Callable[P, T]) -> Callable[P, T]:
    for flag in reversed(_SANDBOX_FLAGS):
        command = flag(command)
    return command


def sandbox_options(
    client: str, flags: Mapping[str, Any], defaults: Mapping[str, str] = {}
) -> dict[str, Any]:
    """The D-Bus options for these flags. They travel as variables, so that the daemon alone parses settings."""
    variables = {f"SANDBOXD_{name.upper()}": str(value) for name, value in flags.items() if value is not None}
    return callers_options(client, {**defaults, **os.environ, **variables})
