"""Finding and starting the programs of a desktop, and saying what went wrong with one."""

import asyncio
import os
import shutil
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import Any

from sandboxd.errors import StartFailed
from sandboxd.settings import PREFIX, Settings
from sandboxd.system.processes import Program, Spawner, describe_exit, readable

START_DEADLINE = 20.0
_USUAL_FOLDERS = ("/usr/bin", "/usr/libexec", "/usr/lib/at-spi2-core", "/usr/lib")


@dataclass(frozen=True)
class Part:
    program: str
    package: str
    """Its name on Debian and Ubuntu."""
    setting: str = ""
    alias: str = ""
    """What other distributions call the program."""

    def find(self, settings: Settings) -> str | None:
        folders = os.pathsep.join([*os.get_exec_path(), *_USUAL_FOLDERS])
        found = shutil.which(os.path.expanduser(self._chosen(settings)) or self.program, path=folders)
        return found or (shutil.which(self.alias, path=folders) if self.alias else None)

    def locate(self, settings: Settings) -> str:
        if path := self.find(settings):
            return path
        if chosen := self._chosen(settings):
            raise StartFailed(
                f"{self.program} is not at {chosen}.",
                f"Correct {PREFIX}{self.setting.upper()}, or unset it and install the package {self.package}.",
            )
        raise StartFailed(f"{self.program} is not installed.", f"Install the package {self.package}.")

    def spawn(self, spawner: Spawner, argv: Sequence[str], **options: Any) -> Program:
        try:
            return spawner.spawn(argv, name=self.program, **options)
        except OSError as error:
            raise self.failure(f"cannot be run ({error.strerror})") from None

    async def started(
        self, program: Program, ready: Awaitable[object], deadline: float = START_DEADLINE
    ) -> None:
        """Wait for `ready`. Raises StartFailed if the program ends or takes too long first."""
        waits = [asyncio.ensure_future(ready), asyncio.ensure_future(program.wait())]
        try:
            done, _ = await asyncio.wait(waits, timeout=deadline, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for wait in waits:
                wait.cancel()
        if program.status is not None:
            raise self.failure(describe_exit(program.status), program.output())
        if not done:
            raise self.failure(f"was not ready after {deadline:g} s", program.output())
        waits[0].result()

    def failure(self, what: str, output: str = "") -> StartFailed:
        said = f" It said: {output[-800:]!r}." if output else ""
        return StartFailed(f"{self.program} {what}.{said}", f"Check the package {self.package}.")

    def _chosen(self, settings: Settings) -> str:
        return str(getattr(settings, self.setting)) if self.setting else ""


async def line_from(fd: int) -> None:
    """Wait for a whole line. If the writer goes first this never returns, so that its exit is what counts."""
    while True:
        await readable(fd)
        chunk = os.read(fd, 4096)
        if chunk.endswith(b"\n"):
            return
        if not chunk:
            await asyncio.Future()


XVFB = Part("Xvfb", "xvfb", "xvfb_program")
XEPHYR = Part("Xephyr", "xserver-xephyr", "xephyr_program")
I3 = Part("i3", "i3-wm", "i3_program")
DBUS = Part("dbus-daemon", "dbus-daemon", "dbus_program")
REGISTRY = Part("at-spi2-registryd", "at-spi2-core", "registry_program")
VNC_SERVER = Part("X0tigervnc", "tigervnc-scraping-server", alias="x0vncserver")
VNC_VIEWER = Part("xtigervncviewer", "tigervnc-viewer", alias="vncviewer")
