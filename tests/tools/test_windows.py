import time

from tests.rig.desktops import Desktop
from tests.rig.waiting import until
from tests.tools.probe import Probe, launch, rect_in


def by_title(agent, **options):
    return {window["title"]: window for window in agent.call("list_windows", **options).json}


def place(window):
    return [window[key] for key in "xywh"]


def test_a_new_window_moves_no_other(agent):
    assert agent.call("list_windows").json == []
    editor = launch(agent, "mousepad").json["window"]
    launch(agent, "xterm", "-T", "Two 窗", "-e", "cat")
    windows = by_title(agent)
    assert place(windows[editor["title"]]) == place(editor)
    assert windows[editor["title"]]["hidden"]
    assert windows["Two 窗"]["active"]
    assert windows["Two 窗"].keys() >= {"id", "title", "pid", "x", "y", "w", "h", "area"}


def test_arranging(agent):
    first, _, third = (Probe(agent, title) for title in ("One", "Two", "Three"))
    agent.call("manage_window", action="move", title_contains="one", x=100, y=120, w=600, h=400)
    assert place(by_title(agent)["One"]) == [100, 120, 600, 400]
    agent.call("manage_window", action="resize", w=700, h=450)
    assert place(by_title(agent)["One"]) == [100, 120, 700, 450]
    assert "One" not in by_title(agent, limit=2)
    agent.call("click", x=100 + 407, y=120 + 257)
    assert first.wait("press")[0]["on"] == "square"

    agent.call("manage_window", action="side_by_side", window_id=third.window["id"], other="One")
    windows = by_title(agent)
    assert [(windows[title]["x"], windows[title]["w"]) for title in ("Three", "One")] == [
        (0, 640),
        (640, 640),
    ]
    assert [title for title, window in windows.items() if window.get("hidden")] == ["Two"]

    agent.call("manage_window", action="maximize", title_contains="Two")
    assert {tuple(place(window)) for window in by_title(agent).values()} == {tuple(place(first.window))}
    assert "2 windows match" in agent.try_call("manage_window", action="close", title_contains="T").text
    assert 'Focus moved to "One"' in agent.call("manage_window", action="focus", title_contains="One").text
    agent.call("type_text", text="here")
    assert first.line() == "here"
    agent.call("manage_window", action="close")
    agent.call("wait_window", window_id=first.window["id"], gone=True)
    assert by_title(agent).keys() == {"Two", "Three"}


def test_a_dialog_larger_than_the_screen_is_made_to_fit(agent):
    launch(agent, "mousepad")
    agent.call("press_key", combo="ctrl+o")
    agent.call("wait_window", title_contains="Open")
    x, y, w, h = rect_in(agent.call("find_element", text="Cancel"))
    assert y + h <= 800
    agent.call("click", x=x + w // 2, y=y + h // 2)
    agent.call("wait_window", title_contains="Open", gone=True)


def test_a_dialog_does_not_cover_another_app(agent):
    first = Probe(agent, "One")
    agent.call("click", text="Ask")
    agent.call("wait_window", title_contains="Question")
    dialog = by_title(agent)["Question"]
    Probe(agent, "Two")
    assert by_title(agent)["Question"]["hidden"]
    assert 'in "Two"' in agent.call("click", x=dialog["x"] + 20, y=dialog["y"] + 20).text

    assert "must be answered" in agent.call("manage_window", action="focus", title_contains="One").text
    assert by_title(agent)["Question"] == dialog
    agent.call("manage_window", action="focus", title_contains="Two")
    agent.call("click", text="Confirm")
    assert first.wait("answer")[0]["ok"]


def test_thirty_windows_are_listed_and_each_can_be_reached(agent):
    code = "import tkinter as tk; tk.Tk().withdraw(); [tk.Toplevel().title(f'N{n}.') for n in range(30)]; tk.mainloop()"
    launch(agent, "/usr/bin/python3", "-c", code)
    until(lambda: len(by_title(agent)) == 30)
    agent.call("manage_window", action="focus", title_contains="N7.")
    assert [title for title, window in by_title(agent).items() if not window.get("hidden")] == ["N7."]


def test_an_idle_sandbox_is_never_woken(host, agent):
    launch(agent, "xterm", "-e", "cat")
    agent.call("type_text", text="a", observe="screenshot")
    leader = Desktop.of(host, agent).leader

    def sleeps_through_a_second():
        before = leader.num_ctx_switches()
        time.sleep(1)
        return leader.num_ctx_switches() == before

    until(sleeps_through_a_second)


def test_closing_lets_the_app_ask(agent):
    launch(agent, "mousepad")
    agent.call("type_text", text="unsaved")
    reply = agent.call("manage_window", action="close")
    assert "still open" in reply.text
    assert agent.call("wait_window", title_contains="Save Changes").json["id"]


def test_waiting_for_a_window(agent):
    waiting = agent.start("wait_window", title_contains="RENAMED", timeout=60)
    launch(agent, "xterm", "-T", "Plain", "-e", "sh", "-c", r"read _; printf '\033]0;renamed (.*)\007'; cat")
    timed_out = agent.try_call("wait_window", title_contains="renamed", timeout=0.05)
    assert timed_out.is_error
    assert '"Plain"' in timed_out.text
    agent.call("press_key", combo="Return")
    assert waiting.result(60).json["title"] == "renamed (.*)"
    assert agent.try_call("wait_window", window_id="abc").is_error


def test_waiting_follows_the_focus_from_a_tree_to_ocr(agent, probe):
    waiting = agent.start("wait_for", text="Express shipping", timeout=60)
    launch(agent, "probe_dialog_tk.py", "order.json")
    assert "OCR found" in waiting.result(90).text
    assert "it is a label" in agent.try_call("type_text", into="Destination", text="nowhere").text
    assert "Submit" in agent.try_call("click", text="Sumbit").text


def test_waiting_for_text_and_stillness(agent, probe):
    assert agent.try_call("wait_for", text="Finished", timeout=0.05).is_error
    agent.call("click", text="Work")
    agent.call("wait_for", text="Finished")
    assert len(probe.wait("finished")) == 1
    agent.call("click", text="Work")
    agent.call("wait_for", quiet=0.7)
    assert len(probe.events("finished")) == 2
    agent.call("wait_for", text="Working", gone=True, timeout=0.5)
