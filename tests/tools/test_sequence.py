from tests.rig.waiting import until
from tests.tools.probe import APPS, wait_for_file


def test_steps_can_name_what_earlier_steps_bring_up(agent, tmp_path):
    steps = [
        {"op": "launch", "command": f"/usr/bin/python3 '{APPS}/probe_input.py' log", "settle": 60},
        {"op": "type", "into": "Line", "text": "héllo"},
        {"op": "set_value", "text": "Short", "value": 12},
        {"op": "click", "text": ["No such button", "Ask"]},
        {"op": "click", "text": "Confirm"},
        {"op": "wait", "title_contains": "Question", "gone": True},
        {"op": "sleep", "seconds": "0"},
        {"op": "list_windows"},
        {"op": "ui_tree"},
        {"op": "screenshot", "max_side": 200},
    ]
    reply = agent.call("act_sequence", steps=steps)
    assert [block["type"] for block in reply.content] == ["text", "image", "text"]
    assert reply.json.keys() == {"ok", "steps"}
    assert [(step["i"], step["op"], step["ok"]) for step in reply.json["steps"]] == [
        (index, step["op"], True) for index, step in enumerate(steps)
    ]
    assert '"title":"Probe"' in reply.json["steps"][7]["message"]
    assert "héllo" in reply.json["steps"][8]["message"]
    assert '"answer", "ok": true' in (tmp_path / "log").read_text()


def test_keys_after_a_slow_launch_reach_no_other_app(agent, probe, tmp_path):
    keys = {"op": "type", "text": "late\n"}
    stopped = agent.try_call(
        "act_sequence", steps=[{"op": "launch", "command": "sleep 600", "settle": 0}, keys]
    )
    assert stopped.json["stopped_at"] == 0
    slow = "sh -c 'sleep 2.1; exec xterm -e cp /dev/stdin got.txt'"
    agent.call("act_sequence", steps=[{"op": "launch", "command": slow}, keys])
    wait_for_file(tmp_path / "got.txt", b"late\n")
    assert not probe.events("key")


def test_nothing_runs_if_a_later_step_is_wrong(agent, probe):
    for bad in (
        {"op": "explode"},
        {"op": "key", "combo": "ctrl+nokey"},
        {"op": "click", "x": 5000, "y": 0},
        {"op": "click", "ref": 99999},
        {"op": "sleep", "seconds": 61},
        {"op": "scroll", "amount": 0},
        {"op": "act_sequence", "steps": [{"op": "sleep"}]},
    ):
        reply = agent.try_call("act_sequence", steps=[{"op": "type", "text": "x"}, bad])
        assert reply.is_error
        assert "Step 1:" in reply.text
    assert agent.try_call("act_sequence", steps=[{"op": "screenshot"}] * 9).is_error
    assert not probe.events("key")


def test_a_failed_step_stops_the_rest_unless_told_otherwise(agent, probe):
    steps = [{"op": "wait", "title_contains": "never", "timeout": 0}, {"op": "type", "text": "x"}]
    stopped = agent.try_call("act_sequence", steps=steps)
    assert stopped.is_error
    assert (stopped.json["stopped_at"], len(stopped.json["steps"]), probe.line()) == (0, 1, "")
    carried_on = agent.try_call("act_sequence", steps=steps, stop_on_error=False)
    assert ([step["ok"] for step in carried_on.json["steps"]], probe.line()) == ([False, True], "x")
    assert "stopped_at" not in carried_on.json


def test_a_long_reply_is_cut_and_says_so(agent, probe):
    agent.call("clipboard", text='a "line"\n' * 5000)
    reply = agent.call("act_sequence", steps=[{"op": "clipboard"}] * 6 + [{"op": "sleep"}], observe="tree")
    assert len(reply.text.encode()) < 10_000
    assert reply.json["steps"][0]["message"].startswith("⚠️ Cut")
    assert reply.json["steps"][6]["message"] == "Slept 0.2 s."


def test_actions_are_refused_while_it_runs_but_reads_are_not(agent, probe):
    steps = [{"op": "key", "combo": "a"}, {"op": "sleep", "seconds": 60}]
    running = agent.start("act_sequence", {"progressToken": 1}, steps=steps)
    probe.wait("key")
    assert agent.call("screenshot").images
    assert "Work" in agent.call("get_ui_tree").text
    assert "act_sequence has held it" in agent.try_call("press_key", combo="b").text
    until(lambda: any("Step 2 of 2" in str(message) for message in agent.unsolicited))
    agent.cancel(running)
    agent.call("press_key", combo="c")
    probe.wait_for_line("ac")


def test_observe_adds_a_view_of_the_result(agent, probe):
    agent.call("get_ui_tree")
    diff = agent.call("type_text", text="fresh", observe="diff").texts[1]
    assert "fresh" in diff
    assert "Work" not in diff
    assert "Confirm" in agent.call("click", text="Ask", observe="tree").texts[1]
    assert agent.call("press_key", combo="Escape", observe="screenshot").images
