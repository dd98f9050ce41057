"""The window on the person's own screen that Xephyr draws into.

Xephyr's own window would take the focus, could be resized by a tiling window manager, and leaves the server
running when it is closed.
"""

import contextlib
import os
import signal
from collections.abc import Iterator, Mapping
from typing import NoReturn

from Xlib import X, Xatom, Xutil, error
from Xlib.display import Display

from sandboxd.errors import StartFailed
from sandboxd.settings import Screen
from sandboxd.system.processes import readable

_DEADLINE = 3.0


@contextlib.contextmanager
def _deadline() -> Iterator[None]:
    """Xlib blocks for ever on a stopped server, and a thread would rule out entering a namespace."""

    def expire(*_: object) -> NoReturn:
        raise error.DisplayConnectionError("", f"no answer in {_DEADLINE:g} s")

    previous = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, _DEADLINE)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


class HostWindow:
    def __init__(self, host: Mapping[str, str], title: str, screen: Screen) -> None:
        name = host.get("DISPLAY")
        if not name:
            raise StartFailed("Xephyr needs a host display, and DISPLAY is not set.", "Use the xvfb backend.")
        os.environ["XAUTHORITY"] = host["XAUTHORITY"]
        try:
            with _deadline():
                # Without the protocol, python-xlib goes on to try TCP.
                self._display = Display(f"unix/{name}" if name.startswith(":") else name)
                self._create(title, screen)
        except (
            error.DisplayError,
            error.ConnectionClosedError,
            error.XauthError,
            OSError,
            OverflowError,
        ) as fault:
            raise StartFailed(
                f"Xephyr cannot use the host display {name}: {getattr(fault, 'msg', fault)}.",
                "Check DISPLAY and XAUTHORITY, or use the xvfb backend.",
            ) from None

    def _create(self, title: str, screen: Screen) -> None:
        atom = self._display.intern_atom
        window = self._window = self._display.screen().root.create_window(
            0, 0, *screen, 0, X.CopyFromParent, event_mask=X.StructureNotifyMask
        )
        self.id = int(window.id)
        self._delete = atom("WM_DELETE_WINDOW")
        for name in (Xatom.WM_NAME, atom("_NET_WM_NAME")):
            window.change_property(name, atom("UTF8_STRING"), 8, title.encode())
        window.set_wm_class("sandboxd", "Xephyr")
        window.set_wm_protocols([self._delete])
        window.set_wm_normal_hints(
            flags=Xutil.PMinSize | Xutil.PMaxSize,
            min_width=screen.width,
            min_height=screen.height,
            max_width=screen.width,
            max_height=screen.height,
        )
        # By EWMH, a user time of zero asks not to be focused on mapping.
        window.change_property(atom("_NET_WM_USER_TIME"), Xatom.CARDINAL, 32, [0])
        self._display.sync()

    def show(self) -> None:
        self._window.map()
        self._display.flush()

    def close(self) -> None:
        with contextlib.suppress(error.ConnectionClosedError):
            self._display.close()

    async def closed(self) -> None:
        """Wait until the person closes the window, or their display goes."""
        with contextlib.suppress(error.ConnectionClosedError):
            while True:
                while self._display.pending_events():
                    event = self._display.next_event()
                    asked = event.type == X.ClientMessage and event.data[1][0] == self._delete
                    if asked or event.type == X.DestroyNotify:
                        return
                await readable(self._display.fileno())
