import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.rig.client import Client
from tests.rig.waiting import until

UIDS = {"root": 0, "alice": 4301, "bob": 4302, "service": 4303}


class Machine:
    """A server that nobody has logged in to. `boot` says what it is made of."""

    def __init__(self, init):
        self.init = init
        self.root = Path(f"/proc/{init.pid}/root")
        self.clients = []

    def command(self, user, *argv):
        uid, home = UIDS[user], "/" if user == "root" else f"/home/{user}"
        return [
            *("nsenter", f"--target={self.init.pid}", "--all", f"--setuid={uid}", f"--setgid={uid}"),
            *("env", "-i", f"--chdir={home}", f"HOME={home}", "PATH=/run/venv/bin:/usr/bin:/bin", *argv),
        ]

    def run(self, user, *argv, check=True):
        done = subprocess.run(
            self.command(user, *argv), stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=90
        )
        assert not check or done.returncode == 0, f"{argv} gave {done.returncode}: {done.stderr}"
        return done

    def cli(self, user, command, *arguments, check=True):
        return self.run(user, "sandboxd", command, "--system", *arguments, check=check)

    def sandboxes(self, user):
        return {each["name"]: each for each in json.loads(self.cli(user, "list", "--json").stdout)}

    def connect(self, user, *argv, **options):
        self.clients.append(Client(self.command(user, *argv), **options))
        return self.clients[-1]

    def write(self, path, text):
        (self.root / path.lstrip("/")).parent.mkdir(exist_ok=True)
        (self.root / path.lstrip("/")).write_text(text)


@pytest.fixture
def machine():
    own = Path("/proc/self/cgroup").read_text().partition("0::")[2].strip()
    cgroup = Path(tempfile.mkdtemp(prefix="machine", dir=f"/sys/fs/cgroup{own}"))
    cgroup.chmod(0o755)
    boot = psutil.Popen([Path(__file__).with_name("boot"), cgroup, sys.executable], stdin=subprocess.DEVNULL)
    booted = None

    def manager():
        assert boot.poll() is None, "the system manager did not boot"
        return next((child for child in boot.children() if child.name() == "systemd"), None)

    try:
        booted = Machine(until(manager, 60))
        until((booted.root / "run/systemd/private").exists, 60)
        booted.run("root", "systemctl", "start", "multi-user.target")
        yield booted
        print(booted.run("root", "journalctl", "--no-hostname", "--lines=80", check=False).stdout)
    finally:
        # Either way PID 1 of the namespace dies, and the kernel kills the rest.
        with contextlib.suppress(psutil.NoSuchProcess):
            (booted.init if booted else boot).kill()
        boot.wait()
        for client in booted.clients if booted else ():
            client.close()
        until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
        for folder, _, _ in os.walk(cgroup, topdown=False):
            os.rmdir(folder)
