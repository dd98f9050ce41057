"""Reading and owning X selections, as ICCCM lays down."""

import asyncio
from collections.abc import Mapping
from typing import Any, NamedTuple

from Xlib import X, Xatom
from Xlib.protocol import event

from sandboxd.errors import ToolError
from sandboxd.x11.connection import Connection, answer

MAX_BYTES = 32 << 20
_CHUNK_BYTES = 1 << 17
_OWNER_DEADLINE = 2.0
_TEXT_TARGETS = ("UTF8_STRING", "text/plain;charset=utf-8", "TEXT", "text/plain")
_NOT_CONTENT = (
    "TARGETS",
    "TIMESTAMP",
    "MULTIPLE",
    "SAVE_TARGETS",
    "DELETE",
    "INSERT_SELECTION",
    "INSERT_PROPERTY",
)


class Value(NamedTuple):
    type: int
    format: int
    data: Any
    """Bytes for format 8, else a sequence of numbers."""


Content = Mapping[int, Value]
"""What a selection holds, by target atom."""


class Selection:
    """CLIPBOARD or PRIMARY."""

    def __init__(self, connection: Connection, name: str) -> None:
        self.deliveries = 0
        """How often an app has fetched the whole of what we offer."""
        self._x = connection
        self._name = name
        self._content: Content = {}
        self._owned_since = 0
        self._outgoing: dict[tuple[int, int], tuple[Value, int]] = {}
        self._window: Any = None
        self._reading = asyncio.Lock()
        self._answer: Any = None
        self._writes = 0
        self._written_at = 0
        connection.listen(X.SelectionRequest, self._on_request)
        connection.listen(X.SelectionNotify, self._on_answer)
        connection.listen(X.PropertyNotify, self._on_property)

    def as_content(self, text: str) -> Content:
        utf8 = self._x.atom("UTF8_STRING")
        data = text.encode()
        content = {
            self._x.atom(target): Value(utf8 if target == "TEXT" else self._x.atom(target), 8, data)
            for target in _TEXT_TARGETS
        }
        return content | {Xatom.STRING: Value(Xatom.STRING, 8, text.encode("latin-1", "replace"))}

    def offer(self, content: Content) -> None:
        """Own the selection, or with no content leave it empty."""
        window = self._own_window()
        # Apps cache by the time of ownership, and only a property change tells the server's time.
        window.change_property(self._x.atom(self._name), Xatom.STRING, 8, b"")
        self._x.sync()
        self._content, self._owned_since = content, self._written_at
        owner = window if content else self._x.window(X.NONE)
        owner.set_selection_owner(self._x.atom(self._name), X.CurrentTime)
        self._x.sync()

    async def read_text(self) -> str | None:
        for target, encoding in (("UTF8_STRING", "utf-8"), ("STRING", "latin-1")):
            if (value := await self._fetch(self._x.atom(target))) and value.format == 8:
                return str(value.data.decode(encoding, "replace"))
        return None

    async def targets(self) -> dict[int, str]:
        listed = await self._fetch(self._x.atom("TARGETS"))
        atoms = filter(None, listed.data) if listed and listed.format == 32 else ()
        names = {atom: self._x.display.get_atom_name(atom) for atom in atoms}
        return {atom: name for atom, name in names.items() if name not in _NOT_CONTENT}

    async def save(self) -> Content:
        """A copy in every format that the owner offers, for `offer` to put back."""
        if self._owner() == self._own_window():
            return self._content
        targets = await self.targets()
        if "image/png" in targets.values():
            # Toolkits offer a dozen image formats and would encode each on request.
            targets = {a: name for a, name in targets.items() if name == "image/png" or "image/" not in name}
        return {target: value for target in targets if (value := await self._fetch(target))}

    def _owner(self) -> Any:
        return self._x.display.get_selection_owner(self._x.atom(self._name))

    def _own_window(self) -> Any:
        if self._window is None:
            self._window = self._x.root.create_window(
                -1, -1, 1, 1, 0, 0, X.InputOnly, override_redirect=True, event_mask=X.PropertyChangeMask
            )
        return self._window

    async def _fetch(self, target: int) -> Value | None:
        async with self._reading:
            window, name = self._own_window(), self._x.atom(self._name)
            if self._owner() == window and target in self._content:
                return self._content[target]
            self._answer = None
            window.convert_selection(name, target, name, X.CurrentTime)
            self._x.display.flush()
            await self._await_owner(lambda: self._answer and self._answer.target == target)
            if self._answer.property == X.NONE:
                return None
            value = self._take()
            if value is None or value.type != self._x.atom("INCR"):
                return value
            data = bytearray()
            while True:
                await self._await_owner(lambda: self._writes)
                chunk = self._take()
                if chunk is None or chunk.format != 8:
                    return None
                if not chunk.data:
                    return Value(chunk.type, 8, bytes(data))
                data += chunk.data
                if len(data) > MAX_BYTES:
                    raise ToolError(f"The clipboard holds more than {MAX_BYTES >> 20} MB.", "Copy less.")

    async def _await_owner(self, condition: Any) -> None:
        if not await self._x.until(condition, _OWNER_DEADLINE):
            raise ToolError("The app that owns the clipboard does not answer.", "Try again when it responds.")

    def _take(self) -> Value | None:
        self._writes = 0
        found = self._window.get_property(
            self._x.atom(self._name), X.AnyPropertyType, 0, MAX_BYTES // 4, True
        )
        return found and Value(found.property_type, found.format, found.value)

    def _on_answer(self, notice: Any) -> None:
        if notice.requestor == self._window:
            self._answer = notice

    def _on_request(self, asked: Any) -> None:
        if asked.owner != self._window:
            return
        where = asked.property or asked.target
        if asked.target == self._x.atom("TARGETS"):
            atoms = [asked.target, self._x.atom("TIMESTAMP"), *self._content]
            asked.requestor.change_property(where, Xatom.ATOM, 32, atoms)
        elif asked.target == self._x.atom("TIMESTAMP"):
            asked.requestor.change_property(where, Xatom.INTEGER, 32, [self._owned_since])
        elif (value := self._content.get(asked.target)) is None:
            where = X.NONE
        elif len(value.data) <= _CHUNK_BYTES:
            asked.requestor.change_property(where, *value)
            self.deliveries += 1
        else:
            self._begin_chunks(asked.requestor, where, value)
        notice = event.SelectionNotify(
            time=asked.time,
            requestor=asked.requestor,
            selection=asked.selection,
            target=asked.target,
            property=where,
        )
        asked.requestor.send_event(notice)
        self._drain()

    def _begin_chunks(self, requestor: Any, where: int, value: Value) -> None:
        # The same mask as for managed windows, of which the requestor may be one.
        requestor.change_attributes(event_mask=X.PropertyChangeMask | X.StructureNotifyMask)
        requestor.change_property(where, self._x.atom("INCR"), 32, [len(value.data)])
        self._outgoing[requestor.id, where] = value, 0

    def _on_property(self, change: Any) -> None:
        if change.window == self._window and change.state == X.PropertyNewValue:
            self._writes += 1
            self._written_at = change.time
        key = change.window.id, change.atom
        if change.state == X.PropertyDelete and key in self._outgoing:
            value, sent = self._outgoing.pop(key)
            chunk = value.data[sent : sent + _CHUNK_BYTES]
            change.window.change_property(change.atom, value.type, value.format, chunk)
            if chunk:
                self._outgoing[key] = value, sent + len(chunk)
            else:
                self.deliveries += 1
            self._drain()

    def _drain(self) -> None:
        """python-xlib's flush writes only what fits the socket. Waiting for a reply writes it all."""
        answer(self._x.ask_property(self._x.root.id, self._name, 0))
