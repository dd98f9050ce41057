"""Reads one line of text with the PP-OCR recognition model that ships inside the rapidocr package."""

import importlib.resources
import os
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import normalize

import cv2
import numpy as np

from sandboxd.computer.ocr.marks import Pixels

_HEIGHT = 48
_INK_HEIGHT = 34
_MARGIN = 8
_COLUMNS_PER_STEP = 8
_LARGEST_SCALE = 3.4
# Time grows with width, so a line is narrowed as far as its strokes stay apart.
_COLUMNS_PER_STROKE = 9.5
_NARROWEST = 0.8
# A word gets a second, wider look where the model hesitates or has skipped a letter.
_SECOND_LOOK_DOUBT = 0.3
_WIDENED = 1.1
_SOLID = 100
_FAINT = 64
_BITMAP_SHADES = 6
_CROSS = np.pad(np.array([[-1, 1, -1], [1, 1, 1], [-1, 1, -1]]), 1, constant_values=-1)


class Glyph(NamedTuple):
    character: str
    x: float
    """Roughly its middle, from the left of the line."""
    probability: float


class Recogniser:
    """Several threads may read at once."""

    def __init__(self) -> None:
        # ONNX Runtime reports to its maker unless this is set before it loads.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        models = importlib.resources.files("rapidocr") / "models"
        model = max(str(file) for file in models.iterdir() if "_rec_" in file.name)
        options = onnxruntime.SessionOptions()
        # One line to a thread keeps the cores busier than all threads on one line.
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False
        self._model = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._input = self._model.get_inputs()[0].name
        characters = self._model.get_modelmeta().custom_metadata_map["character"]
        self._alphabet = ["", *characters.removesuffix("\n").split("\n"), " "]

    def read(self, ink: Pixels) -> list[Glyph]:
        """`ink` is cropped to the text, and is 0 on the background and 255 on the strongest stroke."""
        height, width = ink.shape
        scale = min(_INK_HEIGHT / height, _LARGEST_SCALE)
        if width < 2 * height:
            return self._read(ink, scale, 1)
        if np.count_nonzero(np.bincount(ink.ravel())) <= _BITMAP_SHADES:
            return self._read(_with_round_stops(ink), scale, 1)
        needed = _COLUMNS_PER_STROKE * _runs(ink > _SOLID).max() / (width * scale)
        first_look = self._read(ink, scale, min(max(needed, _NARROWEST), 1))
        glyphs: list[Glyph] = []
        for left, right, word, space in _words(first_look, ink):
            glyphs += self._checked(word, ink[:, left:right], left, scale) + space
        return glyphs

    def _checked(self, word: list[Glyph], ink: Pixels, left: int, scale: float) -> list[Glyph]:
        """Narrowing makes the model skip one of two thin letters, and be sure of the rest."""
        skipped = _spelling(word).isascii() and _runs(ink.max(axis=0) > _FAINT) > len(word)
        # A lone letter needs its neighbours, which tell its case.
        if not skipped and (len(word) == 1 or _doubt(word) <= _SECOND_LOOK_DOUBT):
            return word
        again = [glyph._replace(x=glyph.x + left) for glyph in self._read(ink, scale, _WIDENED)]
        text = _spelling(again)
        # Only the line tells whether its punctuation is Chinese.
        if normalize("NFKC", text.strip()) == normalize("NFKC", _spelling(word)) and not text.isascii():
            return word
        again = again[text.startswith(" ") : len(again) - text.endswith(" ")]
        fuller = len(text.replace(" ", "")) > len(word) and _doubt(again) < 0.5
        return again if fuller or _doubt(again) < _doubt(word) else word

    def _read(self, ink: Pixels, scale: float, narrowing: float) -> list[Glyph]:
        framed = cv2.copyMakeBorder(ink, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
        height = min(round(framed.shape[0] * scale), _HEIGHT)
        width = max(round(framed.shape[1] * scale * narrowing), 1)
        method = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
        steps = -(-(width + 2 * _MARGIN) // _COLUMNS_PER_STEP)
        page = np.ones((1, 3, _HEIGHT, steps * _COLUMNS_PER_STEP), np.float32)
        top = (_HEIGHT - height) // 2
        scaled = cv2.resize(framed, (width, height), interpolation=method)
        page[:, :, top : top + height, _MARGIN : _MARGIN + width] = 1 - scaled / 127.5
        probabilities = self._model.run(None, {self._input: page})[0][0]

        # CTC decoding: class 0 is a blank, and a class repeated over several steps is one character.
        glyphs: list[Glyph] = []
        previous = 0
        for step, best in enumerate(probabilities.argmax(axis=1).tolist()):
            probability = float(probabilities[step, best])
            if best and best != previous:
                x = ((step + 0.5) * _COLUMNS_PER_STEP - _MARGIN) * framed.shape[1] / width - 1
                glyphs.append(Glyph(self._alphabet[best], x, probability))
            elif best and probability > glyphs[-1].probability:
                glyphs[-1] = glyphs[-1]._replace(probability=probability)
            previous = best
        return glyphs


def _with_round_stops(ink: Pixels) -> Pixels:
    """xterm's full stop is a small cross that hangs below the line, where it passes for a comma."""
    solid = np.pad((ink > _SOLID).astype(np.uint8), 2)
    ink = ink.copy()
    for y, x in np.argwhere(cv2.morphologyEx(solid, cv2.MORPH_HITMISS, _CROSS)) - 2:
        shade = ink[y, x]
        ink[y - 1 : y + 2, x - 1 : x + 2] = 0
        ink[y - 1 : y + 1, x - 1 : x + 1] = shade
    return ink


def _runs(mask: Pixels) -> Pixels:
    """How many separate stretches each row has."""
    count: Pixels = np.count_nonzero(np.diff(mask, prepend=False) & mask, axis=-1)
    return count


def _words(glyphs: list[Glyph], ink: Pixels) -> Iterator[tuple[int, int, list[Glyph], list[Glyph]]]:
    """The columns and glyphs of each word, and the space after it. Cuts are in the widest gap by a space."""
    height, width = ink.shape
    gaps = np.flatnonzero(np.diff(ink.max(axis=0) <= _SOLID, prepend=False, append=False)).reshape(-1, 2)
    middles, sizes = gaps.mean(axis=1), gaps[:, 1] - gaps[:, 0]
    left = first = 0
    for index, glyph in enumerate(glyphs):
        if glyph.character != " ":
            continue
        distances = abs(middles - glyph.x)
        near = np.flatnonzero((distances < height * 0.6) & (middles > left + 1))
        if near.size:
            right = int(middles[near[(sizes - distances / 8)[near].argmax()]])
            yield left, right, glyphs[first:index], [glyph]
            left, first = right, index + 1
    yield left, width, glyphs[first:], []


def _spelling(glyphs: list[Glyph]) -> str:
    return "".join(glyph.character for glyph in glyphs)


def _doubt(glyphs: list[Glyph]) -> float:
    return 1 - min((glyph.probability for glyph in glyphs), default=0)
