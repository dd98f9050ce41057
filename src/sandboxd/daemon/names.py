"""Finding a sandbox by as much of its name as a person cares to type."""

from sandboxd.daemon.manager import Manager
from sandboxd.daemon.sandbox import explain
from sandboxd.errors import InvalidArgs, NoSuchSandbox

_LISTED = 8


def complete(manager: Manager, prefix: str) -> str:
    """The name of the one sandbox that `prefix` can mean."""
    if prefix in manager.sandboxes:
        return prefix
    # Or stopping `web` a second time would stop `web-2`.
    if ending := manager.endings.get(prefix):
        raise NoSuchSandbox(
            f"The sandbox {prefix!r} has ended: {explain(ending.result)}.",
            "`sandboxd list` shows the others.",
        )
    wanted = prefix.strip().casefold()
    matches = [name for name in manager.sandboxes if wanted and name.casefold().startswith(wanted)]
    matches = [name for name in matches if name.casefold() == wanted] or matches
    if len(matches) > 1:
        listed = ", ".join([*map(repr, matches[:_LISTED]), *["…"] * (len(matches) > _LISTED)])
        raise InvalidArgs(f"{prefix!r} could be {listed}.", "Type more of the name.")
    return matches[0] if matches else manager.get(prefix).name
