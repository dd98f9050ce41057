"""What a tool call gives a Python program."""

import contextlib
import io
import json
from typing import Any, Self

from PIL import Image

from sandboxd.errors import ToolError
from sandboxd.model import Picture, Reply


class Result(str):
    """A tool's reply: the text that a model would read, with its pictures beside it."""

    content: list[str | Picture]
    """The reply's texts and encoded pictures, in order."""

    def __new__(cls, content: list[str | Picture]) -> Self:
        result = super().__new__(cls, "\n".join(part for part in content if isinstance(part, str)))
        result.content = content
        return result

    @property
    def pictures(self) -> list[Picture]:
        return [part for part in self.content if isinstance(part, Picture)]

    @property
    def images(self) -> list[Image.Image]:
        return [Image.open(io.BytesIO(picture.data)) for picture in self.pictures]

    def json(self) -> Any:
        """The first text that is JSON, decoded."""
        for part in self.content:
            if isinstance(part, str):
                with contextlib.suppress(ValueError):
                    return json.loads(part)
        raise ValueError(f"This reply has no JSON: {self:.200}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.content,)

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """A notebook shows the lines, not one quoted string."""
        printer.text(str(self))


class ToolFailed(ToolError):
    """A tool could not do what was asked. The desktop is still there."""

    result: Result
    """The whole reply. That of `act_sequence` tells which steps ran."""


def checked(reply: Reply) -> Result:
    result = Result(reply.content)
    if reply.is_error:
        error = ToolFailed(result.removeprefix("❌ "))
        error.result = result
        raise error
    return result


def as_image(result: Result) -> Image.Image:
    """The reply's picture, with its origin and scale in `info`."""
    image = result.images[0]
    image.info |= result.json()
    return image
