"""The daemon's handle on the fork server."""

import socket
import subprocess
import sys

from sandboxd.system import packets


class ForkServer:
    def __init__(self) -> None:
        self._spawn()

    def fork(self) -> socket.socket:
        """A channel to a new keeper. It closes unused if the fork server dies before it has forked."""
        ours, theirs = packets.pair()
        with theirs:
            try:
                socket.send_fds(self._requests, [b"+"], [theirs.fileno()])
            except ConnectionError:
                self.close()
                self._spawn()
                socket.send_fds(self._requests, [b"+"], [theirs.fileno()])
        return ours

    def close(self) -> None:
        self._requests.close()
        self._process.kill()
        self._process.wait()

    def _spawn(self) -> None:
        self._requests, theirs = packets.pair()
        with theirs:
            argv = [sys.executable, "-P", "-m", "sandboxd.leader.forkserver"]
            self._process = subprocess.Popen(
                argv, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, cwd="/", start_new_session=True
            )
