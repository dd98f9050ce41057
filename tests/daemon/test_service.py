"""How the daemon starts, is supervised, and leaves."""

import concurrent.futures

import pytest

from tests.rig.desktops import Desktop, open_window, titles
from tests.rig.host import MANAGER, alive
from tests.rig.waiting import until

embedded = pytest.mark.parametrize("host", ["embedded"], indirect=True)


def unit(host, name):
    return host.run("systemctl", "--user", "show", "-P", name, "sandboxd.service").stdout.strip()


def test_a_bus_call_activates_the_daemon_and_it_feeds_the_watchdog(host):
    host.stop_daemon()
    assert host.run("busctl", "--user", "call", *MANAGER, "ListSandboxes").stdout == "a(ssso) 0\n"
    assert (unit(host, "Type"), unit(host, "MainPID")) == ("notify", str(host.daemon().pid))
    assert unit(host, "WatchdogUSec") not in ("0", "infinity")
    assert unit(host, "WatchdogTimestampMonotonic") != "0"


def test_the_watchdog_replaces_a_hung_daemon_under_a_live_client(host):
    drop_in = host.home / ".config/systemd/user/sandboxd.service.d/watchdog.conf"
    drop_in.parent.mkdir()
    drop_in.write_text("[Service]\nWatchdogSec=2\nWatchdogSignal=SIGKILL\n")
    try:
        host.stop_daemon()
        host.run("systemctl", "--user", "daemon-reload")
        client = host.connect()
        open_window(client, "work")
        hung = host.daemon()
        hung.suspend()
        assert titles(client) == ["work"]
        assert not alive(hung)
    finally:
        drop_in.unlink()
        drop_in.parent.rmdir()
        host.run("systemctl", "--user", "daemon-reload")
        host.end_test()
        host.stop_daemon()


def test_with_no_unit_installed_the_daemon_is_a_transient_unit(host):
    host.stop_daemon()
    for installed in (host.home / ".config/systemd/user").glob("sandboxd.*"):
        installed.unlink()
    host.run("systemctl", "--user", "daemon-reload")
    try:
        client = host.connect()
        open_window(client, "work")
        assert (unit(host, "Transient"), unit(host, "Type")) == ("yes", "notify")
        assert host.sandbox_of(client)["Containment"] == "scope+pidns"
        daemon = host.daemon()
        daemon.kill()
        until(lambda: not alive(daemon))
        assert titles(client) == ["work"]
    finally:
        host.end_test()
        host.stop_daemon()
        host.install_units()


def test_a_scope_that_no_sandbox_owns_is_stopped_at_start(host):
    host.cli("create", "healthy")
    host.cli("create", "hollow")
    hollow = Desktop(host, host.sandboxes()["hollow"])
    host.stop_daemon()
    (hollow.folder / "identity.json").write_text("{")
    assert list(host.sandboxes()) == ["healthy"]
    hollow.assert_ends(0)


@embedded
def test_clients_that_race_share_one_embedded_daemon_which_leaves_when_idle(host):
    host.stop_daemon()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        clients = list(pool.map(lambda _: host.connect(env={"SANDBOXD_EXIT_AFTER": "1"}), range(4)))
    assert [titles(client) for client in clients] == [[]] * 4
    assert len(host.sandboxes()) == 4
    family = host.daemon_family()
    host.end_test()
    until(lambda: not any(map(alive, family)))


def test_a_second_daemon_is_refused(host):
    host.bus_address()
    first = host.daemon()
    assert "Another sandboxd daemon is running" in host.cli("daemon", check=False).stderr
    assert host.daemon() == first


def test_a_faulty_config_is_named_to_the_agent_and_its_repair_needs_no_restart(host, tmp_path):
    config = tmp_path / "sandboxd/config.toml"
    config.parent.mkdir()
    config.write_text('scren = "900x700"\n')
    client = host.connect(env={"XDG_CONFIG_HOME": str(tmp_path)})
    assert "Did you mean 'screen'?" in client.try_call("screenshot").text
    config.write_text('screen = "900x700"\n')
    assert client.call("get_screen_layout").json["virtual"] == [900, 700]
