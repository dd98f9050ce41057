"""Watching a sandbox, and stepping in."""

import asyncio
import contextlib
import os
import shlex
import signal
import subprocess
from pathlib import Path

import click

from sandboxd.cli.names import find, name_argument
from sandboxd.cli.options import system_flag, uses_system, with_supervisor
from sandboxd.daemon import oversight
from sandboxd.daemon.client import Supervisor, paths_of
from sandboxd.errors import NoSuchSandbox, SandboxdError, StartFailed

_VIEWER_OPTIONS = ("-RemoteResize=0", "-AlertOnFatalError=0", "-AcceptClipboard=0", "-SendClipboard=0")


@click.command()
@name_argument
@click.option("--control", is_flag=True, help="Take over, and hand back when the window closes.")
@with_supervisor
async def watch(supervisor: Supervisor, name: str, control: bool) -> None:
    """Open a view-only window on a sandbox."""
    from sandboxd import settings
    from sandboxd.desktop import parts

    sandbox = await find(supervisor, name)
    files, chosen = paths_of(sandbox), settings.load(os.environ)
    parts.VNC_SERVER.locate(chosen)
    viewer = [parts.VNC_VIEWER.locate(chosen), *_VIEWER_OPTIONS]
    if not os.environ.get("DISPLAY"):
        raise StartFailed("There is no screen to open a window on: DISPLAY is not set.", "Use `sandboxd ui`.")
    if not control:
        await _view([*viewer, "-ViewOnly"], files.view_socket)
        return
    await oversight.take_over(supervisor, sandbox["Name"])
    try:
        await _view(viewer, files.control_socket)
    finally:
        # A new connection, as the daemon may have been restarted meanwhile.
        with contextlib.suppress(NoSuchSandbox):
            async with Supervisor.connect(uses_system()) as again:
                await oversight.hand_back(again, sandbox["Name"])


async def _view(viewer: list[str], socket: Path) -> None:
    process = await asyncio.create_subprocess_exec(
        *viewer, socket, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, process.kill)
    said = (await process.communicate())[1].decode(errors="replace").strip()
    # The viewer also fails when the sandbox ends or is handed back, which is no fault of ours.
    if (process.returncode or 0) > 0 and "pixel format" not in said:
        raise SandboxdError(
            f"The viewer could not show the sandbox. It said: {' '.join(said.split())[-160:]!r}.",
            "Check DISPLAY, and see `sandboxd logs NAME`.",
        )


@click.command()
@name_argument
@with_supervisor
async def takeover(supervisor: Supervisor, name: str) -> None:
    """Refuse the agent's actions until you hand back."""
    sandbox = await find(supervisor, name)
    await oversight.take_over(supervisor, sandbox["Name"])
    quoted = shlex.quote(sandbox["Name"])
    how = (
        "its window"
        if sandbox["Backend"] == "xephyr"
        else f"`sandboxd watch --control {quoted}` or `sandboxd ui`"
    )
    click.echo(f"You have {sandbox['Name']}; the agent can look but not act.")
    click.echo(f"Work in {how}, then run `sandboxd handback {quoted}`.")


@click.command()
@name_argument
@with_supervisor
async def handback(supervisor: Supervisor, name: str) -> None:
    """Give a sandbox back to its agent."""
    sandbox = await find(supervisor, name)
    await oversight.hand_back(supervisor, sandbox["Name"])
    click.echo(f"The agent has {sandbox['Name']} {'again' if sandbox['TakenOver'] else 'already'}.")


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="PORT", help="By default a free one."
)
@click.option("--open/--no-open", "browse", default=None, help="Open a browser. By default, from a terminal.")
@system_flag
def ui(port: int, browse: bool | None) -> None:
    """Serve the dashboard on this machine, until interrupted."""
    from sandboxd.web import server

    if browse is None:
        browse = os.isatty(1) and bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    server.run(port, browse, uses_system(), click.echo)
