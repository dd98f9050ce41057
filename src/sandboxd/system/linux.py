"""System calls that Python 3.11 has no wrapper for."""

import ctypes
import fcntl
import os
import socket
import struct
from enum import IntEnum, IntFlag
from pathlib import Path

_libc = ctypes.CDLL(None, use_errno=True)

# Calls this recent have the same number on every architecture.
_MOUNT_SETATTR, _LANDLOCK_CREATE_RULESET, _LANDLOCK_RESTRICT_SELF = 442, 444, 446
_PR_SET_PDEATHSIG, _PR_SET_NAME, _PR_CAPBSET_DROP, _PR_SET_CHILD_SUBREAPER = 1, 15, 24, 36
_AT_FDCWD, _AT_RECURSIVE, _MOUNT_ATTR_RDONLY = -100, 0x8000, 1
_LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET = 1
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


class Namespace(IntFlag):
    MOUNT = 0x00020000
    IPC = 0x08000000
    USER = 0x10000000
    PID = 0x20000000
    NETWORK = 0x40000000


class Mount(IntFlag):
    READ_ONLY = 1
    NOSUID = 2
    NODEV = 4
    NOEXEC = 8
    BIND = 0x1000
    RECURSIVE = 0x4000
    SLAVE = 0x80000


class Capability(IntEnum):
    DAC_READ_SEARCH = 2
    SYS_MODULE = 16
    SYS_RAWIO = 17
    SYS_PTRACE = 19
    SYS_ADMIN = 21
    MKNOD = 27


def _checked(result: int, subject: object = None) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number), subject and str(subject))
    return result


def _words(*arguments: int | bytes | None) -> list[object]:
    """Variadic arguments must be passed at full width."""
    return [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]


def unshare(namespaces: Namespace) -> None:
    """Enter new namespaces. In a new user namespace the caller keeps its uid and gid."""
    uid, gid = os.getuid(), os.getgid()
    _checked(_libc.unshare(int(namespaces)), "unshare")
    if Namespace.USER in namespaces:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid} {gid} 1")


def mount(source: str | Path, target: str | Path, kind: str, flags: Mount, options: str = "") -> None:
    arguments = _words(os.fsencode(source), os.fsencode(target), kind.encode(), flags, options.encode())
    _checked(_libc.mount(*arguments), target)


def set_read_only(target: str | Path, read_only: bool = True, *, recursive: bool = True) -> None:
    change = (_MOUNT_ATTR_RDONLY, 0) if read_only else (0, _MOUNT_ATTR_RDONLY)
    attributes = struct.pack("QQQQ", *change, 0, 0)
    flags = _AT_RECURSIVE if recursive else 0
    arguments = _words(_MOUNT_SETATTR, _AT_FDCWD, os.fsencode(target), flags, attributes, len(attributes))
    _checked(_libc.syscall(*arguments), target)


def refuse_outside_abstract_sockets() -> None:
    """Keep this process and its children from abstract sockets made elsewhere. Needs Linux 6.12."""
    rules = struct.pack("QQQ", 0, 0, _LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET)
    ruleset = _checked(_libc.syscall(*_words(_LANDLOCK_CREATE_RULESET, rules, len(rules), 0)), "landlock")
    try:
        _checked(_libc.syscall(*_words(_LANDLOCK_RESTRICT_SELF, ruleset, 0)), "landlock")
    finally:
        os.close(ruleset)


def raise_loopback() -> None:
    with socket.socket() as sock:
        fcntl.ioctl(sock, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def _prctl(option: int, value: int | bytes) -> None:
    _checked(_libc.prctl(option, *_words(value, 0, 0, 0)), "prctl")


def signal_on_parent_death(number: int) -> None:
    _prctl(_PR_SET_PDEATHSIG, number)


def become_subreaper() -> None:
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def name_process(name: str) -> None:
    _prctl(_PR_SET_NAME, name.encode())


def withhold_from_children(capability: Capability) -> None:
    _prctl(_PR_CAPBSET_DROP, capability)
