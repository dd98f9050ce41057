import json
import signal
import subprocess

import psutil
import pytest
from PIL import Image

from tests.rig.host import SANDBOXD
from tests.rig.waiting import until
from tests.supervision.desk import Desk

both_hosts = pytest.mark.parametrize("host", ["systemd", "embedded"], indirect=True)


def fails(host, status, *arguments):
    done = host.cli(*arguments, check=False)
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr


@both_hosts
def test_list_and_status_show_windows_and_usage(host):
    assert json.loads(host.cli("list", "--json").stdout) == []
    Desk(host, "桌面 one")
    (report,) = until(
        lambda: [each for each in json.loads(host.cli("list", "--json").stdout) if each["windows"]]
    )
    assert {"name", "state", "display", "unit", "leader", "containment"} <= set(report)
    assert psutil.Process(report["leader"]).name() == "sandboxd-leader"
    assert report["windows"] == ["Probe"] and report["processes"] >= 7
    assert 10e6 < report["memory_bytes"] < 1e9 and report["cpu_usec"] > 0

    head, row = host.cli("list").stdout.splitlines()
    assert head.split() == ["NAME", "STATE", "CLIENT", "DISPLAY", "AGE", "IDLE", "WINDOWS", "MEMORY", "CPU"]
    assert row.index("running") + len("桌面") == head.index("STATE")
    shown = host.cli("status", "桌").stdout
    assert "● 桌面 one" in shown and "launch_app" in shown and report["display"] in shown


def test_a_stopped_leader_does_not_hang_the_listing(host):
    host.cli("create", "stuck")
    leader = psutil.Process(host.sandboxes()["stuck"]["Leader"])
    leader.send_signal(signal.SIGSTOP)
    assert json.loads(host.cli("list", "--json").stdout)[0]["windows"] is None
    leader.send_signal(signal.SIGCONT)


def test_a_prefix_must_be_unique_and_never_stands_in_for_a_name_that_has_ended(host):
    for name in ("mail", "mail-2", "Map"):
        host.cli("create", name)
    assert "'mail', 'mail-2', 'Map'" in fails(host, 2, "stop", "ma")
    fails(host, 4, "stop", "")
    fails(host, 4, "stop", "Map", "nowhere")
    assert host.cli("stop", "mail").stdout == "Stopped mail.\n"
    assert "has ended: it was stopped on request" in fails(host, 4, "stop", "mail")
    assert host.cli("stop", " map").stdout == "Stopped Map.\n"
    assert host.cli("exec", "mai", "echo", "hi").stdout == "hi\n"


def test_call_runs_a_tool_and_screenshot_saves_the_screen(host, tmp_path):
    desk = Desk(host)
    host.cli("call", "desk", "type_text", '{"text": "one"}')
    host.cli("call", "desk", "type_text", "-", input='\ufeff{"text": " två"}\r\n')
    desk.probe.wait_for_line("one två")
    assert not json.loads(host.cli("call", "desk", "list_windows", "--json").stdout)["isError"]
    assert "-o FILE" in host.cli("call", "desk", "screenshot").stderr
    host.cli("call", "desk", "screenshot", '{"max_side": 320}', "-o", "small.jpg")
    host.cli("screenshot", "desk", "-o", "whole.PNG")
    with Image.open(tmp_path / "small.jpg") as small, Image.open(tmp_path / "whole.PNG") as whole:
        assert (small.width, whole.format, whole.size) == (320, "PNG", (1280, 800))
        assert whole.getpixel(tuple(desk.probe.point(407, 257).values())) == (255, 0, 255)


def test_each_kind_of_failure_has_its_exit_status_and_a_remedy(host):
    host.cli("create", "one")
    assert "choose another name" in fails(host, 3, "create", "one")
    assert "sandboxd list" in fails(host, 4, "status", "other")
    assert "sandboxd list" in fails(host, 4, "logs", "other")
    assert "Quote it" in fails(host, 2, "call", "one", "click", "{text: Save}")
    assert "click" in fails(host, 2, "call", "one", "clik")
    assert "Nothing" in fails(host, 1, "call", "one", "click", '{"text": "Nothing"}')
    assert ".png or .jpg" in fails(host, 2, "screenshot", "one", "-o", "shot.gif")
    assert "no/shot.png: No such file" in fails(host, 1, "screenshot", "one", "-o", "no/shot.png")
    assert "'list'?" in fails(host, 2, "ls")
    assert "UTF-8" in fails(host, 2, "takeover", b"\xff")


@both_hosts
def test_logs_has_program_output_follows_and_tells_why_a_sandbox_ended(host):
    host.cli("create", "talker")
    host.cli("call", "talker", "launch_app", '{"command": "expr 6 + 36"}')
    argv = [SANDBOXD, "logs", "-f", "talk"]
    with subprocess.Popen(argv, env=host.env, stdout=subprocess.PIPE, text=True) as following:
        assert any(line.endswith("expr: 42\n") for line in following.stdout)
        host.cli("takeover", "talker")
        assert any("A person took over" in line for line in following.stdout)
        assert host.cli("logs", "talker", "-n", "1").stdout.count("\n") == 1
        host.cli("stop", "talker")
        assert following.wait(20) == 0
    until(
        lambda: (
            "Removed 'talker': it was stopped on request" in host.cli("logs", "talker", check=False).stdout
        )
    )
    assert "Starting 'talker'" in host.cli("logs").stdout


def test_an_apps_escape_codes_do_not_reach_the_terminal(host):
    host.cli("create", "rude")
    host.cli("call", "rude", "launch_app", json.dumps({"command": r"printf '\033]0;owned\007'"}))
    spawn = "import pty, sys; pty.spawn(sys.argv[1:])"
    shown = host.run("python3", "-c", spawn, SANDBOXD, "logs", "rude").stdout
    assert "\ufffd]0;owned\ufffd" in shown and "\033" not in shown


def test_bash_completes_commands_names_and_tools(host):
    host.cli("create", "alpha")
    script = (
        'eval "$("$0" completion bash)"; COMP_WORDS=(sandboxd "$@"); COMP_CWORD=$#; _sandboxd_completion "$0"'
    )

    def offers(*words):
        return host.run("bash", "-c", script + '; echo "${COMPREPLY[*]}"', SANDBOXD, *words).stdout.split()

    assert offers("take") == ["takeover"]
    assert offers("watch", "al") == offers("stop", "") == ["alpha"]
    assert offers("call", "alpha", "type") == ["type_text"]
