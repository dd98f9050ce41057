"""The windows on the screen, by EWMH."""

import itertools
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from Xlib import X, Xatom, error
from Xlib.ext import res
from Xlib.protocol import request

from sandboxd.model import Rect
from sandboxd.x11 import compound_text
from sandboxd.x11.connection import Connection, answer, property_value

_PROPERTIES = (
    "_NET_WM_NAME",
    "WM_NAME",
    "WM_CLASS",
    "_NET_WM_PID",
    "_NET_WM_STATE",
    "_NET_WM_WINDOW_TYPE",
    "WM_TRANSIENT_FOR",
    "WM_PROTOCOLS",
    "I3_FLOATING_WINDOW",
)
_ROOT_PROPERTIES = ("_NET_CLIENT_LIST", "_NET_ACTIVE_WINDOW")
_KINDS = ("normal", "dialog", "splash", "utility", "tooltip", "dnd", "notification")
_TO_MANAGER = X.SubstructureRedirectMask | X.SubstructureNotifyMask
_FROM_PAGER = 2
_MANAGER_DEADLINE = 1.0


@dataclass(frozen=True)
class Window:
    id: int
    title: str
    pid: int | None
    rect: Rect
    """The client area in screen pixels, without the window manager's frame."""
    wm_class: str
    instance: str
    kind: str
    """One of normal, dialog, splash, utility, tooltip, dnd, notification; or popup for menus and the like."""
    hidden: bool
    """Behind another tab."""
    floating: bool
    """Above the tabs, as dialogs are."""
    modal: bool
    transient_for: int | None
    answers_pings: bool

    def __str__(self) -> str:
        return f'"{self.title[:100] or self.wm_class}" (id {self.id})'


