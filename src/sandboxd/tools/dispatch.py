"""From a tool's name and arguments to its reply."""

import difflib
import logging
from collections.abc import Callable, Mapping
from typing import Any

from sandboxd.computer.computer import Computer
from sandboxd.errors import SandboxdError, ToolError
from sandboxd.model import Reply
from sandboxd.tools import handlers, sequence
from sandboxd.tools.arguments import ActSequence
from sandboxd.tools.catalogue import TOOLS
from sandboxd.tools.replies import BUDGET, Call, head

log = logging.getLogger(__name__)


async def call(
    computer: Computer, name: str, arguments: Mapping[str, Any], progress: Callable[[str], None]
) -> Reply:
    """Run a tool. A failure is a reply too. Calls may overlap, and may be cancelled."""
    try:
        reply = await _run(Call(computer, progress), name, arguments)
    except SandboxdError as error:
        reply = Reply([head(f"❌ {error}", BUDGET)], is_error=True)
    except Exception as error:
        log.exception("%s failed", name)
        fault = f"❌ {name} failed unexpectedly: {error!r:.500}. Look at the screen before you retry."
        reply = Reply([fault], is_error=True)
    reply.content[:0] = [f"⚠️ {remark}" for remark in computer.take_remarks()]
    return reply


async def _run(context: Call, name: str, arguments: Mapping[str, Any]) -> Reply:
    if name not in TOOLS:
        close = difflib.get_close_matches(name[:60], TOOLS) or list(TOOLS)
        raise ToolError(f"There is no tool {name[:60]!r}.", f"Try {', '.join(close)}.")
    given = TOOLS[name].parse(arguments)
    await context.computer.x.connection.check()
    if isinstance(given, ActSequence):
        reply = await sequence.run(context, given)
    else:
        reply = Reply(await handlers.run(context, name, given))
    reply.content[:0] = TOOLS[name].remarks(arguments)
    return reply
