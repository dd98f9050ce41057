"""The product's promise as a check: a test leaves no process, scope, file, descriptor or task behind."""

import asyncio
import contextlib
import gc
import os
import threading
from pathlib import Path

import psutil

from tests.rig.host import rig_processes
from tests.rig.waiting import until

X_SOCKETS = Path("/tmp/.X11-unix")


def _dangling_x_sockets(hosts, known_ids):
    """Other test workers share /tmp and have runtime folders of the same name, hence the ids."""
    for link in X_SOCKETS.glob("X*"):
        with contextlib.suppress(OSError):
            target = link.readlink()
            if target.parts[-3] in known_ids and any(target.is_relative_to(host.runtime) for host in hosts):
                yield link


def _tasks():
    return {
        each
        for each in gc.get_objects(0) + gc.get_objects(1)
        if issubclass(type(each), asyncio.Task) and not each.done()
    }


class LeakCheck:
    def __init__(self, hosts):
        self.hosts = hosts
        self.processes = rig_processes()
        self.fds = set(os.listdir("/proc/self/fd"))
        self.threads = set(threading.enumerate())
        self.tasks = _tasks()
        self.daemon_fds = {daemon: daemon.num_fds() for host in hosts if (daemon := host.daemon())}
        self.ids = set()

    def verify(self):
        self.ids = {path.name for host in self.hosts for path in host.runtime.glob("sandboxes/*")}
        for host in self.hosts:
            host.end_test()
        try:
            until(lambda: not self.leaks(), timeout=10, what=lambda: f"leaks to go: {self.leaks()}")
        finally:
            # So that the next test is not blamed.
            for process in self._stray_processes():
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()

    def leaks(self):
        found = []
        for process in self._stray_processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                found.append(f"process {process.name()} {process.cmdline()}")
        for daemon, before in self.daemon_fds.items():
            with contextlib.suppress(psutil.Error):
                # Looking for the daemon connects to it, and that connection may not be closed yet.
                if daemon.is_running() and daemon.num_fds() > before + 2:
                    found.append(f"{daemon.num_fds() - before} descriptors in the daemon")
        for host in self.hosts:
            found += host.scopes() + host.runtime_files()
        found += _dangling_x_sockets(self.hosts, self.ids)
        if len(os.listdir("/proc/self/fd")) > len(self.fds):
            gc.collect()
            found.append(f"descriptors {set(os.listdir('/proc/self/fd')) - self.fds}")
        found += [thread for thread in set(threading.enumerate()) - self.threads if "Pool" not in thread.name]
        return found + list(_tasks() - self.tasks)

    def _stray_processes(self):
        fresh = rig_processes() - self.processes
        for host in self.hosts if fresh else ():
            fresh -= host.daemon_family()
        return fresh
