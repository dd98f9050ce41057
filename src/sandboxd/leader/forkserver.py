"""Starts sandboxes by forking, so that none pays for imports. It must stay single-threaded.

Its stdin is a socket from the daemon. Each descriptor that arrives there is the channel of a new keeper.
"""

import gc
import os
import signal
import socket
import traceback

from sandboxd.leader import keeper
from sandboxd.system import linux, namespaces


def main() -> None:
    linux.name_process("sandboxd-forks")
    privilege = namespaces.probe()
    requests = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    # The collector would otherwise write to, and so copy, every page in every child.
    gc.collect()
    gc.freeze()
    while fds := socket.recv_fds(requests, 1, 1)[1]:
        with socket.socket(fileno=fds[0]) as channel:
            if os.fork() == 0:
                try:
                    requests.close()
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    keeper.main(channel, privilege)
                except BaseException:
                    traceback.print_exc()
                    os._exit(1)
                os._exit(0)


if __name__ == "__main__":
    main()
