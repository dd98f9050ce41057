"""What every set-up target offers, and the steps that they share."""

import errno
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
    """Replace a file's content, all at once where that can be. Its owner, permissions and links stay."""
    real = Path(os.path.realpath(path))
    try:
        old = real.stat() if real.exists() else None
        if old and not os.access(real, os.W_OK):
            raise SandboxdError(f"{path} is read-only.", "Make it writable, or see what to add with --print.")
        real.parent.mkdir(parents=True, exist_ok=True)
        if old and old.st_nlink > 1:
            return _overwrite(real, data)
        try:
            _replace(real, old, data)
        except OSError as error:
            # The file is another user's, lies in a read-only folder, or is mounted into a container.
            if not old or error.errno not in (errno.EPERM, errno.EACCES, errno.EROFS, errno.EBUSY):
                raise
            _overwrite(real, data)
    except OSError as error:
        raise SandboxdError(
            f"Cannot write {path}: {error.strerror}.", "See what to add with --print."
        ) from None


def _replace(path: Path, old: os.stat_result | None, data: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".sandboxd-") as folder:
        draft = Path(folder, path.name)
        draft.touch()
        if old:
            os.chown(draft, old.st_uid, old.st_gid)
            shutil.copystat(path, draft)
        _overwrite(draft, data)
        draft.replace(path)


def _overwrite(path: Path, data: bytes) -> None:
    with path.open("r+b") as file:
        if data:
            # A full disk must refuse before any of the old content has gone.
            os.posix_fallocate(file.fileno(), 0, len(data))
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())
