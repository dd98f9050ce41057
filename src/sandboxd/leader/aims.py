"""What a tool call is aimed at, in a few words for the timeline.

Only the arguments named here are shown, so a new one stays out until somebody has judged it harmless.
"""

import re
from collections.abc import Mapping
from typing import Any

from sandboxd.a11y.node import Node
from sandboxd.computer.refs import Refs, TextBlock
from sandboxd.errors import ToolError
from sandboxd.leader.redaction import Redactor
from sandboxd.tools.catalogue import OPS, TOOLS

_TYPED = {"type_text": "text", "set_value": "value", "clipboard": "text"}
_WORDS = ("action", "direction", "role")
_NAMES = ("menu", "into", "text", "title_contains", "app")
_POINTS = (("x", "y"), ("from_x", "from_y"), ("to_x", "to_y"))
_NAME_LENGTH, _COMMAND_LENGTH, _STEPS_SHOWN = 60, 160, 12
# Whatever is not a shortcut or a key that edits or moves may be spelling out a text.
_TELLS_NOTHING = re.compile(
    r"(ctrl|control|alt|super|meta)\W+[\w+ -]+"
    r"|(shift\W+)?(return|enter|tab|esc|escape|space|backspace|del|delete|insert|home|end|menu"
    r"|(arrow)?(up|down|left|right)|page_?(up|down)|next|prior|f\d\d?)",
    re.IGNORECASE,
)


class Aims:
    def __init__(self, refs: Refs, redactor: Redactor) -> None:
        self._refs = refs
        self._redactor = redactor

    def describe(self, tool: str, arguments: Mapping[str, Any]) -> str:
        """The arguments have not been checked yet, so they may be of any shape."""
        arguments = _as_meant(tool, arguments)
        given = arguments.get("steps") if tool == "act_sequence" else None
        steps = (
            [(_tool_of(step), _as_meant(_tool_of(step), step)) for step in given if isinstance(step, dict)]
            if isinstance(given, list)
            else []
        )
        for name, fields in [(tool, arguments), *steps]:
            if typed := _typed(name, fields):
                self._redactor.remember(typed)
        if tool != "act_sequence":
            return self._of_one(tool, arguments)
        shown = [f"{name} {self._of_one(name, step)}".strip() for name, step in steps[:_STEPS_SHOWN]]
        return " → ".join(shown + [f"{len(steps) - len(shown)} more"] * (len(steps) > len(shown)))

    def _of_one(self, tool: str, given: Mapping[str, Any]) -> str:
        if tool not in TOOLS:
            return ""
        mask = self._redactor.mask
        present = {key: value for key, value in given.items() if value not in (None, "", [])}
        present.pop(_TYPED.get(tool, ""), None)
        parts = []
        if typed := _typed(tool, given):
            parts.append(f"{len(typed)} character{'s' * (len(typed) != 1)}")
        if tool == "launch_app":
            parts.append(mask(str(present.get("command", "")), _COMMAND_LENGTH))
        elif tool == "press_key":
            combo = str(present.get("combo", "")).strip()
            parts.append(mask(combo, _NAME_LENGTH) if _TELLS_NOTHING.fullmatch(combo[:40]) else "a character")
        target = [mask(str(present[key]), _NAME_LENGTH) for key in _WORDS if key in present]
        target += [f'"{mask(_joined(present[key]), _NAME_LENGTH)}"' for key in _NAMES if key in present]
        if "ref" in present:
            target.append(self._of_ref(present["ref"]))
        points = [(present.get(x), present.get(y)) for x, y in _POINTS]
        target.append(" to ".join(f"({x:.0f}, {y:.0f})" for x, y in points if _is_pixel(x) and _is_pixel(y)))
        if typed and any(target) and tool != "clipboard":
            parts.append("into")
        return " ".join(filter(None, parts + target))

    def _of_ref(self, given: object) -> str:
        try:
            ref = int(str(given).strip("[] ")[:12])
            thing = self._refs.get(ref)
        except (ValueError, ToolError):
            return "an unknown ref"
        if isinstance(thing, Node):
            name = self._redactor.mask(thing.name, _NAME_LENGTH)
            return f'{thing.role} "{name}"' if name else f"{thing.role} [{ref}]"
        # What OCR read may be the content of a field.
        return f"text at {thing.rect.centre}" if isinstance(thing, TextBlock) else f"[{ref}]"


def _as_meant(tool: str, given: Mapping[str, Any]) -> Mapping[str, Any]:
    return TOOLS[tool].arguments.as_meant(given) if tool in TOOLS else given


def _tool_of(step: Mapping[str, Any]) -> str:
    op = str(step.get("op", "")).strip().lower()
    return OPS.get(op, op if op in TOOLS else "unknown")


def _typed(tool: str, given: Mapping[str, Any]) -> str:
    value = given.get(_TYPED[tool]) if tool in _TYPED else None
    return "" if value is None else str(value)


def _joined(names: object) -> str:
    return " > ".join(map(str, names)) if isinstance(names, list) else str(names)


def _is_pixel(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e6
