"""Small things that change what a text means."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.ocr import pages


@pytest.fixture
def page():
    image = Image.new("RGB", (640, 60), "white")
    return image, ImageDraw.Draw(image)


def texts(engine, image):
    return [text for text, _, _ in engine.read(np.asarray(image))]


@pytest.mark.parametrize("family", ["DejaVu Sans", "Liberation Sans"])
def test_doubled_letters_and_digits_stay_doubled(engine, page, family):
    image, draw = page
    line = "The billing committee will allow all 1100 officers to recall a million invoices"
    draw.text((10, 20), line, "black", pages.font(family, 13))
    assert texts(engine, image) == [line]


@pytest.mark.parametrize("drop", [0, 1])
def test_a_mnemonic_is_no_part_of_its_letter(engine, page, drop):
    image, draw = page
    draw.text((10, 30), "File", "black", pages.font("DejaVu Sans", 15), anchor="ls")
    draw.line((10, 30 + drop, 17, 30 + drop), "grey")
    assert texts(engine, image) == ["File"]


@pytest.mark.parametrize("size", [13, 15, 17])
@pytest.mark.parametrize("line", ["Saved from an installed copy", "we saw a man on an oar"])
def test_a_monospaced_line_is_whole_and_its_caret_is_no_letter(engine, page, size, line):
    image, draw = page
    font = pages.font("DejaVu Sans Mono", size)
    draw.text((10, 30), line, "black", font, anchor="ls")
    end = 10 + round(font.getlength(line))
    draw.line((end, 30 - size, end, 30 + size // 3), "black")
    assert texts(engine, image) == [line]


def test_arrowheads_are_not_text(engine, page):
    image, draw = page
    for x, size in (20, 3), (120, 4), (220, 6):
        draw.polygon([(x, 30), (x + size, 30 - size), (x + size, 30 + size)], "black")
        draw.polygon([(x + 50, 26), (x + 50 - size, 26 + size), (x + 50 + size, 26 + size)], "black")
    assert texts(engine, image) == []
