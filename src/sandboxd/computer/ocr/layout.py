"""Finds the lines of text on a screen from its edges.

Screens are crisp and level, so this takes a few milliseconds where a neural detector takes a second, and it
keeps neighbouring cells apart. Icons come through too; `icons` sorts them out.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sandboxd.model import Rect

Pixels = NDArray[Any]

_EDGE_CONTRAST = 22
# A straight edge this long is a border or a grid line, unless it belongs to a large glyph.
_RULE_LENGTH = 24
_WALL_LENGTH = 22
_SHORTEST_WALL = 9
_SHORTEST_LINE = 6
_TALLEST_LINE = 200
# Words further apart than this many line heights belong to different controls.
_WORD_GAP = 0.9
_SMALLEST_WORD_GAP = 9


@dataclass(eq=False)
class Line:
    """Marks that stand side by side."""

    rect: Rect
    marks: list[Rect]

    def absorb(self, other: "Line") -> None:
        self.rect = enclose([self.rect, other.rect])
        self.marks += other.marks
        other.marks = []


def enclose(rects: list[Rect]) -> Rect:
    left, top = min(r.x for r in rects), min(r.y for r in rects)
    return Rect(left, top, max(r.x + r.w for r in rects) - left, max(r.y + r.h for r in rects) - top)


def crop(pixels: Pixels, rect: Rect, margin: int = 0) -> Pixels:
    x, y, w, h = rect
    return pixels[max(y - margin, 0) : y + h + margin, max(x - margin, 0) : x + w + margin]


def background(grey: Pixels, rect: Rect) -> int:
    """The shade that surrounds a rectangle."""
    around = crop(grey, rect, 1)
    rim = np.concatenate([around[0], around[-1], around[:, 0], around[:, -1]])
    return int(np.partition(rim, len(rim) // 2)[len(rim) // 2])


def find_lines(grey: Pixels) -> list[Line]:
    marks, walls = _find_marks(grey)
    lines = _chain(marks, walls)
    tall = [line for line in lines if line.rect.h >= _SHORTEST_LINE]
    _attach([line for line in lines if line.rect.h < _SHORTEST_LINE], tall, walls)
    return tall


def _find_marks(grey: Pixels) -> tuple[list[Rect], Pixels]:
    """The boxes of runs of glyphs, and a mask of the upright lines that separate them."""
    # An edge is marked on the second of its two pixels.
    padded = cv2.copyMakeBorder(grey, 1, 0, 1, 0, cv2.BORDER_REPLICATE)
    upright = _steps(grey, padded[1:, :-1])
    level = _steps(grey, padded[:-1, 1:])
    edges = upright[0] | upright[1] | level[0] | level[1]
    rules = _runs(level, _RULE_LENGTH, 1)
    walls = _runs(upright, 1, _WALL_LENGTH) | _spanning(_runs(upright, 1, _SHORTEST_WALL), rules)
    _spare_large_glyphs(grey, edges, rules, walls)
    ink = ((upright[0] | upright[1]) & ~walls) | ((level[0] | level[1]) & ~rules)
    joined = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, np.ones((1, 3), np.uint8)) & (ink | ~walls)
    boxes = _components(joined)[1]
    boxes = boxes[(boxes[:, 2] > 1) & (boxes[:, 3] > 1) & (boxes[:, 3] <= _TALLEST_LINE)]
    return [Rect(x, y, w - 1, h - 1) for x, y, w, h in boxes.tolist()], walls


def _steps(grey: Pixels, before: Pixels) -> list[Pixels]:
    """Masks of where the picture turns lighter, and of where it turns darker."""
    changes = cv2.subtract(grey, before), cv2.subtract(before, grey)
    return [cv2.threshold(change, _EDGE_CONTRAST, 255, cv2.THRESH_BINARY)[1] for change in changes]


def _runs(steps: list[Pixels], width: int, height: int) -> Pixels:
    kernel = np.ones((height | 1, width | 1), np.uint8)
    lighter, darker = (cv2.morphologyEx(mask, cv2.MORPH_OPEN, kernel, borderValue=0) for mask in steps)
    return cv2.bitwise_or(lighter, darker)


def _components(mask: Pixels) -> tuple[Pixels, Pixels]:
    """A label for each pixel, counting from 1, and the box of each label."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=8)
    return labels, stats[1:, :4]


