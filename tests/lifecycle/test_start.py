"""Starting desktops: displays, and parts that are missing or broken."""

import os
import socket
from pathlib import Path

import pytest

from sandboxd.desktop import display
from tests.rig.desktops import Desktop, script
from tests.rig.host import MANAGER, NAME

PARTS = {
    "XVFB": ("Xvfb", "xvfb"),
    "I3": ("i3", "i3-wm"),
    "DBUS": ("dbus-daemon", "dbus-daemon"),
    "REGISTRY": ("at-spi2-registryd", "at-spi2-core"),
}


def test_twelve_sandboxes_at_once_get_twelve_working_displays(host):
    clients = [host.connect(env={"SANDBOXD_SCREEN": f"{600 + index}x400"}) for index in range(12)]
    layouts = [client.start("get_screen_layout") for client in clients]
    assert [layout.result(90).json["virtual"][0] for layout in layouts] == list(range(600, 612))
    assert len({sandbox["Display"] for sandbox in host.sandboxes().values()}) == 12


def test_displays_held_by_a_lock_a_socket_file_or_an_abstract_socket_are_left_alone(monkeypatch, tmp_path):
    first = 20_000 + int.from_bytes(os.urandom(2))
    monkeypatch.setattr(display, "NUMBERS", range(first, first + 10))
    lock, path = Path(f"/tmp/.X{first}-lock"), Path(f"/tmp/.X11-unix/X{first + 1}")
    with socket.socket(socket.AF_UNIX) as by_path, socket.socket(socket.AF_UNIX) as by_name:
        lock.write_text("1\n")
        by_path.bind(str(path))
        by_name.bind(f"\0/tmp/.X11-unix/X{first + 2}")
        try:
            number, reservation = display.claim(tmp_path / "X")
            reservation.close()
            display.release(tmp_path / "X")
            assert number == first + 3
            assert lock.read_text() == "1\n"
            assert path.is_socket()
            assert not path.with_name(f"X{number}").is_symlink()
        finally:
            lock.unlink()
            path.unlink()


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("fault", ["missing", "exits"])
def test_a_broken_part_is_named_with_its_package_and_leaves_nothing(host, part, fault, tmp_path):
    program = (
        "/no/such/file" if fault == "missing" else script(tmp_path / "broken", "echo no luck >&2; exit 3")
    )
    reply = host.connect(env={f"SANDBOXD_{part}_PROGRAM": program}).try_call("list_windows")
    name, package = PARTS[part]
    assert reply.is_error
    assert reply.text.startswith(name)
    assert f"package {package}" in reply.text
    assert ("/no/such/file" if fault == "missing" else "no luck") in reply.text
    assert host.scopes() + host.runtime_files() == []
    assert not list(host.home.glob(".local/share/sandboxd/homes/test-*"))


def test_the_bus_error_of_a_failed_start_is_start_failed(host):
    options = ("1", "Environment", "as", "1", "SANDBOXD_I3_PROGRAM=/bin/false")
    argv = ("--json=short", "call", *MANAGER, "CreateSandbox", "sa{sv}", "doomed", *options)
    failed = host.run("busctl", "--user", *argv, env={"SYSTEMD_LOG_LEVEL": "debug"}, check=False)
    assert f"{NAME}.StartFailed" in failed.stderr
    assert "i3 exited with status 1" in failed.stderr


def test_the_display_is_reachable_from_outside_with_the_published_environment(host):
    host.cli("create", "open", "--screen", "1000X700")
    desktop = Desktop(host, host.sandboxes()["open"])
    call = ("call", NAME, "/io/sandboxd/Supervisor1/sandbox/open", f"{NAME}.Sandbox", "GetEnvironment")
    entries = host.busctl(*call).stdout.split('"')[1::2]
    environment = dict(entry.split("=", 1) for entry in entries)
    assert environment["DISPLAY"] == desktop.properties["Display"]
    assert "1000x700 pixels" in host.run("xdpyinfo", env=environment).stdout
    assert host.run("xdpyinfo", env=environment | {"XAUTHORITY": "/dev/null"}, check=False).returncode
