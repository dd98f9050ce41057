"""From a picture to blocks of text. Lines that were read before are not read again."""

import hashlib
import os
from bisect import bisect
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import cv2
import numpy as np

from sandboxd.computer.ocr import icons, layout
from sandboxd.computer.ocr.marks import Pixels, contrast
from sandboxd.computer.ocr.recogniser import Glyph, Recogniser
from sandboxd.model import Rect

_REMEMBERED_LINES = 4096
_MOST_THREADS = 4
_FAINTEST_INK = 36
# In line heights.
_CERTAIN_SPACE = 0.55
# In character widths.
_WIDEST_SPACE = 1.45


class Engine:
    def __init__(self) -> None:
        cv2.setNumThreads(0)
        self._recogniser = Recogniser()
        self._threads = ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MOST_THREADS))
        self._remembered: OrderedDict[bytes, list[Glyph]] = OrderedDict()

    def read(self, rgb: Pixels, wanted: Callable[[], bool] = lambda: True) -> list[tuple[str, Rect, float]]:
        """Text, place and confidence of each block, in reading order. Stops early once not `wanted`."""
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        inked = [(line, ink) for line in layout.find_lines(grey) if (ink := _ink(grey, line.rect)).size]
        readings = self._recognise([ink for _, ink in inked], wanted)
        blocks = []
        for line, glyphs in _joined(dict(zip((line for line, _ in inked), readings, strict=True))).items():
            for words in icons.without_icons(_words(line, glyphs)):
                rect = layout.enclose([word.rect for word in words])
                blocks.append((_text(words), rect, round(100 * icons.confidence(words), 1)))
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
    """How far each pixel is from the background, so that all themes look alike. Empty if it is no text."""
    strength = contrast(grey, rect)
    strongest = strength.max()
    if strongest < _FAINTEST_INK:
        return np.empty(0)
    ink: Pixels = (strength * (255 / strongest)).astype(np.uint8)
    if _is_arrowhead(ink > 100):
        return np.empty(0)
    last = np.flatnonzero(ink.max(axis=1) > 64)[-1]
    if last > 2 and _ends_in_mnemonic(ink[: last + 1] > 64):
        return ink[: np.flatnonzero(ink[:last].any(axis=1))[-1] + 1]
    return ink


def _is_arrowhead(ink: Pixels) -> bool:
    """A solid triangle, as on a scroll bar, which passes for a 1 or an A."""
    if ink.shape[1] > 3 * len(ink) or not 0.4 < ink.mean() < 0.7:
        return False
    hull = cv2.convexHull(cv2.findNonZero(ink.astype(np.uint8)))
    covered = cv2.fillConvexPoly(np.zeros(ink.shape, np.uint8), hull, (1,))
    symmetric = (ink == ink[::-1]).all() or (ink == ink[:, ::-1]).all()
    return bool(symmetric and ink.sum() > 0.95 * covered.sum())


def _ends_in_mnemonic(ink: Pixels) -> bool:
    """Whether the last row only underlines one letter, which would turn File into Eile."""
    underlined = ink[:-2, ink[-1]]
    short = 3 < underlined.shape[1] <= min(len(ink), ink.shape[1] / 2)
    if not short or np.ptp(np.flatnonzero(ink[-1])) >= underlined.shape[1]:
        return False
    # Above it is a clear row, or the feet of all the letters. Above a descender's end is only that descender.
    feet = ink[-2].sum() > max(underlined.shape[1], ink.any(axis=0).sum() / 3)
    return bool((feet or not ink[-2].any()) and underlined.any(axis=0).mean() > 0.5)


def _joined(readings: dict[layout.Line, list[Glyph]]) -> dict[layout.Line, list[Glyph]]:
    """Join words that are one character apart. Only their reading tells how wide a character is."""
    for line in sorted(readings, key=lambda line: line.rect.x):
        if not (before := line.follows) or not readings.get(before) or not readings[line]:
            continue
        first, second = readings[before], readings[line]
        pitch = (before.rect.w + line.rect.w + 4) / len(first + second)
        offset = line.rect.x - before.rect.x
        latin = all(glyph.character.isascii() for glyph in first + second)
        if latin and offset - before.rect.w <= pitch * _WIDEST_SPACE:
            line.absorb(before)
            del readings[before]
            moved = [glyph._replace(x=glyph.x + offset) for glyph in second]
            readings[line] = [*first, Glyph(" ", offset, 1), *moved]
    return readings


def _words(line: layout.Line, glyphs: list[Glyph]) -> list[icons.Word]:
    """Share the glyphs out among the parts of the line."""
    rects = line.words()
    words = [icons.Word(rects[0], [], spaced=False)]
    borders = []
    for before, rect in pairwise(rects):
        gap = rect.x - (before.x + before.w)
        words.append(icons.Word(rect, [], spaced=gap >= line.rect.h * _CERTAIN_SPACE))
        borders.append(rect.x - gap / 2 - line.rect.x)
    for glyph in glyphs:
        words[bisect(borders, glyph.x)].glyphs.append(glyph)
    return words


def _text(words: list[icons.Word]) -> str:
    text = ""
    for word in words:
        part = "".join(glyph.character for glyph in word.glyphs)
        # The model drops some spaces. Beside punctuation, Chinese or a number's thin 1, a gap proves nothing.
        meeting = text[-1:] + part[:1]
        proven = meeting.isascii() and meeting.isalnum() and not (meeting.isdigit() and "1" in meeting)
        text += f" {part}" if word.spaced and proven else part
    return " ".join(text.split())


def _is_level(first: Rect, other: Rect) -> bool:
    """A word without tall letters starts lower, but ends about as low."""
    same_foot = abs(first.y + first.h - other.y - other.h) <= 4
    return other.y - first.y <= (other.h * 0.8 if same_foot else min(other.h // 2, 5))


def _in_reading_order(blocks: list[tuple[str, Rect, float]]) -> list[tuple[str, Rect, float]]:
    """Blocks on one row differ in their top by a few pixels. They get the row's, so that y sorts them."""
    rows: list[list[tuple[str, Rect, float]]] = []
    for block in sorted(blocks, key=lambda block: block[1].y):
        if rows and _is_level(rows[-1][0][1], block[1]):
            rows[-1].append(block)
        else:
            rows.append([block])
    return [
        (text, Rect(x, row[0][1].y, w, y + h - row[0][1].y), confidence)
        for row in rows
        for text, (x, y, w, h), confidence in sorted(row, key=lambda block: block[1].x)
    ]
