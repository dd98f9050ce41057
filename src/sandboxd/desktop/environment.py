"""The environment that apps get."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from sandboxd.paths import SandboxPaths
from sandboxd.system.bus import socket_address

# What a client may hand on. Its API keys are not among these.
_INHERITED = (
    "PATH",
    "LANG",
    "LANGUAGE",
    "LC_*",
    "TZ",
    "USER",
    "LOGNAME",
    "SHELL",
    "*_proxy",
    "*_PROXY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "XDG_DATA_DIRS",
    "XDG_CONFIG_DIRS",
)

_DEFAULTS = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}

# These lead to the person's own session. Apps look the accessibility bus up: Qt 6.4 ignores one it is given.
HOST_ONLY = (
    "AT_SPI_BUS_ADDRESS",
    "WAYLAND_DISPLAY",
    "WAYLAND_SOCKET",
    "SESSION_MANAGER",
    "I3SOCK",
    "SWAYSOCK",
    "NOTIFY_SOCKET",
)

_TOOLKITS = {
    "XDG_SESSION_TYPE": "x11",
    "GDK_BACKEND": "x11",
    "QT_QPA_PLATFORM": "xcb",
    # Chromium, Firefox and Qt build no tree unless they are told that somebody reads it.
    "ACCESSIBILITY_ENABLED": "1",
    "GNOME_ACCESSIBILITY": "1",
    "QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1",
    # LibreOffice's plain X11 front end has no accessibility.
    "SAL_USE_VCLPLUGIN": "gtk3",
    # There is no GPU, and GTK 4 draws faster with Cairo than through emulated OpenGL.
    "GSK_RENDERER": "cairo",
    # No portal, gvfs or dconf daemon runs here.
    "GTK_USE_PORTAL": "0",
    "GIO_USE_VFS": "local",
    "GSETTINGS_BACKEND": "keyfile",
}


def inherited(client: Mapping[str, str], extra: Iterable[str]) -> dict[str, str]:
    patterns = (*_INHERITED, *extra)
    return {
        name: value
        for name, value in client.items()
        if name not in HOST_ONLY and any(fnmatchcase(name, pattern) for pattern in patterns)
    }


def of_desktop(display: str, paths: SandboxPaths) -> dict[str, str]:
    """What a program needs to appear on this desktop and be readable there."""
    return _TOOLKITS | {
        "DISPLAY": display,
        "XAUTHORITY": str(paths.xauthority),
        "DBUS_SESSION_BUS_ADDRESS": socket_address(paths.bus_socket),
        "XDG_RUNTIME_DIR": str(paths.inside),
    }


def of_apps(client: Mapping[str, str], display: str, paths: SandboxPaths, home: Path) -> dict[str, str]:
    private = {
        "HOME": str(home),
        "TMPDIR": str(paths.tmp),
        # Where LibreOffice puts its socket when /tmp is read-only.
        "OSL_SOCKET_PATH": str(paths.tmp),
    }
    return _DEFAULTS | dict(client) | of_desktop(display, paths) | private
