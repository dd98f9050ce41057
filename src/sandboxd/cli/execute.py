"""Running a command inside a sandbox, on this process's own stdin, stdout and stderr."""

import asyncio
import contextlib
import json
import os
import re
import secrets
import signal
import socket
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import click

from sandboxd.cli.names import find, name_argument
from sandboxd.cli.options import sandbox_flags, sandbox_options, system_flag, with_supervisor
from sandboxd.daemon.client import Properties, Supervisor, paths_of
from sandboxd.errors import Disconnected, NoSuchSandbox
from sandboxd.system import packets
from sandboxd.system.processes import readable

_FORWARDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
_COMMAND = click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
_FLAGS_END_AT_COMMAND = {"allow_interspersed_args": False}


@click.command(context_settings=_FLAGS_END_AT_COMMAND)
@sandbox_flags
@click.option("-s", "--server-args", metavar="ARGS", default="", help="As for xvfb-run; only -screen counts.")
@click.option("-a", "-d", "--auto-servernum", "--auto-display", is_flag=True, hidden=True, expose_value=False)
@click.option(
    "-n", "-e", "-w", "--server-num", "--error-file", multiple=True, hidden=True, expose_value=False
)
@system_flag
@_COMMAND
def run(command: tuple[str, ...], server_args: str, **flags: Any) -> None:
    """Run a command on a desktop of its own. Nothing survives it.

    Like xvfb-run, it is headless, offers GLX, and keeps your environment.
    """
    if size := re.search(r"-screen\s+\d+\s+(\d+x\d+)", server_args):
        flags["screen"] = flags["screen"] or size[1]
    options = sandbox_options("run", flags, {"SANDBOXD_BACKEND": "xvfb", "SANDBOXD_GLX": "1"})
    name = f"run-{secrets.token_hex(4)}"
    sandbox = _acquire(name, options | {"LingerUSec": 0, "IdleTimeoutUSec": 0})
    try:
        status = asyncio.run(_execute(sandbox, command, os.environ, keep_environment=True))
    finally:
        # Our exit would end it too, but the caller should find it gone.
        with contextlib.suppress(NoSuchSandbox):
            _terminate(name)
    sys.exit(status)


@click.command("exec", context_settings=_FLAGS_END_AT_COMMAND)
@name_argument
@system_flag
@_COMMAND
def exec_(name: str, command: tuple[str, ...]) -> None:
    """Run a command in a live sandbox, as one of its apps."""
    command = command[1:] if command[0] == "--" else command
    if not command:
        raise click.UsageError("Missing the command.")
    terminal = {key: os.environ[key] for key in ("TERM", "COLORTERM") if key in os.environ}
    sys.exit(asyncio.run(_execute(_find(name), command, terminal, keep_environment=False)))


@with_supervisor
async def _acquire(supervisor: Supervisor, name: str, options: Mapping[str, Any]) -> Properties:
    await supervisor.acquire(name, options)
    return await supervisor.sandbox(name)


@with_supervisor
async def _find(supervisor: Supervisor, name: str) -> Properties:
    return await find(supervisor, name)


@with_supervisor
async def _terminate(supervisor: Supervisor, name: str) -> None:
    await supervisor.terminate(name)


async def _execute(
    sandbox: Properties, argv: Sequence[str], environment: Mapping[str, str], keep_environment: bool
) -> int:
    """The exit status, as a shell would give it. leader/commands.py is the other side."""
    request = {
        "argv": argv,
        "cwd": os.readlink("/proc/self/cwd"),
        "environment": dict(environment),
        "keep_environment": keep_environment,
    }
    outcome = None
    with contextlib.suppress(OSError), packets.connect(paths_of(sandbox).exec_socket) as leader:
        for number in _FORWARDED:
            asyncio.get_running_loop().add_signal_handler(number, packets.send, leader, {"signal": number})
        with open(os.memfd_create("request"), "w") as file:
            json.dump(request, file)
            file.flush()
            socket.send_fds(leader, [b"+"], [0, 1, 2, file.fileno()])
        await readable(leader.fileno())
        outcome = packets.receive(leader)
    if outcome is None:
        raise Disconnected(f"The sandbox {sandbox['Name']!r} ended before the command did.")
    if "error" in outcome:
        click.echo(f"sandboxd: {outcome['error']}", err=True)
    status: int = outcome["status"]
    return status if status >= 0 else 128 - status
