"""Splitting what a VNC viewer sends (RFC 6143) into its input and its requests for pictures."""

import asyncio
import struct
from collections.abc import AsyncIterator
from typing import NamedTuple

_SET_ENCODINGS, _KEY, _POINTER, _CUT_TEXT, _FENCE, _SET_DESKTOP_SIZE = 2, 4, 5, 6, 248, 251
# The fixed part of each message, after its type.
_LENGTHS = {
    0: 19,
    _SET_ENCODINGS: 3,
    3: 9,
    _KEY: 7,
    _POINTER: 5,
    _CUT_TEXT: 7,
    150: 9,
    _FENCE: 8,
    _SET_DESKTOP_SIZE: 7,
}
# Not those that bring other messages: raw key codes, lock lights, more buttons, the extended clipboard.
_KNOWN_ENCODINGS = frozenset(range(-314, 256)) - {-258, -261}
_CHUNK = 1 << 16


class Key(NamedTuple):
    down: bool
    keysym: int


class Pointer(NamedTuple):
    buttons: int
    """A bit for each button that is down."""
    x: int
    y: int


async def messages(viewer: asyncio.StreamReader) -> AsyncIterator[bytes | Key | Pointer]:
    """Bytes are for the server. Raises EOFError when the viewer has left, or sends what we cannot follow."""
    read = viewer.readexactly
    yield (version := await read(12))
    if version >= b"RFB 003.007":
        yield await read(1)  # The security type.
    yield await read(1)  # Whether to share.
    while (kind := (await read(1))[0]) in _LENGTHS:
        fixed = await read(_LENGTHS[kind])
        if kind == _KEY:
            yield Key(*struct.unpack(">?2xI", fixed))
        elif kind == _POINTER:
            yield Pointer(*struct.unpack(">BHH", fixed))
        elif kind == _SET_ENCODINGS:
            offered = struct.iter_unpack(">i", await read(4 * int.from_bytes(fixed[1:])))
            known = [encoding for (encoding,) in offered if encoding in _KNOWN_ENCODINGS]
            yield struct.pack(f">BxH{len(known)}i", kind, len(known), *known)
        elif kind == _CUT_TEXT:
            for left in range(int.from_bytes(fixed[3:]), 0, -_CHUNK):
                await read(min(left, _CHUNK))
        else:
            rest = {_FENCE: fixed[-1], _SET_DESKTOP_SIZE: 16 * fixed[-2]}.get(kind, 0)
            yield bytes([kind]) + fixed + await read(rest)
    raise EOFError
