"""Pages and sheets as they are met outside a tidy form."""

import pytest

from tests.elements.form import BROWSERS, ref_in, refused
from tests.rig.waiting import until
from tests.tools.probe import launch

PAGE = """<!doctype html><title>Shop</title>
<script>const tell = body => fetch("/", {method: "POST", body})</script>
Loose <b>words</b> <button onclick="confirm('Sure?')">Ask</button>
<section aria-label=Status>Wrong password</section>
<div><span ondblclick="tell('word')">Rename</span></div>
<p style="width: 22ch; font-family: monospace">Far to the right:
<a href=# onclick="tell('link'); return false">it wraps</a></p>
<button style="position: absolute; top: calc(100vh - 60px)" ondblclick="tell('twice')">Low</button>
<button style="position: fixed; bottom: 5px; left: 600px">Buried</button>
<div style="position: fixed; inset: auto 0 0; height: 120px; background: gray">Cookies</div>
<div style="height: 3000px"></div>
"""


@pytest.mark.parametrize("browser", BROWSERS)
def test_a_page_with_loose_text_and_a_fixed_bar(agent, site, browser):
    launch(agent, browser, site.publish(PAGE))
    agent.call("wait_for", text="Cookies", timeout=60)
    tree = agent.call("get_ui_tree").text
    assert 'Shop = "Loose words"' in tree
    assert 'Status = "Wrong password"' in tree

    for told, click in (
        (b"word", {"text": "Rename", "count": 2}),
        (b"link", {"text": "it wraps", "modifiers": "ctrl"}),
        (b"twice", {"text": "Low", "count": 2}),
    ):
        assert "⚠️" not in agent.call("click", **click).text
        assert until(lambda: site.posts).pop()[1] == told
    assert "Something else lies over it" in agent.call("click", text="Buried", count=2).text

    if browser == "chromium":
        agent.call("click", text="Ask")
        agent.call("wait_for", text="Sure?")
        assert "A dialog hides the page" in refused(agent, "click", text="Low")


def test_sheets_far_cells_and_formulas_in_calc(agent):
    def formula(cell):
        return agent.call(
            "element_info", ref=ref_in(agent.call("find_element", text=cell), "table cell")
        ).text

    launch(agent, "localc")
    steps = [
        {"op": "type", "into": "A1", "text": '="a\\b"\n=SUM(B1:B2)'},
        {"op": "click", "menu": "Sheet > Insert Sheet at End"},
        {"op": "type", "into": "Name", "text": "Far\n"},
        {"op": "wait_for", "text": "Sheet 2 of 2"},
        {"op": "type", "into": "AZ900", "text": "=6*7"},
    ]
    assert "table row | AZ900=42" in agent.call("act_sequence", steps=steps, observe="tree").text
    # The first use of the pointer in this window.
    agent.call("click", text="Sheet1", role="tab")
    agent.call("wait_for", text="Sheet 1 of 2")
    assert r'formula="=\"a\\b\""' in formula("A1")
    assert 'formula starts with "=SUM(B1"' in formula("A2")
