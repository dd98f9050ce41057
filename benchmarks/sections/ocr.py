"""Reading text from the screen. Every new screen has lines that were never shown before."""

import difflib
import io
import itertools
import re
import subprocess

from PIL import Image

from benchmarks import contenders, documents
from benchmarks.contenders import Sandboxd
from benchmarks.probe import Probe
from benchmarks.results import Row
from benchmarks.run import SCREEN, require
from tests.ocr.pages import count_words

DIALOG = Row("OCR of a dialog, 20 words", 3, against="tesseract")
DENSE = Row("OCR of a dense new screen, 360 words", 1.3, against="tesseract")
UNCHANGED = Row("OCR of an unchanged screen", 50, against="tesseract")
ONE_LINE = Row("OCR after one line changed")

_LEAST_RECALL = 0.9
# sandboxd reads both languages at once. English alone is there to show what that costs Tesseract.
_LANGUAGES = {"tesseract": "chi_sim+eng", "tesseract, English only": "eng"}
_DIALOG_REGION = (0, 20, 520, 240)


def measure(run):
    contenders.each(run, [Sandboxd], [DIALOG, DENSE, UNCHANGED, ONE_LINE], _read)


def _read(ours):
    run = ours.run
    probe = Probe(run, ours)
    seeds, shown = itertools.count(), []
    picture = run.folder() / "screen.png"

    def show(lines, words_a_line, keep=False):
        new = documents.prose(next(seeds), lines, words_a_line).split("\n")
        shown[:] = new + shown[lines:] * keep
        probe.do("page", "\n".join(shown))

    def check(text):
        truth = count_words(shown, ())
        recall = (truth & count_words([text], ())).total() / truth.total()
        require(recall >= _LEAST_RECALL, f"only {recall:.0%} of the words were read")

    def check_fresh(reply):
        check(text := re.sub(r"  @ .*", "", reply.text))
        require(difflib.get_close_matches(shown[0], text.split("\n"), cutoff=0.8), "the first line is stale")

    def by_sandboxd(row, region, change):
        def read():
            return ours.call("get_screen_text", region=region, max_items=500)

        run.time(row, read, check_fresh, change)

    def by_tesseract(row, region, change):
        def enlarged_picture():
            """Not timed, though a user of Tesseract would pay for it. Unscaled, it misses a fifth of the words."""
            if change:
                change()
            picture.unlink(missing_ok=True)
            ours.call("screenshot", region=region, max_side=2000, inline=False, save_path=str(picture))
            image = Image.open(io.BytesIO(picture.read_bytes())).convert("L")
            image.resize((2 * image.width, 2 * image.height), Image.Resampling.LANCZOS).save(picture, "PPM")

        def read(languages):
            argv = ["tesseract", picture, "-", "-l", languages, "--psm", "11"]
            # Its threads only slow it down on few cores.
            env = run.plain_env | {"OMP_THREAD_LIMIT": "1"}
            return subprocess.run(
                argv, env=env, capture_output=True, text=True, check=True, timeout=60
            ).stdout

        for who, languages in _LANGUAGES.items() if "tesseract" in run.peers else ():
            run.time(row, lambda each=languages: read(each), check, enlarged_picture, who, fewest=1)

    whole = (0, 0, *SCREEN)
    for row, region, change in (
        (DIALOG, _DIALOG_REGION, lambda: show(4, 5)),
        (DENSE, whole, lambda: show(30, 12)),
    ):
        by_sandboxd(row, region, change)
        by_tesseract(row, region, change)
    show(30, 12)
    by_sandboxd(UNCHANGED, whole, None)
    by_tesseract(UNCHANGED, whole, None)
    by_sandboxd(ONE_LINE, whole, lambda: show(1, 12, keep=True))
