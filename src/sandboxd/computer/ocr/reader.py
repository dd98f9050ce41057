"""Text in a picture. The engine runs in a child process, which is started on demand and ended when idle."""

import asyncio
import contextlib
import hashlib
import importlib.util
import json
import os
import signal
import socket
import sys
from typing import NamedTuple

from PIL import Image

from sandboxd.desktop.session import Session
from sandboxd.errors import ToolError
from sandboxd.model import Rect
from sandboxd.system.processes import Program, describe_exit

DEADLINE = 60.0
# Longer than a model's turn, so that an agent at work does not pay for a reload at every call.
IDLE_SECONDS = 180.0

_NEEDED_MODULES = ("rapidocr", "onnxruntime", "cv2")
_REMEMBERED_PICTURES = 8


class TextBlock(NamedTuple):
    """One line of one label, control or cell."""

    text: str
    rect: Rect
    """Relative to the picture."""
    confidence: float
    """From 0 to 100."""


class Reader:
    """A sandbox's OCR. Making one costs nothing."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._address = session.runtime_dir / "ocr"
        self._worker: Program | None = None
        self._worker_end: asyncio.Task[int] | None = None
        self._idle: asyncio.TimerHandle | None = None
        self._turn = asyncio.Lock()
        self._remembered: dict[tuple[tuple[int, int], bytes], list[TextBlock]] = {}

    async def read(self, image: Image.Image) -> list[TextBlock]:
        """The blocks of text, top to bottom and then left to right. Cancelling keeps the engine loaded."""
        if 0 in image.size:
            return []
        pixels = (image if image.mode == "RGB" else image.convert("RGB")).tobytes()
        key = image.size, hashlib.sha256(pixels).digest()
        blocks = self._remembered.pop(key, None)
        if blocks is None:
            blocks = await self._recognise(image.size, pixels)
        self._remembered[key] = blocks
        if len(self._remembered) > _REMEMBERED_PICTURES:
            del self._remembered[next(iter(self._remembered))]
        return list(blocks)

    def close(self) -> None:
        """Give the engine's memory back. The next read loads it again."""
        if self._worker and self._worker.status is None:
            self._worker.signal_group(signal.SIGKILL)
        self._worker = None

    async def _recognise(self, size: tuple[int, int], pixels: bytes) -> list[TextBlock]:
        async with self._turn:
            if self._idle:
                self._idle.cancel()
            try:
                async with asyncio.timeout(DEADLINE):
                    return await self._ask(size, pixels)
            except TimeoutError:
                self.close()
                raise ToolError(
                    f"OCR did not finish in {DEADLINE:g} s.", "Read a smaller region, or use get_ui_tree."
                ) from None
            finally:
                self._idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.close)

    async def _ask(self, size: tuple[int, int], pixels: bytes) -> list[TextBlock]:
        if self._worker is None or self._worker.status is not None:
            self._worker = self._start()
        worker = self._worker
        loop = asyncio.get_running_loop()
        answer = b""
        # Each picture has its own connection. Closing it tells the worker to drop the job.
        with socket.socket(socket.AF_UNIX) as link, contextlib.suppress(ConnectionError):
            link.setblocking(False)
            await loop.sock_connect(link, str(self._address))
            await loop.sock_sendall(link, b"%d %d\n" % size)
            await loop.sock_sendall(link, pixels)
            while chunk := await loop.sock_recv(link, 1 << 20):
                answer += chunk
        if not answer.endswith(b"\n"):
            ending = describe_exit(await worker.wait())
            last_words = worker.output().rpartition("\n")[2]
            raise ToolError(f"The OCR engine {ending}. {last_words}".strip(), "The next call restarts it.")
        return [TextBlock(text, Rect(*rect), confidence) for text, rect, confidence in json.loads(answer)]

    def _start(self) -> Program:
        if missing := [name for name in _NEEDED_MODULES if importlib.util.find_spec(name) is None]:
            raise ToolError(
                f"OCR is not installed: Python cannot find {', '.join(missing)}.",
                "Install the Debian package sandboxd-ocr, or install sandboxd again with its ocr extra: "
                "in a clone, pipx install --force '.[ocr]'",
            )
        try:
            self._address.unlink(missing_ok=True)
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(str(self._address))
                listener.listen()
                worker = self._session.spawner.spawn(
                    [sys.executable, "-P", "-m", f"{__package__}.worker", str(listener.fileno())],
                    name="ocr",
                    environment={
                        "PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path)),
                        "OPENBLAS_NUM_THREADS": "1",
                    },
                    cwd=self._session.runtime_dir,
                    pass_fds=[listener.fileno()],
                )
        except OSError as error:
            raise ToolError(f"Cannot start the OCR engine: {error}.") from None
        self._session.service_pids.add(worker.pid)
        self._worker_end = asyncio.create_task(worker.wait())
        self._worker_end.add_done_callback(lambda _: self._session.service_pids.discard(worker.pid))
        return worker
