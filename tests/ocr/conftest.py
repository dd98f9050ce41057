import asyncio
import os
import signal
import tempfile
from pathlib import Path

import pytest

from sandboxd.computer.ocr.engine import Engine
from sandboxd.computer.ocr.reader import Reader
from sandboxd.desktop.session import Session
from sandboxd.settings import Settings
from sandboxd.system.processes import Spawner


@pytest.fixture(scope="session")
def engine():
    return Engine()


@pytest.fixture
async def session():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield Session("", "", folder, folder, Settings(), Spawner(os.environ, folder, lambda *_: None))
    asyncio.get_running_loop().remove_signal_handler(signal.SIGCHLD)


@pytest.fixture
async def reader(session):
    reader = Reader(session)
    yield reader
    reader.close()
    await until(lambda: not session.service_pids)


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)
