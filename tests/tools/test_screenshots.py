import io
import json
import re
from pathlib import Path

from PIL import Image, ImageChops

from tests.rig.waiting import until
from tests.tools.probe import Probe, launch

# The rows are alike, so OCR reads each word once.
LONG_LIST = r"yes 'apple          pear' | head -n 2000; printf '\033]0;Listed\007'; cat"


def picture_of(reply):
    return Image.open(io.BytesIO(reply.images[0]))


def box_of(image, colour):
    distance = ImageChops.difference(image.convert("RGB"), Image.new("RGB", image.size, colour))
    return distance.convert("L").point(lambda level: 255 * (level < 25)).getbbox()


def test_picture_and_pointer_agree(agent, probe):
    views = [{}, {"region": [-50, 200, 600, 900]}, {"max_side": 700}, {"scope": "window"}]
    for count, view in enumerate(views, 1):
        shot = agent.call("screenshot", **view)
        assert [block["type"] for block in shot.content] == ["image", "text"]
        assert picture_of(shot).size == (shot.json["width"], shot.json["height"])
        left, top, right, bottom = box_of(picture_of(shot), "#f0f")
        (x, y), scale = shot.json["origin"], shot.json.get("scale", 1)
        agent.call("click", x=x + (left + right) / 2 * scale, y=y + (top + bottom) / 2 * scale)
        assert probe.wait("release", count)[-1]["on"] == "square"
    last = agent.call("get_last_click_image")
    left, top = last.json["crosshair"]
    assert box_of(picture_of(last).crop((left - 20, top - 20, left + 21, top + 21)), "red")


def test_a_change_behind_the_tools_back_is_never_missed(agent, tmp_path):
    script = "while read colour < pipe; do printf '\\033]11;%s\\007\\033[6n' $colour; read -sd R; touch $colour; done"
    agent.call("launch_app", command="mkfifo pipe")
    launch(agent, "xterm", "-e", "bash", "-c", script)
    for colour in ("red", "blue", "yellow"):
        assert agent.call("screenshot").images
        (tmp_path / "pipe").write_text(f"{colour}\n")
        until((tmp_path / colour).exists)
        until(lambda c=colour: box_of(picture_of(agent.call("screenshot")).crop((300, 300, 310, 310)), c))


def test_a_4k_screen_stays_within_2000_pixels(host):
    agent = host.connect(env={"SANDBOXD_SCREEN": "3840x2160"})
    assert agent.call("get_screen_layout").json["virtual"] == [3840, 2160]
    assert picture_of(agent.call("screenshot")).size == (1280, 720)
    largest = agent.call("screenshot", max_side=4000)
    assert picture_of(largest).size == (2000, 1125)
    assert largest.json["scale"] == 1.92

    launch(agent, "xterm", "-fa", "Monospace", "-fs", "10", "-e", "sh", "-c", LONG_LIST)
    agent.call("wait_window", title_contains="Listed", timeout=60)
    until(lambda: "Only the first" in agent.call("get_screen_text").text, timeout=60)
    text = agent.call("get_screen_text")
    assert text.size < 10_000
    assert re.match(r"⚠️ Only the first 150 .* give region=", text.text)


def test_saving_never_overwrites(agent, tmp_path):
    reply = agent.call("screenshot", inline=False, save_path="shots/a b.png", region=[0, 0, 30, 20])
    path, facts = reply.text.removeprefix("path=").split(" meta=")
    assert Path(path) == tmp_path / "shots/a b.png"
    with Image.open(path) as saved:
        assert (saved.format, saved.width) == ("PNG", json.loads(facts)["width"])
    assert "exists" in agent.try_call("screenshot", inline=False, save_path=path).text
    temporary = [
        agent.call("screenshot", inline=False).text.split()[0].removeprefix("path=") for _ in range(7)
    ]
    assert [Path(path).exists() for path in temporary] == [False] * 2 + [True] * 5
    for region in ([0, 0, 0, 10], [1280, 0, 10, 10]):
        assert agent.try_call("screenshot", region=region).is_error


def test_a_window_behind_a_tab_is_captured_and_put_back(agent):
    probe = Probe(agent)
    launch(agent, "xterm")
    for target in ({"window_id": hex(int(probe.window["id"]))}, {"app": "probe_input"}):
        shot = agent.call("screenshot", **target)
        assert box_of(picture_of(shot), "#f0f")
        assert shot.json["window_id"] == probe.window["id"]
    assert agent.call("wait_window").json["title"] != "Probe"
    assert "Probe" in agent.try_call("screenshot", app="no such app").text


def test_marks_number_the_controls(agent, probe):
    plain, marked = agent.call("screenshot"), agent.call("screenshot", marks=True)
    assert marked.json["marks"] >= 4
    assert box_of(picture_of(marked), "#c00000")
    assert not box_of(picture_of(plain).crop((0, 30, 380, 200)), "#c00000")
