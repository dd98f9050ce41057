"""Display numbers and cookies."""

import contextlib
import os
import socket
import struct
from pathlib import Path

from sandboxd.errors import StartFailed
from sandboxd.paths import X_SOCKETS

# Clear of what display managers, `ssh -X` and `xvfb-run` choose.
NUMBERS = range(500, 10_000)
_FAMILY_LOCAL, _FAMILY_WILD = 256, 65535


def claim(x_socket: Path) -> tuple[int, socket.socket]:
    """Take a free display number for a server that will listen at `x_socket`.

    The number is ours for as long as the returned socket is open. It holds the display's abstract name, which
    no other X server can then bind; as it does not listen, clients go on to the path, a link to `x_socket`.
    """
    with contextlib.suppress(FileExistsError):
        X_SOCKETS.mkdir()
        X_SOCKETS.chmod(0o1777)
    reservation = socket.socket(socket.AF_UNIX)
    for number in NUMBERS:
        path = X_SOCKETS / f"X{number}"
        if os.path.lexists(path) or os.path.lexists(f"/tmp/.X{number}-lock"):
            continue
        try:
            reservation.bind(f"\0{path}")
        except OSError:
            continue
        try:
            path.symlink_to(x_socket)
        except FileExistsError:
            reservation.close()
            reservation = socket.socket(socket.AF_UNIX)
            continue
        except OSError:
            # The folder is read-only, as under WSL. The sandbox has a folder of its own in that place.
            pass
        return number, reservation
    raise StartFailed("No display number is free.", f"Remove stale sockets from {X_SOCKETS}.")


def release(x_socket: Path) -> None:
    """Remove the link that `claim` made. Its target shows that it is ours."""
    with contextlib.suppress(FileNotFoundError), os.scandir(X_SOCKETS) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):
                if entry.is_symlink() and os.readlink(entry) == str(x_socket):
                    os.unlink(entry)


def write_cookie(path: Path, number: int) -> None:
    cookie = os.urandom(16)

    def entry(family: int, host: str) -> bytes:
        fields = (host.encode(), str(number).encode(), b"MIT-MAGIC-COOKIE-1", cookie)
        return struct.pack(">H", family) + b"".join(struct.pack(">H", len(field)) + field for field in fields)

    # python-xlib matches only the first form; the second outlives a change of host name.
    path.touch(0o600)
    path.write_bytes(entry(_FAMILY_LOCAL, socket.gethostname()) + entry(_FAMILY_WILD, ""))