class Windows:
    """Reads are current as of the last event received. `Connection.sync` makes that now."""

    def __init__(self, connection: Connection) -> None:
        self.changed_at = 0.0
        """When a window last appeared, went, moved, or got the focus or a new title."""
        self.echoed_at = 0.0
        """When the answer to a ping last came in."""
        self.uncover: Callable[[], Awaitable[None]] | None = None
        """Clears other apps' windows from above the active one."""
        self._x = connection
        self._last_at: tuple[tuple[int, int, float], Window | None] | None = None
        self._known: dict[int, Window] = {}
        self._watched: set[int] = set()
        self._root_state: tuple[list[int], int] | None = None
        self._unmanaged: dict[int, None] = {}
        self._tokens = itertools.count(1)
        self._echoes: dict[int, bool] = {}
        self._relevant: set[int] = set()
        # Qt answers a ping to those who select StructureNotify.
        connection.root.change_attributes(
            event_mask=X.PropertyChangeMask | X.SubstructureNotifyMask | X.StructureNotifyMask
        )
        connection.listen(X.PropertyNotify, self._on_property)
        connection.listen(X.ClientMessage, self._on_message)
        for kind in (X.MapNotify, X.UnmapNotify, X.DestroyNotify, X.ConfigureNotify, X.ReparentNotify):
            connection.listen(kind, self._on_structure)

    def all(self) -> list[Window]:
        """The managed windows, oldest first."""
        return self._describe(self._root()[0])

    def get(self, window_id: int) -> Window | None:
        return next((window for window in self.all() if window.id == window_id), None)

    def active(self) -> Window | None:
        return self.get(self._root()[1])

    def blocker(self, window: Window) -> Window | None:
        """The modal dialog that keeps input from a window."""
        windows = {each.id: each for each in self.all()}
        for dialog in reversed(windows.values()):
            owner, steps = dialog.transient_for, 0
            while owner in windows and owner != window.id and (steps := steps + 1) < len(windows):
                owner = windows[owner].transient_for
            if dialog.modal and owner == window.id != dialog.id:
                return dialog
        return None

    def popups(self) -> list[Window]:
        """Override-redirect windows that show, oldest first: menus, drop-down lists and tooltips."""
        return [
            window
            for window in self._describe(list(self._unmanaged))
            if window.wm_class != "i3-frame" and window.rect.area > 100 and window.rect.x + window.rect.w > 0
        ]

    def menus(self) -> list[Window]:
        """The popups that take input, oldest first."""
        return [popup for popup in self.popups() if popup.kind == "popup"]

    def at(self, x: int, y: int) -> Window | None:
        """The window or popup that a click at this point would reach."""
        key = x, y, self.changed_at
        if self._last_at is None or self._last_at[0] != key:
            candidates = {window.id: window for window in self.all() + self.popups()}
            inside = self._x.root.id
            while inside and inside not in candidates:
                (inside,) = self.children_at(inside, [(x, y)])
            self._last_at = key, candidates.get(inside)
        return self._last_at[1]

    def children_at(self, parent: int, points: Sequence[tuple[int, int]]) -> list[int]:
        """For each point of the screen, the child that shows there, or 0."""
        asked = [
            self._x.ask(request.TranslateCoords, src_wid=self._x.root, dst_wid=parent, src_x=x, src_y=y)
            for x, y in points
        ]
        return [int(reply.child.id) if reply and reply.child else 0 for reply in map(answer, asked)]

    async def activate(self, window_id: int) -> bool:
        """Focus a window and bring all of it into view. False if it did not get the focus."""
        has_focus = await self.focus(window_id)
        if self.uncover:
            await self.uncover()
        return has_focus

    async def focus(self, window_id: int) -> bool:
        if self._root()[1] != window_id:
            self._x.send_message(self._x.root, window_id, "_NET_ACTIVE_WINDOW", [_FROM_PAGER], _TO_MANAGER)
        return await self._x.until(lambda: self._root()[1] == window_id, _MANAGER_DEADLINE)

    def close(self, window_id: int) -> None:
        """Ask as the close button does, so the app may offer to save."""
        self._x.send_message(self._x.root, window_id, "_NET_CLOSE_WINDOW", [0, _FROM_PAGER], _TO_MANAGER)

    async def ping(self, window: Window, timeout: float) -> bool:
        """Wait until the app has read the input sent so far. False if it is still busy after `timeout`."""
        if not window.answers_pings:  # xterm takes any such message for a request to exit.
            return True
        ping = self._x.atom("_NET_WM_PING")
        return await self._echo(
            lambda token: self._x.send_message(
                self._x.window(window.id), window.id, "WM_PROTOCOLS", [ping, token, window.id]
            ),
            lambda: window.id not in self._root()[0],
            timeout,
        )

    async def sync_manager(self) -> None:
        """Wait until i3 has dealt with all that has happened so far."""
        own = self._x.own_window.id
        await self._echo(
            lambda token: self._x.send_message(
                self._x.root, own, "I3_SYNC", [own, token], X.SubstructureRedirectMask
            ),
            lambda: False,
            _MANAGER_DEADLINE,
        )

    async def _echo(self, send: Callable[[int], None], gone: Callable[[], bool], timeout: float) -> bool:
        token = next(self._tokens)
        self._echoes[token] = False
        try:
            send(token)
            return await self._x.until(lambda: self._echoes[token] or gone(), timeout)
        finally:
            del self._echoes[token]

    def _root(self) -> tuple[list[int], int]:
        if self._root_state is None:
            self._relevant = self._relevant or set(map(self._x.atom, _PROPERTIES + _ROOT_PROPERTIES))
            asked = [self._x.ask_property(self._x.root.id, name, 1 << 16) for name in _ROOT_PROPERTIES]
            clients, active = map(property_value, asked)
            self._root_state = list(clients), active[0] if active else 0
        return self._root_state

    def _describe(self, ids: list[int]) -> list[Window]:
        asked = {window_id: self._ask(window_id) for window_id in ids if window_id not in self._known}
        for window_id, questions in asked.items():
            if window := self._read(window_id, *questions):
                self._known[window_id] = window
        return [self._known[window_id] for window_id in ids if window_id in self._known]

    def _ask(self, window_id: int) -> tuple[Any, Any, dict[str, Any]]:
        x = self._x
        if window_id not in self._watched:
            self._watched.add(window_id)
            x.window(window_id).change_attributes(event_mask=X.PropertyChangeMask | X.StructureNotifyMask)
        return (
            x.ask(request.GetGeometry, drawable=window_id),
            x.ask(request.TranslateCoords, src_wid=window_id, dst_wid=x.root, src_x=0, src_y=0),
            {name: x.ask_property(window_id, name) for name in _PROPERTIES},
        )

    def _read(self, window_id: int, size: Any, origin: Any, asked: dict[str, Any]) -> Window | None:
        values = {name: property_value(question) for name, question in asked.items()}
        if not answer(size) or not answer(origin):
            return None
        atom = self._x.atom
        name = "_NET_WM_NAME" if values["_NET_WM_NAME"] else "WM_NAME"
        instance, wm_class, *_ = [*_text(values["WM_CLASS"], "latin-1").split("\0"), ""]
        types, states = list(values["_NET_WM_WINDOW_TYPE"]), list(values["_NET_WM_STATE"])
        kind = next(
            (kind for kind in _KINDS if atom(f"_NET_WM_WINDOW_TYPE_{kind.upper()}") in types), "normal"
        )
        if window_id in self._unmanaged and kind in ("normal", "dialog", "utility"):
            kind = "popup"
        return Window(
            id=window_id,
            title=self._title(asked[name].property_type, values[name]) if values[name] else "",
            pid=self._pid(window_id) or next(iter(values["_NET_WM_PID"]), None),
            rect=Rect(origin.x, origin.y, size.width, size.height),
            wm_class=wm_class,
            instance=instance,
            kind=kind,
            hidden=atom("_NET_WM_STATE_HIDDEN") in states,
            floating=bool(values["I3_FLOATING_WINDOW"]),
            modal=atom("_NET_WM_STATE_MODAL") in states,
            transient_for=next(iter(values["WM_TRANSIENT_FOR"]), None),
            answers_pings=atom("_NET_WM_PING") in list(values["WM_PROTOCOLS"]),
        )

    def _title(self, encoding: int, value: Any) -> str:
        if encoding == self._x.atom("COMPOUND_TEXT") and isinstance(value, bytes):
            return compound_text.decode(value)
        return _text(value, "latin-1" if encoding == Xatom.STRING else "utf-8")

    def _pid(self, window_id: int) -> int | None:
        """The server knows it even for Tk and Java, which do not set _NET_WM_PID."""
        if not self._x.display.has_extension(res.extname):
            return None
        try:
            reply = self._x.display.res_query_client_ids(
                [{"client": window_id, "mask": res.LocalClientPIDMask}]
            )
        except error.XError:
            return None
        return next((int(found.value[0]) for found in reply.ids if found.value), None)

    def _on_property(self, change: Any) -> None:
        if change.atom in self._relevant and not self._x.owns(change.window.id):
            self.changed_at = time.monotonic()
            self._known.pop(change.window.id, None)
            if change.window == self._x.root:
                self._root_state = None

    def _on_structure(self, change: Any) -> None:
        window_id = change.window.id
        if self._x.owns(window_id):
            return
        self.changed_at = time.monotonic()
        # i3 tells a client when it moves the frame, so a frame's own events need not reach its client.
        self._known.pop(window_id, None)
        if change.type == X.MapNotify and change.override and change.event == self._x.root:
            self._unmanaged[window_id] = None
        elif change.type in (X.UnmapNotify, X.DestroyNotify):
            self._unmanaged.pop(window_id, None)
        if change.type == X.DestroyNotify:
            self._watched.discard(window_id)

    def _on_message(self, message: Any) -> None:
        width, data = message.data
        is_echo = message.client_type in (self._x.atom("WM_PROTOCOLS"), self._x.atom("I3_SYNC"))
        if is_echo and width == 32 and data[1] in self._echoes:
            self._echoes[data[1]] = True
            self.echoed_at = time.monotonic()


def _text(value: Any, encoding: str) -> str:
    return value.decode(encoding, "replace") if isinstance(value, bytes) else ""
