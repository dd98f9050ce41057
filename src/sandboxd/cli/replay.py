"""Listing recordings, and turning one into a page."""

import time
from pathlib import Path

import click

from sandboxd.cli import output
from sandboxd.web import recordings as store


def _complete(_: click.Context, __: click.Parameter, incomplete: str) -> list[str]:
    return sorted({each.name for each in store.every() if each.name.startswith(incomplete)})


@click.command()
@output.json_flag
def recordings(as_json: bool) -> None:
    """List the recordings, newest first."""
    found = store.every()
    if as_json:
        output.print_json([each.summary() for each in found])
    elif found:
        rows = [
            [
                output.one_line(each.name, 200),
                time.strftime("%Y-%m-%d %H:%M", time.localtime(each.header["timestamp"])),
                output.size(each.summary()["bytes"]),
                str(each.files.root),
            ]
            for each in found
        ]
        click.echo(output.table(("NAME", "STARTED", "SIZE", "FOLDER"), rows, ["SIZE"]))
    else:
        click.echo(f"No recordings. {store.HOW_TO_RECORD}")


@click.command()
@click.argument("recording", shell_complete=_complete)
@click.option(
    "-o",
    "--output",
    "file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="By default in its folder.",
)
def replay(recording: str, file: Path | None) -> None:
    """Write a recording as one HTML file, and print its path.

    RECORDING is a folder, or a sandbox's name for its newest recording.
    """
    found = store.find(recording)
    file = file or found.files.root / "replay.html"
    with file.open("w", encoding="utf-8") as page:
        page.writelines(found.page())
    click.echo(file)
