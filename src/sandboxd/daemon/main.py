"""The daemon's entry point. It imports little, so that the fork server warms up while the rest loads."""

import fcntl
import gc
import os
import signal
from typing import NoReturn

from sandboxd import runtime
from sandboxd.daemon.forks import ForkServer
from sandboxd.errors import StartFailed

_LOCK_WAIT = 3


def run(embedded: bool) -> int:
    _be_the_only_one()
    # Children must not speak to systemd in our name.
    supervision = {
        name: os.environ.pop(name, "") for name in ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID")
    }
    forks = ForkServer()
    try:
        # Imports make little garbage, and looking for it would take a tenth of the start.
        gc.disable()
        import asyncio

        from sandboxd.daemon.server import serve

        gc.freeze()
        gc.enable()
        return asyncio.run(serve(forks, supervision, embedded))
    finally:
        forks.close()


def _be_the_only_one() -> None:
    def refuse(*_: object) -> NoReturn:
        raise StartFailed("Another sandboxd daemon is running.", "Use that one, or stop it first.")

    # The last one may be on its way out.
    signal.signal(signal.SIGALRM, refuse)
    signal.alarm(_LOCK_WAIT)
    fcntl.flock(os.open(runtime.daemon_file("daemon.lock"), os.O_WRONLY | os.O_CREAT, 0o600), fcntl.LOCK_EX)
    signal.alarm(0)
