"""What each distribution calls the packages that sandboxd needs."""

import contextlib
import os
import platform
from collections.abc import Iterable

INSTALLERS = {
    "debian": "apt install",
    "ubuntu": "apt install",
    "fedora": "dnf install",
    "arch": "pacman -S --needed",
    "opensuse": "zypper install",
}

_COLUMNS = ("fedora", "arch", "opensuse")
_IN_THE_AUR = "novnc"
# By the name on Debian and Ubuntu. One that is not here has that name everywhere.
_NAMES = {
    "xvfb": ("xorg-x11-server-Xvfb", "xorg-server-xvfb", "xorg-x11-server-Xvfb"),
    "xserver-xephyr": ("xorg-x11-server-Xephyr", "xorg-server-xephyr", "xorg-x11-server-extra"),
    "i3-wm": ("i3", "i3-wm", "i3"),
    "dbus-daemon": ("dbus-daemon", "dbus", "dbus-1-daemon"),
    "tigervnc-scraping-server": ("tigervnc-server", "tigervnc", "xorg-x11-Xvnc"),
    "tigervnc-viewer": ("tigervnc", "tigervnc", "tigervnc"),
    "fonts-dejavu-core": ("dejavu-sans-fonts", "ttf-dejavu", "dejavu-fonts"),
    "fonts-noto-cjk": ("google-noto-sans-cjk-fonts", "noto-fonts-cjk", "google-noto-sans-sc-fonts"),
    "fonts-noto-color-emoji": (
        "google-noto-color-emoji-fonts",
        "noto-fonts-emoji",
        "google-noto-coloremoji-fonts",
    ),
}


def this_distribution() -> str | None:
    """The one that this machine runs, or is derived from."""
    with contextlib.suppress(OSError):
        release = platform.freedesktop_os_release()
        family = [release["ID"], *release.get("ID_LIKE", "").split()]
        return next((name for name in family if name in INSTALLERS), None)
    return None


def instructions(missing: Iterable[str], distribution: str | None) -> list[str]:
    """Lines for a shell. For an unknown distribution, a comment with Debian's names."""
    names = [_name(package, distribution) for package in missing]
    if names and distribution is None:
        return [f"# The equivalents of these Debian packages: {' '.join(names)}"]
    lines = []
    if distribution == "arch" and _IN_THE_AUR in names:
        names.remove(_IN_THE_AUR)
        lines.append(f"# From the AUR: {_IN_THE_AUR}")
    if names and distribution:
        lines.insert(0, f"{sudo()}{INSTALLERS[distribution]} {' '.join(dict.fromkeys(names))}")
    return lines


def sudo() -> str:
    return "sudo " if os.geteuid() else ""


def _name(package: str, distribution: str | None) -> str:
    if package in _NAMES and distribution in _COLUMNS:
        return _NAMES[package][_COLUMNS.index(distribution)]
    return package
