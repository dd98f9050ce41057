"""What the API needs of a sandbox, wherever it runs."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol, TypedDict

from sandboxd.errors import InvalidArgs
from sandboxd.model import Reply


class Options(TypedDict, total=False):
    """How to make a sandbox. Apart from `workspace`, each is the setting of the same name."""

    workspace: str | os.PathLike[str]
    screen: str | tuple[int, int]
    backend: Literal["auto", "xephyr", "xvfb"]
    glx: bool
    confinement: Literal["desktop", "strict"]
    network: bool
    profile: str
    record: bool
    linger: float | str
    idle_timeout: float | str
    memory_max: int | str
    tasks_max: int
    cpu_quota: float | str
    runtime_max: float | str


def check_options(options: Mapping[str, object]) -> None:
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        raise InvalidArgs(
            f"There is no option {unknown[0]!r}.", f"The options are {', '.join(Options.__annotations__)}."
        )


@dataclass(frozen=True)
class Info:
    """The fixed facts of a sandbox. Paths and the display are those of the machine that it runs on."""

    name: str
    created: bool
    """False if it was there already, and so kept the options that it was made with."""
    size: tuple[int, int]
    display: str
    home: Path
    workspace: Path
    containment: str
    node: str = ""
    """The id of its Ray node, if it has one."""


class Link(Protocol):
    async def open(self) -> Info: ...

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> Reply: ...

    async def close(self) -> None:
        """Also called after `open` has failed."""

    def hurry(self) -> None:
        """Nobody waits for `open` any more: make it end soon."""

    def viewer(self) -> "Link":
        """Another link to the open sandbox, for another loop. It does not hold it."""
