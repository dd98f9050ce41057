"""What the contenders share."""

import contextlib

from benchmarks.desktop import Desktop
from benchmarks.meters import until_calm
from benchmarks.run import require
from tests.rig.client import Client


class Contender(contextlib.ExitStack):
    name: str
    client: Client
    patience = 20
    """Seconds for one call."""

    def __init__(self, run):
        super().__init__()
        self.run = run
        self.bytes_received = 0

    def __enter__(self):
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.prepare()
            self.client = self.connect()
            on_failure.pop_all()
        return self

    def prepare(self):
        """Starts whatever is there before a client comes."""

    def settle(self):
        """Returns when nothing is left to do for the last client."""
        until_calm(window=0.05)

    def call(self, tool, /, **arguments):
        try:
            reply = self.client.start(tool, **arguments).result(self.patience)
        except TimeoutError:
            raise TimeoutError(f"no reply to {tool} in {self.patience} s") from None
        self.bytes_received += reply.size
        require(not reply.is_error, f"{tool}: {reply.text}")
        return reply

    def image_in(self, reply):
        return reply.images[0]


class Peer(Contender):
    argv: tuple

    def prepare(self):
        self.desktop = self.enter_context(Desktop(self.run))

    def connect(self):
        client = Client(self.argv, self.desktop.env, self.desktop.home)
        self.callback(client.close)
        return client

    def launch(self, title, argv):
        self.app = self.desktop.launch(title, argv)
