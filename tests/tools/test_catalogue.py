import json
import subprocess
import sys

import jsonschema
import pytest

from sandboxd.errors import ToolError
from sandboxd.tools.catalogue import INSTRUCTIONS, TOOLS, listing
from tests.rig.host import ROOT

REQUIRED = object()
BUTTONS = ["left", "middle", "right"]
# The parameters of cc-computer-use, in order: type, default and, for an enum, its values.
CONTRACT = {
    "get_ui_tree": {
        "scope": ("string", "active_window", ["active_window", "app", "desktop"]),
        "app": ("string", None),
        "interactive_only": ("boolean", False),
        "max_nodes": ("integer", 400),
    },
    "find_element": {
        "text": ("string", None),
        "role": ("string", None),
        "app": ("string", None),
        "interactive_only": ("boolean", True),
        "limit": ("integer", 40),
    },
    "element_info": {"ref": ("integer", REQUIRED)},
    "click": {
        "ref": ("integer", None),
        "text": ("string", None),
        "role": ("string", None),
        "app": ("string", None),
        "button": ("integer", 1),
        "action": ("string", None),
        "x": ("integer", None),
        "y": ("integer", None),
        "preview": ("boolean", True),
        "expect": ("string", None),
    },
    "type_text": {
        "text": ("string", REQUIRED),
        "ref": ("integer", None),
        "app": ("string", None),
        "clear_first": ("boolean", False),
    },
    "press_key": {"combo": ("string", REQUIRED)},
    "get_last_click_image": {"index": ("integer", -1)},
    "act_sequence": {"steps": ("array", REQUIRED), "stop_on_error": ("boolean", True)},
    "double_click": {
        "x": ("integer", REQUIRED),
        "y": ("integer", REQUIRED),
        "button": ("string", "left", BUTTONS),
    },
    "scroll": {
        "direction": ("string", "down", ["up", "down"]),
        "amount": ("integer", 5),
        "x": ("integer", None),
        "y": ("integer", None),
    },
    "drag": {
        "from_x": ("integer", REQUIRED),
        "from_y": ("integer", REQUIRED),
        "to_x": ("integer", REQUIRED),
        "to_y": ("integer", REQUIRED),
        "button": ("string", "left", BUTTONS),
        "steps": ("integer", 10),
    },
    "get_screen_layout": {},
    "screenshot": {
        "region": ("array", None),
        "max_side": ("integer", 1280),
        "inline": ("boolean", True),
        "save_path": ("string", None),
        "scope": ("string", "auto", ["auto", "window", "screen"]),
        "window_id": ("string", None),
        "app": ("string", None),
    },
    "get_screen_text": {
        "region": ("array", None),
        "scope": ("string", "window", ["window", "screen"]),
        "min_conf": ("number", 40.0),
        "max_items": ("integer", 150),
        "window_id": ("string", None),
        "app": ("string", None),
    },
    "list_windows": {"limit": ("integer", 100)},
    "wait_window": {
        "title_contains": ("string", None),
        "window_id": ("string", None),
        "timeout": ("number", 10.0),
    },
    "launch_app": {"command": ("string", REQUIRED), "settle": ("number", 2.0)},
}


@pytest.mark.parametrize("name", CONTRACT)
def test_schema_keeps_the_contract(name):
    schema = TOOLS[name].schema()
    assert list(schema["properties"])[: len(CONTRACT[name])] == list(CONTRACT[name])
    assert schema.get("required", []) == [key for key, spec in CONTRACT[name].items() if spec[1] is REQUIRED]
    for key, (kind, default, *values) in CONTRACT[name].items():
        field = schema["properties"][key]
        assert field["type"] == kind
        assert field.get("default") == (None if default is REQUIRED else default)
        assert set(*values) <= set(field.get("enum", []))


def test_every_parameter_is_accepted_with_its_default(agent, probe):
    ref = int(agent.call("find_element", text="Work").text.split("[")[1].split("]")[0])
    spot = probe.point(100, 200)
    needed = {
        "find_element": {"text": "Work"},
        "element_info": {"ref": ref},
        "click": spot,
        "type_text": {"text": "a"},
        "press_key": {"combo": "End"},
        "act_sequence": {"steps": [{"op": "list_windows"}]},
        "double_click": spot,
        "drag": {"from_x": spot["x"], "from_y": spot["y"], "to_x": spot["x"] + 40, "to_y": spot["y"]},
        "launch_app": {"command": "true"},
    }
    for name, parameters in CONTRACT.items():
        defaults = {key: spec[1] for key, spec in parameters.items()}
        assert agent.call(name, **defaults | needed.get(name, {}), wait_for_previous=True).content


