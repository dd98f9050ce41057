"""A person's line to a sandbox's leader, for what is too big for the bus: frames and the timeline."""

import contextlib
from collections.abc import AsyncIterator

from sandboxd.daemon.client import Properties, paths_of
from sandboxd.errors import Disconnected
from sandboxd.system import rpc


@contextlib.asynccontextmanager
async def leader_of(sandbox: Properties) -> AsyncIterator[rpc.Client]:
    name = sandbox["Name"]
    try:
        with contextlib.closing(await rpc.Client.connect(paths_of(sandbox).leader_socket)) as leader:
            yield leader
    except TimeoutError:
        raise Disconnected(
            f"The sandbox {name!r} does not answer.", "Thaw it if it is frozen, or stop it."
        ) from None
    except (ConnectionError, FileNotFoundError):
        raise Disconnected(f"The sandbox {name!r} is not running.", "See `sandboxd list`.") from None
