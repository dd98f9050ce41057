"""Whether an app has read its input, told from its process, for one that answers no ping."""

import asyncio
import time

import psutil

from sandboxd.x11.connection import Connection

_AMPLE_CPU = 0.1
"""An app that never sleeps, such as a game, has read its input once it has run for this long."""
_LOOK_EVERY = 0.002


async def until_idle(connection: Connection, pid: int, timeout: float) -> bool:
    """An event wakes its client, so one that sleeps through a round trip of the server has none unread."""
    deadline = time.monotonic() + timeout
    try:
        process = psutil.Process(pid)
        cpu_before = sum(process.cpu_times()[:2])
        asleep_since = None
        while time.monotonic() < deadline:
            connection.sync()
            with process.oneshot():
                is_asleep = process.status() == psutil.STATUS_SLEEPING
                switches, cpu = process.num_ctx_switches(), sum(process.cpu_times()[:2])
            if (is_asleep and switches == asleep_since) or cpu - cpu_before >= _AMPLE_CPU:
                return True
            asleep_since = switches if is_asleep else None
            # The kernel has no event for another process going to sleep.
            await asyncio.sleep(0 if is_asleep else _LOOK_EVERY)
    except psutil.Error:  # It has exited.
        return True
    return False
