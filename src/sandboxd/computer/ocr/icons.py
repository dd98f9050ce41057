"""Tells text from icons, which the model reads as whatever character they look most like."""

import unicodedata
from statistics import fmean

from sandboxd.computer.ocr.layout import Line, enclose
from sandboxd.computer.ocr.recogniser import Glyph
from sandboxd.model import Rect

_LEAST_FOR_A_LINE = 0.7
_LEAST_FOR_A_LONE_GLYPH = 0.85
# What boxes, menus, grids and crosses are taken for.
_PICTOGRAMS = frozenset("口囗回曰目田三二一十丨凸凹品器区冈图画国圆门个米〇丁厂卜乙了亖")
_LONE_SIGNS = frozenset("+-−×÷=%$#@&?/*<>()√π€£¥")


def without_icons(line: Line, glyphs: list[Glyph]) -> tuple[list[Glyph], Rect] | None:
    """What is left of a line, and where, once the icons at its ends are gone."""
    groups = _groups(line, glyphs)
    for end in (0, -1):
        while len(groups) > 1 and _is_icon(
            *groups[end], [rect for rect, _ in groups if rect != groups[end][0]]
        ):
            del groups[end]
    kept = [glyph for _, members in groups for glyph in members]
    visible = _visible(kept)
    rect = enclose([rect for rect, _ in groups])
    if not visible or confidence(kept) < _LEAST_FOR_A_LINE:
        return None
    if len(visible) == 1 and not _stands_alone(visible[0], rect):
        return None
    if all(_is_pictogram(glyph.character) for glyph in visible) and len(visible) == len(groups):
        return None
    return kept, rect


def confidence(glyphs: list[Glyph]) -> float:
    return fmean(glyph.probability for glyph in _visible(glyphs))


def _visible(glyphs: list[Glyph]) -> list[Glyph]:
    return [glyph for glyph in glyphs if not glyph.character.isspace()]


def _groups(line: Line, glyphs: list[Glyph]) -> list[tuple[Rect, list[Glyph]]]:
    """The line cut at each clear gap, with the glyphs that were read in each part."""
    rects: list[Rect] = []
    for mark in sorted(line.marks):
        if rects and mark.x - (rects[-1].x + rects[-1].w) < max(3, line.rect.h / 5):
            rects[-1] = enclose([rects[-1], mark])
        else:
            rects.append(mark)
    groups: list[tuple[Rect, list[Glyph]]] = [(rect, []) for rect in rects]
    at = 0
    for glyph in glyphs:
        while (
            at + 1 < len(rects) and line.rect.x + glyph.x > (rects[at].x + rects[at].w + rects[at + 1].x) / 2
        ):
            at += 1
        groups[at][1].append(glyph)
    return groups


def _is_pictogram(character: str) -> bool:
    return character in _PICTOGRAMS or unicodedata.category(character[0]) == "So"


def _is_icon(rect: Rect, glyphs: list[Glyph], others: list[Rect]) -> bool:
    visible = _visible(glyphs)
    text = enclose(others)
    if rect.w < rect.h * 0.6 and rect.h <= text.h + 2 or rect.w < 7:
        return False
    if not visible:
        return True
    if len(visible) > 1:
        return rect.w < rect.h * 1.5 and confidence(visible) < _LEAST_FOR_A_LINE
    character = visible[0].character
    if character in _PICTOGRAMS:
        return rect.h > text.h or abs(rect.w - rect.h) <= 1 and rect.h > 8
    if _is_pictogram(character) or character in "√∨":
        return True
    return rect.h > 8 and (
        visible[0].probability < _LEAST_FOR_A_LINE or rect.h > text.h and not _stands_alone(visible[0], rect)
    )


def _stands_alone(glyph: Glyph, rect: Rect) -> bool:
    """Whether a single character has the certainty and the proportions of a real one."""
    character = glyph.character
    if glyph.probability < (
        0.5 if character in "0Oo1Il" or character.lower() in "cpsuvwxz" else _LEAST_FOR_A_LONE_GLYPH
    ):
        return False
    if unicodedata.east_asian_width(character[0]) == "W":
        return character.isalpha() and not _is_pictogram(character) and 0.7 < rect.w / rect.h < 1.4
    if character in "0OoQCcDG":
        return rect.w < rect.h * 0.95 or rect.h < 12
    if character.isalnum():
        return rect.h / 10 <= rect.w <= rect.h * (1.6 if character in "MWmw" else 1.1)
    return character in _LONE_SIGNS
