import io
import re
import sys

from PIL import Image

from tests.rig.waiting import until
from tests.tools.probe import Probe, centre_of, launch, wait_for_file

GRAB = "import sys; from PIL import ImageGrab; ImageGrab.grab().save(sys.stdout.buffer, 'BMP')"


def test_a_point_click_lands_and_says_where(agent, probe):
    spot = probe.point(100, 200)
    reply = agent.call("click", **spot, button=3, modifiers=["ctrl", "shift"])
    assert probe.wait("press") == [
        {"kind": "press", **spot, "held": ["ctrl", "shift"], "button": 3, "on": "grey"}
    ]
    assert [block["type"] for block in reply.content] == ["text", "image", "text"]
    assert '"Probe"' in reply.text
    assert "No visible change" in reply.text
    assert reply.json["kind"] == "click_preview"

    reply = agent.call("click", **probe.point(60, 77), preview=False)
    assert not reply.images
    assert re.search(r"on \[\d+\] (push )?button \| Ask", reply.text)
    assert 'Opened: modal dialog "Question"' in reply.text
    assert re.search(r"\[\d+\] (push )?button \| Confirm", reply.texts[-1])
    blocked = agent.call("click", **probe.point(100, 25)).text
    assert 'no input until the dialog "Question"' in blocked
    assert "Focus moved" not in blocked
    assert "Closed:" in agent.call("press_key", combo="Escape").text


def test_expect_prevents_a_miss(agent, probe):
    x, y = centre_of(agent, "Work")
    missed = agent.try_call("click", x=x - 100, y=y, expect="work")
    assert missed.is_error
    assert f"x={x}, y={y}" in missed.text
    assert "hit" in agent.call("click", x=x, y=y, expect="work").text
    assert [event["label"] for event in probe.wait("clicked")] == ["Work"]
    assert "not seen" in agent.call("click", **probe.point(100, 250), expect="Unheard of").text
    probe.wait("press")


def test_double_click_and_history(agent, probe):
    assert agent.try_call("get_last_click_image").is_error
    first, second = probe.point(50, 200), probe.point(200, 250)
    agent.call("double_click", **first)
    agent.call("act_sequence", steps=[{"op": "click", **second}])
    assert len(probe.wait("double")) == 1
    assert agent.call("get_last_click_image").json.items() >= second.items()
    assert agent.call("get_last_click_image", index=0).json.items() >= first.items()
    assert agent.try_call("get_last_click_image", index=2).is_error
    assert "outside" in agent.try_call("click", x=1280, y=0).text


def test_the_preview_setting_holds_unless_the_call_overrides_it(host):
    agent = host.connect(env={"CC_CU_CLICK_PREVIEW": "0"})
    assert not agent.call("click", x=5, y=5).images
    assert agent.call("click", x=5, y=5, preview=True).images


def test_scrolling_in_each_direction(agent, probe):
    turns = {"down": 200, "up": 1, "left": 2, "right": 3}
    for direction, amount in turns.items():
        agent.call("scroll", direction=direction, amount=amount, **probe.point(100, 200))
    expected = [direction for direction, amount in turns.items() for _ in range(amount)]
    assert [event["direction"] for event in probe.wait("scroll", len(expected))] == expected


def test_hovering_shows_the_tooltip_and_clicks_nothing(agent, probe):
    def shows_tip():
        agent.call("click", count=0, **probe.point(600, 500))
        return "Tip for Work" in agent.call("act_sequence", steps=[{"op": "hover", "text": "Work"}]).text

    until(shows_tip)
    assert not probe.events("clicked")


def test_a_cancelled_drag_releases_the_button(agent, probe):
    start = probe.point(20, 130)
    dragging = agent.start("drag", from_x=start["x"], from_y=start["y"], to_x=1200, to_y=700, steps=200)
    probe.wait("press")
    agent.cancel(dragging)
    assert probe.wait("release")[0]["x"] < 1200


def test_the_ring_shows_to_a_watcher_but_not_in_captures(host, persons_screen):
    agent = host.connect(env=persons_screen.env | {"SANDBOXD_WAIT_USER": "0"})
    spot = Probe(agent).point(150, 220)

    def reds(picture):
        colours = Image.open(io.BytesIO(picture)).convert("RGB").getcolors(1 << 24)
        return sum(count for count, (red, green, blue) in colours if red > 230 and green < 60 and blue < 60)

    def ring_is_seen():
        agent.call("click", **spot)
        return reds(host.run(sys.executable, "-c", GRAB, env=persons_screen.env, text=False).stdout) > 200

    until(ring_is_seen)
    agent.call("click", **spot)
    assert reds(agent.call("screenshot").images[0]) == 0


def test_a_stopped_app_is_named_and_costs_one_wait(agent, probe):
    pid = probe.window["pid"]
    agent.call("launch_app", command=f"sh -c 'kill -STOP {pid}'")
    assert re.search(r'"Probe" .* is busy or hung', agent.call("press_key", combo="a").text)
    assert "Nothing was typed" in agent.try_call("type_text", text="b").text
    assert agent.call("screenshot").images
    agent.call("launch_app", command=f"sh -c 'kill -CONT {pid}'")
    probe.wait_for_line("a")


def test_a_menu_path_is_followed_by_ocr(agent, tmp_path):
    launch(agent, "probe_dialog_tk.py", "order.json")
    assert "Repeat" in agent.try_call("click", menu="Orders > Cancel").text
    agent.call("click", menu="orders > Repeat > Lisbon")
    agent.call("click", menu="Priority > Urgent")
    agent.call("click", text="Submit")
    wait_for_file(tmp_path / "order.json", b'{"city": "Lisbon", "express": true}')


def test_text_on_a_canvas_is_clicked_by_name_but_not_that_in_a_field(agent, probe):
    agent.call("click", text="Harbour")
    assert probe.wait("press")[0]["on"] == "map"
    agent.call("type_text", into="Line", text="Lighthouse")
    assert "No element is named" in agent.try_call("click", text="Lighthouse").text


def test_an_ocr_ref_is_refused_once_its_text_has_gone(agent):
    launch(
        agent,
        "xterm",
        "-fa",
        "Monospace",
        "-fs",
        "12",
        "-e",
        "sh",
        "-c",
        "echo Marmalade; read _; clear; cat",
    )
    ref = re.search(r"\[(\d+)\]", agent.call("wait_for", text="marmalade", timeout=60).text)[1]
    assert re.search(rf"\[{ref}\] Marmalade  @ \(\d+,\d+\) \d+x\d+", agent.call("get_screen_text").text)
    agent.call("click", ref=ref)
    agent.call("press_key", combo="Return")
    agent.call("wait_for", text="marmalade", gone=True)
    assert "no longer" in agent.try_call("click", ref=ref).text
