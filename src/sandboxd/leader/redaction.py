"""Keeps what an agent types out of the timeline, also when it comes back as a title or as a thing to look for."""

import re
from collections import deque

MASK = "•••"

_TEXTS, _TEXT_LENGTH = 256, 4096
_WORD = re.compile(r"\w{3,}")
_TELLING = 5
"""So many characters in a row are taken for a quotation, not for chance."""
_QUOTING = re.compile(r"""["“«`\[({\n]|:\s|(?<!\w)'|U\+""")


class Redactor:
    """Remembers the latest typed and copied texts, in memory only."""

    def __init__(self) -> None:
        self._texts: deque[str] = deque(maxlen=_TEXTS)

    def remember(self, text: str) -> None:
        self._texts.append(text[:_TEXT_LENGTH].casefold())

    def mask(self, text: str, limit: int) -> str:
        """The start of a text as one printable line, less each word that repeats something remembered."""
        line = "".join(each if each.isprintable() else " " for each in text[:limit])
        known = "\n".join(self._texts)

        def hide(word: re.Match[str]) -> str:
            folded = word[0].casefold()
            pieces = (folded[start : start + _TELLING] for start in range(max(1, len(folded) - _TELLING + 1)))
            return MASK if any(piece in known for piece in pieces) else word[0]

        return " ".join(_WORD.sub(hide, line).split()) + "…" * (len(text) > limit)

    def gist(self, error: str, limit: int) -> str:
        """An error up to its first quotation or list, which may hold anything that is on the screen."""
        sentence = error.partition(". ")[0].removesuffix(".")
        start = _QUOTING.split(sentence, maxsplit=1)[0].rstrip(" .")
        return self.mask(start, limit) + ("." if start == sentence else "…") if start else ""
