import string

import pytest

from tests.rig.desktops import Desktop
from tests.rig.waiting import until
from tests.tools.probe import Probe, launch, wait_for_file

MANY_SCRIPTS = "Ünï É ß привет مرحبا 😀👍🏽 " + "".join(map(chr, range(0x4E00, 0x4E64)))
PRINTABLE = string.printable[:95] + "ÄéßØ"


def test_any_script_arrives_and_is_read_back(agent, probe):
    reply = agent.call("type_text", text=MANY_SCRIPTS)
    assert probe.line() == MANY_SCRIPTS
    assert MANY_SCRIPTS[-20:] in reply.text
    agent.call("type_text", text="-new", clear_first=True)
    assert probe.line() == "-new"


def test_caps_lock_neither_alters_text_nor_is_lost(agent, probe):
    agent.call("press_key", combo="Caps_Lock")
    agent.call("type_text", text="aB é")
    agent.call("press_key", combo="c")
    probe.wait_for_line("aB éC")


@pytest.mark.parametrize("layout", ["fr", "de", "us,ru"])
def test_the_layout_of_the_persons_keyboard_does_not_matter(host, persons_screen, layout):
    persons_screen.run("setxkbmap", layout)
    agent = host.connect(env=persons_screen.env | {"SANDBOXD_WAIT_USER": "0"})
    probe = Probe(agent)
    # A key of the person's makes their layout the current one in Xephyr.
    (xephyr,) = persons_screen.windows()
    persons_screen.run("xdotool", "windowactivate", "--sync", str(xephyr), "mousemove", "800", "700")
    until(lambda: persons_screen.run("xdotool", "key", "End") or probe.events("key"))
    agent.call("type_text", text=PRINTABLE)
    assert probe.line() == PRINTABLE
    assert len(probe.events("key")) > len(PRINTABLE)


def test_a_layout_set_inside_the_sandbox_does_not_matter(agent, probe):
    agent.call("type_text", text="é")
    agent.call("launch_app", command="setxkbmap fr", settle=20)
    agent.call("type_text", text=PRINTABLE)
    assert probe.line() == "é" + PRINTABLE


def test_a_mismatch_is_an_error(agent, probe):
    agent.call("press_key", combo="Tab")
    reply = agent.try_call("type_text", text="abcdef")
    assert reply.is_error
    assert "holds 'abc'" in reply.text


def test_text_that_the_app_indents_is_a_mismatch(agent):
    launch(agent, "featherpad")
    assert "two" in agent.call("type_text", text="one\ntwo").text
    reply = agent.try_call("type_text", text="  one\ntwo", clear_first=True)
    assert reply.is_error
    assert r"holds '  one\n  two'" in reply.text


def test_each_line_waits_for_the_answer_where_return_is_a_command(agent):
    launch(agent, "gnome-calculator")
    assert "holds '175'" in agent.call("type_text", text="1240*0.08\n860*0.12\n14*12.5\n").text
    agent.call("type_text", text="9*8/4-1", clear_first=True)
    agent.call("press_key", combo="Return")
    agent.call("wait_for", text="17")


def test_a_return_that_the_app_swallows_is_a_mismatch(agent, probe):
    assert "holds 'onetwo'" in agent.try_call("type_text", text="one\ntwo").text.partition("❌")[2]


def test_what_cannot_be_typed_is_refused_whole(agent):
    assert "launch_app" in agent.try_call("type_text", text="nowhere").text
    probe = Probe(agent)
    for arguments in ({"text": "a\x1bb"}, {"text": "a", "ref": 9999}, {"text": "a", "into": "No such field"}):
        assert agent.try_call("type_text", **arguments).is_error
    assert "pagedown" in agent.try_call("press_key", combo="ctrl+pagedwn").text
    assert not probe.events("key")


def test_a_long_document_is_exact_and_leaves_the_clipboard(agent, tmp_path):
    document = "".join(f"\t{number} 行 ünï {'x' * 60}\n" for number in range(3000))
    launch(agent, "mousepad", "long.txt")
    agent.call("type_text", text="copied by the app")
    agent.call("press_key", combo="ctrl+a")
    agent.call("press_key", combo="ctrl+c")
    assert agent.call("type_text", text=document).size < 2000
    agent.call("press_key", combo="ctrl+s")
    wait_for_file(tmp_path / "long.txt", document.encode())
    assert agent.call("clipboard").text == "copied by the app"

    agent.call("press_key", combo="ctrl+a")
    agent.call("press_key", combo="ctrl+c")
    page = agent.call("clipboard", offset=200_000)
    assert page.size < 12_000
    assert f"of {len(document)}" in page.texts[0]
    assert page.texts[1] == document[200_000:][: len(page.texts[1])]


