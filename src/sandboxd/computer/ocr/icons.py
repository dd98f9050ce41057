"""Tells text from icons, which the model reads as whatever character they look most like."""

import unicodedata
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

from sandboxd.computer.ocr.layout import enclose
from sandboxd.computer.ocr.recogniser import Glyph
from sandboxd.model import Rect

_LIKELY = 0.7
_CERTAIN = 0.95
# Toolbar icons are at least this high, and the text of controls is lower.
_TOOLBAR_HEIGHT = 15
# What boxes, menus, grids and crosses are taken for.
_PICTOGRAMS = frozenset("口囗回曰目田三二一十丨凸凹品器区冈〇丁厂卜乙亖√∨")
_LONE_SIGNS = frozenset("+-−×÷=%$#@&?/*<>()€£¥π")
# Without neighbours, the model divides its vote between these and their twins.
_TWINS = frozenset("01IlOoCcPpSsUuVvWwZz")


class Word(NamedTuple):
    """Ink between two clear gaps, and the characters read there."""

    rect: Rect
    glyphs: list[Glyph]
    spaced: bool
    """Whether a space comes before it."""


def confidence(words: list[Word]) -> float:
    return fmean([glyph.probability for glyph in _visible(words)] or [0])


def without_icons(words: list[Word]) -> list[list[Word]]:
    """The runs of text in a line. An icon ends a run, so each check box has its own label."""
    if _is_toolbar(words):
        return []
    runs = [list(run) for is_icon, run in groupby(words, _is_plain_icon) if not is_icon]
    return [text for run in runs if (text := _trimmed(run))]


def _is_plain_icon(word: Word) -> bool:
    squarish = word.rect.h > 10 and 0.8 < word.rect.w / word.rect.h < 1.25
    return squarish and all(_is_symbol(glyph) for glyph in _visible([word]))


def _is_symbol(glyph: Glyph) -> bool:
    return unicodedata.category(glyph.character[0]) == "So" and glyph.character not in "©®°℃"


def _trimmed(words: list[Word]) -> list[Word]:
    """What is left once the icons at the ends are gone. Nothing, if the rest is not text either."""
    if _is_toolbar(words):
        return []
    while len(words) > 1 and _is_icon(words[0], beside=words[1:]):
        words = words[1:]
    while len(words) > 1 and _is_icon(words[-1], beside=words[:-1]):
        words = words[:-1]
    glyphs = _visible(words)
    if len(glyphs) == 1:
        rect = enclose([word.rect for word in words])
        if glyphs[0].character == "十" and rect.h <= 10:
            return [Word(rect, [glyphs[0]._replace(character="+")], spaced=False)]
        return words if _stands_alone(glyphs[0], rect) else []
    text = "".join(glyph.character for glyph in glyphs)
    suspect = not any(map(str.isalnum, text)) or (len(text) == 2 and not text.isascii())
    return words if confidence(words) >= (_CERTAIN if suspect else _LIKELY) else []


def _visible(words: list[Word]) -> list[Glyph]:
    return [glyph for word in words for glyph in word.glyphs if not glyph.character.isspace()]


def _is_pictogram(glyph: Glyph) -> bool:
    return glyph.character in _PICTOGRAMS or _is_symbol(glyph)


def _is_toolbar(words: list[Word]) -> bool:
    """Large squarish shapes that stand apart, and that the model is not certain of."""
    large = [word.rect for word in words if word.rect.h >= _TOOLBAR_HEIGHT]
    if not large or any(rect.w > rect.h * 1.6 for rect in large):
        return False
    if sum(rect.w for rect in large) * 3 < sum(word.rect.w for word in words) * 2:
        return False
    mostly_unread = len(_visible(words)) * 2 <= len(large)
    return mostly_unread or confidence(words) < _CERTAIN


def _is_icon(word: Word, beside: list[Word]) -> bool:
    rect, glyphs = word.rect, _visible([word])
    overhangs = rect.h > enclose([other.rect for other in beside]).h
    if not glyphs:
        return rect.w > 6 or overhangs
    if rect.w < 7 or rect.w < rect.h * 0.6 or rect.w > rect.h * 2.2:
        return False
    if len(glyphs) > 1:
        return overhangs and confidence([word]) < _LIKELY
    if _is_pictogram(glyphs[0]):
        return overhangs or not glyphs[0].character.isalpha() or confidence([word]) < _CERTAIN
    return rect.h > 8 and (overhangs or confidence([word]) < _LIKELY) and not _stands_alone(glyphs[0], rect)


def _stands_alone(glyph: Glyph, rect: Rect) -> bool:
    """Whether a single character has the certainty and the proportions of a real one."""
    character, shape = glyph.character, rect.w / rect.h
    if _is_pictogram(glyph) or glyph.probability < (0.5 if character in _TWINS else 0.8):
        return False
    if character in "白日" and rect.h >= _TOOLBAR_HEIGHT - 1:
        # Batteries and side panes.
        return False
    if unicodedata.east_asian_width(character[0]) == "W":
        return character.isalpha() and 0.7 < shape < 1.4
    if character in "0OoQCcGKXx":
        # Radio buttons, magnifiers, spinners and crosses are about as wide as they are high.
        return shape < (0.85 if character == "Q" else 0.95) or (rect.h < 12 and character not in "Xx")
    if character.isascii() and character.isalnum():
        return shape <= (1.6 if character in "MWmw" else 1.3 if rect.h < 12 else 1.1)
    return character in _LONE_SIGNS
