"""How things look in a terminal."""

import json
import re
import sys
from collections.abc import Collection, Sequence

import click

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNITS = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"))

json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def harmless(text: str) -> str:
    """What an app has said, less the characters that would steer the terminal."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n")) if sys.stdout.isatty() else text


def one_line(text: str, limit: int) -> str:
    line = _CONTROLS.sub("\ufffd", " ".join(text.split()))
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def dim(text: str) -> str:
    return click.style(text, dim=True)


def table(
    head: Sequence[str], rows: Sequence[Sequence[str]], right: Collection[str] = (), titled: bool = True
) -> str:
    from prettytable import PrettyTable

    made = PrettyTable(head, border=False, header=titled, align="l", padding_width=0, right_padding_width=2)
    made.left_padding_width = 0
    for column in right:
        made.align[column] = "r"
    made.add_rows([list(row) for row in rows])
    lines = [line.rstrip() for line in made.get_string().splitlines()]
    return "\n".join([click.style(lines[0], bold=True), *lines[1:]] if titled else lines)


def span(seconds: float) -> str:
    """Such as `12s`, `5min` or `3h`."""
    length, unit = next((each for each in _UNITS if seconds >= each[0]), _UNITS[-1])
    return f"{int(max(0, seconds) // length)}{unit}"


def precise_span(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f}ms"
    return f"{seconds:.1f}s" if seconds < 60 else span(seconds)


def size(count: int) -> str:
    if count < 1 << 20:
        return f"{count >> 10}K"
    return f"{count >> 20}M" if count < 1 << 30 else f"{count / (1 << 30):.1f}G"
