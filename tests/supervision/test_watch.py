import contextlib

import psutil

from tests.rig.host import SANDBOXD, rig_processes
from tests.rig.waiting import until
from tests.supervision import viewer
from tests.supervision.desk import Desk


def tcp_listeners():
    found = []
    for process in rig_processes():
        with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            found += [(process, each) for each in process.net_connections("tcp") if each.status == "LISTEN"]
    return found


def test_a_viewer_can_neither_type_nor_point_nor_resize(host):
    desk = Desk(host, env={"SANDBOXD_CONFINEMENT": "strict"})
    with viewer.unix_socket() as sock:
        watcher = viewer.Viewer.over(sock, viewer.socket_of(desk.properties, "view"))
        assert (watcher.size, watcher.title) == ([1280, 800], "desk (view only)")
        watcher.send(viewer.typing("no") + viewer.pointer(100, 250, 1) + viewer.pointer(100, 250))
        watcher.sync()
        watcher.ask_for_size(640, 480)
        desk.agent.call("type_text", text="yes")
    desk.probe.wait_for_line("yes")
    assert not desk.probe.events("press")
    assert "1280x800" in host.cli("exec", "desk", "xdpyinfo").stdout


def test_watch_opens_a_window_and_no_port_and_leaves_nothing_running(host, persons_screen):
    desk = Desk(host)
    before = set(desk.processes())
    watching = persons_screen.spawn(SANDBOXD, "watch", "de")
    until(lambda: "desk (view only) - TigerVNC" in persons_screen.windows().values())
    (server,) = desk.vnc_servers()
    assert server.net_connections("unix") and not tcp_listeners()
    assert "1280x800" in host.cli("exec", "desk", "xdpyinfo").stdout

    (window,) = persons_screen.windows()
    persons_screen.run("i3-msg", f"[id={window}] kill")
    assert watching.wait(20) == 0
    until(lambda: set(desk.processes()) == before)
    desk.agent.call("type_text", text="unharmed")
    desk.probe.wait_for_line("unharmed")


def test_watch_with_control_takes_over_until_it_ends(host, persons_screen):
    desk = Desk(host)
    watching = persons_screen.spawn(SANDBOXD, "watch", "--control", "desk")
    until(lambda: "desk (your turn) - TigerVNC" in persons_screen.windows().values())
    (window,) = persons_screen.windows()
    persons_screen.run("xdotool", "windowfocus", "--sync", str(window), "type", "Hi")
    desk.probe.wait_for_line("Hi")
    assert desk.agent.try_call("type_text", text="no").is_error
    watching.terminate()
    assert watching.wait(20) == 0
    assert not desk.properties["TakenOver"]


def test_watch_ends_quietly_with_its_sandbox(host, persons_screen):
    host.cli("create", "brief")
    watching = persons_screen.spawn(SANDBOXD, "watch", "brief")
    until(persons_screen.windows)
    host.cli("stop", "brief")
    assert watching.wait(20) == 0


def test_watch_says_when_there_is_no_screen(host):
    host.cli("create", "lone")
    assert "sandboxd ui" in host.cli("watch", "lone", check=False).stderr