def _spanning(strokes: Pixels, rules: Pixels) -> Pixels:
    """The upright strokes that reach from one rule to another: the sides of low cells and fields."""
    near_rule = cv2.dilate(rules, np.ones((3, 5), np.uint8))
    sides = np.zeros_like(strokes)
    x, y, w, h = (boxes := _components(strokes)[1]).T
    ends_on_rules = near_rule[y, x] & near_rule[y + h - 1, x + w - 1]
    for box in boxes[ends_on_rules > 0].tolist():
        crop(sides, Rect(*box))[:] = crop(strokes, Rect(*box))
    return sides


def _spare_large_glyphs(grey: Pixels, edges: Pixels, rules: Pixels, walls: Pixels) -> None:
    """Take the strokes of headings out of `rules` and `walls`.

    A frame is nearly empty and a button nearly full. A glyph is in between, or is a single stem.
    """
    boxes = _components(edges)[1]
    for box in boxes[(boxes[:, 3] > _WALL_LENGTH - 4) & (boxes[:, 3] <= _TALLEST_LINE)].tolist():
        rect = Rect(box[0], box[1], box[2] - 1, box[3] - 1)
        if not rect.h / 12 < rect.w < rect.h * 6:
            continue
        contrast = np.abs(crop(grey, rect).astype(np.int16) - background(grey, rect))
        ink = contrast > max(contrast.max() // 2, 2 * _EDGE_CONTRAST)
        share = ink.mean()
        framed = min(ink[:2].max(axis=0).mean(), ink[-2:].max(axis=0).mean()) > 0.8 and rect.w > rect.h * 1.1
        if share > 0.18 and not framed and (share < 0.72 or rect.w < rect.h / 2.5):
            crop(rules, rect, 1)[:] = crop(walls, rect, 1)[:] = 0


def _chain(marks: list[Rect], walls: Pixels) -> list[Line]:
    """Sweep from left to right, adding each mark to the line that ends just before it."""
    lines: list[Line] = []
    latest: list[Line | None] = [None] * walls.shape[0]
    for mark in sorted(marks):
        line = Line(mark, [mark])
        before = [found for found in dict.fromkeys(latest[mark.y : mark.y + mark.h]) if found and found.marks]
        for found in sorted(before, key=lambda found: -found.rect.h):
            if _continues(found.rect, line.rect, walls):
                line.absorb(found)
        lines.append(line)
        for row in range(line.rect.y, line.rect.y + line.rect.h):
            other = latest[row]
            if other is None or not other.marks or _right(other.rect) <= _right(line.rect):
                latest[row] = line
    return [line for line in lines if line.marks]


def _right(rect: Rect) -> int:
    return rect.x + rect.w


def _continues(one: Rect, other: Rect, walls: Pixels) -> bool:
    low, high = sorted((one.h, other.h))
    top, bottom = max(one.y, other.y), min(one.y + one.h, other.y + other.h)
    gap = max(one.x, other.x) - min(_right(one), _right(other))
    if bottom - top < low * 0.5 or gap > max(_SMALLEST_WORD_GAP, high * _WORD_GAP):
        return False
    shorter = one if one.h == low else other
    # A word much lower than its neighbour stands beside a picture. A dot or a dash does not count.
    if low >= _SHORTEST_LINE and high > low * 2 and shorter.w > high:
        return False
    return not _walled(one, other, (top + bottom) // 2, walls)


def _walled(one: Rect, other: Rect, row: int, walls: Pixels) -> bool:
    start, end = min(_right(one), _right(other)), max(one.x, other.x)
    return bool(walls[row, start : end + 1].any())


def _attach(specks: list[Line], lines: list[Line], walls: Pixels) -> None:
    """Give dots, accents, quotes and underscores to the line that they belong to."""
    if not lines:
        return
    x, y, w, h = np.array([line.rect for line in lines]).T
    for speck in specks:
        rect = speck.rect
        beside = np.maximum(x - _right(rect), rect.x - (x + w))
        above, below = y - (rect.y + rect.h), rect.y - (y + h)
        apart = np.maximum(above, below)
        # What is wide and lies over or under the text is an underline, or part of a border.
        fits = np.where(beside < 0, (rect.w <= h) & (above <= h // 4) & (below <= 1), apart <= 1)
        near = np.flatnonzero(fits & (beside <= h // 3))
        if near.size:
            line = lines[near[apart[near].argmin()]]
            if not _walled(line.rect, rect, line.rect.centre[1], walls):
                line.absorb(speck)
