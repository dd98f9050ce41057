import asyncio
import os
import signal
import subprocess
import sys

import pytest
from PIL import Image, ImageDraw

from sandboxd.computer.ocr import reader as reader_module
from sandboxd.errors import ToolError
from tests.ocr import pages
from tests.ocr.conftest import until


def picture(text):
    image = Image.new("RGBA", (300, 80), "white")
    ImageDraw.Draw(image).text((40, 30), text, font=pages.font("DejaVu Sans", 14), fill="black")
    return image


async def texts(reader, text):
    return [block.text for block in await reader.read(picture(text))]


def test_importing_the_reader_loads_no_engine():
    code = "import sys, sandboxd.computer.ocr.reader; print({'numpy', 'cv2', 'onnxruntime'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


async def test_each_picture_gets_its_own_text(reader):
    totals = ["Total 408", "Total 409", "Total 408"]
    assert await asyncio.gather(*(texts(reader, text) for text in totals)) == [[text] for text in totals]
    [block] = await reader.read(picture("Total 408"))
    assert block.rect.contains(70, 38) and block.rect.h < 16 and 90 < block.confidence <= 100
    for size in (0, 0), (1, 1), (2, 300), (300, 2):
        assert await reader.read(Image.new("RGB", size)) == []


async def test_a_cancelled_read_keeps_the_engine(reader, session):
    read = asyncio.create_task(reader.read(Image.effect_noise((1600, 1000), 80)))
    await until(lambda: session.service_pids)
    workers = set(session.service_pids)
    read.cancel()
    assert await texts(reader, "Next one") == ["Next one"]
    assert session.service_pids == workers


async def test_an_idle_engine_ends_and_comes_back(reader, session, monkeypatch):
    monkeypatch.setattr(reader_module, "IDLE_SECONDS", 0.05)
    await texts(reader, "Before")
    await until(lambda: not session.service_pids)
    assert await texts(reader, "After") == ["After"]


@pytest.mark.parametrize(("blow", "message"), [(signal.SIGKILL, "signal 9"), (signal.SIGSTOP, "not finish")])
async def test_a_dead_or_hung_engine_is_reported_and_replaced(reader, session, monkeypatch, blow, message):
    with monkeypatch.context() as patch:
        if blow == signal.SIGSTOP:
            patch.setattr(reader_module, "DEADLINE", 0.2)
        read = asyncio.create_task(texts(reader, "Lost"))
        await asyncio.sleep(0)
        os.kill(*session.service_pids, blow)
        with pytest.raises(ToolError, match=message):
            await read
    assert await texts(reader, "Found") == ["Found"]


async def test_a_missing_extra_says_how_to_install_it(reader, monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    with pytest.raises(ToolError, match=r"rapidocr.*sandboxd-ocr.*ocr extra"):
        await texts(reader, "Anything")
