"""Entering the namespaces of a sandbox, and finding out whether this machine allows it."""

import os
from enum import Enum

from sandboxd.system import linux
from sandboxd.system.linux import Mount, Namespace


class Privilege(Enum):
    """How this process comes by the right to make namespaces."""

    DIRECT = Namespace(0)
    USER_NAMESPACE = Namespace.USER


def prepare_for_init(privilege: Privilege) -> None:
    """Make the next child PID 1 of a new PID namespace."""
    linux.unshare(privilege.value | Namespace.PID | Namespace.IPC)


def mount_own_proc() -> None:
    """In that child: enter a mount namespace whose /proc shows the new PID namespace."""
    linux.unshare(Namespace.MOUNT)
    linux.mount("none", "/", "", Mount.RECURSIVE | Mount.SLAVE)
    linux.mount("proc", "/proc", "proc", Mount.NOSUID | Mount.NODEV | Mount.NOEXEC)


def probe() -> Privilege | None:
    """What works here, tried in throwaway children. Under AppArmor only the later steps fail."""
    return next((privilege for privilege in Privilege if _works(privilege)), None)


def _works(privilege: Privilege) -> bool:
    if (pid := os.fork()) == 0:
        status = 1
        try:
            prepare_for_init(privilege)
            if (init := os.fork()) == 0:
                mount_own_proc()
                linux.unshare(privilege.value | Namespace.MOUNT)
                status = 0
            else:
                status = int(os.waitpid(init, 0)[1] != 0)
        finally:
            os._exit(status)
    return os.waitpid(pid, 0)[1] == 0
