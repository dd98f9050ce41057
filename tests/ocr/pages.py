"""Rendered pages whose text is known, and how to score a reading of them."""

import random
import re
import subprocess
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cache

from PIL import Image, ImageDraw, ImageFont

# Page, text, control face and border.
THEMES = {
    "light": ("#ffffff", "#1a1a1a", "#e8e6e3", "#b5b0aa"),
    "dark": ("#2b2b2b", "#eeeeec", "#454545", "#6a6a6a"),
    "paper": ("#fdf6e3", "#586e75", "#eee8d5", "#93a1a1"),
    "night": ("#0d1b2a", "#9fd3c7", "#1b3a57", "#5c7c99"),
}
WIDTH, HEIGHT = 760, 560


@dataclass
class Page:
    image: Image.Image
    texts: list[str]
    vocabulary: set[str]


@cache
def font(pattern, size):
    found = subprocess.check_output(["fc-match", "-f", "%{family}\n%{file}\n%{index}", pattern], text=True)
    families, file, index = found.split("\n")
    assert pattern.split(":")[0] in families, f"the font {pattern} is not installed"
    return ImageFont.truetype(file, size, index=int(index))


def render(prose, family, size, theme, seed):
    """A heading, a paragraph, buttons, check boxes and a table. Spaces in `prose` divide its words."""
    chance = random.Random(seed)
    words = prose.split()
    plain = [word for word in words if word.isalpha() and len(word) > 1]
    space = " " if prose.isascii() else ""
    paper, ink, face, border = THEMES[theme]
    image = Image.new("RGB", (WIDTH, HEIGHT), paper)
    draw = ImageDraw.Draw(image)
    body = font(family, size)
    texts = []

    def write(x, y, text, typeface=body):
        draw.text((round(x), round(y)), text, font=typeface, fill=ink, anchor="lm")
        texts.append(text)

    write(20, 36, space.join(chance.sample(plain, 2)), font(family, size * chance.choice((2, 3))))
    y, at = 84, chance.randrange(len(words))
    for _ in range(5):
        line = []
        while body.getlength(space.join([*line, words[at % len(words)]])) < WIDTH - 60:
            line.append(words[at % len(words)])
            at += 1
        write(20, y, space.join(line))
        y += size * 1.45

    x, y = 20, round(y + size)
    for label in chance.sample(plain, 4):
        right = x + round(body.getlength(label)) + 24
        draw.rounded_rectangle((x, y - size, right, y + size), 4, face, border)
        write(x + 12, y, label)
        x = right + 6

    y += size * 3
    for x in (20, 260, 500):
        shape = chance.choice((draw.rectangle, draw.ellipse))
        shape((x, y - 8, x + 15, y + 7), chance.choice((paper, "#3584e4")), border)
        if chance.random() < 0.5:
            draw.line((x + 4, y, x + 7, y + 3, x + 12, y - 4), ink, 2)
        write(x + 22, y, space.join(chance.sample(plain, 2)))

    y += size * 2
    pitch = round(size * 1.7)
    for _ in range(4):
        cells = chance.choice(plain), str(chance.randrange(200)), f"{chance.uniform(1, 9999):.2f}"
        for x, text in zip((20, 220, 420), cells, strict=True):
            draw.rectangle((x, y, x + 200, y + pitch), outline=border)
            write(x + 197 - body.getlength(text) if x == 220 else x + 4, y + pitch / 2, text)
        y += pitch
    return Page(image, texts, {word for word in plain if not word.isascii()})


def count_words(texts, vocabulary):
    """Words keep their case. English ones keep their punctuation; Chinese ones come from `vocabulary`."""
    known = sorted(vocabulary, key=len, reverse=True)
    pattern = "|".join([*known, r"[0-9A-Za-z.]+|\S"]) if known else r"\S+"
    return Counter(re.findall(pattern, unicodedata.normalize("NFKC", "\n".join(texts))))


def score(pages, readings):
    """Word recall, word precision, the words missed and the words made up."""
    total, missed, invented = 0, Counter(), Counter()
    for page, texts in zip(pages, readings, strict=True):
        truth, read = count_words(page.texts, page.vocabulary), count_words(texts, page.vocabulary)
        total += truth.total()
        missed += truth - read
        invented += read - truth
    right = total - missed.total()
    return right / total, right / (right + invented.total()), missed, invented
