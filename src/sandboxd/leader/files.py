"""A sandbox's files: making them, and removing all but what the user saved."""

import contextlib
import errno
import fcntl
import os
import shutil
import socket
import stat
from pathlib import Path

from sandboxd.desktop import display
from sandboxd.errors import SandboxExists, StartFailed
from sandboxd.leader.spec import Identity
from sandboxd.paths import SandboxPaths


def prepare(identity: Identity, paths: SandboxPaths) -> None:
    """Make the private folders. A profile stays locked until this process and its children have gone."""
    paths.inside.mkdir(0o700)
    paths.tmp.mkdir(0o700)
    try:
        identity.home.parent.parent.mkdir(0o700, parents=True, exist_ok=True)
        identity.home.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StartFailed(
            f"Cannot make the sandbox's home folder {identity.home}: {error.strerror}.",
            "Start the daemon with XDG_DATA_HOME set to a folder that you can write to.",
        ) from None
    if identity.profile:
        try:
            fcntl.flock(os.open(identity.home, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SandboxExists(
                f"The profile {identity.profile!r} is in use by another sandbox.",
                "Stop that one, or choose another profile.",
            ) from None


def sweep(identity: Identity | None, paths: SandboxPaths) -> None:
    """Remove what a sandbox leaves once its processes are gone. Safe to repeat, or to interrupt."""
    display.release(paths.x_socket)
    if identity and not identity.profile:
        _tidy_home(identity.home)
    _remove_dead_office_sockets()
    _remove_tree(paths.root)


def _remove_dead_office_sockets() -> None:
    """LibreOffice ignores TMPDIR for its socket, and leaves it when it is killed."""
    for path in Path("/tmp").glob(f"OSL_PIPE_{os.getuid()}_*"):
        # A live socket refuses a datagram as the wrong type, and its owner notices nothing.
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe, contextlib.suppress(OSError):
            if path.is_socket() and probe.connect_ex(str(path)) == errno.ECONNREFUSED:
                path.unlink()


def _tidy_home(home: Path) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        for entry in list(os.scandir(home)):
            if entry.is_dir(follow_symlinks=False):
                if entry.name.startswith("."):
                    _remove_tree(Path(entry))
                else:
                    _remove_if_empty(Path(entry))
    _remove_if_empty(home)


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def _remove_tree(root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    if root.exists():
        # Some caches, Go's for one, make their folders read-only.
        for folder, children, _ in os.walk(root):
            for child in (Path(folder), *(Path(folder, name) for name in children)):
                if not child.is_symlink():
                    with contextlib.suppress(OSError):
                        child.chmod(stat.S_IRWXU)
        shutil.rmtree(root, ignore_errors=True)
