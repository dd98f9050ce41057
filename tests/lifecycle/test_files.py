"""Nothing that the user saved is lost, and nothing else stays."""

from pathlib import Path

from sandboxd.leader.log import FILE_BYTES
from tests.rig.desktops import Desktop
from tests.rig.waiting import until


def inside(host, name, command):
    return host.cli("exec", name, "--", "sh", "-c", command).stdout


def test_saved_files_survive_and_dot_folders_do_not(host, tmp_path):
    host.cli("create", "saver")
    home = Path(host.sandboxes()["saver"]["Home"])
    inside(
        host,
        "saver",
        "echo a > here; cd; mkdir -p Docs/.git .cache/ro/deep Empty; chmod 500 .cache/ro; echo b > Docs/b",
    )
    inside(host, "saver", f"cd; echo c > .env; ln -s {tmp_path} .link")
    host.cli("stop", "saver")
    assert (tmp_path / "here").read_text() == "a\n"
    assert sorted(path.name for path in home.iterdir()) == [".env", ".link", "Docs"]
    assert (home / "Docs/.git").is_dir()
    host.cli("create", "saver")
    assert inside(host, "saver", "cat ~/Docs/b; rm -r ~/Docs ~/.env ~/.link; mkdir ~/.config") == "b\n"
    host.cli("stop", "saver")
    assert not home.exists()


def test_a_profile_keeps_logins_and_has_one_writer(host):
    host.cli("create", "first", "--profile", "my work")
    inside(host, "first", "mkdir ~/.browser; echo token > ~/.browser/login")
    refused = host.cli("create", "second", "--profile", "my work", check=False)
    assert "profile 'my work' is in use" in refused.stderr
    assert inside(host, "first", "cat ~/.browser/login") == "token\n"
    Desktop(host, host.sandboxes()["first"]).keeper.kill()
    until(lambda: not host.sandboxes())
    host.cli("create", "second", "--profile", "my work")
    assert inside(host, "second", "cat ~/.browser/login") == "token\n"


def test_app_output_goes_to_a_bounded_log(host, agent):
    agent.call("launch_app", command="sh -c 'yes chatter | head -c 5000000; echo the end'", settle=0)
    folder = Desktop.of(host, agent).folder
    until(lambda: any("sh: the end" in log.read_text() for log in folder.glob("log")))
    assert sum(log.stat().st_size for log in folder.glob("log*")) <= 2 * FILE_BYTES + 2
