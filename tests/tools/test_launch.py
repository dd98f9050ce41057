import os
import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandboxd.computer.commands import resolve
from tests.rig.waiting import until
from tests.tools.probe import Probe, launch


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def test_an_early_exit_gives_status_output_and_a_hint(agent, tmp_path):
    script(tmp_path / "snapped", "echo '/user.slice/x.scope is not a snap cgroup' >&2; exit 1")
    reply = agent.start("launch_app", command="./snapped", settle=600).result(60)
    assert reply.is_error
    assert "status 1" in reply.text
    assert "is not a snap cgroup" in reply.text
    assert "need the user's systemd" in reply.text
    done = agent.start("launch_app", command="NAME='a b' sh -c 'echo $NAME'", settle=600).result(60).json
    assert (done["exit_status"], done["output"]) == (0, "a b")


def test_commands_that_cannot_run(agent, tmp_path):
    (tmp_path / "data").touch()
    faults = {
        "": "no program",
        "xterm 'a": "quot",
        "mousepda": "mousepad",
        "./data": "denied",
        "ls | wc": "shell",
    }
    for command, fault in faults.items():
        reply = agent.try_call("launch_app", command=command)
        assert reply.is_error
        assert fault in reply.text


def test_a_wrapper_that_leaves_its_app_in_the_background(agent, tmp_path):
    script(tmp_path / "wrapper", "(sleep 0.7; exec xterm -T Wrapped -e cat) &")
    assert launch(agent, "./wrapper").json["window"]["title"] == "Wrapped"


def test_a_slow_app_is_reported_as_starting_and_not_taken_for_the_next(agent, tmp_path):
    script(
        tmp_path / "slow",
        "while [ ! -e go ]; do sleep 0.02; done; exec xterm -T Slow -e sh -c 'touch up; cat'",
    )
    script(tmp_path / "next", "touch go; while [ ! -e up ]; do sleep 0.02; done; exec xterm -T Next -e cat")
    assert "Still starting" in agent.call("launch_app", command="./slow", settle=0.1).json["note"]
    assert launch(agent, "./next").json["window"]["title"] == "Next"
    assert agent.call("wait_window", title_contains="slow").json["title"] == "Slow"


def test_a_window_that_came_between_calls_is_named_once(agent, tmp_path):
    shown = "until xwininfo -name Late | grep -q IsViewable; do sleep 0.02; done"
    script(tmp_path / "late", f"read _ < go; exec xterm -T Late -e sh -c '{shown}; touch up; cat'")
    os.mkfifo(tmp_path / "go")
    agent.call("launch_app", command="./late", settle=0)
    (tmp_path / "go").write_text("\n")
    until((tmp_path / "up").exists)
    assert 'Opened: window "Late"' in agent.call("press_key", combo="a").text
    assert "Opened" not in agent.call("press_key", combo="a").text


def test_a_desktop_id_takes_files(agent, tmp_path):
    (tmp_path / "my notes.txt").touch()
    assert "my notes.txt" in launch(agent, "org.xfce.mousepad", "my notes.txt").json["window"]["title"]


def test_launch_can_return_the_tree(agent):
    Probe(agent)
    assert "| Work" in launch(agent, "probe_input.py", "log", "Second", observe="tree").texts[1]


@given(st.lists(st.text(st.characters(exclude_characters="\0~", codec="utf-8")), max_size=5))
def test_quoted_arguments_stay_as_they_are(words):
    assert resolve(shlex.join(["/bin/app", *words]), {}, Path("/"))[0] == ["/bin/app", *words]


@pytest.mark.parametrize(
    ("line", "argv"),
    [
        ("app --new %U", ["app", "--new", "a b"]),
        ('"/opt/my app" %i 100%%', ["/opt/my app", "100%", "a b"]),
        ("app %f --last\nTerminal=true", ["xterm", "-e", "app", "a b", "--last"]),
    ],
)
def test_exec_lines(tmp_path, line, argv):
    (tmp_path / "applications").mkdir()
    (tmp_path / "applications/org.Example.desktop").write_text(f"[Desktop Entry]\nExec={line}\n")
    assert resolve("org.example.desktop 'a b'", {"XDG_DATA_DIRS": str(tmp_path)}, tmp_path)[0] == argv
