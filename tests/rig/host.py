"""A user's machine as the tests see it: an environment, its daemon, and what is left lying about."""

import contextlib
import json
import os
import shlex
import signal
import socket
import struct
import subprocess
import sys
from pathlib import Path

import psutil

from tests.rig.client import Client
from tests.rig.waiting import until

ROOT = Path(__file__).parents[2]
SANDBOXD = str(Path(sys.executable).with_name("sandboxd"))
NAME = "io.sandboxd.Supervisor1"
PATH = "/io/sandboxd/Supervisor1"
MANAGER = (NAME, PATH, f"{NAME}.Manager")

# Browsers call home. This sends them to a port that nobody listens on.
OFFLINE = {
    "http_proxy": "http://127.0.0.1:9",
    "https_proxy": "http://127.0.0.1:9",
    "no_proxy": "127.0.0.1,localhost",
}
_DAEMON_FILES = {"sandboxes", "relay", "mcp", "bus", "bus.conf", "bus-address"}


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def rig_processes():
    found = set()
    for folder, _, _ in os.walk(os.environ["RIG_CGROUP"]):
        with contextlib.suppress(OSError):
            for pid in Path(folder, "cgroup.procs").read_text().split():
                with contextlib.suppress(psutil.NoSuchProcess):
                    found.add(psutil.Process(int(pid)))
    return set(filter(alive, found))


class Host:
    def __init__(self, env, systemd):
        self.env = env
        self.systemd = systemd
        self.runtime = Path(env["XDG_RUNTIME_DIR"], "sandboxd")
        self.home = Path(env["HOME"])
        self.cwd = None
        self.clients = []

    def connect(self, *arguments, env=None, cwd=None, **options):
        """A new `sandboxd mcp` client. `env` adds to the host's environment."""
        client = Client([SANDBOXD, "mcp", *arguments], self.env | (env or {}), cwd or self.cwd, **options)
        self.clients.append(client)
        return client

    def run(self, *argv, env=None, check=True, **options):
        options = {"cwd": self.cwd, "timeout": 90, "text": True} | options
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(argv, env=self.env | (env or {}), capture_output=True, **options)
        assert not check or done.returncode == 0, f"{argv} gave {done.returncode}: {done.stderr}"
        return done

    def cli(self, *arguments, **options):
        return self.run(SANDBOXD, *arguments, **options)

    def bus_address(self):
        if not self.daemon():
            self.cli("bus-address")
        return (self.runtime / "bus-address").read_text()

    def busctl(self, *arguments, **options):
        return self.run("busctl", f"--address={self.bus_address()}", *arguments, **options)

    def sandboxes(self):
        """Every sandbox's D-Bus properties, by name."""
        call = ("call", NAME, PATH, "org.freedesktop.DBus.ObjectManager", "GetManagedObjects")
        objects = json.loads(self.busctl("--json=short", *call).stdout)["data"][0].values()
        found = [{key: value["data"] for key, value in each[f"{NAME}.Sandbox"].items()} for each in objects]
        return {each["Name"]: each for each in found}

    def sandbox_of(self, client):
        """The one sandbox that a client holds."""
        (found,) = (each for each in self.sandboxes().values() if client.process.pid in each["Holders"])
        return found

    def daemon(self):
        """The daemon's process, if it runs."""
        with socket.socket(socket.AF_UNIX) as probe, contextlib.suppress(OSError, psutil.NoSuchProcess):
            probe.connect(str(self.runtime / "mcp"))
            pid = struct.unpack("iII", probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
            return psutil.Process(pid)
        return None

    def daemon_family(self):
        daemon = self.daemon()
        with contextlib.suppress(psutil.NoSuchProcess):
            return {daemon, *daemon.children()} if daemon else set()
        return set()

    def stop_daemon(self):
        family = self.daemon_family()
        if self.systemd:
            self.run("systemctl", "--user", "stop", "sandboxd.service", check=False)
        if daemon := self.daemon():
            daemon.send_signal(signal.SIGTERM)
        until(lambda: not any(map(alive, family)))

    def install_units(self):
        for source, folder in (
            ("systemd/sandboxd.service", ".config/systemd/user"),
            ("systemd/sandboxd.slice", ".config/systemd/user"),
            (f"dbus/{NAME}.service", ".local/share/dbus-1/services"),
        ):
            target = self.home / folder / Path(source).name
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text((ROOT / source).read_text().replace("/usr/bin/sandboxd", shlex.quote(SANDBOXD)))
        self.run("systemctl", "--user", "daemon-reload")
        self.run(
            "busctl", "--user", "call", "org.freedesktop.DBus", "/", "org.freedesktop.DBus", "ReloadConfig"
        )

    def scopes(self):
        if not self.systemd:
            return []
        listed = self.run(
            "systemctl", "--user", "list-units", "--all", "--plain", "--no-legend", "sandboxd-*"
        )
        return [line.split()[0] for line in listed.stdout.splitlines()]

    def runtime_files(self):
        """What sandboxes have on disk: their runtime folders and X sockets."""
        files = list(self.runtime.glob("sandboxes/*"))
        files += [
            f
            for f in self.runtime.glob("*")
            if f.name not in _DAEMON_FILES and f.suffix not in (".lock", ".log")
        ]
        return files

    def end_test(self):
        """Disconnects the clients and stops what they did not hold alone."""
        clients, self.clients = self.clients, []
        for client in clients:
            client.close()
        if self.runtime_files():
            for name in self.sandboxes():
                self.busctl("call", *MANAGER, "TerminateSandbox", "s", "--", name, check=False)
        assert not [line for client in clients for line in client.noise], "stdout carried more than JSON-RPC"
