import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandboxd.computer.refs import Refs
from sandboxd.leader.aims import Aims
from sandboxd.leader.redaction import MASK, Redactor
from sandboxd.tools.catalogue import OPS, TOOLS
from tests.rig.waiting import until
from tests.supervision.desk import Desk

SECRET = "Tr0ub4dor"
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(list(OPS)),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["op", "text", "ref"]), inner)
    ),
    max_leaves=6,
)
FIELDS = sorted({field for tool in TOOLS.values() for field in tool.arguments.model_fields})


def test_each_call_has_its_target_duration_and_outcome(host):
    desk = Desk(host)
    ref = desk.agent.call("find_element", text="Work").text.partition("[")[2].partition("]")[0]
    desk.agent.call("click", ref=ref)
    desk.agent.call("type_text", text="hello", into="Line")
    desk.agent.try_call("click", text="Nowhere")
    desk.agent.call("act_sequence", steps=[{"op": "key", "combo": "ctrl+a"}, {"op": "sleep", "seconds": 0.1}])
    waiting = desk.agent.start("wait_window", title_contains="Never", timeout=60)
    until(lambda: desk.timeline()[-1]["outcome"] == "running")
    desk.agent.cancel(waiting)
    until(lambda: desk.timeline()[-1]["outcome"] == "cancelled")

    entries = desk.timeline()[3:]
    assert [(each["tool"], each["target"], each["outcome"]) for each in entries] == [
        ("click", 'push button "Work"', "ok"),
        ("type_text", '5 characters into "Line"', "ok"),
        ("click", '"Nowhere"', "failed"),
        ("act_sequence", "press_key ctrl+a → sleep", "ok"),
        ("wait_window", '"Never"', "cancelled"),
    ]
    assert entries[0]["window"] == "Probe" and entries[2]["error"] and entries[3]["seconds"] >= 0.1


@pytest.mark.parametrize("host", ["systemd", "embedded"], indirect=True)
def test_typed_and_copied_text_is_in_no_log_timeline_or_recording(host):
    desk = Desk(host, env={"SANDBOXD_RECORD": "1"})
    desk.agent.call("type_text", text=SECRET, into="Line")
    desk.probe.wait_for_line(SECRET)
    for tool, arguments in [
        ("type_text", {"text": SECRET, "into": "Short"}),
        ("type_text", {"text": f"{SECRET}\a"}),
        ("type_text", {"text": [SECRET]}),
        ("set_value", {"text": "Ask", "value": SECRET}),
        ("clipboard", {"text": SECRET}),
        ("clipboard", {}),
        ("wait_for", {"text": SECRET[:6].lower(), "timeout": 0}),
        ("click", {"role": "text"}),
        ("press_key", {"combo": SECRET}),
        ("act_sequence", {"steps": [{"op": "type", "text": SECRET}, {"op": SECRET}]}),
        (SECRET, {}),
    ]:
        desk.agent.try_call(tool, **arguments)
    desk.agent.request("tools/call", {"name": "type_text", "arguments": SECRET})

    recording = Path(desk.properties["Recording"], "timeline.jsonl")
    written = [json.dumps(desk.timeline()), host.cli("logs", "desk").stdout]
    host.cli("stop", "desk")
    written.append(recording.read_text())
    if host.systemd:
        written.append(until(lambda: "Removed" in (kept := host.cli("logs", "desk").stdout) and kept))
    assert all("press_key" in text for text in written)
    for text in [*written, host.cli("logs").stdout]:
        assert "tr0ub" not in text.lower()


def test_the_journal_has_the_name_as_a_field_and_systemctl_shows_the_calls(host):
    name = "日志 a=b"
    agent = host.connect("--sandbox", name, env={"SANDBOXD_CONFINEMENT": "strict"})
    agent.call("list_windows")

    def journal():
        lines = host.run("journalctl", "-q", "--all", "--output=json", f"SANDBOX={name}").stdout.splitlines()
        return {entry["USER_UNIT"]: entry["MESSAGE"] for entry in map(json.loads, lines)}

    unit = host.sandboxes()[name]["Unit"]
    until(lambda: journal().get(unit, "").startswith("list_windows: ok in "))
    assert journal()["sandboxd.service"] == f"Starting {name!r}"
    shown = host.run("systemctl", "--user", "status", unit, "sandboxd.service").stdout
    assert f"Desktop {name} of test" in shown and "list_windows: ok" in shown and "1 of 64 sandboxes" in shown


@given(st.sampled_from([*TOOLS, "other"]), st.dictionaries(st.sampled_from(FIELDS), ANY_JSON, max_size=6))
def test_any_arguments_give_one_short_printable_line(tool, arguments):
    line = Aims(Refs(), Redactor()).describe(tool, arguments)
    assert line.isprintable() and len(line) < 1000


@given(st.text(st.characters(categories=["Ll", "Nd", "Lo"]), min_size=5, max_size=40), st.integers(3, 40))
def test_what_was_typed_is_masked_when_it_comes_back_whole_or_cut(typed, length):
    redactor = Redactor()
    redactor.remember(typed)
    assert redactor.mask(f"* {typed[:length]} - x{typed}y", 200) == f"* {MASK} - {MASK}"


def test_typed_text_is_masked_however_it_was_sent():
    redactor = Redactor()
    Aims(Refs(), redactor).describe("act_sequence", {"steps": '[{"op": "type", "value": "hunter22"}]'})
    assert redactor.mask("hunter22", 200) == MASK


@pytest.mark.parametrize(
    ("combo", "shown"),
    [
        ("ctrl+shift+s", True),
        ("Return", True),
        ("shift+Tab", True),
        ("F5", True),
        ("p", False),
        ("shift+p", False),
    ],
)
def test_keys_that_could_spell_a_text_are_not_named(combo, shown):
    assert Aims(Refs(), Redactor()).describe("press_key", {"combo": combo}) == (
        combo if shown else "a character"
    )
