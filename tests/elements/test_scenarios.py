"""Faults that users of accessibility tools have met."""

import io
import re
import signal

import pytest
from PIL import Image

from tests.elements.form import Form, ref_in, refused
from tests.rig.desktops import script
from tests.rig.waiting import until
from tests.tools.probe import launch, wait_for_file


def test_a_browser_that_takes_no_flags_is_woken(agent, site, tmp_path):
    """As an Electron app, which ignores the variable that passes flags to Chromium."""
    wrapper = script(tmp_path / "app", 'CHROME_EXTRA_FLAGS=--no-first-run exec chromium --app="$1"')
    launch(
        agent, wrapper, site.publish("<form method=post><button name=by value=me>Only one</button></form>")
    )
    agent.call("click", ref=ref_in(agent.call("find_element", text="Only one"), "push button"))
    assert [body for _, body in until(lambda: site.posts)] == [b"by=me"]


def test_qt_has_a_tree_as_the_very_first_app(host, site):
    for _ in range(10):
        agent = host.connect()
        assert Form(agent, site, "qt6").ref("Save all")
        agent.close()


def test_a_stopped_app_is_named_and_spoils_no_other(agent, site):
    healthy, stopped = Form(agent, site, "qt6"), Form(agent, site, "gtk3")
    stopped.signal(signal.SIGSTOP)
    tree = agent.call("get_ui_tree", scope="desktop").text
    assert re.search(r"controls-gtk3 \(pid \d+\) is unresponsive", tree)
    assert f"[{healthy.ref('Save all')}] push button | Save all" in tree
    assert "unresponsive" in agent.call("find_element", text="Save all").text
    assert "unresponsive" in refused(agent, "click", ref=stopped.ref("Save"))
    assert "unresponsive" in refused(agent, "click", text="Save")
    agent.call("click", ref=healthy.ref("Save"))
    healthy.wait("clicked", "Save")

    stopped.signal(signal.SIGCONT)
    agent.call("wait_for", ref=stopped.ref("Save all"))
    agent.call("click", ref=stopped.ref("Save all"))
    stopped.wait("clicked", "Save all")
    assert stopped.clicks() == ["Save all"]


@pytest.mark.parametrize("form", ["gtk3", "qt6"], indirect=True)
def test_a_blocking_dialog_takes_actions_and_keys(agent, form):
    for count, answer in enumerate(({"op": "click", "text": "Yes"}, {"op": "key", "combo": "Escape"}) * 2, 1):
        steps = [
            {"op": "click", "ref": form.ref("Ask")},
            {"op": "wait_for", "text": "Really?"},
            {"op": "key", "combo": "shift"},
            answer,
            {"op": "wait", "title_contains": "Question", "gone": True},
        ]
        agent.call("act_sequence", steps=steps)
        until(lambda count=count: form.effects().count(("answered", True)) == count)
    assert form.clicks() == ["Ask"] * 4


@pytest.mark.parametrize(("kind", "count"), [("model", 1_000_000), ("rows", 5000)])
def test_a_long_list_is_cut_to_what_shows(agent, tmp_path, kind, count):
    launch(agent, "controls_many.py", kind, count, log := tmp_path / "log")
    tree = agent.call("get_ui_tree")
    assert re.match(r"⚠️ .* is cut to the \d+ in view", tree.text), tree
    assert tree.size < 10_000
    if kind == "model":
        assert "was cut short" in agent.call("find_element", text=f"Row {count}").text
    agent.call("click", text="Row 3")
    wait_for_file(log, b"Row 3")


def test_replies_stay_small_on_a_4k_screen(host, tmp_path):
    agent = host.connect(env={"SANDBOXD_SCREEN": "3840x2160"})
    launch(agent, "controls_many.py", "rows", 2000, log := tmp_path / "log")
    tree = agent.call("get_ui_tree")
    assert len(tree.text.encode()) < 10_000
    assert "table row | Row 2 | with a remark" in tree.text
    assert "find_element" in tree.text.splitlines()[0]
    found = agent.call("find_element", text="remark")
    assert len(found.text.encode()) < 10_000
    assert "cut to the first" in found.text
    assert max(Image.open(io.BytesIO(agent.call("screenshot").images[0])).size) <= 2000
    agent.call("click", text="Row 1990")
    wait_for_file(log, b"Row 1990")


@pytest.mark.parametrize(
    ("app", "limit", "lines"),
    [
        ("mousepad", 600, ["menu | File", "text {focused}"]),
        ("gtk3-widget-factory", 6000, ["toggle button | togglebutton", "check box | checkbutton {checked}"]),
    ],
)
def test_default_trees_are_compact(agent, app, limit, lines):
    launch(agent, app)
    tree = agent.call("get_ui_tree").text
    assert all(line in tree for line in lines), tree
    assert len(tree.encode()) <= limit
