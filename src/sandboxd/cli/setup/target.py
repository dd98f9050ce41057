"""What every set-up target offers, and the steps that they share."""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from sandboxd.errors import SandboxdError

_DEADLINE = 300


class Target(Protocol):
    """Each method returns the text to show. `install` and `remove` can be repeated."""

    def install(self) -> str: ...

    def remove(self) -> str: ...

    def preview(self) -> str:
        """What `install` would run or write. Changes nothing."""


def own_command() -> list[str]:
    """Runs this sandboxd whatever the caller's PATH is. A link is kept, as it survives upgrades."""
    if os.path.basename(sys.argv[0]) == "sandboxd":
        return [os.path.abspath(sys.argv[0])]
    return [sys.executable, "-P", "-m", "sandboxd"]


def run(argv: Sequence[str]) -> str:
    """The output of another program. Raises with its complaint if it fails."""
    if not shutil.which(argv[0]):
        raise SandboxdError(f"`{argv[0]}` is not on PATH.", "Install it, or see what to do with --print.")
    try:
        done = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=_DEADLINE
        )
    except (subprocess.TimeoutExpired, OSError) as error:
        raise SandboxdError(f"`{shlex.join(argv)}` did not finish: {error}") from None
    if done.returncode:
        raise SandboxdError(f"`{shlex.join(argv)}` failed:\n{(done.stdout + done.stderr).strip()[-2000:]}")
    return done.stdout


def write(path: Path, data: bytes) -> None:
    """Replace a file all at once. It keeps its mode, and a link to it stays a link."""
    real = Path(os.path.realpath(path))
    try:
        if real.exists() and not os.access(real, os.W_OK):
            raise SandboxdError(f"{path} is read-only.", "Make it writable, or see what to add with --print.")
        real.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=real.parent, prefix=".sandboxd-") as folder:
            draft = Path(folder, real.name)
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(real, draft)
            draft.replace(real)
    except OSError as error:
        raise SandboxdError(
            f"Cannot write {path}: {error.strerror}.", "See what to add with --print."
        ) from None
