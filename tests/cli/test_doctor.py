import json

import pytest

from sandboxd.cli.doctor import checks, packages


def examine(host, *arguments, **env):
    done = host.cli("doctor", "--json", *arguments, env=env, check=False)
    verdict = json.loads(done.stdout)
    assert done.returncode == (not verdict["ok"])
    return verdict, {check["subject"]: check for check in verdict["checks"]}


def test_a_complete_machine_passes_with_a_real_sandbox(host):
    verdict, found = examine(host)
    assert verdict["ok"] and not verdict["install"]
    assert {name for name, check in found.items() if check["level"] != "ok"} <= {"Controllers", "Confinement"}
    assert {"Xvfb", "i3", "noVNC", "CJK fonts", "User manager", "Namespaces", "Controllers", "OCR"} <= set(
        found
    )
    assert "scope+pidns" in found["Sandbox"]["detail"]
    assert not host.sandboxes()


@pytest.mark.parametrize("host", ["embedded"], indirect=True)
def test_a_missing_program_fails_with_the_command_that_installs_it(host):
    done = host.cli(
        "doctor", "--distribution", "Fedora", env={"SANDBOXD_XVFB_PROGRAM": "/nowhere"}, check=False
    )
    assert done.returncode == 1
    for expected in ("✗ Xvfb", "! User manager", "✗ Sandbox", "dnf install xorg-x11-server-Xvfb\n"):
        assert expected in done.stdout


def test_a_bad_setting_is_a_finding(host):
    verdict, found = examine(host, SANDBOXD_SCREEN="huge")
    assert not verdict["ok"] and "SANDBOXD_SCREEN" in found["Settings"]["detail"]


@pytest.mark.parametrize(
    ("release", "expected"),
    [
        ({"ID": "linuxmint", "ID_LIKE": "ubuntu debian"}, ["apt install i3-wm tigervnc-viewer novnc"]),
        ({"ID": "rocky", "ID_LIKE": "rhel centos fedora"}, ["dnf install i3 tigervnc novnc"]),
        ({"ID": "opensuse-tumbleweed", "ID_LIKE": "opensuse suse"}, ["zypper install i3 tigervnc novnc"]),
        ({"ID": "arch"}, ["pacman -S --needed i3-wm tigervnc", "# From the AUR: novnc"]),
        ({"ID": "nixos"}, ["# The equivalents of these Debian packages: i3-wm tigervnc-viewer novnc"]),
    ],
)
def test_each_distribution_gets_its_own_command(monkeypatch, release, expected):
    monkeypatch.setattr("platform.freedesktop_os_release", lambda: release)
    lines = packages.instructions(["i3-wm", "tigervnc-viewer", "novnc"], packages.this_distribution())
    assert [line.removeprefix("sudo ") for line in lines] == expected


@pytest.mark.parametrize(
    ("switch", "value", "expected"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", 1, "{ userns, }"),
        ("kernel/unprivileged_userns_clone", 0, "kernel.unprivileged_userns_clone=1"),
        ("user/max_user_namespaces", 0, "user.max_user_namespaces=15000"),
        ("user/max_user_namespaces", 100, "In a container"),
    ],
)
def test_the_remedy_for_namespaces_fits_what_denies_them(tmp_path, switch, value, expected):
    (tmp_path / switch).parent.mkdir()
    (tmp_path / switch).write_text(f"{value}\n")
    assert expected in checks.how_to_allow_namespaces(tmp_path)
