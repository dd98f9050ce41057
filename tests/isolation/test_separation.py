"""Two agents side by side, and a person beside them."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.rig.desktops import Desktop, titles
from tests.rig.host import MANAGER, NAME
from tests.rig.signals import Signals
from tests.rig.waiting import until


def test_two_clients_get_two_scopes_and_see_nothing_of_each_other(host):
    a, b = host.connect(), host.connect()
    a.call("launch_app", command="mousepad", settle=20)
    a.call("type_text", text="only for a")
    a.call("press_key", combo="ctrl+a")
    a.call("press_key", combo="ctrl+c")
    assert "only for a" in a.call("clipboard").text
    assert titles(b) == []
    assert "only for a" not in b.try_call("clipboard").text
    assert "ousepad" not in b.try_call("get_ui_tree", scope="desktop").text

    of_a, of_b = host.sandbox_of(a), host.sandbox_of(b)
    assert of_a["Display"] != of_b["Display"]
    assert sorted(host.scopes()) == sorted([of_a["Unit"], of_b["Unit"]])
    listed = json.loads(
        host.run("busctl", "--user", "--json=short", "call", *MANAGER, "ListSandboxes").stdout
    )
    tree = host.run("busctl", "--user", "tree", NAME).stdout
    assert len(listed["data"][0]) == 2
    for (name, state, display, path), known in zip(listed["data"][0], (of_a, of_b), strict=True):
        assert (name, state, display) == (known["Name"], "running", known["Display"])
        assert path in tree
        assert known["Unit"] in host.run("busctl", "--user", "introspect", "--full", NAME, path).stdout

    with Signals(host) as signals:
        desktop = Desktop(host, of_b)
        host.run("systemctl", "--user", "stop", of_b["Unit"])
        assert signals.result(of_b["Name"]) == "stopped"
    desktop.assert_ends(0)
    assert "only for a" in a.call("get_ui_tree").text


@pytest.mark.parametrize(
    ("command", "title"),
    [
        ("mousepad", "Mousepad"),
        ("chromium", "Chromium"),
        ("firefox-esr", "Firefox"),
        ("soffice --writer", "Writer"),
    ],
)
def test_single_instance_apps_run_in_two_sandboxes_at_once(host, command, title):
    before = set(Path("/tmp").glob("OSL_PIPE_*"))
    clients = [host.connect(), host.connect()]
    for client in clients:
        client.call("launch_app", command=command, settle=0)
    for client in clients:
        client.call("wait_window", title_contains=title, timeout=80)
    for client in clients:
        assert sum(title in each for each in titles(client)) == 1
    desktop = Desktop.of(host, clients[0])
    for process in desktop.named("chromium")[:1]:
        assert desktop.properties["Unit"] in Path(f"/proc/{process.pid}/cgroup").read_text()
        until(lambda: any(map(is_sandboxed_renderer, desktop.named("chromium"))))
    sockets = {
        line.split()[-1] for line in Path("/proc/net/unix").read_text().splitlines() if "OSL_PIPE" in line
    }
    ours = {path for path in map(Path, sockets) if path not in before and held_by(desktop, path)}
    desktop.keeper.kill()
    desktop.assert_ends(2)
    assert not any(path.exists() for path in ours)


def is_sandboxed_renderer(process):
    try:
        status = dict(
            line.split(":", 1) for line in Path(f"/proc/{process.pid}/status").read_text().splitlines()
        )
        arguments = " ".join(process.cmdline())
    except Exception:
        return False
    # Its own PID namespace lies below the sandbox's, and the rig may add one above.
    nested = len(status["NSpid"].split()) >= 3
    return (
        "--type=renderer" in arguments
        and "--no-sandbox" not in arguments
        and nested
        and "2" in status["Seccomp"]
    )


def held_by(desktop, path):
    return any(
        each.laddr == str(path)
        for app in desktop.named("soffice.bin")
        for each in app.net_connections("unix")
    )


def test_every_process_stays_in_the_scope(host, agent):
    agent.call("list_windows")
    sandbox = host.sandbox_of(agent)
    attempts = "systemd-run --user --scope true; echo $?; echo $$ > /sys/fs/cgroup/$(cut -d: -f3 /proc/self/cgroup | tail -1)/../../init.scope/cgroup.procs; echo $?"  # noqa: E501
    assert "0" not in host.cli("exec", sandbox["Name"], "--", "sh", "-c", attempts).stdout.split()
    for process in Desktop(host, sandbox).processes():
        assert f"/sandboxd.slice/{sandbox['Unit']}" in Path(f"/proc/{process.pid}/cgroup").read_text()


def test_an_app_that_runs_on_the_host_opens_no_window_there_and_is_not_in_the_tree(
    host, persons_screen, tmp_path
):
    address = f"unix:path={tmp_path}/a11y"
    bus = persons_screen.spawn(
        "dbus-daemon", "--session", f"--address={address}", "--print-address", stdout=subprocess.PIPE
    )
    bus.stdout.readline()
    accessible = {"AT_SPI_BUS_ADDRESS": address, "NO_AT_BRIDGE": "0", "GSETTINGS_BACKEND": "memory"}
    accessible |= {"DBUS_SESSION_BUS_ADDRESS": address}
    persons_screen.spawn("/usr/libexec/at-spi2-registryd", env=accessible)

    def hosts_apps():
        root = ("org.a11y.atspi.Registry", "/org/a11y/atspi/accessible/root", "org.a11y.atspi.Accessible")
        return host.run(
            "busctl", f"--address={address}", "get-property", *root, "ChildCount", check=False
        ).stdout

    until(hosts_apps)
    (tmp_path / "persons.txt").touch()
    persons_screen.spawn("mousepad", tmp_path / "persons.txt", env=accessible)
    until(lambda: persons_screen.windows() and hosts_apps() == "i 1\n")
    before = persons_screen.windows()

    client = host.connect(env=persons_screen.env | accessible | {"SANDBOXD_BACKEND": "xvfb"})
    client.call("launch_app", command="mousepad", settle=20)
    assert titles(client) == ["Untitled 1 - Mousepad"]
    assert "persons.txt" not in client.call("get_ui_tree", scope="desktop").text
    desktop = Desktop.of(host, client)
    inside = host.cli("exec", desktop.properties["Name"], "xprop", "-root", "AT_SPI_BUS").stdout
    assert f"unix:path={desktop.folder}/" in inside
    client.close()
    desktop.assert_ends()
    assert persons_screen.windows() == before
    assert hosts_apps() == "i 1\n"


def test_a_person_watches_in_xephyr_and_works_on_undisturbed(host, persons_screen, tmp_path):
    persons_screen.spawn(
        "xterm", "-T", "person", "-e", "sh", "-c", f"head -n 1 > {tmp_path}/person; sleep 600"
    )
    (own,) = until(persons_screen.windows)
    until(lambda: persons_screen.run("xdotool", "getactivewindow", check=False) == str(own))
    persons_screen.run("xdotool", "mousemove", "20", "40")

    client = host.connect("--sandbox", "研究 desk", env=persons_screen.env)
    client.call("launch_app", command="xterm -e sh -c 'head -n 1 > agent; sleep 600'", settle=20)
    desktop = Desktop.of(host, client)
    assert desktop.properties["Backend"] == "xephyr"
    (nested,) = until(lambda: [id for id, title in persons_screen.windows().items() if "研究 desk" in title])
    persons_screen.run("xdotool", "type", "typed by ")
    client.call("click", x=300, y=300)
    client.call("type_text", text="from the agent\n")
    persons_screen.run("xdotool", "type", "a person\n")
    assert until((tmp_path / "person").read_text) == "typed by a person\n"
    assert until((tmp_path / "agent").read_text) == "from the agent\n"
    assert persons_screen.run("xdotool", "getmouselocation").startswith("x:20 y:40 ")

    persons_screen.run("i3-msg", "-s", persons_screen.folder / "i3.sock", f"[id={nested}] kill")
    desktop.assert_ends()
    assert "window on the person's screen was closed" in client.call("list_windows").text


def test_a_host_display_that_refuses_us_means_headless_unless_xephyr_was_asked_for(
    host, persons_screen, tmp_path
):
    (tmp_path / "empty").touch()
    refused = persons_screen.env | {"XAUTHORITY": str(tmp_path / "empty")}
    client = host.connect(env=refused)
    client.call("launch_app", command="yes", settle=0.2)
    client.call("screenshot")
    assert host.sandbox_of(client)["Backend"] == "xvfb"
    failed = host.connect(env=refused | {"SANDBOXD_BACKEND": "xephyr"}).try_call("screenshot")
    assert "Xephyr cannot use the host display" in failed.text
    assert client.noise == []
