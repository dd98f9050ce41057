"""SIGKILL of every process that a sandbox depends on, at every stage, with and without systemd."""

import os
import signal
import sys

import psutil
import pytest

from tests.rig.client import Client
from tests.rig.desktops import Desktop, open_window, script, titles
from tests.rig.host import SANDBOXD, alive
from tests.rig.waiting import until

FATAL = {"keeper": "keeper process died", "leader": "leader process died", "X server": "X server died"}
VICTIMS = ["client", "daemon", "client and daemon", "fork server", *FATAL]

both_hosts = pytest.mark.parametrize("host", ["systemd", "embedded"], indirect=True)


def kill(victim, host, client, desktop):
    daemon = host.daemon()
    doomed = {
        "client": lambda: [psutil.Process(client.process.pid)],
        "daemon": lambda: [daemon],
        "client and daemon": lambda: [daemon, psutil.Process(client.process.pid)],
        "fork server": lambda: [child for child in daemon.children() if child.name() == "sandboxd-forks"],
        "keeper": lambda: [desktop.keeper],
        "leader": lambda: [desktop.leader],
        "X server": lambda: desktop.named("Xvfb"),
    }[victim]()
    assert doomed
    for process in doomed:
        process.kill()
    until(lambda: not any(map(alive, doomed)))


@both_hosts
@pytest.mark.parametrize("stage", ["start-up", "idle", "mid-call"])
@pytest.mark.parametrize("victim", VICTIMS)
def test_kill(host, victim, stage, tmp_path):
    neighbour = host.connect()
    open_window(neighbour, "neighbour")
    next_door = Desktop.of(host, neighbour)
    untouched = next_door.processes()

    # Start-up is held at the window manager until the gate opens.
    gate = tmp_path / "gate"
    i3 = script(tmp_path / "i3", f'touch waiting; until [ -e {gate} ]; do sleep 0.02; done; exec i3 "$@"')
    client = host.connect(env={"SANDBOXD_I3_PROGRAM": i3})
    pending = None
    if stage == "start-up":
        pending = client.start("list_windows")
        until((tmp_path / "waiting").exists)
        desktop = Desktop.of(host, client)
    else:
        gate.touch()
        open_window(client, "mine")
        desktop = Desktop.of(host, client)
        desktop.run_unruly_apps(client)
    if stage == "mid-call":
        pending = client.start("wait_window", title_contains="late", timeout=60)
        client.call("list_windows")

    kill(victim, host, client, desktop)

    if "client" in victim or victim in FATAL:
        if stage == "start-up" and victim == "X server":
            gate.touch()
        desktop.assert_ends()
    gate.touch()
    if victim in FATAL:
        told = pending.result(30) if pending else client.call("list_windows")
        assert ("Xvfb" if (victim, stage) == ("X server", "start-up") else FATAL[victim]) in told.text
        assert told.is_error == bool(pending)
        assert titles(client) == []
    elif victim == "daemon":
        if pending:
            assert "not repeated" in pending.result(30).text
        assert titles(client) == ([] if stage == "start-up" else ["mine"])
        assert host.sandbox_of(client)["Keeper"] == desktop.keeper.pid
    elif victim == "fork server":
        open_window(client, "late")
        assert not pending or not pending.result(30).is_error
        assert titles(host.connect()) == []
    assert titles(neighbour) == ["neighbour"]
    assert untouched <= next_door.processes()


@both_hosts
def test_a_fork_server_that_dies_holding_a_request_is_replaced(host):
    client = host.connect()
    (forks,) = (child for child in host.daemon().children() if child.name() != "dbus-daemon")
    forks.suspend()
    pending = client.start("list_windows")
    until(host.sandboxes)
    forks.kill()
    assert pending.result(30).json == []


@both_hosts
@pytest.mark.root
def test_files_that_only_a_daemon_can_sweep_go_at_its_next_start(host):
    client = host.connect()
    client.call("list_windows")
    desktop = Desktop.of(host, client)
    desktop.run_unruly_apps(client)
    host.stop_daemon()
    desktop.keeper.kill()
    desktop.assert_ends(0, files=False)
    assert len(desktop.files()) == 2
    assert "previous desktop is gone" in client.call("list_windows").text
    assert desktop.files() == []


def test_the_death_of_the_program_that_runs_the_relay_ends_the_sandbox(host, tmp_path):
    """Even while a child of that program keeps the relay's pipes open."""
    launcher = f"import subprocess; subprocess.run([{SANDBOXD!r}, 'mcp'])"
    client = Client([sys.executable, "-c", launcher], host.env, tmp_path)
    host.clients.append(client)
    client.call("list_windows")
    desktop = Desktop(host, *host.sandboxes().values())
    desktop.run_unruly_apps(client)
    client.kill()
    desktop.assert_ends()


@both_hosts
def test_a_sandbox_whose_every_process_is_stopped_can_still_be_ended(host):
    host.cli("create", "stuck")
    desktop = Desktop(host, host.sandboxes()["stuck"])
    for process in desktop.processes():
        os.kill(process.pid, signal.SIGSTOP)
    host.cli("stop", "stuck")
    assert desktop.remains() == []
