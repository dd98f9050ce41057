"""One test, as a cluster is slow to start. driver.py has the program's side of each step.

FULL_FLEET=1 makes it 40 editor tasks over 10 desktops.
"""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.fleet.cluster import Cluster
from tests.rig.desktops import Desktop
from tests.rig.waiting import until

PATIENCE = 150
TASKS, SIZE = (40, 10) if os.environ.get("FULL_FLEET") else (8, 4)


@pytest.mark.timeout(600)
def test_two_nodes(hosts, tmp_path):
    # Each node has a daemon of its own: one under systemd, and one embedded.
    head, other = hosts["systemd"], hosts["embedded"]
    log = tmp_path / "driver.log"

    def desktops(*where):
        return [Desktop(host, each) for host in where for each in host.sandboxes().values()]

    def reach(step):
        # Ray prints its own warnings there too.
        assert f"{step}\n" in iter(driver.stdout.readline, ""), log.read_text()

    def resume():
        print(file=driver.stdin, flush=True)

    def begun(gate, count):
        def enough():
            assert driver.poll() is None, log.read_text()
            return len(list(tmp_path.glob(f"begun-{gate}-*"))) == count

        until(enough, PATIENCE, log.read_text)

    def assert_end(doomed):
        assert doomed
        until(lambda: not any(desktop.remains() for desktop in doomed), 60)

    assert not desktops(head, other)
    with Cluster() as cluster, log.open("w") as errors:
        room = ("--num-cpus=2", f"--memory={8 << 30}")
        cluster.add_node(*room, '--resources={"head":1}', env=head.env, cwd=tmp_path)
        raylet = cluster.add_node(*room, '--resources={"other":1}', env=other.env, cwd=tmp_path)
        assert cluster.attempts_to_leave() == 0
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        script = Path(__file__).with_name("driver.py")
        driver = cluster.start(sys.executable, script, TASKS, SIZE, env=head.env, cwd=tmp_path, **pipes)

        begun("edit", SIZE)
        assert len(desktops(head, other)) == SIZE and desktops(head) and desktops(other)
        (tmp_path / "edit").touch()
        reach("edited")
        assert [(tmp_path / f"edit-{n}.txt").read_text() for n in range(TASKS)] == [
            f"task {n} é" for n in range(TASKS)
        ]
        assert f"{TASKS}/{TASKS}" in log.read_text()
        assert not desktops(head, other)
        resume()

        reach("closed")
        assert not desktops(head, other)
        resume()

        reach("kill the actor")
        until((tmp_path / "runs").exists)
        (desktop,) = desktops(head)
        psutil.Process(*desktop.properties["Holders"]).kill()
        desktop.assert_ends()
        resume()

        reach("kill the node")
        begun("node", 4)
        doomed = desktops(other)
        raylet.kill()
        assert_end(doomed)
        (tmp_path / "node").touch()

        reach("kill the driver")
        begun("driver", 2)
        doomed = desktops(head, other)
        assert len(doomed) == 3
        psutil.Process(driver.pid).children()[0].kill()
        assert_end(doomed)
        assert not desktops(head, other)
        assert (tmp_path / "runs").read_text() == "ran\n"
        assert cluster.attempts_to_leave() == 0
