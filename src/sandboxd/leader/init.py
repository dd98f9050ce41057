"""The leader's life: PID 1 of the sandbox, from the fork to the end of the desktop."""

import asyncio
import os
import select
import signal
import socket
import traceback
from pathlib import Path
from typing import NoReturn

from sandboxd import errors
from sandboxd.computer.computer import Computer
from sandboxd.desktop import environment
from sandboxd.leader import commands, journal
from sandboxd.leader.log import BoundedLog
from sandboxd.leader.service import Service
from sandboxd.leader.spec import Spec
from sandboxd.leader.stack import Stack
from sandboxd.leader.supervision import Supervision
from sandboxd.paths import SandboxPaths
from sandboxd.system import cgroups, linux, namespaces, packets, rpc
from sandboxd.system.namespaces import Privilege
from sandboxd.system.processes import Spawner, kill_descendants


def main(
    spec: Spec,
    display: str,
    privilege: Privilege | None,
    cgroup: Path | None,
    keeper: socket.socket,
    log: BoundedLog,
) -> NoReturn:
    def die_with_keeper(*_: object) -> NoReturn:
        if cgroup:
            cgroups.kill(cgroup)
        kill_descendants()
        os._exit(1)

    try:
        linux.name_process("sandboxd-leader")
        # As PID 1, our death takes everything along. Otherwise we must do that by hand.
        signal.signal(signal.SIGHUP, signal.SIG_DFL if privilege else die_with_keeper)
        linux.signal_on_parent_death(signal.SIGKILL if privilege else signal.SIGHUP)
        # The keeper never writes here, so this asks whether it died before the line above.
        if select.select([keeper], [], [], 0)[0]:
            os._exit(1)
        if privilege:
            namespaces.mount_own_proc()
        else:
            linux.become_subreaper()
        journal.log_as_leader(spec.identity, log)
        # Not asyncio.run: nothing here is worth unwinding.
        asyncio.new_event_loop().run_until_complete(_lead(spec, display, privilege, keeper, log))
    except Exception as error:
        if not isinstance(error, errors.SandboxdError):
            traceback.print_exc()
            error = errors.StartFailed(f"The sandbox's leader failed: {error!r}.")
        packets.send(keeper, {"failed": errors.pack(error)})
    finally:
        os._exit(0)


async def _lead(
    spec: Spec, display: str, privilege: Privilege | None, keeper: socket.socket, log: BoundedLog
) -> None:
    def request_stop(result: str) -> None:
        packets.send(keeper, {"stop": result})

    paths = SandboxPaths(spec.root)
    calls = packets.listen(paths.leader_socket, socket.SOCK_STREAM)
    executions = packets.listen(paths.exec_socket)
    supervision = Supervision(spec, paths, lambda facts: packets.send(keeper, {"changed": facts}))
    stopping = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)

    apps = environment.of_apps(spec.environment, display, paths, spec.identity.home)
    stack = Stack(spec, paths, Spawner(apps, Path("/"), log.write))
    session = await stack.start(privilege)
    async with stack.blaming_the_dead():
        computer = await Computer.open(session)
        await supervision.start(computer, stack.backend)
    service = Service(spec, session, computer, supervision, request_stop)
    stack.supervise(computer.notify, request_stop)
    await rpc.serve(calls, service.handlers())
    commands.serve(executions, session, paths)
    packets.send(
        keeper, {"ready": {"backend": stack.backend, "exposures": stack.exposures, "environment": apps}}
    )
    await stopping.wait()
    await service.end_programs()
