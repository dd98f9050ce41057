"""A real Ray cluster that can reach nothing but itself, and of which nothing outlives `with`."""

import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from tests.rig.host import ROOT
from tests.rig.waiting import until

# Also loopback. Ray takes 127.0.0.1 itself as a request to look for the machine's outward address.
HOST = "127.0.0.2"
ADDRESS = f"{HOST}:6379"
# Despite its name it counts on Linux. At 0, a process that is given no address does not look for one either.
_MAY_JOIN = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
_INIT = """
import signal, sys
from sandboxd.system.linux import raise_loopback
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
raise_loopback()
print(flush=True)
sys.stdin.read()
"""


class Cluster:
    """Its processes have a network with only loopback, and a PID namespace. Daemons must be running already."""

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="r"))
        # Without this file Ray asks the cloud's metadata service where it runs, even with statistics off.
        (self._folder / "ray_bootstrap_config.yaml").write_text("{}")
        self._env = {
            "HOME": str(self._folder),
            "RAY_TMPDIR": str(self._folder),
            "RAY_ADDRESS": ADDRESS,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            _MAY_JOIN: "0",
            "PYTHONPATH": str(ROOT),
        }
        namespaces = ("--map-current-user", "--keep-caps", "--net", "--pid", "--mount-proc", "--kill-child")
        self._outermost = subprocess.Popen(
            ["unshare", *namespaces, sys.executable, "-c", _INIT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._outermost.stdout.readline(), "Cannot make a private network namespace."
        (self._init,) = psutil.Process(self._outermost.pid).children()
        self._started = []
        self._nodes = 0
        return self

    def __exit__(self, *_):
        self._outermost.stdin.close()
        for process in (*self._started, self._outermost):
            with process:
                pass
        shutil.rmtree(self._folder)

    def start(self, *argv, env, cwd, overrides=None, **options):
        """The program is the only child of the process that this returns."""
        enter = ("nsenter", f"--target={self._init.pid}", "-U", "-n", "-p", "-m", "--preserve-credentials")
        argv = [*enter, "env", f"--chdir={cwd}", *map(str, argv)]
        self._started.append(
            subprocess.Popen(argv, env=env | self._env | (overrides or {}), text=True, **options)
        )
        return self._started[-1]

    def add_node(self, *flags, env, cwd):
        """Returns its raylet. The first node is the head."""
        head = ("--head", "--include-dashboard=false", "--disable-usage-stats")
        role = (f"--address={ADDRESS}",) if self._nodes else head
        self._nodes += 1
        log = self._folder / f"node{self._nodes}.log"
        with log.open("w") as output:
            node = self.start(
                *(Path(sys.executable).with_name("ray"), "start", "--block", *role, *flags),
                *(f"--node-ip-address={HOST}", f"--object-store-memory={80 << 20}"),
                *("--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"),
                env=env,
                overrides={"PYTHONUNBUFFERED": "1", _MAY_JOIN: str(int(self._nodes > 1))},
                cwd=cwd,
                stdout=output,
                stderr=output,
            )
        until(lambda: "block forever" in log.read_text() or node.poll() is not None, 120, log.read_text)
        assert node.poll() is None, log.read_text()
        (raylet,) = (each for each in psutil.Process(node.pid).children(True) if each.name() == "raylet")
        return raylet
