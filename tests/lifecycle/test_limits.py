"""Resource limits, and the cap on sandboxes."""

import os
import subprocess
from pathlib import Path

import pytest
from dbus_fast import Variant

from sandboxd.daemon import limits, request
from sandboxd.system import bus as dbus
from sandboxd.system.systemd import Systemd
from tests.rig.signals import Signals

LIMITS = {"memory": ("--memory-max", "300M"), "pids": ("--tasks-max", "50"), "cpu": ("--cpu-quota", "50%")}


def delegated():
    return Path(os.environ.get("RIG_CGROUP", "/"), "cgroup.controllers").read_text().split()


def show(host, unit, *names):
    lines = host.run("systemctl", "--user", "show", "-p", ",".join(names), unit).stdout.splitlines()
    return dict(line.split("=", 1) for line in lines)


async def test_limits_become_properties_of_the_scope(host):
    wanted = {
        "MemoryMax": 1 << 30,
        "TasksMax": 77,
        "CPUQuotaPerSecUSec": 1_500_000,
        "RuntimeMaxUSec": 60_000_000,
    }
    options = {name: Variant("t", value) for name, value in wanted.items()}
    spec = request.make_spec(request.from_options("limited", options, None), {}, scoped=True)
    bus = await dbus.connect(host.env["DBUS_SESSION_BUS_ADDRESS"])
    systemd = await Systemd.attach(bus)
    with subprocess.Popen(["sleep", "60"]) as member:
        await systemd.start_scope(spec.identity.unit, member.pid, limits.scope_properties(spec))
        shown = show(host, spec.identity.unit, *wanted)
        await systemd.remove(spec.identity.unit)
    bus.disconnect()
    await bus.wait_for_disconnect()
    assert shown == {
        "MemoryMax": "1073741824",
        "TasksMax": "77",
        "CPUQuotaPerSecUSec": "1.500000s",
        "RuntimeMaxUSec": "1min",
    }


def test_every_scope_has_a_limit_on_tasks(host):
    host.cli("create", "plain")
    unit = host.sandboxes()["plain"]["Unit"]
    assert show(host, unit, "TasksMax", "Slice") == {"TasksMax": "4096", "Slice": "sandboxd.slice"}


@pytest.mark.parametrize("host", ["systemd", "embedded"], indirect=True)
@pytest.mark.parametrize("controller", LIMITS)
def test_a_limit_is_enforced_or_refused(host, controller):
    created = host.cli("create", "limited", *LIMITS[controller], check=False)
    if not (host.systemd and controller in delegated()):
        assert "cannot be enforced" in created.stderr
        assert (controller if host.systemd else "no systemd") in created.stderr
        assert host.scopes() + host.runtime_files() == []
    elif controller == "memory":
        with Signals(host) as signals:
            host.cli("exec", "limited", "--", "python3", "-c", "b = b'x' * (4 << 30)", check=False)
            assert signals.result("limited") == "oom-kill"
    elif controller == "pids":
        storm = "for i in $(seq 99); do sleep 9 >&- 2>&- & done"
        assert "fork" in host.cli("exec", "limited", "--", "sh", "-c", storm, check=False).stderr
    else:
        cgroup = show(host, host.sandboxes()["limited"]["Unit"], "ControlGroup")["ControlGroup"]
        assert Path(f"/sys/fs/cgroup{cgroup}/cpu.max").read_text().split() == ["50000", "100000"]


@pytest.mark.parametrize("host", ["embedded"], indirect=True)
def test_the_cap_refuses_cleanly_and_names_the_idle(host):
    host.stop_daemon()
    try:
        host.cli("create", "oldest", env={"SANDBOXD_MAX_SANDBOXES": "2"})
        host.cli("create", "newer")
        client = host.connect()
        refused = client.try_call("list_windows")
        assert refused.is_error
        assert "All 2 sandboxes are taken. Idle the longest: 'oldest'" in refused.text
        host.cli("stop", "oldest")
        assert client.call("list_windows").texts == ["[]"]
    finally:
        host.end_test()
        host.stop_daemon()
