"""Starting i3."""

import asyncio
import socket

from sandboxd.desktop import parts
from sandboxd.paths import SandboxPaths
from sandboxd.settings import Settings
from sandboxd.system.processes import Program, Spawner

# Tabs give each app the whole screen, so a new window moves no other. The title bar shows even for a single
# window, or the second would push the first down. No key is bound: they all belong to the apps.
_CONFIG = """\
# i3 config file (v4)
font pango:sans 9
workspace_layout tabbed
default_border normal 0
for_window [tiling] border normal 0
default_floating_border normal 1
focus_follows_mouse no
mouse_warping none
focus_on_window_activation focus
"""


async def start(spawner: Spawner, settings: Settings, paths: SandboxPaths) -> Program:
    """Returns once i3 manages windows."""
    config = paths.inside / "i3.conf"
    config.write_text(_CONFIG)
    notify = paths.inside / "i3.notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as notices:
        notices.bind(str(notify))
        try:
            environment = spawner.environment | {"NOTIFY_SOCKET": str(notify), "I3SOCK": str(paths.i3_socket)}
            argv = [
                parts.I3.locate(settings),
                "-c",
                str(config),
                "--shmlog-size=0",
                "--disable-signalhandler",
            ]
            program = parts.I3.spawn(spawner, argv, environment=environment)
            await parts.I3.started(program, asyncio.get_running_loop().sock_recv(notices, 256))
        finally:
            notify.unlink()
    return program
