"""Clicks, typing, screenshots and the window list, on an app that reports what reaches it."""

import copy
import io
import itertools
import time

from PIL import Image

from benchmarks import contenders, documents
from benchmarks.meters import Watch
from benchmarks.probe import Probe
from benchmarks.results import Row
from benchmarks.run import SCREEN, mentions, require

SHOT = Row("Screenshot of a wholly changed screen, unscaled", 1.5)
PART_SHOT = Row("Screenshot after 4% of the screen changed", 1.5)
SAME_SHOT = Row("Screenshot of an unchanged screen", 4)
ELEMENT = Row("Element click, until the app has it", 5)
POINT = Row("Point click, until the app has it", at_most=5)
# lxh replies with no evidence of what the click did.
ELEMENT_REPLY = Row("Element click, until the reply with its evidence", 2, against="cua")
POINT_REPLY = Row("Point click, until the reply with its evidence", 2, against="cua")
# sandboxd may paste a long line, while the peers press keys. It presses keys for a short one too.
CARET = Row("200 characters at the caret, until they have arrived", 5)
CARET_REPLY = Row("200 characters at the caret, until the reply")
KEYS = Row("50 characters by keys, until they have arrived", 5)
KEYS_REPLY = Row("50 characters by keys, until the reply")
INTO = Row("200 characters by element, until they have arrived", 2)
INTO_REPLY = Row("200 characters by element, until the reply")
WINDOWS = Row("List windows", 2, against="cua")

CLICKS = (ELEMENT, ELEMENT_REPLY, POINT, POINT_REPLY)
TYPING = (CARET, CARET_REPLY, KEYS, KEYS_REPLY, INTO, INTO_REPLY)
TEXT = ("Pack my box with five dozen liquor jugs: 12, 345 or 6789? " * 4)[:200]
# Lets what is left of one action, such as an animation, end before the next.
_PAUSE = 0.05


def measure(run):
    contenders.each(run, contenders.ON_DESKTOP, [SHOT, PART_SHOT, SAME_SHOT], _screenshots)
    contenders.each(run, contenders.ON_DESKTOP, [WINDOWS, *CLICKS, *TYPING], _input)


def _screenshots(contender):
    run = contender.run
    probe = Probe(run, contender)
    probe.do("page", documents.prose(1, 30, 12))
    shades, painted = itertools.cycle(range(0, 256, 40)), []

    def paint(part):
        painted.append(next(shades))
        probe.do("paint", part, painted[-1])

    def check(reply):
        image = Image.open(io.BytesIO(contender.image_in(reply))).convert("RGB")
        require(image.width == SCREEN[0], f"the picture is {image.width} pixels wide")
        require(abs(image.getpixel((100, image.height - 20))[0] - painted[-1]) < 10, "the picture is stale")

    run.time(SHOT, contender.screenshot, check, lambda: paint("paper"), contender.name)
    run.time(PART_SHOT, contender.screenshot, check, lambda: paint("swatch"), contender.name)
    paint("swatch")
    run.time(SAME_SHOT, contender.screenshot, check, who=contender.name)


def _input(contender):
    run = contender.run
    probe = Probe(run, contender)
    button, view = contender.probe_handles()

    def action(rows, event, act, text=TEXT):
        def take():
            probe.do("expect", text)
            time.sleep(_PAUSE)
            with Watch() as reply:
                reply.reply_bytes = act().size
            effect = copy.copy(reply)
            effect.ms = reply.ms_until(probe.moment_of(event))
            return effect, reply

        run.sample(rows, contender.name, take)

    run.time(WINDOWS, contender.windows, mentions("probe"), who=contender.name)
    action([ELEMENT, ELEMENT_REPLY], "clicked", lambda: contender.click_element(button))
    action([POINT, POINT_REPLY], "clicked", lambda: contender.click_point(800, 250))
    action([CARET, CARET_REPLY], "arrived", lambda: contender.type_keys(TEXT))
    action([KEYS, KEYS_REPLY], "arrived", lambda: contender.type_keys(TEXT[:50]), TEXT[:50])
    action([INTO, INTO_REPLY], "arrived", lambda: contender.type_into(view, TEXT))
