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
_STAY_HOME = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Or Ray reports that its reports are off.
    "RAY_USAGE_STATS_REPORT_URL": "",
    # Despite its name it counts on Linux: no process asks for a route to a public resolver to learn its address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
# The `ray` command, which takes that last variable to mean one node only. Here it is told its address instead.
_RAY = f"""
from ray._private import ray_constants, services
from ray.scripts.scripts import main
ray_constants.ENABLE_RAY_CLUSTER = True
services.node_ip_address_from_perspective = lambda _=None: {HOST!r}
main()
"""
_INIT = """
import signal, socket, sys
from sandboxd.system.linux import raise_loopback
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
raise_loopback()
socket.sethostname("localhost")
print(flush=True)
sys.stdin.read()
"""


class Cluster:
    """Its processes have a network with only loopback, and a PID namespace. Daemons must be running already."""

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="r"))
        # Without this file Ray asks the cloud's metadata service where it runs, even with statistics off.
        (self._folder / "ray_bootstrap_config.yaml").write_text("{}")
        self._env = _STAY_HOME | {
            "HOME": str(self._folder),
            "RAY_TMPDIR": str(self._folder),
            "RAY_ADDRESS": ADDRESS,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "PYTHONUNBUFFERED": "1",
            "PYTHONPATH": str(ROOT),
        }
        namespaces = ("--map-current-user", "--keep-caps", "--net", "--uts", "--pid", "--mount-proc")
        self._outermost = subprocess.Popen(
            ["unshare", *namespaces, "--kill-child", sys.executable, "-c", _INIT],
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

    def attempts_to_leave(self):
        """How often the kernel has told a process that there is no route, which is so of all but loopback."""
        names, values = Path(f"/proc/{self._init.pid}/net/snmp").read_text().splitlines()[:2]
        return int(values.split()[names.split().index("OutNoRoutes")])

    def start(self, *argv, env, cwd, **options):
        """The program is the only child of the process that this returns."""
        enter = (
            "nsenter",
            f"--target={self._init.pid}",
            "-U",
            "-n",
            "-u",
            "-p",
            "-m",
            "--preserve-credentials",
        )
        argv = [*enter, "env", f"--chdir={cwd}", *map(str, argv)]
        self._started.append(subprocess.Popen(argv, env=env | self._env, text=True, **options))
        return self._started[-1]

    def add_node(self, *flags, env, cwd):
        """Returns its raylet. The first node is the head."""
        head = ("--head", "--include-dashboard=false", "--disable-usage-stats")
        role = (f"--address={ADDRESS}",) if self._nodes else head
        self._nodes += 1
        log = self._folder / f"node{self._nodes}.log"
        with log.open("w") as output:
            node = self.start(
                *(sys.executable, "-c", _RAY, "start", "--block", *role, *flags),
                *(f"--node-ip-address={HOST}", f"--object-store-memory={80 << 20}"),
                *("--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"),
                env=env,
                cwd=cwd,
                stdout=output,
                stderr=output,
            )
        until(lambda: "block forever" in log.read_text() or node.poll() is not None, 120, log.read_text)
        assert node.poll() is None, log.read_text()
        (raylet,) = (each for each in psutil.Process(node.pid).children(True) if each.name() == "raylet")
        return raylet
