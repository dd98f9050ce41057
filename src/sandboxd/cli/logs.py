"""Reading logs."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import click

from sandboxd import runtime
from sandboxd.cli import names, output
from sandboxd.cli.options import system_flag, with_supervisor
from sandboxd.daemon import launch
from sandboxd.daemon.client import Properties, paths_of
from sandboxd.errors import NoSuchSandbox


@click.command()
@click.argument("name", required=False, shell_complete=names.complete)
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the sandbox ends.")
@click.option("-n", "--lines", type=click.IntRange(1), metavar="N", help="Start with the last N lines.")
@system_flag
def logs(name: str | None, follow: bool, lines: int | None) -> None:
    """Print a sandbox's calls and its programs' output.

    Of a sandbox that has ended, print what the daemon's log has kept. Without NAME, print the daemon's log.
    """
    if name is None:
        _print_daemons(follow, lines)
        return
    try:
        sandbox: Properties = with_supervisor(names.find)(name)
    except NoSuchSandbox:
        if not (kept := _kept_about(name)):
            raise
        _print(kept, lines)
        return
    files = paths_of(sandbox)
    _print_files([files.old_log, files.log], lines, follow, f"--pid={sandbox['Keeper']}")


def _print_daemons(follow: bool, lines: int | None) -> None:
    if command := _journalctl("SYSLOG_IDENTIFIER=sandboxd", f"USER_UNIT={launch.UNIT}"):
        _print_output([*command, f"--lines={lines or 'all'}", *["--follow"] * follow])
    else:
        _print_files([_daemon_log()], lines, follow)


def _kept_about(name: str) -> bytes:
    if command := _journalctl(f"SANDBOX={name}"):
        return subprocess.run(command, capture_output=True).stdout
    quoted = f" {name!r}".encode()
    return b"".join(line for line in _read(_daemon_log()).splitlines(keepends=True) if quoted in line)


def _journalctl(*matches: str) -> list[str] | None:
    if not launch.user_bus() or not shutil.which("journalctl"):
        return None
    return ["journalctl", "--quiet", "--no-pager", "--no-hostname", f"_UID={os.getuid()}", *matches]


def _daemon_log() -> Path:
    return Path(runtime.daemon_file("daemon.log"))


def _read(file: Path) -> bytes:
    with contextlib.suppress(FileNotFoundError):
        return file.read_bytes()
    return b""


def _print_files(files: list[Path], lines: int | None, follow: bool, *until: str) -> None:
    contents = [*map(_read, files)]
    _print(b"".join(contents), lines)
    if follow:
        _print_output(["tail", "-F", f"--bytes=+{len(contents[-1]) + 1}", *until, str(files[-1])])


def _print_output(command: list[str]) -> None:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            for line in process.stdout or ():
                _print(line)
        finally:
            process.terminate()


def _print(text: bytes, lines: int | None = None) -> None:
    shown = b"".join(text.splitlines(keepends=True)[-lines:]) if lines else text
    click.echo(output.harmless(shown.decode(errors="replace")), nl=False)