def test_the_listing_is_small_flat_and_annotated(agent):
    reply = agent.request("tools/list")
    tools = reply.result["tools"]
    assert {tool["name"] for tool in tools} == {
        *CONTRACT,
        "wait_for",
        "set_value",
        "manage_window",
        "clipboard",
    }
    assert reply.size < 15_000
    assert len(INSTRUCTIONS) < 2000
    for tool in tools:
        jsonschema.Draft202012Validator.check_schema(tool["inputSchema"])
        assert tool["annotations"]["readOnlyHint"] == TOOLS[tool["name"]].read_only
        for field in tool["inputSchema"]["properties"].values():
            assert isinstance(field["type"], str)
            assert field["type"] != "array" or "type" in field["items"]
    assert not [word for word in ("anyOf", "oneOf", "$ref", "null") if f'"{word}"' in json.dumps(listing())]


@pytest.mark.parametrize(
    ("name", "given", "understood"),
    [
        (
            "click",
            {"ref": "[7]", "button": "Right", "text": "", "x": None},
            {"ref": 7, "button": 3, "text": None},
        ),
        (
            "click",
            {"x": 10.6, "y": "20", "modifiers": "ctrl+shift"},
            {"x": 11, "modifiers": ["ctrl", "shift"]},
        ),
        ("double_click", {"x": 1, "y": 2, "button": 3}, {"button": "right"}),
        ("scroll", {"direction": " UP ", "amount": None}, {"direction": "up", "amount": 5}),
        ("wait_window", {"window_id": 4194307}, {"window_id": "4194307"}),
        ("set_value", {"ref": 1, "value": True}, {"value": "true"}),
        ("type_text", {"text": ""}, {"text": ""}),
        ("manage_window", {"action": "Side by side"}, {"action": "side_by_side"}),
        ("manage_window", {"action": "close", "title": "Notes"}, {"title_contains": "Notes"}),
        ("manage_window", {"action": "close", "id": 7}, {"window_id": "7"}),
        ("press_key", {"key": "End"}, {"combo": "End"}),
        ("type_text", {"text": "", "value": "a"}, {"text": "a"}),
        ("type_text", {"text": "[1]", "value": "a"}, {"text": "[1]"}),
        ("click", {"role": "button", "value": "a"}, {"text": None}),
        ("click", {"x": "10.6", "y": 1, "modifiers": '["ctrl"]'}, {"x": 11, "modifiers": ["ctrl"]}),
        ("click", {"menu": '["File", "Save"]'}, {"menu": ["File", "Save"]}),
        ("click", {"menu": "[Draft] > Save"}, {"menu": "[Draft] > Save"}),
        ("screenshot", {"region": "[0, 0, 9, 9]"}, {"region": [0, 0, 9, 9]}),
        ("act_sequence", {"steps": '[{"op": "sleep"}]'}, {"steps": [{"op": "sleep"}]}),
    ],
)
def test_values_as_models_write_them(name, given, understood):
    assert vars(TOOLS[name].parse(given)).items() >= understood.items()


@pytest.mark.parametrize(
    ("name", "given", "fault"),
    [
        ("click", {}, "one target"),
        ("click", {"x": 1}, "x and y go together"),
        ("click", {"x": 1, "y": 1, "ref": 2}, "one target"),
        ("scroll", {"amount": 201}, "amount"),
        ("drag", {"from_x": 1, "from_y": 1, "to_x": 1, "to_y": 1}, "same point"),
        ("screenshot", {"region": [1, 2, 3]}, "region"),
        ("wait_window", {"timeout": float("nan")}, "timeout"),
        ("type_text", {"txt": "a"}, "text: Field required"),
        ("act_sequence", {"steps": [{"op": "sleep"}] * 51}, "at most 50"),
    ],
)
def test_bad_arguments_name_the_fault(name, given, fault):
    with pytest.raises(ToolError, match=fault):
        TOOLS[name].parse(given)


def test_an_ignored_argument_is_named(agent):
    assert agent.call("list_windows", wait_for_previous=True, app=None).texts == ["[]"]
    assert agent.call("list_windows", app="xterm").texts == [
        "⚠️ list_windows ignored 'app'. Its parameters are limit.",
        "[]",
    ]
    steps = agent.call("act_sequence", steps=[{"op": "sleep", "ms": 9}, {"op": "list_windows"}]).json["steps"]
    assert "sleep ignored 'ms'" in steps[0]["message"]
    assert steps[1]["message"] == "[]"


def loaded_by(module):
    code = f"import sys, threading, {module}; assert threading.active_count() == 1; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_imports_stay_light():
    assert not loaded_by("sandboxd.tools.catalogue") & {"PIL", "Xlib", "mcp", "sandboxd.computer"}
    assert not loaded_by("sandboxd.tools.dispatch") & {"numpy", "cv2", "onnxruntime", "mcp"}


def test_generated_docs_are_current():
    subprocess.run([sys.executable, ROOT / "scripts/generate-docs", "--check"], check=True)
