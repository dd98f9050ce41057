"""A stand-in for the person's own screen: an Xvfb with a cookie and a window manager."""

import os
import subprocess

from sandboxd.desktop.display import write_cookie
from tests.rig.waiting import until


class PersonsScreen:
    def __init__(self, host, folder):
        self.host = host
        self.folder = folder
        self.processes = []

    def __enter__(self):
        cookie = self.folder / "Xauthority"
        for number in range(300, 500):
            if os.path.lexists(f"/tmp/.X11-unix/X{number}") or os.path.lexists(f"/tmp/.X{number}-lock"):
                continue
            write_cookie(cookie, number)
            self.env = {"DISPLAY": f":{number}", "XAUTHORITY": str(cookie)}
            argv = ["Xvfb", f":{number}", "-screen", "0", "1600x1000x24", "-auth", cookie, "-noreset"]
            self.server = self.spawn(*argv, "-nolisten", "tcp", "-displayfd", "1", stdout=subprocess.PIPE)
            if self.server.stdout.readline():
                break
        config = self.folder / "i3.conf"
        config.write_text("# i3 config file (v4)\nfont pango:sans 9\nfocus_follows_mouse no\n")
        ipc = self.folder / "i3.sock"
        self.spawn("i3", "-c", config, "--shmlog-size=0", env={"I3SOCK": str(ipc)})
        until(ipc.is_socket)
        self.run("i3-msg", "-s", ipc, "nop")
        return self

    def __exit__(self, *_):
        for process in reversed(self.processes):
            process.terminate()
            process.communicate(timeout=20)

    def spawn(self, *argv, env=None, stdout=subprocess.DEVNULL):
        """Starts one of the person's own programs. It ends with the screen."""
        environment = self.host.env | self.env | {"NO_AT_BRIDGE": "1"} | (env or {})
        process = subprocess.Popen(
            argv, env=environment, stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.DEVNULL
        )
        self.processes.append(process)
        return process

    def run(self, *argv, **options):
        return self.host.run(*argv, env=self.env, **options).stdout.strip()

    def windows(self):
        """The titles of the managed windows, by id."""
        ids = self.run("xprop", "-root", "_NET_CLIENT_LIST").partition("#")[2].replace(",", " ").split()
        return {int(each, 16): self.run("xdotool", "getwindowname", each, check=False) for each in ids}
