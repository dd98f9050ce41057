"""Each test runs in every toolkit, and covers much because a browser is slow to start."""

import re

import pytest

from tests.elements.form import NATIVE, ref_in, refused
from tests.rig.waiting import until
from tests.tools.probe import centre_of

TEXT = 'Grüße, 世界 🙂 <b>&amp;</b> "q" \\n'


def test_reading(agent, form):
    tree = agent.call("get_ui_tree").text
    for line in (
        r"(text|entry) \| Name",
        r"(text|entry) \| Notes",
        r"check box \| Agree\n",
        r'combo box \| Colour = "Red"\n',
        r"spin button \| Count = 0\n",
        r"slider \| Volume = 0\n",
        r"push button \| Locked {disabled}\n",
        r"push button \| Item 1\n",
    ):
        assert re.search(rf"\[\d+\] {line}", tree), tree
    assert "| Waiting\n" in tree
    assert not re.search("Behind|Item 60|Revert|Green|Gtk[A-Z]", tree)
    assert tree.count("Colour") == tree.count("Red") == 1
    assert f"[{form.ref('Save all')}] push button | Save all" in tree
    assert "Waiting" not in agent.call("get_ui_tree", interactive_only=True).text
    assert agent.call("get_ui_tree", ref=form.ref("Save")).text == f"[{form.ref('Save')}] push button | Save"

    lines = tree.splitlines()
    page = agent.call("get_ui_tree", max_nodes=5, offset=5).text.splitlines()
    assert "offset=10" in page[0]
    assert page[1:-1] == lines[5:10]

    for name in ("Save all", "Item 2"):
        x, y = centre_of(agent, name)
        assert f"on [{form.ref(name)}]" in agent.call("click", x=x, y=y).text
        form.wait("clicked", name)

    agent.call("get_ui_tree")
    assert "Nothing changed" in agent.call("get_ui_tree", diff=True).text
    form.change()
    agent.call("wait_for", text="Newcomer")
    agent.call("wait_for", text="Doomed", gone=True)
    diff = agent.call("get_ui_tree", diff=True).text
    for line in (
        rf'~ \[{form.ref("Name")}\] .* = "behind your back"',
        r"~ .* Agree {checked}",
        r"~ .* Locked$",
        r"\+ .* Newcomer",
        r"- .* Doomed",
        r"[~+] .* Changed",
    ):
        assert re.search(f"(?m)^{line}", diff), diff
    assert "Save" not in diff
    assert "pin4711" in tree
    assert "pin4711" not in agent.call("get_ui_tree").text
    assert "no longer exists" in refused(agent, "click", ref=form.ref("Doomed"))
    assert "Timed out" in refused(agent, "wait_for", text="Never", timeout=0.1)


def test_clicking(agent, form):
    assert "2 elements fit" in refused(agent, "click", text="Twin")
    assert "disabled" in refused(agent, "click", text="Locked")
    assert "is named" in refused(agent, "click", text="Nowhere")
    assert "is named" in refused(agent, "click", text="Behind")
    assert "No app" in refused(agent, "click", text="Save", app="absent")
    assert "no ref" in refused(agent, "click", ref=99999)
    assert "no single action" in refused(agent, "click", text="Save", action="explode")

    agent.call("click", text="save")
    agent.call("click", ref=form.ref("Save all"))
    agent.call("click", ref=form.ref("Save all"))
    found = agent.call("find_element", text="Item 60")
    assert "out of view" in found.text
    agent.call("click", ref=ref_in(found, "push button"))
    assert "| Item 60" in agent.call("get_ui_tree").text
    agent.call("click", text="Item 1")
    form.wait("clicked", "Item 1")
    assert form.clicks() == ["Save", "Save all", "Save all", "Item 60", "Item 1"]

    # A context menu is a window of its own, whose items must be where they are said to be.
    agent.call("type_text", into="Name", text="old")
    agent.call("press_key", combo="End")
    agent.call("click", ref=form.ref("Name"), button=3)
    agent.call("wait_for", text="Select All", role="menu item")
    x, y = centre_of(agent, "Select All", role="menu item")
    assert "menu item | select all" in agent.call("click", x=x, y=y).text.lower()
    agent.call("type_text", text="new")
    form.wait("name", "new")

    agent.call("click", text="Ask")
    agent.call("wait_for", text="Really?")
    agent.call("click", text=["Yes", "OK"])
    form.wait("answered")
    assert form.clicks().count("Ask") == 1


