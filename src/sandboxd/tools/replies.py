"""The forms that replies take, and their size."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from sandboxd.computer.camera import Shot
from sandboxd.computer.computer import Computer
from sandboxd.model import Picture

BUDGET = 9000
"""Bytes of text in a reply, with room for remarks under the 10 kB that every client passes on whole."""

Content = list[str | Picture]


@dataclass(frozen=True)
class Call:
    """What a handler works with."""

    computer: Computer
    progress: Callable[[str], None]
    in_sequence: bool = False
    input_follows: bool = False
    """The sequence's next step clicks or types."""


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def shown(shot: Shot, **more_facts: object) -> Content:
    return [shot.picture, as_json(shot.facts | more_facts)]


def size(text: str) -> int:
    return len(text.encode(errors="replace"))


def head(text: str, budget: int) -> str:
    """The longest start of a text that fits."""
    return text[:budget].encode(errors="replace")[:budget].decode(errors="ignore")


def fitting(lines: list[str], budget: int = BUDGET) -> list[str]:
    """The first lines that fit."""
    for count, line in enumerate(lines):
        budget -= size(line) + 1
        if budget < 0:
            return lines[:count]
    return lines


def cut(text: str, budget: int, remedy: str) -> str:
    """The text, or a notice followed by its start."""
    if size(text) <= budget:
        return text
    notice = f"⚠️ Cut to fit the reply. {remedy}\n"
    start = head(text, max(0, budget - size(notice)))
    return notice + (start.rpartition("\n")[0] or start)
