"""A VNC client that sends whatever it is told to, unlike a well-mannered viewer."""

import socket
import struct
from pathlib import Path

SHIFT, CONTROL, CAPS_LOCK, ALT_GR, DEAD_ACUTE, LEFT = 0xFFE1, 0xFFE3, 0xFFE5, 0xFE03, 0xFE51, 0xFF51
HANDSHAKE = (b"RFB 003.008\n", b"\1", b"\1")
"""The version, no security, a shared session."""


def key(keysym, down=True):
    return struct.pack(">B?xxI", 4, down, keysym)


def holding(keysym, messages):
    return key(keysym) + messages + key(keysym, down=False)


def stroke(keysym):
    return holding(keysym, b"")


def typing(text):
    return b"".join(stroke(code if code < 0x100 else 0x1000000 + code) for code in map(ord, text))


def cut_text(data):
    return struct.pack(">B3xI", 6, len(data)) + data


def pointer(x, y, buttons=0):
    return struct.pack(">BBHH", 5, buttons, x, y)


def socket_of(sandbox, name):
    return Path(sandbox["McpSocket"]).with_name(name)


class Viewer:
    def __init__(self, send, receive):
        self.send = send
        self._receive = receive
        self._buffer = b""
        for length, answer in zip((12, 2, 4), HANDSHAKE, strict=True):
            self._read(length)
            send(answer)
        *self.size, name_length = struct.unpack(">HH16xI", self._read(24))
        self.title = self._read(name_length).decode()

    @classmethod
    def over(cls, sock, path):
        sock.settimeout(30)
        sock.connect(str(path))
        return cls(sock.sendall, lambda: sock.recv(1 << 16))

    def ask_for_size(self, width, height):
        self.send(struct.pack(">BxHHBxIHHHHI", 251, width, height, 1, 0, 0, 0, width, height, 0))

    def sync(self):
        """Returns once the server has dealt with all that was sent."""
        self.send(struct.pack(">B?HHHH", 3, False, 0, 0, 1, 1))
        kind, rectangles = struct.unpack(">BxH", self._read(4))
        assert kind == 0
        for _ in range(rectangles):
            width, height = struct.unpack(">4xHH4x", self._read(12))
            self._read(width * height * 4)

    def _read(self, length):
        while len(self._buffer) < length:
            if not (data := self._receive()):
                raise EOFError
            self._buffer += data
        data, self._buffer = self._buffer[:length], self._buffer[length:]
        return data


def unix_socket():
    return socket.socket(socket.AF_UNIX)
