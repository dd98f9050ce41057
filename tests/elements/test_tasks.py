"""Whole tasks in real apps, each checked by what it leaves outside the tools."""

import email
import email.policy
import subprocess
import zipfile
from xml.etree import ElementTree

import pytest

from tests.elements.form import BROWSERS, ref_in
from tests.rig.tasks import counted, repeated
from tests.rig.waiting import until
from tests.tools.probe import launch

ORDER_FORM = """<!doctype html><title>Order</title>
<form method="post" enctype="multipart/form-data">
<p><label>Full name <input name="name"></label>
<p><label>Country <select name="country"><option>Austria<option>Japan<option>Peru</select></label>
<p><label>Delivery <input type="date" name="date"></label>
<p><label><input type="checkbox" name="terms"> I accept the terms</label>
<p><label>Attachment <input type="file" name="file"></label>
<p><button>Send</button>
</form>"""


def click(text=None, **target):
    return {"op": "click", "text": text, **target}


def key(combo):
    return {"op": "key", "combo": combo}


def type_(text, into=None):
    return {"op": "type", "text": text, "into": into}


def dialog(title, **how):
    return {"op": "wait", "title_contains": title, "timeout": 40, **how}


@repeated
def test_multiplying_in_the_calculator(agent, host, run):
    launch(agent, "gnome-calculator")
    with counted(agent, "calculator"):
        reply = agent.call("act_sequence", steps=list(map(click, "12×34=")), observe="tree")
    assert '= "408"' in reply.text
    agent.call("act_sequence", steps=[key("ctrl+a"), key("ctrl+c")])
    paste = "import tkinter; print(tkinter.Tk().clipboard_get())"
    name = host.sandbox_of(agent)["Name"]
    assert host.cli("exec", name, "--", "/usr/bin/python3", "-c", paste).stdout == "408\n"


@repeated
def test_summing_in_calc(agent, tmp_path, run):
    path = tmp_path / "costs.ods"
    launch(agent, "localc")
    with counted(agent, "calc"):
        steps = [
            type_("Item\tCost\nTea\t12.5\n茶碗\t30\nTotal\t=SUM(B2:B3)\n", into="A1"),
            key("ctrl+s"),
            dialog("Save"),
            type_(f"{path}\n", into="Name"),
            dialog("costs.ods"),
        ]
        reply = agent.call("act_sequence", steps=steps, observe="tree")
    assert "table row | A3=茶碗 | B3=30\n" in reply.text
    assert "table row | A4=Total | B4=42.5\n" in reply.text
    assert len(reply.texts[-1].encode()) <= 5000
    content = ElementTree.fromstring(zipfile.ZipFile(path).read("content.xml"))
    cells = [cell for cell in content.iterfind(".//{*}table-cell") if len(cell)]
    texts = ["".join(cell.itertext()) for cell in cells]
    assert texts == ["Item", "Cost", "Tea", "12.5", "茶碗", "30", "Total", "42.5"]
    assert "of:=SUM([.B2:.B3])" in cells[-1].attrib.values()


@repeated
def test_exporting_from_writer(agent, tmp_path, run):
    path = tmp_path / "report.pdf"
    launch(agent, "lowriter")
    with counted(agent, "writer"):
        steps = [
            click(menu="Styles > Heading 1"),
            type_("Annual report\n"),
            type_("sales rose -- "),
            click("Italic"),
            type_("a lot"),
            click(menu="File > Export As > Export Directly as PDF"),
            dialog("Export"),
            type_(f"{path}\n", into="Name"),
            dialog("Export", gone=True),
        ]
        agent.call("act_sequence", steps=steps)
    until(lambda: path.exists() and b"%%EOF" in path.read_bytes())
    page = subprocess.check_output(["pdftohtml", "-xml", "-stdout", path], text=True)
    assert "<b>Annual report</b>" in page
    assert ">sales rose -- <" in page
    assert "<i>a lot</i>" in page


def test_lines_keep_their_order_in_writer_and_one_is_replaced_alone(agent):
    launch(agent, "lowriter")
    tree = agent.call("type_text", text="One\nTwo\n\nThree", observe="tree")
    tree = agent.call("type_text", ref=ref_in(tree, r"paragraph \| Two"), text="2\n2.5", observe="tree")
    page = ref_in(tree, "document text")
    assert repr("One\n2\n2.5\n\nThree") in agent.call("element_info", ref=page).text
    agent.call("type_text", text="All\nnew", clear_first=True)
    assert repr("All\nnew") in agent.call("element_info", ref=page).text


@repeated
@pytest.mark.parametrize("browser", BROWSERS)
def test_sending_a_form(agent, site, tmp_path, browser, run):
    upload = tmp_path / "my notes.txt"
    upload.write_bytes(b"\x00attached\xff")
    launch(agent, browser, site.publish(ORDER_FORM))
    with counted(agent, browser):
        steps = [
            type_("Zoë 山田", into="Full name"),
            {"op": "set_value", "text": "Country", "value": "Japan"},
            {"op": "set_value", "text": "Delivery", "value": "2031-01-09"},
            {"op": "set_value", "text": "I accept the terms", "value": True},
            {"op": "set_value", "text": "Attachment", "value": str(upload)},
            click("Send"),
            {"op": "wait_for", "text": "Received"},
        ]
        agent.call("act_sequence", steps=steps)
    ((headers, body),) = site.posts
    head = f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode()
    parts = email.message_from_bytes(head + body, policy=email.policy.HTTP).iter_parts()
    assert [(part.get_filename(), part.get_payload(decode=True)) for part in parts] == [
        (None, "Zoë 山田".encode()),
        (None, b"Japan"),
        (None, b"2031-01-09"),
        (None, b"on"),
        (upload.name, upload.read_bytes()),
    ]
