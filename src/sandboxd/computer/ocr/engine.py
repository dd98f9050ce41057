"""From a picture to blocks of text. Lines that were read before are not read again."""

import hashlib
import os
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from sandboxd.computer.ocr import icons, layout
from sandboxd.computer.ocr.layout import Pixels
from sandboxd.computer.ocr.recogniser import Glyph, Recogniser
from sandboxd.model import Rect

_REMEMBERED_LINES = 4096
_MOST_THREADS = 4
_FAINTEST_INK = 36


class Engine:
    def __init__(self) -> None:
        cv2.setNumThreads(0)
        self._recogniser = Recogniser()
        self._threads = ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_THREADS))
        self._remembered: OrderedDict[bytes, list[Glyph]] = OrderedDict()

    def read(self, rgb: Pixels, wanted: Callable[[], bool]) -> list[tuple[str, Rect, float]]:
        """Text, place and confidence of each block, in reading order. Stops early once not `wanted`."""
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        inked = [(line, ink) for line in layout.find_lines(grey) if (ink := _ink(grey, line.rect)).size]
        readings = self._recognise([ink for _, ink in inked], wanted)
        blocks = []
        for (line, _), glyphs in zip(inked, readings, strict=True):
            if found := icons.without_icons(line, glyphs):
                text = " ".join("".join(glyph.character for glyph in found[0]).split())
                blocks.append((text, found[1], round(100 * icons.confidence(found[0]), 1)))
        return _in_reading_order(blocks)

    def _recognise(self, inks: list[Pixels], wanted: Callable[[], bool]) -> list[list[Glyph]]:
        keys = [hashlib.sha256(b"%d " % len(ink) + ink.tobytes()).digest() for ink in inks]
        new = {key: ink for key, ink in zip(keys, inks, strict=True) if key not in self._remembered}

        def learn(key: bytes) -> None:
            if wanted():
                self._remembered[key] = self._recogniser.read(new[key])

        # Longest first, so that the threads finish together.
        list(self._threads.map(learn, sorted(new, key=lambda key: -new[key].shape[1])))
        readings = [self._remembered.get(key, []) for key in keys]
        for key in self._remembered.keys() & keys:
            self._remembered.move_to_end(key)
        while len(self._remembered) > _REMEMBERED_LINES:
            self._remembered.popitem(last=False)
        return readings


def _ink(grey: Pixels, rect: Rect) -> Pixels:
    """How far each pixel is from the background, so that all themes look alike. Empty if too faint."""
    contrast = np.abs(layout.crop(grey, rect).astype(np.float32) - layout.background(grey, rect))
    strongest = contrast.max()
    if strongest < _FAINTEST_INK:
        return np.empty(0)
    ink: Pixels = (contrast * (255 / strongest)).astype(np.uint8)
    return ink


def _in_reading_order(blocks: list[tuple[str, Rect, float]]) -> list[tuple[str, Rect, float]]:
    """Blocks on one row differ in their top by a few pixels. They get the row's, so that y sorts them."""
    rows: list[list[tuple[str, Rect, float]]] = []
    for block in sorted(blocks, key=lambda block: block[1].y):
        if rows and block[1].y - rows[-1][0][1].y <= min(block[1].h // 2, 5):
            rows[-1].append(block)
        else:
            rows.append([block])
    return [
        (text, Rect(x, row[0][1].y, w, y + h - row[0][1].y), confidence)
        for row in rows
        for text, (x, y, w, h), confidence in sorted(row, key=lambda block: block[1].x)
    ]
