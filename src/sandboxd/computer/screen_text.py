"""Text on the screen, by OCR, in screen coordinates and with refs."""

import zlib

from PIL import Image

from sandboxd.computer.camera import Camera
from sandboxd.computer.ocr.reader import Reader
from sandboxd.computer.refs import CAPACITY, Refs, TextBlock
from sandboxd.desktop.session import Session
from sandboxd.errors import ToolError
from sandboxd.model import Rect

_MARGIN = 12
_TRUSTED = 40


def squeezed(text: str) -> str:
    """For comparing: OCR is least sure of spaces and case."""
    return "".join(text.casefold().split())


class ScreenText:
    def __init__(self, camera: Camera, refs: Refs, session: Session) -> None:
        self._camera = camera
        self._refs = refs
        self._reader = Reader(session)
        self._checksums: dict[int, int] = {}

    async def recognise(
        self, image: Image.Image, region: Rect, min_conf: float = _TRUSTED
    ) -> list[TextBlock]:
        """The text in a picture that was taken of `region`."""
        return [
            TextBlock(text, rect._replace(x=rect.x + region.x, y=rect.y + region.y), confidence)
            for text, rect, confidence in await self._reader.read(image)
            if confidence >= min_conf
        ]

    async def read(self, region: Rect, min_conf: float = _TRUSTED) -> dict[int, TextBlock]:
        """The blocks by their refs."""
        image = self._camera.grab(region)
        blocks = {self._refs.add(block): block for block in await self.recognise(image, region, min_conf)}
        if len(self._checksums) > CAPACITY:
            self._checksums.clear()
        for ref, block in blocks.items():
            left, top = block.rect.x - region.x, block.rect.y - region.y
            self._checksums[ref] = _checksum(image.crop((left, top, left + block.rect.w, top + block.rect.h)))
        return blocks

    async def confirm(self, ref: int) -> None:
        """Refuse the ref of a block whose text no longer stands where it was read."""
        block = self._refs.get(ref)
        if not isinstance(block, TextBlock):
            return
        x, y, w, h = block.rect
        if self._checksums.get(ref) == _checksum(self._camera.grab(self._camera.clip(block.rect))):
            return
        around = self._camera.clip((x - _MARGIN, y - _MARGIN, w + 2 * _MARGIN, h + 2 * _MARGIN))
        for seen in await self.recognise(self._camera.grab(around), around):
            if squeezed(block.text) in squeezed(seen.text) and seen.rect.contains(*block.rect.centre):
                return
        raise ToolError(
            f"The text {block.text[:60]!r} of ref {ref} is no longer at ({x},{y}).",
            "Read the screen again with get_screen_text.",
        )


def _checksum(image: Image.Image) -> int:
    return zlib.crc32(image.tobytes())
