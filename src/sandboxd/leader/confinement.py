"""What a sandbox's apps can reach. Applied by the leader to itself, once X runs and before any app does."""

import contextlib
import os
import sys
from pathlib import Path

from sandboxd import paths as places
from sandboxd.errors import StartFailed
from sandboxd.leader.spec import Spec
from sandboxd.paths import SandboxPaths
from sandboxd.system import linux
from sandboxd.system.linux import Capability, Mount, Namespace
from sandboxd.system.namespaces import Privilege

_PLAIN = Mount.NOSUID | Mount.NODEV
_NO_NAMESPACES = ["user-bus", "host-display", "other-sandboxes", "credential-stores"]


def apply(spec: Spec, paths: SandboxPaths, display: str, privilege: Privilege | None) -> list[str]:
    """Confine this process. Returns what stays exposed; raises StartFailed if that is not acceptable."""
    strict = spec.settings.confinement == "strict"
    network = not strict if spec.settings.network is None else spec.settings.network
    demanded = "Strict confinement" if strict else "" if network else "A sandbox without network"
    if privilege is None:
        if demanded:
            raise StartFailed(
                f"{demanded} needs namespaces, which this machine denies.",
                "`sandboxd doctor` says how to allow them.",
            )
        return _NO_NAMESPACES

    # A second user namespace puts the X server, which may hold the host's cookie, out of reach of ptrace.
    linux.unshare(privilege.value | Namespace.MOUNT | (Namespace(0) if network else Namespace.NETWORK))
    if not network:
        linux.raise_loopback()
    _arrange_files(spec, paths, strict)
    (places.X_SOCKETS / f"X{display[1:]}").symlink_to(paths.x_socket)
    # Root's programs would otherwise get the power to undo all this.
    for capability in Capability:
        linux.withhold_from_children(capability)
    try:
        linux.refuse_outside_abstract_sockets()
    except OSError:
        if network and strict:
            raise StartFailed(
                "Strict confinement with the network needs Landlock's socket scoping (Linux 6.12).",
                "Leave the network off, or use the desktop level.",
            ) from None
        return ["abstract-sockets"] if network else []
    return []


def _arrange_files(spec: Spec, paths: SandboxPaths, strict: bool) -> None:
    writable = {path.resolve() for path in (paths.inside, spec.identity.home, spec.identity.workspace)}
    hidden = {path.resolve() for path in spec.hidden}
    # The leader imports more of itself later.
    shown = writable | {
        Path(folder).resolve() for folder in (sys.prefix, sys.base_prefix, places.DATA.parent)
    }
    if strict:
        hidden |= {Path("/run"), *(home.resolve() for home in spec.real_homes)}
        shown.add(Path("/etc/resolv.conf").resolve())
    hidden.discard(Path("/"))
    shown = {path for path in shown - hidden if path.exists()}

    originals = {path: os.open(path, os.O_PATH) for path in shown}
    blank = paths.inside / "blank"
    blank.touch(0)
    blank_fd = os.open(blank, os.O_PATH)
    masks = []
    # From the top down, so that a folder can show inside a hidden one and hide things of its own in turn.
    for path in sorted(hidden | shown, key=lambda path: len(path.parts)):
        if path in shown:
            if (strict and path in writable) or not hidden.isdisjoint(path.parents):
                _bind(originals[path], path)
        elif os.path.isdir(path):
            linux.mount("tmpfs", path, "tmpfs", _PLAIN, "mode=755")
            masks.append(path)
        elif os.path.exists(path):
            _bind(blank_fd, path)
            masks.append(path)
    for fd in (blank_fd, *originals.values()):
        os.close(fd)

    if strict:
        linux.set_read_only("/")
        for path in (*writable & shown, Path("/proc")):
            with contextlib.suppress(PermissionError):  # It was read-only to begin with.
                linux.set_read_only(path, False, recursive=False)
    else:
        # Saving into a mask must fail, not vanish with the sandbox; and no process may leave its cgroup.
        for path in masks:
            linux.set_read_only(path, recursive=False)
        if os.path.ismount("/sys/fs/cgroup"):
            linux.set_read_only("/sys/fs/cgroup")
    for folder in (places.X_SOCKETS, Path("/dev/shm")):
        if folder.is_dir() and not any(path.is_relative_to(folder) for path in writable):
            linux.mount("tmpfs", folder, "tmpfs", _PLAIN, "mode=1777")


def _bind(original: int, target: Path) -> None:
    source = Path(f"/proc/self/fd/{original}")
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.mkdir() if source.is_dir() else target.touch()
    linux.mount(source, target, "", Mount.BIND | Mount.RECURSIVE)
