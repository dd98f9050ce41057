"""What the commands and the dashboard ask the daemon on behalf of a person."""

import asyncio
import contextlib
import re
from typing import Any

from sandboxd.daemon import api
from sandboxd.daemon.client import Properties, Supervisor
from sandboxd.errors import NoSuchSandbox

Report = dict[str, Any]
"""A sandbox's properties and usage, as `--json` prints them."""


async def survey(supervisor: Supervisor) -> list[Report]:
    """Of every sandbox, oldest first."""

    async def unless_gone(sandbox: Properties) -> Report | None:
        with contextlib.suppress(NoSuchSandbox):
            return await report(supervisor, sandbox)
        return None

    return list(filter(None, await asyncio.gather(*map(unless_gone, await supervisor.sandboxes()))))


async def report(supervisor: Supervisor, sandbox: Properties) -> Report:
    (usage,) = await _call(supervisor, sandbox["Name"], "GetUsage")
    return plain(sandbox | {"Windows": None} | {key: each.value for key, each in usage.items()})


def plain(properties: Properties) -> Report:
    return {re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower(): value for key, value in properties.items()}


async def take_over(supervisor: Supervisor, name: str) -> None:
    await _call(supervisor, name, "TakeOver")


async def hand_back(supervisor: Supervisor, name: str) -> None:
    await _call(supervisor, name, "HandBack")


async def _call(supervisor: Supervisor, name: str, member: str) -> list[Any]:
    return await supervisor.call(api.sandbox_path(name), api.SANDBOX, member)
