"""Naming a sandbox on the command line: by a prefix, or with the Tab key."""

import contextlib

import click

from sandboxd.cli.options import with_supervisor
from sandboxd.daemon import api, launch
from sandboxd.daemon.client import Properties, Supervisor
from sandboxd.errors import SandboxdError


async def find(supervisor: Supervisor, prefix: str) -> Properties:
    (name,) = await supervisor.call(api.MANAGER_PATH, api.MANAGER, "FindSandbox", "s", prefix)
    return await supervisor.sandbox(name)


def complete(context: click.Context, _: click.Parameter, incomplete: str) -> list[str]:
    # A press of Tab must neither start a daemon nor print an error.
    with contextlib.suppress(SandboxdError), context.scope(cleanup=False):
        if launch.is_running():
            return [name for name in _names() if name.startswith(incomplete)]
    return []


@with_supervisor
async def _names(supervisor: Supervisor) -> list[str]:
    return [sandbox["Name"] for sandbox in await supervisor.sandboxes()]


name_argument = click.argument("name", shell_complete=complete)
