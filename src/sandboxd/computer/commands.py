"""From a command as an agent writes it to a program and its arguments."""

import configparser
import difflib
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from sandboxd.errors import ToolError

_SHELL_OPERATORS = {"|", "||", "&&", ";", ">", ">>", "<", "2>", "2>&1"}
_FILE_CODES = ("%f", "%F", "%u", "%U")


def resolve(command: str, environment: Mapping[str, str], cwd: Path) -> tuple[list[str], dict[str, str]]:
    """The arguments and the environment. Leading NAME=value words and ~ work as in a shell."""
    try:
        words = shlex.split(command)
        as_written = shlex.split(command, posix=False) if "\\" not in command else []
    except ValueError as error:
        raise ToolError(f"Cannot split the command: {error}.", "Check its quotes.") from None
    if operator := next((word for word in as_written if word in _SHELL_OPERATORS and word in words), None):
        raise ToolError(f"There is no shell to interpret {operator}.", "Run it as sh -c '...', or quote it.")
    if as_written[-1:] == ["&"]:
        words.pop()
    variables = dict(environment)
    while words and (assignment := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", words[0], re.DOTALL)):
        variables[assignment[1]] = assignment[2]
        del words[0]
    if not words or "\0" in command:
        raise ToolError("The command names no program.", "Give one such as mousepad notes.txt.")
    home = variables.get("HOME", "~")
    program, *arguments = (
        home + word[1:] if word == "~" or word.startswith("~/") else word for word in words
    )
    is_entry = program.endswith(".desktop")
    if not is_entry and ("/" in program or shutil.which(program, path=variables.get("PATH"))):
        return [program, *arguments], variables
    entries = _desktop_entries(variables)
    name = program.removesuffix(".desktop").casefold()
    if entry := (cwd / program if "/" in program else entries.get(name)):
        return _expand(entry, arguments), variables
    close = [known for known in entries if name in known] or difflib.get_close_matches(name[:100], entries)
    raise ToolError(
        f"There is no program or .desktop id {program[:100]!r}.",
        f"Similar: {', '.join(close[:8])}." if close else f"Installed apps: {', '.join(list(entries)[:40])}.",
    )


def _desktop_entries(environment: Mapping[str, str]) -> dict[str, Path]:
    own = environment.get("XDG_DATA_HOME") or f"{environment.get('HOME', '')}/.local/share"
    shared = environment.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share"
    entries: dict[str, Path] = {}
    for folder in (Path(base, "applications") for base in [own, *shared.split(":")]):
        for path in sorted(folder.rglob("*.desktop")):
            entries.setdefault("-".join(path.relative_to(folder).with_suffix("").parts).casefold(), path)
    return entries


def _expand(entry: Path, files: list[str]) -> list[str]:
    """The Exec key, as the Desktop Entry Specification defines it."""
    parser = configparser.ConfigParser(interpolation=None, strict=False, delimiters=("=",))
    try:
        parser.read_string(entry.read_text(encoding="utf-8"))
        keys = parser["Desktop Entry"]
        words = shlex.split(keys["Exec"].replace("\\\\", "\\"))
    except (OSError, ValueError, KeyError, configparser.Error) as error:
        raise ToolError(
            f"Cannot read a command from {entry}: {error!r:.200}.", "Name the program itself."
        ) from None
    argv = ["xterm", "-e"] if keys.get("Terminal") == "true" else []
    for word in words:
        if word in _FILE_CODES:
            argv, files = argv + files, []
        elif plain := re.sub(r"%(.)", lambda code: "%" * (code[1] == "%"), word):
            argv.append(plain)
    if not words:
        raise ToolError(f"{entry} has an empty Exec line.", "Name the program itself.")
    return argv + files
