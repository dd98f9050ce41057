import io
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageChops

from sandboxd.computer import jpeg
from sandboxd.x11 import compound_text
from sandboxd.x11.screen import Pixels


def decoded(data):
    return Image.open(io.BytesIO(data)).convert("RGB")


@given(st.integers(1, 40), st.integers(1, 700), st.sampled_from([1, 1.25, 2, 2.7, 3]), st.integers(0, 99))
def test_a_picture_of_bands_is_that_of_the_whole_and_never_stale(width, height, scale, seed):
    noise = random.Random(seed)
    pixels = Pixels(bytearray(noise.randbytes(4 * width * height)), (width, height))
    size = max(1, round(width / scale)), max(1, round(height / scale))
    encoder = jpeg.BandEncoder()
    joined = Image.new("RGB", size)
    for top in range(0, size[1], 64):
        joined.paste(jpeg.Band(pixels.size, size, top, min(top + 64, size[1])).of(pixels), (0, top))
    whole = jpeg.Band(pixels.size, size, 0, size[1]).of(pixels)
    assert ImageChops.difference(joined, whole).convert("L").getextrema()[1] <= 1
    assert decoded(encoder.encode(pixels, size)) == decoded(jpeg.encode(joined))
    for row in (noise.randrange(height), min(height - 1, round(64 * scale))):
        pixels.rows(range(row, row + 1))[:] = noise.randbytes(4 * width)
        assert encoder.encode(pixels, size) == jpeg.BandEncoder().encode(pixels, size)


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"caf\xe9", "café"),
        (b"Two \x1b$(BcY\x1b(B!", "Two 窗!"),
        (b"\x1b$)A\xc4\xe3\xba\xc3 a", "你好 a"),
        (b"\x1b-L\xdc\xd8\xe0 \x1b%G\xf0\x9f\x98\x80\x1b%@\xd0", "мир 😀а"),
    ],
)
def test_compound_text(data, text):
    assert compound_text.decode(data) == text


@given(st.lists(st.binary(max_size=4) | st.sampled_from([b"\x1b", b"\x1b$(B", b"\x1b%G", b"\x1b-Z"])))
def test_any_title_decodes_to_text_that_can_be_sent(pieces):
    data = b"".join(pieces)
    assert len(compound_text.decode(data).encode().decode()) <= len(data)
