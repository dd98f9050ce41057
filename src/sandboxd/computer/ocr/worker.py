"""The OCR process. It is given a listening socket, and reads one picture for each connection.

A request is a line `WIDTH HEIGHT` and then RGB bytes. The answer is one line of JSON.
"""

import contextlib
import json
import select
import socket
import sys

import numpy as np

from sandboxd.computer.ocr.engine import Engine


def _answer(engine: Engine, link: socket.socket) -> None:
    def still_waiting() -> bool:
        hang_up = select.poll()
        hang_up.register(link, select.POLLRDHUP)
        return not hang_up.poll(0)

    with link.makefile("rb") as request:
        header = request.readline()
        if not header.endswith(b"\n"):
            return
        width, height = map(int, header.split())
        pixels = request.read(width * height * 3)
    if still_waiting():
        blocks = engine.read(np.frombuffer(pixels, np.uint8).reshape(height, width, 3), still_waiting)
        link.sendall(json.dumps(blocks).encode() + b"\n")


def main() -> None:
    listener = socket.socket(fileno=int(sys.argv[1]))
    engine = Engine()
    while True:
        with listener.accept()[0] as link, contextlib.suppress(ConnectionError):
            _answer(engine, link)


if __name__ == "__main__":
    main()
