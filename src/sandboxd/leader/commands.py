"""The leader's side of `sandboxd exec` and `sandboxd run`: a program on the caller's own descriptors.

The caller sends its stdin, stdout, stderr and a file with the request, then a packet for each signal to pass on.
It gets the exit status. If it goes first, so does the program.
"""

import asyncio
import json
import os
import signal
import socket
from pathlib import Path
from typing import Any

from sandboxd.desktop import environment
from sandboxd.desktop.session import Session
from sandboxd.paths import SandboxPaths
from sandboxd.system import packets
from sandboxd.system.processes import Program, readable

NOT_FOUND, NOT_EXECUTABLE = 127, 126


def serve(listener: socket.socket, session: Session, paths: SandboxPaths) -> None:
    running: set[asyncio.Task[None]] = set()

    def accept() -> None:
        task = asyncio.create_task(_attend(listener.accept()[0], session, paths))
        running.add(task)
        task.add_done_callback(running.discard)

    asyncio.get_running_loop().add_reader(listener, accept)


async def _attend(caller: socket.socket, session: Session, paths: SandboxPaths) -> None:
    with caller:
        await readable(caller.fileno())
        fds = socket.recv_fds(caller, 1, 4)[1]
        if not fds:
            return
        try:
            request = json.loads(os.pread(fds[3], os.fstat(fds[3]).st_size, 0))
            program = _spawn(request, fds[:3], session, paths)
        except OSError as error:
            status = NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_EXECUTABLE
            packets.send(caller, {"status": status, "error": f"{error.filename}: {error.strerror}"})
            return
        finally:
            for fd in fds:
                os.close(fd)

        loop = asyncio.get_running_loop()

        def hear() -> None:
            packet = packets.receive(caller)
            program.signal_group(packet["signal"] if packet else signal.SIGKILL)
            if not packet:
                loop.remove_reader(caller)

        loop.add_reader(caller, hear)
        status = await program.wait()
        loop.remove_reader(caller)
        packets.send(caller, {"status": status})


def _spawn(request: dict[str, Any], stdio: list[int], session: Session, paths: SandboxPaths) -> Program:
    variables = session.spawner.environment | request["environment"]
    if request["keep_environment"]:
        variables = {name: value for name, value in variables.items() if name not in environment.HOST_ONLY}
        variables |= environment.of_desktop(session.display, paths)
        if session.settings.profile or session.settings.confinement == "strict":
            variables |= {name: session.spawner.environment[name] for name in ("HOME", "TMPDIR")}
    # The caller's folder may be hidden here.
    cwd = Path(request["cwd"]) if os.path.isdir(request["cwd"]) else None
    return session.spawner.spawn(request["argv"], environment=variables, cwd=cwd, stdio=stdio)
