"""Looking at sandboxes."""

import asyncio
import contextlib
import shutil
import time
from typing import Any

import click

from sandboxd.cli import output
from sandboxd.cli.names import find, name_argument
from sandboxd.cli.options import with_supervisor
from sandboxd.cli.output import dim
from sandboxd.daemon import oversight
from sandboxd.daemon.client import Properties, Supervisor, paths_of
from sandboxd.daemon.oversight import Report
from sandboxd.errors import SandboxdError

_COLOURS = {"running": "green", "ok": "green", "failed": "red", "taken-over": "yellow", "refused": "yellow"}
_FIGURES = ("AGE", "IDLE", "WINDOWS", "MEMORY", "CPU")
_TIMELINE_PATIENCE = 3.0


@click.command("list")
@output.json_flag
@with_supervisor
async def list_(supervisor: Supervisor, as_json: bool) -> None:
    """List the sandboxes."""
    reports = await oversight.survey(supervisor)
    if as_json:
        output.print_json(reports)
    elif reports:
        click.echo(
            output.table(("NAME", "STATE", "CLIENT", "DISPLAY", *_FIGURES), [*map(_row, reports)], _FIGURES)
        )
    else:
        click.echo("No sandboxes. An agent's first call starts one, and so does `sandboxd create NAME`.")


@click.command()
@name_argument
@click.option("-n", "--lines", default=10, type=click.IntRange(0), metavar="N", help="Show the last N calls.")
@output.json_flag
@with_supervisor
async def status(supervisor: Supervisor, name: str, lines: int, as_json: bool) -> None:
    """Show a sandbox, its windows and its latest calls."""
    sandbox = await find(supervisor, name)
    report, timeline = await asyncio.gather(oversight.report(supervisor, sandbox), _timeline(sandbox))
    report["view_socket"] = str(paths_of(sandbox).view_socket)
    if as_json:
        output.print_json(report | {"timeline": timeline})
        return
    state = _state(report)
    click.echo(f"{click.style('●', fg=_COLOURS.get(state))} {click.style(report['name'], bold=True)}")
    for label, value in _facts(report).items():
        if value:
            click.echo(f"{label + ':':>14} {value}".replace("\n", "\n" + " " * 15))
    if lines and timeline:
        rows = [*map(_call_row, timeline[-lines:])]
        click.echo("\n" + output.table(("TIME", "OUTCOME", "TOOK", "CALL"), rows, ["TOOK"], titled=False))


async def _timeline(sandbox: Properties) -> list[dict[str, Any]] | None:
    # Here, so that `list` does not load it.
    from sandboxd.daemon.direct import leader_of

    with contextlib.suppress(SandboxdError, TimeoutError):
        async with asyncio.timeout(_TIMELINE_PATIENCE), leader_of(sandbox) as leader:
            return list((await leader.request("timeline", {}))["entries"])
    return None


def _state(report: Report) -> str:
    return "taken-over" if report["taken_over"] and report["state"] == "running" else str(report["state"])


def _coloured(word: str) -> str:
    return click.style(word, fg=_COLOURS.get(word))


def _since(microseconds: int) -> str:
    return output.span(time.time() - microseconds / 1e6)


def _row(report: Report) -> list[str]:
    return [
        report["name"],
        _coloured(_state(report)),
        output.one_line(report["client"], 24) or "-",
        report["display"] or "-",
        _since(report["timestamp"]),
        _since(report["last_activity"]),
        "-" if report["windows"] is None else str(len(report["windows"])),
        output.size(report["memory_bytes"]),
        output.precise_span(report["cpu_usec"] / 1e6),
    ]


def _facts(report: Report) -> dict[str, str]:
    started = time.strftime("%a %Y-%m-%d %H:%M:%S", time.localtime(report["timestamp"] / 1e6))
    holders = ", ".join(map(str, report["holders"]))
    exposed = f"{', '.join(report['exposures'])} (see `sandboxd doctor`)"
    titles = [output.one_line(title, _columns() - 16) or "(untitled)" for title in report["windows"] or ()]
    return {
        "State": _coloured(_state(report)) + ", the agent's actions are refused" * report["taken_over"],
        "Since": f"{started}; {_since(report['timestamp'])} ago",
        "Idle": _since(report["last_activity"]),
        "Client": report["client"] + dim(f" (held by {holders})" if holders else ""),
        "Display": f"{report['display']}, {report['width']}x{report['height']}, {report['backend']}",
        "Unit": report["unit"],
        "Leader": str(report["leader"]),
        "Containment": report["containment"],
        "Confinement": report["confinement"],
        "Exposed": click.style(exposed, fg="yellow") if report["exposures"] else "",
        "Workspace": output.harmless(report["workspace"]),
        "Home": report["home"],
        "Recording": report["recording"],
        "Usage": f"{output.size(report['memory_bytes'])} memory, "
        f"{output.precise_span(report['cpu_usec'] / 1e6)} CPU, {report['processes']} processes",
        "Windows": "unknown: the desktop does not answer"
        if report["windows"] is None
        else "\n".join(titles) or "none",
    }


def _call_row(entry: dict[str, Any]) -> list[str]:
    when = dim(time.strftime("%H:%M:%S", time.localtime(entry["time"])))
    if not entry["tool"]:
        return [when, "", "", dim(entry["target"])]
    took = "" if entry["outcome"] == "running" else output.precise_span(entry["seconds"])
    detail = " — ".join(filter(None, (entry["target"], entry["error"])))
    call = f"{click.style(entry['tool'], bold=True)} {output.one_line(detail, _columns() - 30 - len(entry['tool']))}"
    return [when, _coloured(entry["outcome"]), took, call]


def _columns() -> int:
    return max(70, shutil.get_terminal_size((200, 24)).columns)
