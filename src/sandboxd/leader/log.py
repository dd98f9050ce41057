"""A sandbox's log: its programs' output and its leader's remarks, in bounded space."""

import contextlib
import logging
import os
import time

from sandboxd.paths import SandboxPaths

FILE_BYTES = 1 << 19
"""The log is at most two files of about this size."""


class BoundedLog(logging.Handler):
    def __init__(self, paths: SandboxPaths) -> None:
        super().__init__()
        self._paths = paths
        # The folder is about to be hidden from this process too.
        self._folder = os.open(paths.root, os.O_PATH)
        self._open()

    def write(self, source: str, data: bytes) -> None:
        prefix = f"{time.strftime('%H:%M:%S')} {source}: ".encode(errors="replace")
        text = prefix + data.removesuffix(b"\n").replace(b"\n", b"\n" + prefix)
        # A full disk must not end the sandbox.
        with contextlib.suppress(OSError):
            if self._size + len(text) > FILE_BYTES:
                names = self._paths.log.name, self._paths.old_log.name
                os.rename(*names, src_dir_fd=self._folder, dst_dir_fd=self._folder)
                self._open()
            self._size += os.write(2, text[-FILE_BYTES:] + b"\n")

    def emit(self, record: logging.LogRecord) -> None:
        self.write("sandboxd", self.format(record).encode(errors="replace"))

    def _open(self) -> None:
        """The log is this process's stderr, so that a crash is recorded as well."""
        fd = os.open(self._paths.log.name, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600, dir_fd=self._folder)
        os.dup2(fd, 2)
        os.close(fd)
        self._size = 0
