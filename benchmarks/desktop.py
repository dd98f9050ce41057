"""The desktop that peers work on: Xvfb, i3 and both buses, with the settings that a sandbox gives its apps."""

import contextlib
import os
import signal
import subprocess
import time
from typing import NamedTuple

from Xlib import X, error
from Xlib.display import Display

from benchmarks.meters import until, until_calm
from benchmarks.run import SCREEN
from sandboxd.a11y import launching
from sandboxd.desktop import environment, wm

_NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "CUA_TELEMETRY_ENABLED": "false",
    "CUA_DRIVER_RS_TELEMETRY_ENABLED": "false",
    "CUA_DRIVER_RS_UPDATE_CHECK": "false",
}


class App(NamedTuple):
    pid: int
    window: int


class Desktop(contextlib.ExitStack):
    def __init__(self, run):
        super().__init__()
        self.home = run.folder()
        self.env = run.plain_env | environment._TOOLKITS | _NO_TELEMETRY
        self.env |= {name: str(self.home) for name in ("HOME", "XDG_RUNTIME_DIR", "TMPDIR")}

    def __enter__(self):
        number = next(n for n in range(200, 500) if not os.path.lexists(f"/tmp/.X11-unix/X{n}"))
        self.env["DISPLAY"] = f":{number}"
        screen = ("-screen", "0", "{}x{}x24".format(*SCREEN), "-dpi", "96")
        self._announced("Xvfb", f":{number}", "-displayfd", "1", "-noreset", "-nolisten", "tcp", *screen)
        self._x = Display(self.env["DISPLAY"])
        self.callback(self._x.close)
        self.env["DBUS_SESSION_BUS_ADDRESS"] = self._announced(
            "dbus-daemon", "--session", "--print-address", f"--address=unix:path={self.home}/bus"
        )
        self.spawn("/usr/libexec/at-spi-bus-launcher", "--launch-immediately", "--a11y=1")
        (self.home / "i3.conf").write_text(wm._CONFIG)
        self.spawn("i3", "-c", self.home / "i3.conf")
        root = self._x.screen().root
        until(lambda: self._read(root, "I3_SOCKET_PATH") and self._read(root, "AT_SPI_BUS"), "no desktop")
        return self

    def spawn(self, *argv, env=None, **options):
        process = subprocess.Popen(
            argv,
            env=env or self.env,
            cwd=self.home,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            **options,
        )
        self.callback(_end, process)
        return process

    def launch(self, title, argv):
        self.spawn(*argv, env=launching.prepare(self.env))
        return self.await_window(title)

    def await_window(self, title):
        app = until(lambda: self.window(title) or time.sleep(0.02), f"no window {title!r}", 60)
        until_calm()
        return app

    def window(self, title):
        for number in self._read(self._x.screen().root, "_NET_CLIENT_LIST") or ():
            window = self._x.create_resource_object("window", number)
            with contextlib.suppress(error.BadWindow):
                if title.encode() in (self._read(window, "_NET_WM_NAME") or b""):
                    return App(self._read(window, "_NET_WM_PID")[0], number)
        return None

    def _read(self, window, name):
        found = window.get_full_property(self._x.get_atom(name), X.AnyPropertyType)
        return found and found.value

    def _announced(self, *argv):
        with self.spawn(*argv, stdout=subprocess.PIPE).stdout as out:
            return out.readline().decode().strip()


def _end(process):
    """SIGTERM first, so that an X server removes its socket."""
    for each in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, each)
            process.wait(0.3)
