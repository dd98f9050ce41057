"""Edits JSON that may have comments and trailing commas, and leaves the rest of the text as it is."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[]}}])")
_KEY = re.compile(rf"[\s,]*({_STRING})\s*:\s*")
_COMMA = re.compile(r"\s*,")


class _Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


def loads(text: str) -> Any:
    plain = _plain(text)
    return json.loads(plain) if plain.strip() else {}


def update(text: str, path: Sequence[str], values: Mapping[str, Any]) -> str:
    """Sets members of the object at `path`, which is made if need be."""
    if not _plain(text).strip():
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    for depth, key in enumerate(path):
        if not _find(text, path[: depth + 1]):
            return _insert(text, path[:depth], key, _nested(path[depth + 1 :], values))
    for key, value in values.items():
        if member := _find(text, (*path, key)):
            text = text[: member.value_start] + json.dumps(value, ensure_ascii=False) + text[member.end :]
        else:
            text = _insert(text, path, key, value)
    return text


def remove(text: str, path: Sequence[str]) -> str:
    while member := _find(text, path):
        bare = _blank(_COMMENT, text)
        before, after = text[: member.start], text[member.end :]
        previous = len(bare[: member.start].rstrip()) - 1
        if comma := _COMMA.match(bare, member.end):
            after = text[member.end : comma.end() - 1] + text[comma.end() :]
        elif bare[previous] == ",":
            before = before[:previous] + before[previous + 1 :]
        # The line break before the member may be what ends a comment.
        text = (before.rstrip() if after.startswith("\n") else before) + after
    return text


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: re.sub(".", " ", found[0]) if found[1] else found[0], text)


def _plain(text: str) -> str:
    """Strict JSON in which everything is where it is in `text`."""
    return _blank(_TRAILING_COMMA, _blank(_COMMENT, text))


def _nested(path: Sequence[str], values: Mapping[str, Any]) -> Mapping[str, Any]:
    return {path[0]: _nested(path[1:], values)} if path else values


def _members(plain: str, brace: int) -> list[_Member]:
    members = []
    at = brace + 1
    while key := _KEY.match(plain, at):
        at = json.JSONDecoder().raw_decode(plain, key.end())[1]
        members.append(_Member(json.loads(key[1]), key.start(1), key.end(), at))
    return members


def _find(text: str, path: Sequence[str]) -> _Member | None:
    plain = _plain(text)
    member: _Member | None = _Member("", 0, plain.index("{"), len(plain))
    for key in path:
        if member:
            # Of two members with one key, the last counts.
            member = {each.key: each for each in _members(plain, member.value_start)}.get(key)
    return member


def _insert(text: str, path: Sequence[str], key: str, value: Any) -> str:
    """Adds a first member, as then no other line needs a comma."""
    owner = _find(text, path)
    assert owner
    at = owner.value_start + 1
    indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    step = indented[1] if indented else "  "
    margin = "\n" + step * len(path)
    member = f"\n{json.dumps(key)}: {json.dumps(value, indent=step, ensure_ascii=False)}"
    tail = "," if _members(_plain(text), owner.value_start) else margin if text[at] == "}" else ""
    return text[:at] + member.replace("\n", margin + step) + tail + text[at:]
