"""Reading and operating apps through their accessibility trees."""

from sandboxd.computer.elements.facade import Elements
from sandboxd.computer.elements.results import Field, NotFound, Outcome, Sighting, Target

__all__ = ["Elements", "Field", "NotFound", "Outcome", "Sighting", "Target"]
