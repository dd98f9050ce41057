"""The running daemon: its bus, manager and gateway, from start to exit."""

import asyncio
import contextlib
import logging
import os
import resource
import signal
import subprocess
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

from dbus_fast import NameFlag, RequestNameReply

from sandboxd import runtime, settings
from sandboxd.daemon import api, launch
from sandboxd.daemon.forks import ForkServer
from sandboxd.daemon.front import delegate
from sandboxd.daemon.manager import Manager
from sandboxd.daemon.notify import Notifier
from sandboxd.daemon.service import ManagerObject, ServiceBus
from sandboxd.desktop import buses, parts
from sandboxd.errors import InvalidArgs, StartFailed
from sandboxd.gateway.listeners import Gateway
from sandboxd.leader import journal
from sandboxd.system import bus as dbus
from sandboxd.system import linux
from sandboxd.system.processes import readable
from sandboxd.system.systemd import Systemd

_FDS_PER_SANDBOX = 16

log = logging.getLogger(__name__)


async def serve(forks: ForkServer, supervision: Mapping[str, str], embedded: bool) -> int:
    """Returns the exit status. Sandboxes live on whichever way the daemon goes."""
    journal.log_as_daemon(launch.UNIT)
    chosen = _own_settings()
    _allow_descriptors(_FDS_PER_SANDBOX * chosen.max_sandboxes)
    loop = asyncio.get_running_loop()
    leaving = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, leaving.set)

    user_bus = None if embedded else launch.user_bus()
    session_bus = dbus.socket_address(user_bus) if user_bus else os.environ.get("DBUS_SESSION_BUS_ADDRESS")
    async with contextlib.nullcontext(session_bus) if session_bus else _private_bus(chosen) as address:
        try:
            bus = await dbus.connect(address, ServiceBus)
        except (OSError, ValueError) as error:
            raise StartFailed(
                f"Cannot reach the session bus at {address}: {error}.", "Unset DBUS_SESSION_BUS_ADDRESS."
            ) from None
        manager = Manager(await Systemd.attach(bus) if user_bus else None, forks, chosen.max_sandboxes)
        ManagerObject(bus, manager)
        gateway = Gateway(manager)
        await manager.adopt()
        if await bus.request_name(api.BUS_NAME, NameFlag.DO_NOT_QUEUE) is not RequestNameReply.PRIMARY_OWNER:
            raise StartFailed(f"Another process owns {api.BUS_NAME}.", "Stop it first.")
        if user_bus:
            await delegate.join(manager)
        Path(runtime.daemon_file("bus-address")).write_text(address)
        notifier = Notifier(supervision)
        idle_exit: asyncio.TimerHandle | None = None

        def review(*_: object) -> None:
            nonlocal idle_exit
            count, clients = len(manager.sandboxes), len(gateway.connections)
            notifier.send(f"STATUS={count} of {manager.maximum} sandboxes, {clients} MCP connections")
            if idle_exit:
                idle_exit.cancel()
            if embedded and not count and not clients:
                # Never at once: whoever started us has yet to connect.
                idle_exit = loop.call_later(max(chosen.exit_after, 1), leaving.set)

        manager.observers.append(lambda change, _: None if change == "changed" else review())
        async with gateway.listening(review):
            review()
            notifier.send("READY=1")
            if embedded:
                os.dup2(2, 1)
            waits = [asyncio.create_task(leaving.wait()), asyncio.create_task(bus.wait_for_disconnect())]
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            notifier.send("STOPPING=1")
        if leaving.is_set():
            bus.disconnect()
            return 0
        log.error("The bus has gone: %r", waits[1].exception())
        return 1


def _own_settings() -> settings.Settings:
    try:
        return settings.load(os.environ)
    except InvalidArgs as error:
        # Live sandboxes still need us, and each new one is refused with this same message.
        log.warning("%s", error)
        return settings.Settings()


def _allow_descriptors(wanted: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(max(soft, wanted), hard), hard))


@contextlib.asynccontextmanager
async def _private_bus(chosen: settings.Settings) -> AsyncIterator[str]:
    socket, config = Path(runtime.daemon_file("bus")), Path(runtime.daemon_file("bus.conf"))
    buses.write_config(config, socket)
    with subprocess.Popen(
        buses.arguments(chosen, config, announce_fd=1),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: linux.signal_on_parent_death(signal.SIGKILL),
    ) as process:
        try:
            assert process.stdout
            await asyncio.wait_for(readable(process.stdout.fileno()), parts.START_DEADLINE)
            if not process.stdout.readline():
                raise parts.DBUS.failure("exited at once")
            yield dbus.socket_address(socket)
        finally:
            process.terminate()
