"""Groups the marks on a screen into lines of text.

Screens are crisp and level, so plain geometry does in milliseconds what takes a neural detector a second, and
it keeps neighbouring cells apart. Icons come through too; `icons` sorts them out.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sandboxd.computer.ocr.marks import Pixels, contrast, crop, find_marks
from sandboxd.model import Rect

_SHORTEST_LINE = 6
# Anything narrower is a caret, a tick or a separator.
_NARROWEST_LINE = 4
# Words further apart than this many line heights belong to different controls.
_WORD_GAP = 0.9
_SMALLEST_WORD_GAP = 9


@dataclass(eq=False)
class Line:
    """Marks that stand side by side."""

    rect: Rect
    marks: list[Rect]
    follows: "Line | None" = None
    """The line just to its left, if the gap could be a monospaced font's space."""

    def absorb(self, other: "Line") -> None:
        self.rect = enclose([self.rect, other.rect])
        self.marks += other.marks
        other.marks = []

    def words(self) -> list[Rect]:
        """The line cut at each clear gap."""
        words: list[Rect] = []
        for mark in sorted(self.marks):
            if words and mark.x - _right(words[-1]) < max(3, self.rect.h / 5):
                words[-1] = enclose([words[-1], mark])
            else:
                words.append(mark)
        return words


def enclose(rects: list[Rect]) -> Rect:
    left, top = min(r.x for r in rects), min(r.y for r in rects)
    return Rect(left, top, max(r.x + r.w for r in rects) - left, max(r.y + r.h for r in rects) - top)


def find_lines(grey: Pixels) -> list[Line]:
    marks, sides, walls = find_marks(grey)
    lines = [part for line in _chain(marks, walls) for part in _untangle(line, sides, walls)]
    tall = [line for line in lines if line.rect.h >= _SHORTEST_LINE]
    _attach([line for line in lines if line.rect.h < _SHORTEST_LINE], tall, walls)
    for line in tall:
        _drop_caret(line, grey)
    return [line for line in _rejoin(tall, walls) if line.rect.w >= _NARROWEST_LINE]


def _drop_caret(line: Line, grey: Pixels) -> None:
    """A hairline at either end that overhangs the text, and would be read as an l."""
    x, y, w, h = line.rect
    solid = contrast(grey, line.rect) > 64
    for caret, left in (w - 1, 0), (0, 1):
        text = solid[:, left : left + w - 1]
        rows, columns = np.flatnonzero(text.any(axis=1)), np.flatnonzero(text.any(axis=0))
        if solid[:, caret].all() and len(rows) >= _SHORTEST_LINE and rows[0] > 1 and rows[-1] < h - 1:
            top, start = int(rows[0]), int(columns[0])
            line.rect = Rect(x + left + start, y + top, int(columns[-1]) + 1 - start, int(rows[-1]) + 1 - top)
            line.marks = [cut for mark in line.marks if (cut := mark.clip(line.rect))]
            return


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


def _untangle(line: Line, sides: Pixels, walls: Pixels) -> list[Line]:
    """Part controls that a short separator has joined, and rows that touch or that a cursor has joined."""
    stout = [mark for mark in line.marks if mark.w * 2.5 > mark.h]
    if not stout:
        return [line]
    text = enclose(stout)
    bars = {mark for mark in line.marks if _is_separator(mark, text)}
    if bars and text.h >= _SHORTEST_LINE:
        for bar in bars:
            crop(walls, bar)[:] = 255
        shares = [[mark for mark in line.marks if mark not in bars]]
    elif row := _row_between_lines(stout, text, sides):
        x, y, w, h = line.rect
        halves = Rect(x, y, w, row - y), Rect(x, row, w, y + h - row)
        shares = [
            [cut for mark in line.marks if (cut := mark.clip(half)) and cut.h >= min(mark.h, _SHORTEST_LINE)]
            for half in halves
        ]
    else:
        return [line]
    return [
        part for marks in shares for found in _chain(marks, walls) for part in _untangle(found, sides, walls)
    ]


def _is_separator(mark: Rect, text: Rect) -> bool:
    overhang = min(text.y - mark.y, mark.y + mark.h - (text.y + text.h))
    return mark.w * 5 < mark.h and mark.h > 14 and (overhang >= max(3, text.h // 4) or mark.h > 2 * text.h)


def _row_between_lines(marks: list[Rect], extent: Rect, sides: Pixels) -> int | None:
    """A row that few marks or few strokes cross, with many more above it and below it."""
    if extent.h <= 2 * _SHORTEST_LINE + 2:
        return None
    cover = np.zeros(extent.h, int)
    for mark in marks:
        if mark.h >= _SHORTEST_LINE:
            cover[mark.y - extent.y : mark.y - extent.y + mark.h] += mark.w
    strokes = np.count_nonzero(crop(sides, extent), axis=1)
    # The handicap keeps a few large glyphs, with their few strokes, in one piece.
    for profile, ratio, handicap in (cover, 3, 0), (strokes, 2.2, 14):
        lesser_side = np.minimum(np.maximum.accumulate(profile), np.maximum.accumulate(profile[::-1])[::-1])
        rows = np.arange(_SHORTEST_LINE, extent.h - _SHORTEST_LINE)
        depth = (lesser_side - ratio * profile - handicap)[rows]
        if depth.max() > 0:
            # Descenders end, and ascenders begin, in the middle of the valley.
            valley = rows[
                (profile * 2 < lesser_side)[rows] & (abs(rows - rows[depth.argmax()]) < _SHORTEST_LINE)
            ]
            return extent.y + int(valley[len(valley) // 2])
    return None


def _rejoin(lines: list[Line], walls: Pixels) -> list[Line]:
    """Mend lines that broke at a space as wide as their other spaces, as in a monospaced font."""
    latest: list[Line | None] = [None] * walls.shape[0]
    spaces = {line: _wide_space(line) for line in lines}
    for line in sorted(lines, key=lambda line: line.rect):
        row = line.rect.centre[1]
        if (before := latest[row]) and before.marks:
            low, high = sorted((before.rect.h, line.rect.h))
            space = max(spaces[before], spaces[line])
            gap = line.rect.x - _right(before.rect)
            level = enclose([before.rect, line.rect]).h <= high + low // 3
            alike = level and high <= low * 2
            if alike and gap <= high * 1.7 and not _walled(before.rect, line.rect, row, walls):
                line.follows = before
                if space and gap <= space * 2.2:
                    line.absorb(before)
                    line.follows, spaces[line] = before.follows, space
        latest[line.rect.y : line.rect.y + line.rect.h] = [line] * line.rect.h
    return [line for line in lines if line.marks]


def _wide_space(line: Line) -> int:
    """The narrowest of the line's wide spaces, if it has no ordinary ones."""
    gaps = [after.x - _right(word) for word, after in pairwise(line.words())]
    wide = [gap for gap in gaps if gap >= line.rect.h * 0.5]
    return min(wide) if len(wide) * 2 >= len(gaps) > 0 else 0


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
