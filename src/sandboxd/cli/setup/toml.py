"""Edits TOML, and leaves the rest of the text as it is."""

import difflib
import functools
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable


def loads(text: str) -> Any:
    # Codex takes TOML 1.1, which tomllib does not.
    try:
        return tomlkit.parse(text).unwrap()
    except TOMLKitError as error:
        raise ValueError(str(error)) from None


def update(text: str, path: Sequence[str], values: Mapping[str, Any]) -> str:
    """Sets keys of the table at `path`, which is made if need be."""
    section, name = path
    document: Any = tomlkit.parse(text)
    servers = document.get(section, {})
    if name in servers:
        servers[name].update(values)
    elif isinstance(servers, InlineTable):
        servers[name] = tomlkit.inline_table()
        servers[name].update(values)
    else:
        # At the end, since anywhere else it could come between a comment and its table.
        return (text.removesuffix("\n") + "\n\n" if text else "") + tomlkit.dumps({section: {name: values}})
    return tomlkit.dumps(document)


def remove(text: str, path: Sequence[str]) -> str:
    document: Any = tomlkit.parse(text)
    del functools.reduce(operator.getitem, path[:-1], document)[path[-1]]
    old, new = text.splitlines(keepends=True), tomlkit.dumps(document).splitlines(keepends=True)
    kept = []
    # To tomlkit, the comments above the next table are part of this one.
    for change, start, end, new_start, new_end in difflib.SequenceMatcher(
        None, old, new, False
    ).get_opcodes():
        if change != "equal":
            kept += [line for line in old[start:end] if line.lstrip().startswith("#")]
        kept += new[new_start:new_end]
    rest = "".join(kept)
    return rest[:-1] if rest.endswith("\n\n") and not text.endswith("\n\n") else rest
