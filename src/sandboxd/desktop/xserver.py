"""Starting Xvfb or Xephyr."""

import logging
import os
import signal
import socket
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass

from sandboxd.desktop import parts
from sandboxd.desktop.hostwindow import HostWindow
from sandboxd.errors import StartFailed
from sandboxd.paths import SandboxPaths
from sandboxd.settings import Settings
from sandboxd.system import packets
from sandboxd.system.processes import Program, Spawner

# The server takes its socket as if from systemd, so it never creates or replaces one in /tmp/.X11-unix,
# and its clients can start before it is ready. That protocol wants descriptor 3 and the server's own pid.
_ACTIVATE = 'exec 3<&0 </dev/null; LISTEN_PID=$$ LISTEN_FDS=1 exec "$@"'

log = logging.getLogger(__name__)


@dataclass
class XServer:
    part: parts.Part
    program: Program
    ready_fd: int | None
    window: HostWindow | None = None

    async def ready(self) -> None:
        if self.ready_fd is not None:
            await self.part.started(self.program, parts.line_from(self.ready_fd))
            os.close(self.ready_fd)
            self.ready_fd = None


async def start(
    spawner: Spawner, settings: Settings, paths: SandboxPaths, title: str, host: Mapping[str, str]
) -> XServer:
    """Start the server that the settings ask for. It takes connections at once, and answers once `ready`."""

    def launch(part: parts.Part, arguments: list[str], environment: Mapping[str, str]) -> XServer:
        ready_fd, announce_fd = os.pipe()
        argv = [
            *("/bin/sh", "-c", _ACTIVATE, "sh", part.locate(settings), spawner.environment["DISPLAY"]),
            # With -displayfd the server writes no lock file, which a SIGKILL would leave behind.
            *("-displayfd", str(announce_fd), "-auth", str(paths.xauthority), "-noreset", "-s", "0"),
            *("-nolisten", "tcp", "-nolisten", "local", "-nolisten", "unix", "-dpi", "96"),
            *(() if settings.glx else ("-extension", "GLX")),
            *arguments,
        ]
        stdio = (listener.fileno(), subprocess.PIPE, subprocess.STDOUT)
        program = part.spawn(spawner, argv, environment=environment, stdio=stdio, pass_fds=[announce_fd])
        os.close(announce_fd)
        return XServer(part, program, ready_fd)

    async def nested() -> XServer:
        parts.XEPHYR.locate(settings)
        window = HostWindow(host, title, settings.screen)
        arguments = [
            "-parent",
            str(window.id),
            "-screen",
            str(settings.screen),
            "-no-host-grab",
            "-title",
            title,
        ]
        server = launch(parts.XEPHYR, arguments, spawner.environment | dict(host))
        try:
            await server.ready()
        except StartFailed:
            server.program.signal_group(signal.SIGKILL)
            window.close()
            raise
        server.window = window
        window.show()
        return server

    with packets.listen(paths.x_socket, socket.SOCK_STREAM) as listener:
        if settings.backend == "xephyr":
            return await nested()
        if settings.backend == "auto" and host.get("DISPLAY"):
            try:
                return await nested()
            except StartFailed as error:
                log.info("Running headless. %s", error.message)
        return launch(parts.XVFB, ["-screen", "0", f"{settings.screen}x24"], spawner.environment)
