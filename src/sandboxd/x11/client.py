"""Everything that sandboxd does on a display, over one connection."""

from sandboxd.x11.connection import Connection
from sandboxd.x11.keyboard import Keyboard
from sandboxd.x11.pointer import Pointer
from sandboxd.x11.ring import Ring
from sandboxd.x11.screen import Screen
from sandboxd.x11.selections import Selection
from sandboxd.x11.windows import Windows


class XClient:
    def __init__(self, display: str) -> None:
        self.connection = Connection(display)
        self.windows = Windows(self.connection)
        self.keyboard = Keyboard(self.connection)
        self.pointer = Pointer(self.connection)
        self.screen = Screen(self.connection)
        self.ring = Ring(self.connection, self.windows)
        self.clipboard = Selection(self.connection, "CLIPBOARD")
        self.primary = Selection(self.connection, "PRIMARY")

    def close(self) -> None:
        self.ring.close()
        self.screen.close()
        self.connection.close()
