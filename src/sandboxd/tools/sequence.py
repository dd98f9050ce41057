"""act_sequence: many steps in one call."""

import asyncio
import dataclasses
from collections import Counter
from typing import Any, NamedTuple

from sandboxd.computer.changes import Changes
from sandboxd.computer.input import typable
from sandboxd.errors import ToolError
from sandboxd.model import Picture, Reply
from sandboxd.tools import arguments, handlers
from sandboxd.tools.catalogue import OPS, TOOLS, Tool
from sandboxd.tools.replies import BUDGET, Call, Content, as_json, cut, size
from sandboxd.x11 import keysyms

DEADLINE = 180.0
_LONGEST_WAIT = 60.0
_MOST_OF = {"screenshot": 8, "get_ui_tree": 5}
_INPUT = ("click", "double_click", "drag", "press_key", "scroll", "set_value", "type_text")
_STEP_TOOLS = {name: tool for name, tool in TOOLS.items() if name != "act_sequence"} | {
    "sleep": Tool("sleep", "", arguments.Sleep)
}
_STEP_DEFAULTS: dict[str, dict[str, Any]] = {
    "hover": {"count": 0},
    "type": {"text": ""},
    "ui_tree": {"max_nodes": 150},
}


class _Step(NamedTuple):
    op: str
    tool: str
    given: arguments.Arguments
    remarks: list[str]


async def run(call: Call, given: arguments.ActSequence) -> Reply:
    steps = _validate(call, given.steps)
    call = dataclasses.replace(call, in_sequence=True)
    results: list[dict[str, Any]] = []
    summary: dict[str, Any] = {"ok": True, "steps": results}
    attachments: Content = []
    async with call.computer.acting("act_sequence"):
        changes = Changes(call.computer.x.windows)
        deadline = asyncio.get_running_loop().time() + DEADLINE
        for index, step in enumerate(steps):
            call.progress(f"Step {index + 1} of {len(steps)}: {step.op}")
            ok, is_late = False, False
            input_follows = index + 1 < len(steps) and steps[index + 1].tool in _INPUT
            call = dataclasses.replace(call, input_follows=input_follows)
            try:
                async with asyncio.timeout_at(deadline):
                    message, pictures = _split(await handlers.run(call, step.tool, step.given))
                attachments += pictures
                ok = True
            except ToolError as error:
                message = str(error)
            except TimeoutError:
                message, is_late = f"The sequence ran out of its {DEADLINE:g} s. Split it up.", True
            message = "\n".join([message, *step.remarks])
            results.append({"i": index, "op": step.op, "ok": ok, "message": message})
            summary["ok"] &= ok
            if is_late or (not ok and given.stop_on_error):
                summary["stopped_at"] = index
                break
        room = BUDGET - sum(size(part) for part in attachments if isinstance(part, str))
        _shorten(results, room // 2 if given.observe in ("tree", "diff") else room)
        text = as_json(summary)
        attachments += await handlers.observe(call, given, BUDGET - room + size(text), changes)
    return Reply([text, *attachments], is_error=not summary["ok"])


def _validate(call: Call, raw_steps: list[dict[str, Any]]) -> list[_Step]:
    steps, faults = [], []
    for index, raw in enumerate(raw_steps):
        try:
            steps.append(_parse(call, raw))
        except ToolError as error:
            faults.append(f"Step {index}: {error}")
    counts = Counter(step.tool for step in steps)
    counts["screenshot"] += sum(getattr(step.given, "observe", None) == "screenshot" for step in steps)
    faults += [
        f"At most {most} {tool} steps fit one call." for tool, most in _MOST_OF.items() if counts[tool] > most
    ]
    if faults:
        raise ToolError("No step was run.\n" + "\n".join(faults[:8]))
    return steps


def _parse(call: Call, raw: dict[str, Any]) -> _Step:
    op = str(raw.get("op", "")).strip().lower()
    name = OPS.get(op, op)
    if name not in _STEP_TOOLS:
        raise ToolError(f"Unknown op {op[:40]!r}.", f"The ops are {', '.join(OPS)}.")
    fields = _STEP_DEFAULTS.get(op, {}) | raw
    del fields["op"]
    has_point = fields.get("x") is not None and fields.get("y") is not None
    if name == "click" and has_point:
        fields |= {"ref": None, "text": None, "role": None}
    elif name == "double_click" and not has_point:
        name, fields = "click", fields | {"count": 2}
    given = _STEP_TOOLS[name].parse(fields)
    values = vars(given)
    if any(values.get(field, 0) > _LONGEST_WAIT for field in ("timeout", "seconds", "settle")):
        raise ToolError(f"A step waits at most {_LONGEST_WAIT:g} s.", "Wait longer in a call of its own.")
    if isinstance(given, arguments.PressKey):
        keysyms.parse_combo(given.combo)
    elif isinstance(given, arguments.TypeText):
        typable(given.text)
    elif isinstance(given, arguments.Click):
        keysyms.parse_modifiers(given.modifiers or [])
    if values.get("ref") is not None:
        call.computer.refs.get(values["ref"])
    if values.get("region"):
        call.computer.camera.clip(values["region"])
    for x, y in (("x", "y"), ("from_x", "from_y"), ("to_x", "to_y")):
        if name != "manage_window" and values.get(x) is not None:
            call.computer.input.check_point(values[x], values[y])
    return _Step(op, name, given, _STEP_TOOLS[name].remarks(fields))


def _split(content: Content) -> tuple[str, Content]:
    """A step's message, and its picture with the facts that follow it."""
    start = next((i for i, part in enumerate(content) if isinstance(part, Picture)), len(content))
    return "\n".join(map(str, content[:start])) or "The picture follows.", content[start:]


def _shorten(results: list[dict[str, Any]], room: int) -> None:
    """Share the room among the messages, so that only the longest are cut."""
    room -= size(as_json([result | {"message": ""} for result in results]))
    for done, result in enumerate(sorted(results, key=lambda result: size(result["message"]))):
        escapes = size(as_json(result["message"])) - size(result["message"])
        share = room // (len(results) - done)
        result["message"] = cut(result["message"], share - min(escapes, share // 4), "Read it by itself.")
        room -= size(as_json(result["message"]))
