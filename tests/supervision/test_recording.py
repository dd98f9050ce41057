import json
from pathlib import Path

from PIL import Image

from tests.rig.host import ROOT
from tests.supervision.desk import Desk


def test_nothing_is_recorded_unless_asked(host, tmp_path):
    host.cli("create", "unfilmed")
    assert host.sandboxes()["unfilmed"]["Recording"] == ""
    assert "unfilmed" not in host.cli("recordings").stdout
    assert "SANDBOXD_RECORD=1" in host.cli("replay", "unfilmed", check=False).stderr


def test_a_recording_outlives_its_sandbox_and_has_no_frame_of_a_takeover(host, tmp_path):
    desk = Desk(host, "filmed", env={"SANDBOXD_RECORD": "1", "SANDBOXD_CONFINEMENT": "strict"})
    folder = Path(desk.properties["Recording"])
    assert host.cli("exec", "filmed", "test", "-e", folder, check=False).returncode == 1
    host.cli("takeover", "filmed")
    host.cli("exec", "filmed", "xdotool", "type", "private")
    desk.probe.wait_for_line("private")
    desk.agent.call("list_windows")
    host.cli("stop", "filmed")

    header, *entries = map(json.loads, (folder / "timeline.jsonl").read_text().splitlines())
    assert (header["version"], header["name"]) == (1, "filmed")
    assert [(each["tool"], each["frame"]) for each in entries] == [
        ("", True),
        ("launch_app", True),
        ("", False),
        ("list_windows", False),
    ]
    with Image.open(folder / "frames/000002.jpg") as frame:
        point = desk.probe.point(407, 257)
        red, green, blue = frame.getpixel((point["x"], point["y"]))
    assert min(red, blue) > 200 > green
    assert folder.stat().st_mode & 0o077 == 0
    assert str(folder) in [each["folder"] for each in json.loads(host.cli("recordings", "--json").stdout)]

    with (folder / "timeline.jsonl").open("a") as timeline:
        timeline.write('{"id": 5, "ti')
    page = Path(host.cli("replay", "film").stdout.strip()).read_text()
    assert page.count('"frame": "/9j/') == 2


def test_a_recording_as_the_documentation_shows_it_replays(host, tmp_path):
    """People keep recordings, so this example may only change together with the version."""
    example = (ROOT / "docs/supervising.md").read_text().partition("```jsonl\n")[2].partition("```")[0]
    (tmp_path / "timeline.jsonl").write_text(example)
    assert '"tool": "click"' in Path(host.cli("replay", tmp_path).stdout.strip()).read_text()

    host.cli("create", "fresh", "--record")
    written = Path(host.sandboxes()["fresh"]["Recording"], "timeline.jsonl")
    host.cli("stop", "fresh")
    for shown, real in zip(example.splitlines(), written.read_text().splitlines(), strict=True):
        assert json.loads(shown).keys() == json.loads(real).keys()


def test_a_recording_of_another_version_is_refused(host, tmp_path):
    assert "is not a recording" in host.cli("replay", tmp_path, check=False).stderr
    (tmp_path / "timeline.jsonl").write_text('{"version": 2}\n')
    refused = host.cli("replay", tmp_path, check=False)
    assert refused.returncode == 2 and "version 2" in refused.stderr
