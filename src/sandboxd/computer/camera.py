"""Pictures of the screen."""

import io
import itertools
import tempfile
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageChops, ImageDraw, ImageFont

from sandboxd.computer import jpeg
from sandboxd.computer.elements import Sighting
from sandboxd.desktop.session import Session
from sandboxd.errors import ToolError
from sandboxd.model import Picture, Rect
from sandboxd.x11.client import XClient
from sandboxd.x11.screen import Pixels

MAX_SIDE = 2000
_KEPT_FILES = 5
_NOTICEABLE = 20
_MARK_COLOURS = ("#c00000", "#0040c0", "#006020", "#8000a0")


class Shot(NamedTuple):
    picture: Picture
    facts: dict[str, Any]


def encode(image: Image.Image, *, lossless: bool = False, full_colour: bool = False) -> Picture:
    if not lossless:
        return Picture(jpeg.encode(image, full_colour=full_colour))
    out = io.BytesIO()
    image.save(out, "PNG", compress_level=1)
    return Picture(out.getvalue(), "image/png")


def describe(picture: Picture, region: Rect, size: tuple[int, int]) -> dict[str, Any]:
    """What maps a point of the picture to the screen."""
    return {
        "format": picture.mime_type.removeprefix("image/"),
        "region": list(region),
        "origin": [region.x, region.y],
        "width": size[0],
        "height": size[1],
        "bytes": len(picture.data),
    }


def changed_share(before: Image.Image, after: Image.Image) -> float:
    """The part of the pixels, from 0 to 1, that differ noticeably."""
    counts = ImageChops.difference(before, after).convert("L").histogram()
    return sum(counts[_NOTICEABLE + 1 :]) / (before.width * before.height)


class Camera:
    def __init__(self, x: XClient, session: Session) -> None:
        self._x = x
        self._session = session
        self._last: tuple[object, Shot] | None = None
        self._bands = jpeg.BandEncoder()
        self._files: deque[Path] = deque()

    def clip(self, region: Sequence[int]) -> Rect:
        screen = self._x.screen.rect
        if inside := Rect(*region).clip(screen):
            return inside
        raise ToolError(
            f"The region {list(region)} covers nothing of the {screen.w}x{screen.h} screen.",
            "A region is [x, y, width, height].",
        )

    def grab(self, region: Rect) -> Image.Image:
        return self.pixels(region).image()

    def pixels(self, region: Rect) -> Pixels:
        self._x.ring.hide()
        return self._x.screen.pixels(region)

    def shoot(
        self, region: Rect, max_side: int, marks: Sequence[Sighting] = (), lossless: bool = False
    ) -> Shot:
        self._x.ring.hide()
        # The version is taken before the pixels, so drawing in between can only make the next call miss.
        key = self._x.screen.version(), region, max_side, tuple(marks), lossless
        if self._last and self._last[0] == key:
            return self._last[1]
        pixels = self._x.screen.pixels(region)
        scale = max(1, max(pixels.size) / min(max_side, MAX_SIDE))
        size = max(1, round(region.w / scale)), max(1, round(region.h / scale))
        if marks or lossless:
            image = jpeg.Band(pixels.size, size, 0, size[1]).of(pixels)
            _draw_marks(image, marks, region, scale)
            picture = encode(image, lossless=lossless, full_colour=True)
        else:
            picture = Picture(self._bands.encode(pixels, size))
        facts = describe(picture, region, size) | {
            "source_size": [region.w, region.h],
            "capture": "screen" if region == self._x.screen.rect else "region_crop",
        }
        if scale > 1:
            facts |= {"resized": True, "scale": round(scale, 4)}
        self._last = key, Shot(picture, facts)
        return self._last[1]

    def save(self, picture: Picture, path: str | None) -> Path:
        """Write to a new file. Without a path it is a temporary one, of which the newest few are kept."""
        try:
            if path is None:
                return self._save_temporary(picture)
            target = self._session.spawner.cwd / Path(path).expanduser()
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("xb") as file:
                file.write(picture.data)
        except FileExistsError as error:
            raise ToolError(
                f"{error.filename} exists, and is not overwritten.", "Choose another path."
            ) from None
        except (OSError, ValueError, RuntimeError) as error:
            raise ToolError(f"Cannot save the screenshot: {error}.", "Choose another path.") from None
        return target

    def _save_temporary(self, picture: Picture) -> Path:
        folder = self._session.runtime_dir
        with tempfile.NamedTemporaryFile(
            prefix="screenshot-", suffix=".jpg", dir=folder, delete=False
        ) as file:
            file.write(picture.data)
        self._files.append(Path(file.name))
        if len(self._files) > _KEPT_FILES:
            self._files.popleft().unlink(missing_ok=True)
        return self._files[-1]


def _draw_marks(image: Image.Image, marks: Sequence[Sighting], region: Rect, scale: float) -> None:
    if not marks:
        return
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(11)
    labels = []
    for mark, colour in zip(marks, itertools.cycle(_MARK_COLOURS)):
        left, top = (mark.rect.x - region.x) / scale, (mark.rect.y - region.y) / scale
        draw.rectangle((left, top, left + mark.rect.w / scale, top + mark.rect.h / scale), outline=colour)
        labels.append((max(0, left), max(0, top - 5), str(mark.ref), colour))
    for left, top, text, colour in labels:
        draw.rectangle((left, top, left + draw.textlength(text, font) + 2, top + 10), fill=colour)
        draw.text((left + 1, top - 2), text, "white", font)
