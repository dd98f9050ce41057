"""When sandboxes end: holders, linger, idleness and orderly stops."""

import time

import pytest

from sandboxd.daemon.client import Supervisor
from sandboxd.system import bus as dbus
from tests.rig.desktops import Desktop, open_window, script, titles
from tests.rig.signals import Signals
from tests.rig.waiting import until


def test_a_connections_own_sandbox_ends_with_it_and_no_other_does(host):
    leaving, staying = host.connect(), host.connect()
    open_window(staying, "staying")
    leaving.call("list_windows")
    desktop = Desktop.of(host, leaving)
    leaving.close()
    desktop.assert_ends(0)
    assert titles(staying) == ["staying"]


def test_a_named_sandbox_lives_while_any_holder_does_and_then_lingers(host):
    first, second = (host.connect("--sandbox", "shared", env={"SANDBOXD_LINGER": "1"}) for _ in range(2))
    open_window(first, "work")
    assert titles(second) == ["work"]
    desktop = Desktop(host, host.sandboxes()["shared"])
    assert sorted(desktop.properties["Holders"]) == sorted([first.process.pid, second.process.pid])
    first.kill()
    time.sleep(1.3)
    assert titles(second) == ["work"]
    with Signals(host) as signals:
        died = time.monotonic()
        second.kill()
        desktop.assert_ends(1)
        assert time.monotonic() - died >= 1
        assert signals.result("shared") == "abandoned"


def test_a_restarted_client_finds_its_desktop(host):
    before = host.connect("--sandbox", "kept")
    open_window(before, "work")
    before.kill()
    until(lambda: host.sandboxes()["kept"]["Holders"] == [])
    assert titles(host.connect("--sandbox", "kept")) == ["work"]


def test_lingering_needs_no_daemon(host):
    client = host.connect("--sandbox", "alone", env={"SANDBOXD_LINGER": "300ms"})
    client.call("list_windows")
    desktop = Desktop.of(host, client)
    desktop.run_unruly_apps(client)
    host.stop_daemon()
    client.kill()
    desktop.assert_ends(0.8)
    assert host.daemon() is None


async def test_the_last_release_ends_a_sandbox_at_once(host):
    bus = await dbus.connect(host.bus_address())
    supervisor = Supervisor(bus)
    assert await supervisor.acquire("held", {}) is True
    assert await supervisor.acquire("held", {}) is False
    desktop = Desktop(host, host.sandboxes()["held"])
    await supervisor.release("held")
    assert desktop.remains() == []
    bus.disconnect()
    await bus.wait_for_disconnect()


def test_a_created_sandbox_outlives_holders_and_idleness(host):
    impatient = {"SANDBOXD_LINGER": "0", "SANDBOXD_IDLE_TIMEOUT": "0.1", "SANDBOXD_EMPTY_TIMEOUT": "0.1"}
    host.cli("create", "lasting", env=impatient)
    client = host.connect("--sandbox", "lasting")
    client.call("list_windows")
    client.close()
    time.sleep(0.5)
    assert host.sandboxes()["lasting"]["State"] == "running"


def test_an_idle_sandbox_goes_and_the_next_call_is_told(host):
    client = host.connect(env={"SANDBOXD_IDLE_TIMEOUT": "3"})
    client.call("launch_app", command="mousepad", settle=20)
    ref = int(client.call("find_element", role="text").text.partition("[")[2].partition("]")[0])
    Desktop.of(host, client).assert_ends(3.5)
    reply = client.call("list_windows")
    assert reply.json == []
    assert "idle" in reply.texts[0]
    assert "old windows" in reply.texts[0]
    client.call("launch_app", command="mousepad", settle=20)
    client.call("get_ui_tree")
    assert client.try_call("element_info", ref=ref).is_error


def test_only_a_sandbox_that_runs_nothing_is_reclaimed_by_default(host):
    client = host.connect(env={"SANDBOXD_EMPTY_TIMEOUT": "0.7"})
    client.call("launch_app", command="sleep 600", settle=0)
    desktop = Desktop.of(host, client)
    time.sleep(1.6)
    (program,) = desktop.named("sleep")
    program.kill()
    desktop.assert_ends(0.7)


def test_a_long_call_is_not_idleness(host):
    client = host.connect(env={"SANDBOXD_IDLE_TIMEOUT": "0.7"})
    assert "ended" not in client.try_call("wait_window", title_contains="never", timeout=1.5).text


@pytest.mark.parametrize("how", ["sandboxd", "systemctl"])
def test_an_orderly_stop_gives_apps_their_signal_and_time_to_save(host, how, tmp_path):
    client = host.connect(env={"SANDBOXD_STOP_GRACE": "10"})
    app = script(
        tmp_path / "app",
        "trap 'trap \"\" TERM; sleep 0.2; echo saved > work; exit' TERM; touch up; sleep 600 & wait",
    )
    client.call("launch_app", command=app, settle=0)
    until((tmp_path / "up").exists)
    desktop = Desktop.of(host, client)
    if how == "sandboxd":
        host.cli("stop", desktop.properties["Name"])
    else:
        host.run("systemctl", "--user", "stop", desktop.properties["Unit"])
    desktop.assert_ends(0)
    assert (tmp_path / "work").read_text() == "saved\n"


@pytest.mark.parametrize("host", ["systemd", "embedded"], indirect=True)
def test_the_limit_on_run_time_ends_a_sandbox(host):
    with Signals(host) as signals:
        client = host.connect("--sandbox", "brief", env={"SANDBOXD_RUNTIME_MAX": "3s"})
        client.call("list_windows")
        if unit := host.sandboxes()["brief"]["Unit"]:
            assert host.run("systemctl", "--user", "show", "-P", "RuntimeMaxUSec", unit).stdout == "3s\n"
        assert signals.result("brief") == "timeout"
