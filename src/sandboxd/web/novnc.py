"""Finding the distribution's noVNC."""

from pathlib import Path

_PLACES = ("/usr/share/novnc", "/usr/share/webapps/novnc", "/usr/local/share/novnc")


def folder() -> Path | None:
    return next((Path(place) for place in _PLACES if Path(place, "core/rfb.js").is_file()), None)
