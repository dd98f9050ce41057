"""What the agent meets after a part of its desktop, or the daemon, has died."""

import re

import pytest

from tests.rig.desktops import Desktop, open_window, script, titles
from tests.rig.host import alive
from tests.rig.waiting import until


def editor_ref(client):
    return int(re.search(r"\[(\d+)\] text", client.call("find_element", role="text").text)[1])


def open_editor(client):
    client.call("launch_app", command="mousepad", settle=20)
    return editor_ref(client)


@pytest.mark.parametrize(
    ("part", "reason"),
    [
        ("Xvfb", "X server died"),
        ("dbus-daemon", "message bus died"),
        ("sandboxd-leader", "leader process died"),
    ],
)
def test_a_lost_desktop_is_replaced_by_one_with_working_accessibility(host, agent, part, reason):
    old_ref = open_editor(agent)
    desktop = Desktop.of(host, agent)
    desktop.named(part)[0].kill()
    desktop.assert_ends()
    reply = agent.call("launch_app", command="mousepad", settle=20)
    assert reason in reply.texts[0]
    agent.call("type_text", ref=editor_ref(agent), text="again")
    assert "again" in agent.call("get_ui_tree").text
    assert agent.try_call("type_text", ref=old_ref, text="astray").is_error
    assert "previous desktop" not in agent.call("list_windows").text


@pytest.mark.parametrize("part", ["i3", "at-spi2-registryd"])
def test_the_window_manager_and_the_registry_are_restarted_under_live_apps(host, agent, part):
    agent.call("type_text", ref=open_editor(agent), text="unsaved")
    desktop = Desktop.of(host, agent)
    desktop.named(part)[0].kill()
    until(lambda: f"{part} was killed" in agent.call("list_windows").text)
    until(lambda: "unsaved" in agent.try_call("get_ui_tree").text)
    agent.call("launch_app", command="gtk3-widget-factory", settle=20)
    assert "togglebutton" in agent.call("get_ui_tree").text


def test_a_window_manager_that_cannot_be_restarted_ends_the_desktop(host, tmp_path):
    i3 = script(tmp_path / "i3", '[ -e broken ] && exit 1; exec i3 "$@"')
    client = host.connect(env={"SANDBOXD_I3_PROGRAM": i3})
    client.call("list_windows")
    desktop = Desktop.of(host, client)
    (tmp_path / "broken").touch()
    desktop.named("i3")[0].kill()
    desktop.assert_ends()
    (tmp_path / "broken").unlink()
    assert "window manager" in client.call("list_windows").text


@pytest.mark.parametrize("how", ["restart", "kill"])
def test_windows_and_refs_outlive_the_daemon_and_no_call_is_repeated(host, agent, how, tmp_path):
    ref = open_editor(agent)
    counter = script(tmp_path / "count", "echo ran >> runs; exec sleep 600")
    pending = agent.start("launch_app", command=counter, settle=60)
    until((tmp_path / "runs").exists)
    daemon = host.daemon()
    if how == "restart":
        host.run("systemctl", "--user", "restart", "sandboxd.service")
    else:
        daemon.kill()
    assert "not repeated" in pending.result(30).text
    assert not alive(daemon)
    assert "previous desktop" not in agent.call("type_text", ref=ref, text="carried on").text
    assert "carried on" in agent.call("element_info", ref=ref).text
    assert (tmp_path / "runs").read_text() == "ran\n"


def test_a_request_that_the_daemon_never_read_is_delivered_to_the_next(host, agent):
    open_window(agent, "work")
    daemon = host.daemon()
    daemon.suspend()
    pending = agent.start("list_windows")
    daemon.kill()
    assert [window["title"] for window in pending.result(30).json] == ["work"]


def test_old_refs_are_refused_when_desktop_and_daemon_were_both_lost(host, agent):
    old_ref = open_editor(agent)
    desktop = Desktop.of(host, agent)
    host.stop_daemon()
    desktop.leader.kill()
    desktop.assert_ends()
    assert open_editor(agent) > old_ref
    assert agent.try_call("click", ref=old_ref).is_error


def test_a_name_can_be_used_again_after_a_hard_stop(host):
    host.cli("create", "again")
    desktop = Desktop(host, host.sandboxes()["again"])
    host.run("systemctl", "--user", "kill", "--signal=KILL", desktop.properties["Unit"])
    desktop.assert_ends(0)
    assert not list(desktop.x_socket.parent.parent.glob(f".{desktop.x_socket.name}-lock"))
    until(lambda: not host.sandboxes())
    host.cli("create", "again")
    assert titles(host.connect("--sandbox", "again")) == []
