"""Whole tasks through MCP alone, each checked by what the app has written."""

import json
import re

import pytest

from tests.rig.tasks import counted, repeated
from tests.tools.probe import launch, rect_in, wait_for_file

GREETING = "Hello, world!\n你好，世界 😀"


def ref_of(reply, text):
    return int(re.search(rf"\[(\d+)\] {text}", reply.text)[1])


def write_and_save(agent, name):
    steps = [
        {"op": "type", "text": GREETING},
        {"op": "click", "menu": "File > Save As"},
        {"op": "wait", "title_contains": "Save As", "timeout": 60},
        {"op": "type", "into": "Name", "text": name},
        {"op": "key", "combo": "Return"},
        {"op": "wait", "title_contains": f"{name} - Mousepad", "timeout": 60},
    ]
    agent.call("act_sequence", steps=steps)


@repeated
def test_mousepad_edit_and_save(agent, tmp_path, run):
    launch(agent, "mousepad")
    with counted(agent, "mousepad"):
        write_and_save(agent, "问候 1.txt")
    wait_for_file(tmp_path / "问候 1.txt", GREETING.encode())


def test_a_name_that_ends_in_return_is_saved_and_an_overwrite_is_asked_about(agent, tmp_path):
    (tmp_path / "taken.txt").write_text("old")
    launch(agent, "mousepad")
    steps = [
        {"op": "type", "text": "new"},
        {"op": "key", "combo": "ctrl+s"},
        {"op": "wait", "title_contains": "Save As", "timeout": 60},
        {"op": "type", "into": "Name", "text": "taken.txt\n"},
        {"op": "wait_for", "text": "Replace", "timeout": 60},
    ]
    assert "already exists" in agent.call("act_sequence", steps=steps).texts[-1]
    agent.call("click", text="Replace")
    wait_for_file(tmp_path / "taken.txt", b"new")


def test_mousepad_on_xephyr(host, persons_screen, tmp_path):
    agent = host.connect(env=persons_screen.env | {"SANDBOXD_WAIT_USER": "0"})
    launch(agent, "mousepad")
    assert host.sandbox_of(agent)["Backend"] == "xephyr"
    write_and_save(agent, "seen.txt")
    wait_for_file(tmp_path / "seen.txt", GREETING.encode())


@pytest.mark.parametrize("host", ["embedded"], indirect=True)
def test_mousepad_without_systemd(agent, tmp_path):
    launch(agent, "mousepad")
    write_and_save(agent, "embedded.txt")
    wait_for_file(tmp_path / "embedded.txt", GREETING.encode())


@repeated
def test_find_and_replace_in_a_qt_editor(agent, tmp_path, run):
    (tmp_path / "story.txt").write_text("red fish, red boat\nblue sky\n")
    launch(agent, "featherpad", "story.txt")
    steps = [
        {"op": "click", "menu": "Search > Replace"},
        {"op": "type", "into": "Find:", "text": "red"},
        {"op": "type", "into": "Replace with:", "text": "grün"},
        {"op": "click", "text": "Replace all"},
        {"op": "key", "combo": "ctrl+s"},
    ]
    with counted(agent, "featherpad"):
        agent.call("act_sequence", steps=steps)
    wait_for_file(tmp_path / "story.txt", "grün fish, grün boat\nblue sky\n".encode())


@repeated
def test_a_command_in_xterm(agent, tmp_path, run):
    launch(agent, "xterm", "-e", "bash", "--norc")
    with counted(agent, "xterm"):
        agent.call("type_text", text='echo "Total $((6 * 7000))" | tee "résumé.txt"\n')
        assert "42000" in agent.call("wait_for", text="42000", timeout=60).text
    wait_for_file(tmp_path / "résumé.txt", b"Total 42000\n")


@repeated
def test_a_tk_dialog_by_ocr(agent, tmp_path, run):
    launch(agent, "probe_dialog_tk.py", "order.json")
    with counted(agent, "Tk dialog"):
        city = ref_of(agent.call("get_screen_text"), "Springfield")
        steps = [
            {"op": "type", "ref": city, "text": "Zürich 北京"},
            {"op": "click", "text": "Express shipping"},
            {"op": "click", "text": "Submit"},
        ]
        agent.call("act_sequence", steps=steps)
    wait_for_file(tmp_path / "order.json", json.dumps({"city": "Zürich 北京", "express": True}).encode())


@repeated
def test_drag_and_drop_between_two_apps(agent, tmp_path, run):
    launch(agent, "probe_drop_qt.py", "basket.txt")
    launch(agent, "probe_drag_gtk.py")
    with counted(agent, "drag and drop"):
        steps = [
            {"op": "manage_window", "action": "side_by_side", "other": "Basket"},
            {"op": "find", "text": "Pear"},
        ]
        x, y, w, h = rect_in(agent.call("act_sequence", steps=steps))
        reply = agent.call("drag", from_x=x + w // 2, from_y=y + h // 2, to_x=960, to_y=400)
    assert 'Dropped at (960,400) in "Basket"' in reply.text
    wait_for_file(tmp_path / "basket.txt", b"Pear\n")
