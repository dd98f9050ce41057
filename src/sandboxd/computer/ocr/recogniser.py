"""Reads one line of text with the PP-OCR recognition model that ships inside the rapidocr package."""

import importlib.resources
import os
from typing import NamedTuple

import cv2
import numpy as np

from sandboxd.computer.ocr.marks import Pixels

_HEIGHT = 48
_INK_HEIGHT = 34
_MARGIN = 8
_COLUMNS_PER_STEP = 8
_LARGEST_SCALE = 3.4
# Time grows with width, and the model reads narrowed text well. It gets a second look where it hesitates.
_NARROWED = 0.8
_SECOND_LOOK_DOUBT = 0.4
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
        glyphs = self._read(ink, scale, _NARROWED)
        if _doubt(glyphs) > _SECOND_LOOK_DOUBT:
            return min(self._read(ink, scale, 1), glyphs, key=_doubt)
        return glyphs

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
    solid = np.pad((ink > 100).astype(np.uint8), 2)
    ink = ink.copy()
    for y, x in np.argwhere(cv2.morphologyEx(solid, cv2.MORPH_HITMISS, _CROSS)) - 2:
        shade = ink[y, x]
        ink[y - 1 : y + 2, x - 1 : x + 2] = 0
        ink[y - 1 : y + 1, x - 1 : x + 1] = shade
    return ink


def _doubt(glyphs: list[Glyph]) -> float:
    return 1 - min((glyph.probability for glyph in glyphs), default=0)
