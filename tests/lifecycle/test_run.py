"""`sandboxd run` and `sandboxd exec`."""

import signal
import subprocess

import pytest

from tests.rig.client import Client
from tests.rig.desktops import UNRULY, Desktop, titles
from tests.rig.host import SANDBOXD
from tests.rig.waiting import until


@pytest.mark.root
@pytest.mark.parametrize("host", ["systemd", "embedded"], indirect=True)
def test_stdio_environment_and_status_pass_through_and_nothing_survives(host, tmp_path):
    command = (
        f'{UNRULY} >&- 2>&- & cat; echo "$MINE $HOME $PWD"; xdpyinfo | grep -e dimensions -e GLX >&2; exit 7'
    )
    arguments = ("run", "-a", "-s", "-screen 0 640x480x24", "--", "sh", "-c", command)
    done = host.cli(*arguments, input="in\n", env={"MINE": "kept"}, check=False)
    assert (done.returncode, done.stdout) == (7, f"in\nkept {host.home} {tmp_path}\n")
    assert "640x480" in done.stderr
    assert "GLX" in done.stderr
    assert host.runtime_files() == []


def test_a_missing_command_and_a_signal_give_a_shells_status(host):
    missing = host.cli("run", "no-such-program", "--flag", check=False)
    assert (missing.returncode, missing.stderr) == (
        127,
        "sandboxd: no-such-program: No such file or directory\n",
    )
    assert host.cli("run", "sh", "-c", "kill -USR1 $$", check=False).returncode == 128 + signal.SIGUSR1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_signals_reach_the_command_and_sigkill_ends_it_all(host, number, tmp_path):
    argv = [SANDBOXD, "run", "--", "sh", "-c", "trap 'exit 42' INT; touch up; sleep 600 & wait"]
    with subprocess.Popen(argv, env=host.env, cwd=tmp_path) as run:
        until((tmp_path / "up").exists)
        desktop = Desktop(host, *host.sandboxes().values())
        run.send_signal(number)
    assert run.returncode == (42 if number == signal.SIGINT else -number)
    desktop.assert_ends()


def test_another_stdio_mcp_server_runs_on_a_supervised_desktop(host, tmp_path):
    server = tmp_path / "server.py"
    server.write_text(
        "import subprocess\nfrom mcp.server import MCPServer\nserver = MCPServer('other')\n"
        "@server.tool()\ndef screen() -> str:\n    return subprocess.getoutput('xdpyinfo')\nserver.run()\n"
    )
    python = SANDBOXD.removesuffix("sandboxd") + "python"
    client = Client([SANDBOXD, "run", "--screen", "900x600", "--", python, server], host.env, tmp_path)
    host.clients.append(client)
    assert "900x600 pixels" in client.call("screen").text


def test_exec_runs_on_the_live_desktop_and_its_command_dies_with_it(host, tmp_path):
    client = host.connect("--sandbox", "live")
    client.call("list_windows")
    argv = [SANDBOXD, "exec", "live", "--", "xterm", "-T", "guest", "-e", "sleep", "600"]
    with subprocess.Popen(argv, env=host.env, cwd=tmp_path) as guest:
        client.call("wait_window", title_contains="guest", timeout=30)
        guest.kill()
    until(lambda: titles(client) == [])
    assert host.cli("exec", "nowhere", "true", check=False).returncode == 4
