"""Reading and operating apps through their accessibility trees."""

from sandboxd.computer.elements.desk import Desk
from sandboxd.computer.elements.facade import Elements, Field, Outcome, Sighting, Target

__all__ = ["Desk", "Elements", "Field", "Outcome", "Sighting", "Target"]
