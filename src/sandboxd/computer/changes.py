"""What an action did to the windows."""

from sandboxd.x11.windows import Window, Windows

_LISTED = 5
_MESSAGE_BOX_HEIGHT = 260


class Changes:
    """Make one before acting, and call `describe` after."""

    def __init__(self, windows: Windows) -> None:
        self._windows = windows
        self._before = {window.id: window for window in windows.all()}
        self._popups = self._open_popups()
        self._active = windows.active()

    def opened_message_box(self) -> bool:
        """Whether a small dialog has come up with the focus, over a window of its app."""
        box = self._windows.active()
        if not box or box.id in self._before or not box.floating or box.rect.h > _MESSAGE_BOX_HEIGHT:
            return False
        return any(other.pid == box.pid and other != box for other in self._windows.all())

    def comings_and_goings(self, apart_from: int | None = None) -> list[str]:
        now, active = {window.id: window for window in self._windows.all()}, self._windows.active()
        closed = [window for window in self._before.values() if window.id not in now]
        opened = [
            window for window in now.values() if window.id not in self._before and window.id != apart_from
        ]
        lines = [f"Closed: {window}." for window in closed[:_LISTED]]
        for window in opened[:_LISTED]:
            kind = "modal dialog" if window.modal else "window" if window.kind == "normal" else window.kind
            lines.append(f"Opened: {kind} {window}{', which has the focus' if window == active else ''}.")
        if unlisted := len(closed[_LISTED:]) + len(opened[_LISTED:]):
            lines.append(f"{unlisted} more opened or closed; see list_windows.")
        return lines

    def describe(self, *, name_active: bool = True) -> list[str]:
        now = self._windows.all()
        active, popups = self._windows.active(), self._open_popups()
        opened = [window for window in now if window.id not in self._before]
        retitled = [w for w in now if w.id in self._before and w.title != self._before[w.id].title]
        moved = active and (self._active is None or self._active.id != active.id)
        if moved and active in retitled:  # The line about the focus gives its title.
            retitled.remove(active)
        lines = self.comings_and_goings()
        lines += [
            f'Title is now "{window.title[:100]}".' if window == active else f"Title is now {window}."
            for window in retitled[:_LISTED]
        ]
        for popup in (popups[key] for key in popups.keys() - self._popups.keys()):
            lines.append(f"Opened: {'menu or ' * (popup.kind == 'popup')}{popup.kind} at {list(popup.rect)}.")
        if any(popup.kind == "popup" for key, popup in self._popups.items() if key not in popups):
            lines.append("A menu or popup closed.")
        if active is None:
            lines += ["No window has the focus."] * (name_active or self._active is not None)
        elif moved and active not in opened:
            lines.append(f"Focus moved to {active}.")
        elif name_active and active not in opened + retitled:
            lines.append(f"Active window: {active}.")
        return lines

    def _open_popups(self) -> dict[int, Window]:
        return {popup.id: popup for popup in self._windows.popups() if popup.kind in ("popup", "tooltip")}