def test_a_terminal_gets_long_lines_and_any_script(agent, tmp_path):
    text = f"{MANY_SCRIPTS}\r\n{'long é ' * 100}\n"
    launch(agent, "xterm", "-e", "sh", "-c", "cat > got.txt")
    agent.call("type_text", text=text)
    wait_for_file(tmp_path / "got.txt", text.replace("\r", "").encode())


def test_the_clipboard_is_set_pasted_and_cleared(agent, probe):
    assert "empty" in agent.call("clipboard").text
    agent.call("clipboard", text="剪贴板 é")
    agent.call("press_key", combo="Ctrl+V", repeat=2)
    probe.wait_for_line("剪贴板 é" * 2)
    agent.call("clipboard", action="clear")
    assert "empty" in agent.call("clipboard").text


def test_cancelling_leaves_no_key_down(agent, probe):
    typing = agent.start("type_text", text=("A" * 300 + "\n") * 300)
    probe.wait("key")
    agent.cancel(typing)
    agent.call("press_key", combo="F5")
    until(lambda: probe.events("key_up")[-1]["name"] == "F5")
    assert len(probe.events("key")) == len(probe.events("key_up")) < 90_000


def test_two_calls_at_once_keep_their_order(agent, probe):
    calls = [agent.start("press_key", combo=key) for key in "abc"]
    done = [key for key, call in zip("abc", calls, strict=True) if "busy:" not in call.result(60).text]
    assert done[0] == "a"
    probe.wait_for_line("".join(done))


def test_two_clients_of_one_sandbox_do_not_mix(host):
    clients = [host.connect("--sandbox", "shared") for _ in range(2)]
    probe = Probe(clients[0])
    texts = ["é" + "a" * 80, "ü" + "b" * 80]
    calls = [client.start("type_text", text=text) for client, text in zip(clients, texts, strict=True)]
    for client, text, reply in zip(clients, texts, [call.result(60) for call in calls], strict=True):
        if reply.is_error:  # On a slow machine the second one's turn does not come in time.
            assert "type_text has held it" in reply.text
            client.call("type_text", text=text)
    assert probe.line() in ("".join(texts), "".join(reversed(texts)))


def test_the_person_and_the_agent_type_at_once(host, persons_screen, tmp_path):
    persons_screen.spawn("xterm", "-T", "Mine", "-e", "sh", "-c", f"cat > '{tmp_path}/mine.txt'")
    until(lambda: "Mine" in persons_screen.windows().values())
    agent = host.connect("--sandbox", "watched", env=persons_screen.env)
    probe = Probe(agent)
    assert any("watched" in title for title in persons_screen.windows().values())
    (mine,) = (number for number, title in persons_screen.windows().items() if title == "Mine")
    persons_screen.run("xdotool", "mousemove", "--window", str(mine), "20", "60")
    pointer = persons_screen.run("xdotool", "getmouselocation")
    steps = [{"op": "click", **probe.point(100, 25)}, *[{"op": "type", "text": "agent "}] * 8]
    working = agent.start("act_sequence", steps=steps)
    persons_screen.run("xdotool", "type", "--delay", "20", "person " * 8 + "\n")
    assert not working.result(60).is_error
    wait_for_file(tmp_path / "mine.txt", b"person " * 8 + b"\n")
    assert probe.line() == "agent " * 8
    assert persons_screen.run("xdotool", "getmouselocation") == pointer


def test_closing_the_window_ends_the_sandbox_and_the_agent_is_told(host, persons_screen):
    agent = host.connect(env=persons_screen.env)
    launch(agent, "xterm", "-e", "cat")
    desktop = Desktop.of(host, agent)
    persons_screen.run("i3-msg", "-s", persons_screen.folder / "i3.sock", "[all] kill")
    desktop.assert_ends()
    reply = agent.call("list_windows")
    assert reply.json == []
    assert "window" in reply.texts[0]
    assert "closed" in reply.texts[0]
