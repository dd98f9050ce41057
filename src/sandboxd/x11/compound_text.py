"""COMPOUND_TEXT, in which Xt and Motif programs give a title that Latin-1 cannot hold."""

import re

_ESCAPE = re.compile(rb"\x1b([\x20-\x2f]*[\x30-\x7e])")
_HALVES = re.compile(rb"[\x00-\x7f]+|[\x80-\xff]+")
_SET_HIGH_BIT = bytes(byte | 0x80 if byte > 0x20 else byte for byte in range(256))
_DOUBLE_BYTE = {b"A": "gb2312", b"B": "euc_jp", b"C": "euc_kr"}
_ISO_8859 = dict(zip(b"ABCDLGFHMVTY_bf", (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 13, 14, 15, 16), strict=True))
_LOWER = {b"$(" + final: codec for final, codec in _DOUBLE_BYTE.items()}
_UPPER = (
    {b"-%c" % final: f"iso8859_{part}" for final, part in _ISO_8859.items()}
    | {b"$)" + final: codec for final, codec in _DOUBLE_BYTE.items()}
    | {b")I": "shift_jis"}
)


def decode(data: bytes) -> str:
    """Each escape sequence names the character set of the bytes below or above 128, or switches to UTF-8."""
    lower, upper = None, "latin-1"
    first, *rest = _ESCAPE.split(data)
    pieces = []
    for escape, run in zip([b"", *rest[::2]], [first, *rest[1::2]], strict=True):
        if escape == b"%G":
            pieces.append(run.decode("utf-8", "replace"))
            continue
        if b"(" in escape:
            lower = _LOWER.get(escape)
        elif escape not in (b"", b"%@"):
            upper = _UPPER.get(escape, "ascii")
        for half in _HALVES.findall(run):
            if half.isascii() and lower:
                pieces.append(half.translate(_SET_HIGH_BIT).decode(lower, "replace"))
            else:
                pieces.append(half.decode("ascii" if half.isascii() else upper, "replace"))
    return "".join(pieces)
