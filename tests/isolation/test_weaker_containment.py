"""Machines that deny namespaces: the guarantee that is left, and the truth about it."""

import shutil
import signal
import subprocess

import pytest

from tests.rig.desktops import Desktop, titles
from tests.rig.host import SANDBOXD, alive
from tests.rig.waiting import until

pytestmark = pytest.mark.parametrize("host", ["systemd", "embedded"], indirect=True)


@pytest.fixture(autouse=True)
def no_namespaces(host):
    """A daemon under a seccomp filter that refuses every namespace, as Docker's default profile does."""
    host.stop_daemon()
    drop_in = host.home / ".config/systemd/user/sandboxd.service.d"
    if host.systemd:
        drop_in.mkdir()
        (drop_in / "deny.conf").write_text("[Service]\nRestrictNamespaces=yes\n")
        host.run("systemctl", "--user", "daemon-reload")
    else:
        variables = [f"{name}={value}" for name, value in host.env.items()]
        unit = [
            "systemd-run",
            "--user",
            "--quiet",
            "--collect",
            "-pRestrictNamespaces=yes",
            "-pKillMode=process",
        ]
        subprocess.run([*unit, "env", "-i", *variables, SANDBOXD, "daemon"], check=True)
        until(host.daemon)
    yield
    host.end_test()
    host.stop_daemon()
    if host.systemd:
        shutil.rmtree(drop_in)
        host.run("systemctl", "--user", "daemon-reload")


def test_the_containment_is_reported_and_strict_is_refused(host):
    client = host.connect()
    client.call("launch_app", command="mousepad", settle=20)
    assert "menu" in client.call("get_ui_tree").text
    sandbox = host.sandbox_of(client)
    assert sandbox["Containment"] == ("scope" if host.systemd else "subreaper")
    assert sandbox["Exposures"] == ["user-bus", "host-display", "other-sandboxes", "credential-stores"]
    for flags in (["--confinement", "strict"], ["--no-network"]):
        assert "needs namespaces" in host.cli("create", "tight", *flags, check=False).stderr


def test_any_single_death_still_reclaims_everything_with_no_daemon(host):
    victims = {
        "client": lambda client, desktop: client,
        "keeper": lambda client, desktop: desktop.keeper,
        "leader": lambda client, desktop: desktop.leader,
        "X server": lambda client, desktop: desktop.named("Xvfb")[0],
    }
    sandboxes = {}
    for victim in victims:
        client = host.connect()
        assert titles(client) == []
        sandboxes[victim] = client, Desktop.of(host, client)
        sandboxes[victim][1].run_unruly_apps(client)
    host.stop_daemon()
    for victim, (client, desktop) in sandboxes.items():
        victims[victim](client, desktop).kill()
        desktop.assert_ends(files=victim != "keeper")


def test_keeper_and_leader_killed_together_leave_what_the_manual_says(host):
    client = host.connect()
    assert titles(client) == []
    desktop = Desktop.of(host, client)
    desktop.run_unruly_apps(client)
    family = desktop.keeper.children(recursive=True)
    for number in (signal.SIGSTOP, signal.SIGKILL):
        desktop.leader.send_signal(number)
        desktop.keeper.send_signal(number)
    until(lambda: not host.sandboxes())
    if not host.systemd:
        until(lambda: {each.name() for each in family if alive(each)} <= {"sleep"})
        for survivor in filter(alive, family):
            survivor.kill()
    until(lambda: not any(map(alive, family)))
