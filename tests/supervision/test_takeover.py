import signal

import pytest

from tests.rig.host import NAME, PATH
from tests.rig.waiting import until
from tests.supervision import viewer
from tests.supervision.desk import Desk

SANDBOX = (NAME, f"{PATH}/sandbox/desk", f"{NAME}.Sandbox")


@pytest.mark.parametrize("host", ["systemd", "embedded"], indirect=True)
def test_actions_are_refused_until_handback_and_the_agent_is_told(host):
    desk = Desk(host)
    host.cli("takeover", "desk")
    for tool, arguments in {
        "type_text": {"text": "agent"},
        "click": {"text": "Ask"},
        "launch_app": {"command": "xterm"},
        "clipboard": {"text": "agent"},
        "act_sequence": {"steps": [{"op": "key", "combo": "a"}]},
    }.items():
        refusal = desk.agent.try_call(tool, **arguments)
        assert refusal.is_error and "A person has taken over" in refusal.text, tool
    assert "Ask" in desk.agent.call("get_ui_tree").text
    assert "taken-over" in host.cli("list").stdout

    host.cli("handback", "desk")
    assert "screen may have changed" in desk.agent.call("type_text", text="back").texts[0]
    desk.probe.wait_for_line("back")
    assert not desk.probe.events("clicked")
    assert "may have changed" not in desk.agent.call("list_windows").text
    assert [entry["outcome"] for entry in desk.timeline()].count("refused") == 5


def test_a_takeover_on_the_bus_outlives_the_daemon(host):
    desk = Desk(host)
    host.busctl("call", *SANDBOX, "TakeOver")
    assert desk.properties["TakenOver"]
    daemon = host.daemon()
    daemon.send_signal(signal.SIGKILL)
    until(lambda: host.daemon() not in (None, daemon))
    assert desk.properties["TakenOver"]
    assert "taken over" in desk.agent.try_call("press_key", combo="a").text
    host.busctl("call", *SANDBOX, "HandBack")
    assert not desk.properties["TakenOver"]
    desk.agent.call("press_key", combo="b")
    desk.probe.wait_for_line("b")


def test_a_takeover_cuts_a_running_sequence_short(host):
    desk = Desk(host)
    steps = [{"op": "type", "text": "a"}, {"op": "sleep", "seconds": 60}, {"op": "type", "text": "b"}]
    running = desk.agent.start("act_sequence", steps=steps)
    desk.probe.wait_for_line("a")
    host.cli("takeover", "desk")
    reply = running.result(20)
    assert reply.is_error and "took over" in reply.text and "partly done" in reply.text
    assert desk.probe.line() == "a"


def test_control_needs_a_takeover_and_ends_with_it(host):
    desk = Desk(host)
    control = viewer.socket_of(desk.properties, "control")
    with viewer.unix_socket() as sock, pytest.raises(EOFError):
        viewer.Viewer.over(sock, control)

    host.cli("takeover", "desk")
    with viewer.unix_socket() as sock:
        person = viewer.Viewer.over(sock, control)
        person.send(viewer.typing("me") + viewer.key(viewer.SHIFT) + viewer.pointer(100, 250, buttons=1))
        desk.probe.wait("press")
        host.cli("handback", "desk")
        assert sock.recv(1) == b""
    assert not desk.vnc_servers()
    # Neither the Shift key nor the button is left down.
    desk.probe.wait("release")
    assert desk.probe.wait("key_up", 3)[-1]["name"] == "Shift_L"
    assert desk.probe.line() == "me"


def test_a_person_types_the_same_text_on_any_keyboard_layout(host):
    desk = Desk(host)
    host.cli("takeover", "desk")
    with viewer.unix_socket() as sock:
        person = viewer.Viewer.over(sock, viewer.socket_of(desk.properties, "control"))
        person.send(
            viewer.typing("wrong")
            # With Caps Lock on, ctrl+a comes with a capital.
            + viewer.stroke(viewer.CAPS_LOCK)
            + viewer.holding(viewer.CONTROL, viewer.typing("A"))
            + viewer.holding(viewer.SHIFT, viewer.typing("/1Ä"))
            + viewer.holding(viewer.ALT_GR, viewer.typing("@€"))
            + viewer.stroke(viewer.DEAD_ACUTE)
            + viewer.cut_text(b"x" * 70_000)
            + viewer.typing("eßя语Pxy")
            + viewer.holding(viewer.SHIFT, viewer.stroke(viewer.LEFT) * 2)
            + viewer.stroke(0xFFFFFFFF)
            + viewer.typing("!")
        )
        desk.probe.wait_for_line("/1Ä@€éßя语P!")
        person.send(viewer.holding(viewer.SHIFT, viewer.pointer(100, 250, 1) + viewer.pointer(100, 250)))
        assert desk.probe.wait("press")[0]["held"] == ["shift"]


def test_a_sandbox_that_a_person_has_is_not_reclaimed_as_idle(host):
    idle = {"SANDBOXD_IDLE_TIMEOUT": "2"}
    agent = host.connect("--sandbox", "desk", env=idle)
    waiting = agent.start("wait_window", title_contains="never", timeout=60)
    until(lambda: host.sandboxes().get("desk", {}).get("State") == "running")
    host.busctl("call", *SANDBOX, "TakeOver")
    agent.cancel(waiting)
    host.connect("--sandbox", "clock", env=idle).call("list_windows")
    until(lambda: "clock" not in host.sandboxes())
    assert "desk" in host.sandboxes()
    host.busctl("call", *SANDBOX, "HandBack")
    until(lambda: not host.sandboxes())


def test_the_agent_yields_to_a_person_at_the_window_but_not_to_a_parked_pointer(host, persons_screen):
    desk = Desk(host, env=persons_screen.env | {"SANDBOXD_WAIT_USER": "0.05"})
    (window,) = until(persons_screen.windows)

    def act():
        return desk.agent.try_call("press_key", combo="End")

    def is_refused_after(*doing):
        persons_screen.run("xdotool", *doing)
        return "A person has been using" in act().text

    until(
        lambda: is_refused_after(
            "mousemove", "--window", str(window), "100", "250", "mousemove_relative", "5", "5"
        )
    )
    until(lambda: not act().is_error)
    # The pointer is still parked there, and the agent's own input is not mistaken for the person's.
    desk.agent.call("click", **desk.probe.point(20, 20))
    assert "person" not in desk.agent.call("type_text", text="mine").text
    desk.probe.wait_for_line("mine")

    persons_screen.run("xdotool", "mousemove_relative", "1", "1", "click", "1")
    desk.probe.wait("press")
    assert "A person has used this desktop's window" in act().text


def test_an_action_waits_for_the_person_to_pause(host, persons_screen):
    desk = Desk(host, env=persons_screen.env)
    (window,) = until(persons_screen.windows)
    persons_screen.run(
        "xdotool", "windowfocus", "--sync", str(window), "mousemove", "--window", str(window), "9", "99"
    )
    persons_screen.spawn("xdotool", "type", "--delay", "100", "person")
    until(desk.probe.line)
    desk.agent.call("type_text", text="agent")
    desk.probe.wait_for_line("personagent")
