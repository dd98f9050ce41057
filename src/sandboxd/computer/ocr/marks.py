"""Finds the marks on a screen, which are glyphs and icons, and sets borders and grid lines aside."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sandboxd.model import Rect

Pixels = NDArray[Any]

_EDGE_CONTRAST = 22
# A straight edge this long is a level rule or an upright wall, unless it belongs to a large glyph.
_RULE_LENGTH = 25
_WALL_LENGTH = 21
_SHORTEST_WALL = 9
_LOWEST_FRAME = 17
_TALLEST_MARK = 200


class Marks(NamedTuple):
    boxes: list[Rect]
    """Each holds glyphs that touch or nearly do."""
    sides: Pixels
    """A mask of the left and right edges of their strokes."""
    walls: Pixels
    """A mask of the upright lines that text does not run across."""


def crop(pixels: Pixels, rect: Rect, margin: int = 0) -> Pixels:
    x, y, w, h = rect
    return pixels[max(y - margin, 0) : y + h + margin, max(x - margin, 0) : x + w + margin]


def contrast(grey: Pixels, rect: Rect) -> Pixels:
    """How far each pixel of a rectangle is from the shade that surrounds it."""
    around = crop(grey, rect, 1)
    rim = np.concatenate([around[0], around[-1], around[:, 0], around[:, -1]])
    background = int(np.partition(rim, len(rim) // 2)[len(rim) // 2])
    distance: Pixels = np.abs(crop(grey, rect).astype(np.int16) - background)
    return distance


def find_marks(grey: Pixels) -> Marks:
    # An edge is marked on the second of its two pixels.
    padded = cv2.copyMakeBorder(grey, 1, 0, 1, 0, cv2.BORDER_REPLICATE)
    upright = _steps(grey, padded[1:, :-1])
    level = _steps(grey, padded[:-1, 1:])
    edges = upright[0] | upright[1] | level[0] | level[1]
    rules = _rules(level[0]) | _rules(level[1])
    strokes = _runs(upright[0], 1, _SHORTEST_WALL) | _runs(upright[1], 1, _SHORTEST_WALL)
    walls: Pixels = (
        _runs(upright[0], 1, _WALL_LENGTH) | _runs(upright[1], 1, _WALL_LENGTH) | _spanning(strokes, rules)
    )
    _sort_outlines(grey, edges, strokes, rules, walls)
    sides: Pixels = (upright[0] | upright[1]) & ~walls
    ink: Pixels = sides | ((level[0] | level[1]) & ~rules)
    # A glyph that stands on a rule has lost its lower edge.
    ink[1:] |= sides[:-1]
    joined: Pixels = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, np.ones((1, 3), np.uint8))
    joined &= ink | ~walls
    boxes = _components(joined)[1]
    boxes = boxes[(boxes[:, 2] > 1) & (boxes[:, 3] > 1) & (boxes[:, 3] <= _TALLEST_MARK)]
    return Marks([Rect(x, y, w - 1, h - 1) for x, y, w, h in boxes.tolist()], sides, walls)


def _steps(grey: Pixels, before: Pixels) -> list[Pixels]:
    """Masks of where the picture turns lighter, and of where it turns darker."""
    changes = cv2.subtract(grey, before), cv2.subtract(before, grey)
    return [cv2.threshold(change, _EDGE_CONTRAST, 255, cv2.THRESH_BINARY)[1] for change in changes]


def _runs(mask: Pixels, width: int, height: int) -> Pixels:
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((height, width), np.uint8), borderValue=0)


def _rules(steps: Pixels) -> Pixels:
    """Long level edges, with the pieces that a touching glyph has cut off from them."""
    in_reach = cv2.dilate(_runs(steps, _RULE_LENGTH, 1), np.ones((1, 4 * _RULE_LENGTH + 1), np.uint8))
    return cv2.bitwise_and(steps, in_reach)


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


def _sort_outlines(grey: Pixels, edges: Pixels, strokes: Pixels, rules: Pixels, walls: Pixels) -> None:
    """Correct `rules` and `walls` by whole shapes: small frames go in, and large glyphs come out."""
    boxes = _components(edges)[1]
    for box in boxes[(boxes[:, 3] > _LOWEST_FRAME) & (boxes[:, 3] <= _TALLEST_MARK)].tolist():
        outline = Rect(*box)
        if _is_frame(crop(edges, outline)):
            crop(walls, outline)[:] |= _runs(crop(strokes, outline), 1, outline.h * 2 // 3 | 1)
            for mask in crop(rules, outline), crop(walls, outline):
                mask[:, :3] = mask[:, -3:] = 255
            crop(rules, outline)[:3] = crop(rules, outline)[-3:] = 255
        elif _is_large_glyph(grey, Rect(outline.x, outline.y, outline.w - 1, outline.h - 1), rules):
            crop(rules, outline)[:] = crop(walls, outline)[:] = 0


def _is_frame(edges: Pixels) -> bool:
    """Closed at the top and the bottom, and clear just inside."""
    height, width = edges.shape
    if height > 2 * _RULE_LENGTH or width < height * 1.1:
        return False
    rows = np.count_nonzero(edges, axis=1) / width
    return bool(min(rows[:3].max(), rows[-3:].max()) > 0.8 and max(rows[2:5].min(), rows[-5:-2].min()) < 0.3)


def _is_large_glyph(grey: Pixels, rect: Rect, rules: Pixels) -> bool:
    """A frame is nearly empty and a button nearly full. A glyph is in between, or is a single stem."""
    if not rect.h / 12 < rect.w < rect.h * 6:
        return False
    if np.count_nonzero(crop(rules, rect, 1), axis=1).max() > rect.h * 2:
        return False
    strength = contrast(grey, rect)
    ink = strength > max(strength.max() / 2, 2 * _EDGE_CONTRAST)
    closed = min(ink[:2].max(axis=0).mean(), ink[-2:].max(axis=0).mean()) > 0.8 and rect.w > rect.h * 1.1
    return bool(not closed and ink.mean() > 0.18 and (ink.mean() < 0.72 or rect.w < rect.h / 2.5))
