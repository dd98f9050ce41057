"""JPEG pictures of the screen, in which only the bands that changed are scaled and encoded again."""

import io
import math
import struct
from typing import NamedTuple

import xxhash

# Importing the plugin here spares each sandbox's first screenshot that work.
from PIL import Image, JpegImagePlugin

from sandboxd.x11.screen import Pixels

_QUALITY = 85
_BLOCK = 16
"""The side of JPEG's unit of coding, with colour at half the resolution."""
_BAND = 4 * _BLOCK
_FRAME, _SCAN, _INTERVAL, _END = b"\xff\xc0", b"\xff\xda", b"\xff\xdd", b"\xff\xd9"
_FIRST_RESTART = 0xD0

Image.preinit()


def encode(image: Image.Image, *, full_colour: bool = False) -> bytes:
    out = io.BytesIO()
    subsampling = "4:4:4" if full_colour else "4:2:0"
    image.save(out, JpegImagePlugin.JpegImageFile.format, quality=_QUALITY, subsampling=subsampling)
    return out.getvalue()


class Band(NamedTuple):
    """Rows `top` to `bottom` of a picture that is scaled down from `source` to `size`."""

    source: tuple[int, int]
    size: tuple[int, int]
    top: int
    bottom: int

    def of(self, pixels: Pixels) -> Image.Image:
        rows, factor = self.source_rows(), self._factor()
        image = pixels.image(rows)
        if factor > 1:
            image = image.reduce(factor)
        top, bottom = (row * self.source[1] / self.size[1] - rows.start for row in (self.top, self.bottom))
        box = 0, top / factor, self.source[0] / factor, min(bottom / factor, image.height)
        size = self.size[0], self.bottom - self.top
        return image if box == (0, 0, *size) else image.resize(size, Image.Resampling.HAMMING, box)

    def source_rows(self) -> range:
        """All that the filter looks at, in whole steps of the first reduction."""
        scale, factor = self.source[1] / self.size[1], self._factor()
        reach = 0 if scale == factor else 1
        first = max(0, math.floor((self.top - reach) * scale / factor) * factor)
        return range(first, min(self.source[1], math.ceil((self.bottom + reach) * scale / factor) * factor))

    def _factor(self) -> int:
        """Averaging whole pixels is several times faster than filtering, so it does what it can."""
        return min(whole // shrunk for whole, shrunk in zip(self.source, self.size, strict=True))


class BandEncoder:
    """A restart marker resets a JPEG decoder, so bands that were encoded apart can be joined with them."""

    def __init__(self) -> None:
        self._encoded: dict[tuple[Band, bytes], bytes] = {}

    def encode(self, pixels: Pixels, size: tuple[int, int]) -> bytes:
        width, height = size
        earlier, self._encoded = self._encoded, {}
        for top in range(0, height, _BAND):
            band = Band(pixels.size, size, top, min(top + _BAND, height))
            key = band, xxhash.xxh3_128_digest(pixels.rows(band.source_rows()))
            self._encoded[key] = earlier.get(key) or encode(band.of(pixels))
        first, *others = self._encoded.values()
        height_at, scan_at = _segment(first, _FRAME) + 5, _segment(first, _SCAN)
        (scan_header,) = struct.unpack_from(">H", first, scan_at + 2)
        parts = [
            first[:height_at] + struct.pack(">H", height) + first[height_at + 2 : scan_at],
            _INTERVAL + struct.pack(">HH", 4, math.ceil(width / _BLOCK) * _BAND // _BLOCK),
            first[scan_at : -len(_END)],
        ]
        # The tables are the same in each band, and so is the length of all that precedes its data.
        for count, other in enumerate(others):
            parts += [
                bytes((0xFF, _FIRST_RESTART + count % 8)),
                other[scan_at + 2 + scan_header : -len(_END)],
            ]
        return b"".join([*parts, _END])


def _segment(jpeg: bytes, marker: bytes) -> int:
    position = 2
    while not jpeg.startswith(marker, position):
        position += 2 + struct.unpack_from(">H", jpeg, position + 2)[0]
    return position
