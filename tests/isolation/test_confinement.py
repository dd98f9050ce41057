"""What apps can and cannot reach at each confinement level."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rig.desktops import Desktop

pytestmark = pytest.mark.root
both_levels = pytest.mark.parametrize("level", ["desktop", "strict"])
both_hosts = pytest.mark.parametrize("host", ["systemd", "embedded"], indirect=True)


def succeeding(host, name, **commands):
    """The labels of the shell commands that succeed inside a sandbox."""
    lines = [f"if ({command}) >/dev/null 2>&1; then echo {label}; fi" for label, command in commands.items()]
    return host.cli("exec", name, "--", "sh", "-c", "\n".join(lines)).stdout.split()


def connects(address):
    family = "AF_INET" if isinstance(address, tuple) else "AF_UNIX"
    return f'/usr/bin/python3 -c "import socket; socket.socket(socket.{family}).connect({address!r})"'


@both_hosts
@both_levels
def test_the_persons_session_and_other_sandboxes_are_out_of_reach(host, level, persons_screen):
    (host.home / ".ssh").mkdir(exist_ok=True)
    (host.home / ".ssh/id").write_text("key")
    (host.home / ".netrc").write_text("password")
    host.cli("create", "other")
    host.cli("exec", "other", "--", "sh", "-c", "mkdir ~/.login; touch ~/.login/x /dev/shm/others")
    other = Desktop(host, host.sandboxes()["other"])
    host.cli("create", "mine", "--confinement", level, env=persons_screen.env | {"API_KEY": "secret"})
    mine = host.sandboxes()["mine"]
    assert (mine["Backend"], mine["Confinement"]) == ("xephyr", level)
    assert mine["Containment"] == ("scope+pidns" if host.systemd else "pidns")

    cookie, screen = persons_screen.env["XAUTHORITY"], persons_screen.env["DISPLAY"]
    reached = succeeding(
        host,
        "mine",
        own_display="xdpyinfo",
        own_bus="dbus-send --session --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.GetId",
        host_display=f"XAUTHORITY={cookie} xdpyinfo -display {screen}",
        host_socket=connects(f"/tmp/.X11-unix/X{screen[1:]}"),
        host_abstract_socket=connects(f"\0/tmp/.X11-unix/X{screen[1:]}"),
        host_cookie=f"grep -qa MIT {cookie}",
        xephyrs_view=f"cat /proc/[0-9]*/root{cookie} | grep -qa MIT",
        user_bus=connects(f"{host.env['XDG_RUNTIME_DIR']}/bus"),
        daemon=connects(str(host.runtime / "mcp")),
        own_leader=connects(str(Path(mine["McpSocket"]).with_name("leader"))),
        other_display=connects(str(other.x_socket)),
        other_folder=f"ls {other.folder}",
        other_home=f"ls {other.properties['Home']}/.login/x",
        other_shm="ls /dev/shm/others",
        ssh_key=f"cat {host.home}/.ssh/id",
        ssh_write=f"touch {host.home}/.ssh/new",
        netrc=f"grep password {host.home}/.netrc",
        api_key="printenv API_KEY",
        unmount=f"umount -l {host.home}/.ssh",
    )
    # Before Linux 6.12 nothing can hide an abstract socket, and the sandbox must say so.
    assert reached == ["own_display", "own_bus"] + ["host_abstract_socket"] * (
        mine["Exposures"] == ["abstract-sockets"]
    )


@both_hosts
@both_levels
def test_files_and_network_by_level(host, level, tmp_path, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    (elsewhere / "note").touch()
    (host.home / "diary").touch()
    host.cli("create", "box", "--confinement", level.upper())
    with socket.create_server(("127.0.0.1", 0)) as server:
        reached = succeeding(
            host,
            "box",
            workspace="echo saved > result",
            home="mkdir ~/.x && touch $TMPDIR/y /dev/shm/z",
            read_elsewhere=f"cat {elsewhere}/note",
            write_elsewhere=f"touch {elsewhere}/new",
            real_home=f"cat {host.home}/diary",
            network=connects(server.getsockname()),
        )
    wider = ["write_elsewhere", "real_home", "network"] if level == "desktop" else []
    assert reached == ["workspace", "home", "read_elsewhere", *wider]
    assert (tmp_path / "result").read_text() == "saved\n"


def test_the_network_can_be_switched_at_either_level(host):
    host.cli("create", "offline", "--no-network")
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert succeeding(host, "offline", network=connects(server.getsockname())) == []
        online = host.cli("create", "online", "--confinement", "strict", "--network", check=False)
        assert "Landlock" in online.stderr or succeeding(
            host, "online", network=connects(server.getsockname())
        )


def test_tools_work_under_strict_confinement(host, tmp_path):
    client = host.connect(env={"SANDBOXD_CONFINEMENT": "strict"})
    client.call("launch_app", command="mousepad note.txt", settle=20)
    client.call("type_text", text="Confined words")
    assert "Confined" in client.call("get_screen_text").text
    assert "Confined words" in client.call("get_ui_tree").text


def test_strict_refuses_a_workspace_that_would_expose_the_home(host):
    refused = host.cli("create", "wide", "--confinement", "strict", cwd=host.home, check=False)
    assert "workspace cannot be" in refused.stderr


def test_hidden_paths_and_passed_variables_can_be_configured(host, tmp_path):
    (tmp_path / "vault").mkdir()
    (tmp_path / "vault/gold").touch()
    settings = {
        "SANDBOXD_EXTRA_HIDDEN_PATHS": f" {tmp_path}/vault ,~/absent",
        "SANDBOXD_PASS_ENVIRONMENT": "MY_*",
    }
    host.cli("create", "box", env=settings | {"MY_FLAG": "1", "OTHER": "1"})
    assert succeeding(
        host, "box", gold="cat vault/gold", mine="printenv MY_FLAG", other="printenv OTHER"
    ) == ["mine"]


def test_nothing_listens_on_tcp(host, agent):
    agent.call("screenshot")
    processes = Desktop.of(host, agent).processes() | host.daemon_family()
    assert len(processes) >= 8
    assert not [each for process in processes for each in process.net_connections("inet")]


@pytest.mark.root_only
@both_hosts
def test_another_user_reaches_no_display_or_socket(host):
    host.cli("create", "private")
    desktop = Desktop(host, host.sandboxes()["private"])
    sockets = [path for path in host.runtime.rglob("*") if path.is_socket()]
    assert len(sockets) >= 8
    targets = [*map(str, sockets), str(desktop.x_socket), f"\0{desktop.x_socket}"]
    probe = (
        f"import socket; print([t for t in {targets!r} if not socket.socket(socket.AF_UNIX).connect_ex(t)])"
    )
    stranger = subprocess.run(
        [sys.executable, "-c", probe], user=4343, group=4343, capture_output=True, text=True
    )
    assert (stranger.stdout, os.getuid()) == ("[]\n", 0)


@pytest.mark.root_only
@both_levels
def test_apps_cannot_reach_the_system_bus(host, level):
    # The rig's /run is its own.
    folder = Path("/run/dbus")
    folder.mkdir()
    address = folder / "system_bus_socket"
    try:
        with socket.socket(socket.AF_UNIX) as stand_in:
            stand_in.bind(str(address))
            stand_in.listen()
            host.run("sh", "-c", connects(str(address)))
            host.cli("create", "box", "--confinement", level)
            assert succeeding(host, "box", control="true", bus=connects(str(address))) == ["control"]
    finally:
        address.unlink()
        folder.rmdir()
