"""Finds the per-user runtime folder. The relay needs it at every start, so this imports only `os`."""

import os

from sandboxd.errors import StartFailed

# A socket's path has at most 107 bytes. A sandbox's TMPDIR adds 27 to this folder's, and Chromium 46 to that.
_MAX_BYTES = 34


def user_runtime_dir() -> str | None:
    """XDG_RUNTIME_DIR, or its usual value: MCP clients often strip the variable."""
    for candidate in (os.environ.get("XDG_RUNTIME_DIR", ""), f"/run/user/{os.getuid()}"):
        if os.path.isabs(candidate) and os.path.isdir(candidate) and os.stat(candidate).st_uid == os.getuid():
            return candidate
    return None


def runtime_dir() -> str:
    """The folder of the daemon's sockets, made if need be and known to be ours alone."""
    base = user_runtime_dir()
    path = os.path.normpath(f"{base}/sandboxd") if base else f"/tmp/sandboxd-{os.getuid()}"
    if len(os.fsencode(path)) > _MAX_BYTES:
        import zlib

        path = f"/tmp/sandboxd-{os.getuid()}-{zlib.crc32(os.fsencode(path)):08x}"
    os.makedirs(path, mode=0o700, exist_ok=True)
    found = os.lstat(path)
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise StartFailed(
            f"{path} is not a private folder of yours.",
            "Remove it, or set XDG_RUNTIME_DIR to a folder you own.",
        )
    return path


def daemon_file(name: str) -> str:
    return os.path.join(runtime_dir(), name)
