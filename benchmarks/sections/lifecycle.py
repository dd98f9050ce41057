"""Starting a server, making and reclaiming desktops, and what idle ones cost."""

import copy
import time

import psutil

from benchmarks import contenders
from benchmarks.contenders import Lxh, Sandboxd
from benchmarks.meters import Watch, cpu_ms, pss_mib, until, until_calm
from benchmarks.results import OURS, Measurement, Row
from benchmarks.run import require
from tests.rig.host import alive

_IDLE_COUNT = 20
_IDLE_SECONDS = 3

SPAWN = Row("Spawn to tools/list", 8, against="cua")
COLD = Row("Spawn to tools/list, daemon not running")
FIRST_SHOT = Row("New session to first screenshot, 1280x800", 1 / 1.5)
WHOLE_LIFE = Row("Create, screenshot, fully reclaimed", 20)
MEMORY = Row(f"PSS per idle desktop at {_IDLE_COUNT}, daemon included", 2, at_most=45, unit="MiB")
IDLE = Row(f"CPU of {_IDLE_COUNT} idle desktops and the daemon", at_most=1, unit="ms/s")
IDLE_DAEMON = Row("CPU of the daemon with no desktop", at_most=1, unit="ms/s")


def measure(run):
    contenders.each(run, contenders.IN_BROWSER, [SPAWN], _spawn)
    contenders.each(run, [Sandboxd], [COLD], _cold_start)
    contenders.each(run, [Sandboxd, Lxh], [FIRST_SHOT, WHOLE_LIFE], _life)
    contenders.each(run, [Sandboxd, Lxh], [MEMORY, IDLE], _idle)
    contenders.each(run, [Sandboxd], [IDLE_DAEMON], lambda _: _idle_cpu(run, IDLE_DAEMON, OURS))


def _list_tools(contender):
    with Watch() as watch:
        client = contender.connect()
        reply = client.request("tools/list")
    client.close()
    require(reply.result["tools"], "no tools")
    watch.reply_bytes = reply.size
    return [watch]


def _spawn(contender):
    contender.run.sample([SPAWN], contender.name, lambda: _list_tools(contender))


def _cold_start(contender):
    def take():
        contender.run.host.stop_daemon()
        return _list_tools(contender)

    contender.client.close()
    contender.run.sample([COLD], OURS, take)


def _life(contender):
    def take():
        contender.settle()
        with Watch() as shot:
            contender.open_desktop()
        parts = contender.desktop_processes()
        require(any(part.name() == "Xvfb" for part in parts), "the desktop has no X server")
        with Watch() as end:
            contender.client.close()
            until(lambda: not any(map(alive, parts)) and not contender.desktop_files(), "the desktop is left")
        whole = copy.copy(shot)
        whole.ms += end.ms
        whole.cpu_ms += end.cpu_ms
        return shot, whole

    contender.client.close()
    contender.run.sample([FIRST_SHOT, WHOLE_LIFE], contender.name, take)


def _idle(contender):
    run = contender.run
    contender.client.close()
    relays = []
    for _ in range(_IDLE_COUNT):
        contender.open_desktop()
        relays.append(psutil.Process(contender.client.process.pid))
    until_calm()
    parts = contender.desktop_processes()
    servers = [part for part in parts if part.name() == "Xvfb"]
    require(len(servers) == _IDLE_COUNT, f"{len(servers)} desktops are left of {_IDLE_COUNT}")
    memory = pss_mib({*parts, *relays, *contender.daemon_processes()})
    run.report(Measurement(MEMORY, contender.name, memory / _IDLE_COUNT))
    _idle_cpu(run, IDLE, contender.name)


def _idle_cpu(run, row, who):
    if run.wants(row):
        until_calm()
        before = cpu_ms()
        time.sleep(_IDLE_SECONDS)
        run.report(Measurement(row, who, (cpu_ms() - before) / _IDLE_SECONDS))
