"""Starting a private message bus, and the AT-SPI registry on it."""

import contextlib
import os
from html import escape
from pathlib import Path

from sandboxd.desktop import parts
from sandboxd.paths import SandboxPaths
from sandboxd.settings import Settings
from sandboxd.system import bus as dbus
from sandboxd.system.processes import Program, Spawner

# A tree walk has thousands of calls in flight, far past the default limits.
_CONFIG = """\
<busconfig>
  <type>session</type>
  <listen>{address}</listen>
  <auth>EXTERNAL</auth>
  {services}
  <policy context="default">
    <allow send_destination="*" eavesdrop="true"/>
    <allow eavesdrop="true"/>
    <allow own="*"/>
  </policy>
  <limit name="max_incoming_bytes">1000000000</limit>
  <limit name="max_outgoing_bytes">1000000000</limit>
  <limit name="max_message_size">134217728</limit>
  <limit name="max_completed_connections">10000</limit>
  <limit name="max_connections_per_user">10000</limit>
  <limit name="max_match_rules_per_connection">50000</limit>
  <limit name="max_replies_per_connection">50000</limit>
</busconfig>
"""

# Started on demand, these would stall an app for 25 s, ask for a password, or replace the accessibility bus.
_NEVER_ACTIVATED = (
    "org.a11y.Bus",
    "org.freedesktop.portal.Desktop",
    "org.freedesktop.portal.Documents",
    "org.freedesktop.secrets",
    "org.gtk.vfs.Daemon",
)


def write_config(path: Path, socket: Path, services: str = "") -> None:
    path.write_text(_CONFIG.format(address=dbus.socket_address(socket), services=services))


def arguments(settings: Settings, config: Path, announce_fd: int) -> list[str]:
    program = parts.DBUS.locate(settings)
    return [program, "--nofork", "--nosyslog", f"--config-file={config}", f"--print-address={announce_fd}"]


async def start_bus(spawner: Spawner, settings: Settings, paths: SandboxPaths) -> Program:
    """Returns once the sandbox's bus takes connections."""
    # The first folder that names a service wins.
    overrides = paths.inside / "services"
    overrides.mkdir()
    for name in _NEVER_ACTIVATED:
        (overrides / f"{name}.service").write_text(f"[D-BUS Service]\nName={name}\nExec=/bin/false\n")
    config = paths.inside / "bus.conf"
    services = f"<servicedir>{escape(str(overrides))}</servicedir><standard_session_servicedirs/>"
    write_config(config, paths.bus_socket, services)
    ready_fd, announce_fd = os.pipe()
    try:
        program = parts.DBUS.spawn(spawner, arguments(settings, config, announce_fd), pass_fds=[announce_fd])
        await parts.DBUS.started(program, parts.line_from(ready_fd))
    finally:
        os.close(ready_fd)
        os.close(announce_fd)
    return program


async def start_registry(spawner: Spawner, settings: Settings, paths: SandboxPaths) -> Program:
    """Returns once apps can register. A Qt app that starts any earlier never shows a tree."""
    environment = spawner.environment | {"AT_SPI_BUS_ADDRESS": dbus.socket_address(paths.bus_socket)}
    program = parts.REGISTRY.spawn(spawner, [parts.REGISTRY.locate(settings)], environment=environment)

    async def registered() -> None:
        bus = await dbus.connect(dbus.socket_address(paths.bus_socket))
        try:
            await dbus.wait_for_name(bus, "org.a11y.atspi.Registry")
        finally:
            bus.disconnect()
            with contextlib.suppress(EOFError, OSError):
                await bus.wait_for_disconnect()

    await parts.REGISTRY.started(program, registered())
    return program
