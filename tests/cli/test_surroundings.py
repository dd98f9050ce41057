"""Commands started from unusual places."""

import json
import shutil
import signal
from pathlib import Path

import psutil
import pytest

from tests.rig.host import SANDBOXD, Host, alive
from tests.rig.waiting import until


@pytest.mark.parametrize("command", ["mcp <&-", "mcp >&-", "list >&-", "run -- cat <&-"])
def test_closed_stdio_counts_as_empty(host, command):
    assert host.run("sh", "-c", f'exec "$0" {command}', SANDBOXD).stderr == ""


def test_characters_that_the_locale_lacks_are_replaced(host):
    host.cli("create", "桌面")
    assert "? ??\n" in host.cli("status", "桌面", env={"PYTHONIOENCODING": "latin-1"}).stdout


def test_apps_start_in_their_home_once_the_workspace_is_deleted(host, tmp_path):
    (workspace := tmp_path / "gone").mkdir()
    host.cli("create", "orphan", cwd=workspace)
    workspace.rmdir()
    reply = json.loads(host.cli("call", "orphan", "launch_app", '{"command": "pwd"}').stdout)
    assert reply["output"] == host.sandboxes()["orphan"]["Home"]


def test_a_runtime_folder_too_long_for_sockets_is_not_used(hosts, tmp_path):
    (long := tmp_path / ("桌 %x" * 20)).mkdir()
    env = hosts["embedded"].env | {"XDG_RUNTIME_DIR": str(long), "SANDBOXD_EXIT_AFTER": "5"}
    host = Host(env, systemd=False)
    inside = Path(host.cli("run", "--", "printenv", "XDG_RUNTIME_DIR").stdout.strip())
    host.runtime = inside.parents[2]
    host.stop_daemon()
    shutil.rmtree(host.runtime)
    assert len(f"{inside}/tmp/.org.chromium.Chromium.XXXXXX/SingletonSocket") <= 107


@pytest.mark.parametrize("host", ["systemd", "embedded"], indirect=True)
def test_nothing_survives_keeper_and_leader_killed_together(host):
    host.cli("create", "both")
    host.cli("exec", "both", "sh", "-c", "setsid sleep 600 >/dev/null 2>&1 &")
    keeper = psutil.Process(host.sandboxes()["both"]["Keeper"])
    family = keeper.children(recursive=True)
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in (family[0], keeper):
            process.send_signal(number)
    until(lambda: not any(map(alive, family)) and not host.sandboxes())
