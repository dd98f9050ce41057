"""Reading recordings, and making a self-contained page of one."""

import base64
import contextlib
import hashlib
import json
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sandboxd import paths
from sandboxd.errors import InvalidArgs, SandboxdError
from sandboxd.paths import RecordingPaths

STATIC = Path(__file__).with_name("static")
HOW_TO_RECORD = "Set SANDBOXD_RECORD=1 for a client, or use `sandboxd create --record`."

_MAX_FRAME_BYTES = 1 << 28
"""More than this a browser will not open."""
_HEADER = {"name": str, "client": str, "timestamp": float}


@dataclass(frozen=True)
class Recording:
    files: RecordingPaths
    header: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.header["name"])

    def summary(self) -> dict[str, Any]:
        size = sum(file.stat().st_size for file in (self.files.timeline, *self.files.frames.glob("*")))
        return self.header | {"id": self.files.root.name, "folder": str(self.files.root), "bytes": size}

    def page(self) -> Iterator[str]:
        """HTML, in pieces. All that was recorded is data in it, never markup."""
        script = "".join(_static(name) for name in ("shared.js", "replay.js"))
        script = re.sub(r"(?m)^import .*", "", script)
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        fillings = {"digest": digest, "style": _static("base.css") + _static("replay.css"), "script": script}
        before, after = re.sub(r"\{\{(\w+)\}\}", lambda m: fillings[m[1]], _static("replay.html")).split(
            "<!--data-->"
        )
        every_nth = math.ceil(self.summary()["bytes"] / _MAX_FRAME_BYTES)
        yield before + _as_data(self.header | {"every_nth": every_nth})
        frames = 0
        for entry in self._entries():
            picture = ""
            with contextlib.suppress(FileNotFoundError):
                if entry.get("frame") and (frames := frames + 1) % every_nth == 0:
                    picture = base64.b64encode(self.files.frame(entry["id"]).read_bytes()).decode()
            yield _as_data(entry | {"frame": picture})
        yield after

    def _entries(self) -> Iterator[dict[str, Any]]:
        with self.files.timeline.open("rb") as lines:
            for line in lines:
                # A crash or a full disk can leave half a line.
                with contextlib.suppress(ValueError):
                    if isinstance(entry := json.loads(line), dict) and isinstance(entry.get("id"), int):
                        yield entry


def load(folder: Path) -> Recording:
    files = RecordingPaths(folder)
    try:
        with files.timeline.open("rb") as lines:
            header = json.loads(lines.readline())
        if (version := header["version"]) != files.VERSION:
            raise InvalidArgs(
                f"{folder} is a recording of version {version!r:.20}.", "Upgrade sandboxd to read it."
            )
        return Recording(files, header | {key: kind(header[key]) for key, kind in _HEADER.items()})
    except (OSError, ValueError, LookupError, TypeError):
        raise InvalidArgs(f"{folder} is not a recording.", "`sandboxd recordings` lists them.") from None


def every() -> list[Recording]:
    """Newest first."""
    found = []
    for folder in paths.recordings_dir(os.environ).glob("*"):
        with contextlib.suppress(InvalidArgs):
            found.append(load(folder))
    return sorted(found, key=lambda each: each.header["timestamp"], reverse=True)


def find(given: str) -> Recording:
    """By its folder, or as the newest of the sandbox with this name or prefix."""
    known = every()
    matches = [each for each in known if given in (each.name, each.files.root.name)]
    if not matches and "/" in given and os.path.isdir(given):
        return load(Path(given))
    wanted = given.strip().casefold()
    matches = matches or [each for each in known if wanted and each.name.casefold().startswith(wanted)]
    if len(names := {each.name for each in matches}) > 1:
        raise InvalidArgs(
            f"{given!r} could be {', '.join(map(repr, sorted(names)[:8]))}.", "Type more of the name."
        )
    if matches:
        return matches[0]
    if given and os.path.isdir(given):
        return load(Path(given))
    raise SandboxdError(f"There is no recording of {given!r:.300}.", HOW_TO_RECORD)


def _static(name: str) -> str:
    return (STATIC / name).read_text(encoding="utf-8")


def _as_data(value: object) -> str:
    text = json.dumps(value).replace("<", "\\u003c")
    return f'<script type="application/json">{text}</script>\n'