def test_values(agent, form):
    assert "世界" in agent.call("type_text", into="Name", text=TEXT).text
    form.wait("name", TEXT)
    agent.call("type_text", ref=form.ref("Name"), text="Ada\n")
    form.wait("entered", "Ada")
    agent.call("type_text", ref=form.ref("Name"), text="")
    form.wait("name", "")
    assert "takes no text" in refused(agent, "type_text", ref=form.ref("Save"), text="x")

    replies = [agent.call("type_text", into="Secret", text="hunter2", observe="tree")]
    form.wait("secret", "hunter2")
    replies += [
        agent.call("element_info", ref=form.ref("Secret")),
        agent.call("find_element", text="Secret"),
        agent.call("find_element", text="hunter"),
        agent.call("type_text", text="!"),
    ]
    form.wait("secret", "hunter2!")
    assert not [reply for reply in replies if "hunter2" in reply.text]

    notes = "\n".join(f"Line {number}: " + "word " * 99 + "." for number in range(22))
    agent.call("type_text", into="Notes", text=notes)
    form.wait("notes", notes)
    first = agent.call("element_info", ref=form.ref("Notes")).text
    offset = int(re.search(r"offset=(\d+)", first)[1])
    assert repr(notes[:offset]) in first
    assert repr(notes[offset:]) in agent.call("element_info", ref=form.ref("Notes"), offset=offset).text

    for name, value, effect in (
        ("Agree", True, True),
        ("Agree", "true", True),
        ("Agree", "Off", False),
        ("Colour", " blue", "Blue"),
        ("Colour", "Green", "Green"),
        ("Count", 42, 42),
        ("Volume", 70, 70),
    ):
        agent.call("set_value", text=name, value=value)
        form.wait(name.lower(), effect)
    assert "Red, Green, Blue" in refused(agent, "set_value", text="Colour", value="Mauve")
    assert "0 to 100" in refused(agent, "set_value", text="Volume", value=101)
    assert "0 to 50" in refused(agent, "set_value", text="Count", value=51)
    refused(agent, "set_value", text="Save all", value="/no/such/file")
    assert not form.clicks()
    assert "true or false" in refused(agent, "set_value", text="Agree", value="maybe")
    tree = agent.call("get_ui_tree").text
    assert all(value in tree for value in ('Colour = "Green"', "Count = 42", "Volume = 70")), tree


@pytest.mark.parametrize("form", NATIVE, indirect=True)
def test_menus_and_pages(agent, form):
    # A submenu is in the tree before it is on the screen, and only some runs fall into that gap.
    for count in range(1, 6):
        agent.call("click", menu="File > Export > As PDF")
        until(lambda count=count: form.effects().count(("menu", "pdf")) == count)
    assert "Revert" in refused(agent, "click", menu="File > Nothing")
    agent.call("click", menu="file -> revert")
    form.wait("menu", "revert")

    tree = agent.call("click", text="Second", observe="tree").text
    assert "| Behind" in tree
    assert "| Front" not in tree
    assert "hidden" in refused(agent, "click", ref=form.ref("Front"))

    agent.call("click", text="Ask")
    agent.call("wait_window", title_contains="Question")
    assert "blocked by the dialog" in refused(agent, "click", ref=form.ref("Save"))
    assert "blocked by the dialog" in agent.call("get_ui_tree", scope="desktop").text
    assert form.clicks() == ["Ask"]
