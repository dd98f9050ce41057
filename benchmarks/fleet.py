"""Many desktops from Python, local and through Ray. Run as a module, it is the Ray driver of the section."""

import asyncio
import dataclasses
import json
import socket
import statistics
import sys
import time

import psutil

import sandboxd
from benchmarks.meters import Watch, pss_mib, until_calm
from benchmarks.results import OURS, Measurement, Row
from sandboxd.daemon.client import Supervisor

SIZES = (1, 10, 50)
COSTED = 10
"""The number of desktops at which the cost of one is taken."""
_CALLS = 200
_TASKS = 100

BARE = Row("A call on the bare socket")
SYNC = Row("Sandbox adds to a call", at_most=1)
ASYNC = Row("AsyncSandbox adds to a call", at_most=1)

EMPTY = Row("PSS of an empty desktop", unit="MiB")
EDITOR = Row("PSS of a desktop with an editor", unit="MiB")
LAUNCH = Row("CPU to launch an editor")
STEP = Row("CPU of a step: type, tree, screenshot")
DAEMONS_STEP = Row("CPU of a step, the daemon's part")
COSTS = (EMPTY, EDITOR, LAUNCH, STEP, DAEMONS_STEP)

WORKER = Row("PSS of a Ray worker", unit="MiB")
POOL = Row("Sandboxes a second, Ray pool", unit="1/s")
POOL_CPU = Row("CPU of an empty task, Ray pool")


def rates(where, size):
    label = f"{where}, {size} desktop{'s' * (size > 1)}"
    return [Row(f"{what} a second, {label}", unit="1/s") for what in ("Sandboxes", "Calls")]


def cpu_rows(where):
    return [
        Row(f"CPU {what}, {where}") for what in ("to start a desktop", "of a small call", "of an idle second")
    ]


def _taken(row, *samples, note=""):
    return Measurement(row, OURS, samples[0], list(samples[1:]), note=note)


async def _sandboxes():
    async with Supervisor.connect() as supervisor:
        return await supervisor.sandboxes()


async def _ms(call):
    began = time.perf_counter()
    if asyncio.iscoroutine(reply := call()):
        reply = await reply
    spent = time.perf_counter() - began
    assert "1280" in reply, reply
    return spent * 1000


async def overhead(report):
    """Against the least that a client can do: write prepared bytes to the same socket, and read a line."""
    async with sandboxd.AsyncSandbox() as box:
        (path,) = (each["McpSocket"] for each in await _sandboxes())
        with (
            sandboxd.Sandbox.attach(box.name) as same,
            socket.socket(socket.AF_UNIX) as bare,
            bare.makefile() as replies,
        ):

            def exchange(method, **params):
                message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
                line = f"{json.dumps(message)}\n".encode()
                return lambda: bare.sendall(line) or replies.readline()

            bare.connect(path)
            client = {"name": "bare", "version": "1"}
            exchange("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)()
            bare.sendall(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
            ways = (
                exchange("tools/call", name="get_screen_layout"),
                same.get_screen_layout,
                box.get_screen_layout,
            )
            rounds = []
            for _ in range(6):
                # In turn, so that a change in the machine's load falls on all three.
                turns = [[await _ms(way) for way in ways] for _ in range(_CALLS)]
                floor, *others = map(statistics.median, zip(*turns, strict=True))
                rounds.append((floor, *(each - floor for each in others)))
    for row, samples in zip((BARE, SYNC, ASYNC), zip(*rounds, strict=True), strict=True):
        report(_taken(row, *samples, note=f"each sample is the median of {_CALLS} calls"))


async def throughput(report, kind, where, size, then=None):
    """`then` is given the desktops while they still run."""
    starts, calls = rates(where, size)
    with Watch() as starting:
        boxes = await asyncio.gather(*(kind() for _ in range(size)))
    try:
        report(_taken(starts, size / starting.ms * 1000, note="all started at once"))
        await asyncio.gather(*(box.clipboard(text=box.name) for box in boxes))
        await asyncio.to_thread(until_calm)
        each = max(_CALLS // size, 10)

        async def work(box):
            for _ in range(each):
                assert await box.clipboard() == box.name

        samples = []
        for _ in range(4):
            with Watch() as calling:
                await asyncio.gather(*map(work, boxes))
            samples.append(size * each / calling.ms * 1000)
        report(_taken(calls, *samples, note="clipboard reads, one in flight for each desktop"))
        if size == COSTED:
            with Watch() as idling:
                await asyncio.sleep(2)
            spent = (starting.cpu_ms, calling.cpu_ms / each, idling.cpu_ms / idling.ms * 1000)
            for row, total in zip(cpu_rows(where), spent, strict=True):
                report(_share(row, total))
            await then(report, boxes)
    finally:
        await asyncio.gather(*(box.close() for box in boxes))
    assert not await _sandboxes()


def _share(row, total):
    return _taken(row, total / COSTED, note=f"mean of {COSTED} desktops that run together")


async def costs(report, boxes, daemon):
    """What docs/fleet.md sizes a fleet by."""

    async def memory(row):
        await asyncio.to_thread(until_calm)
        keepers = [psutil.Process(each["Keeper"]) for each in await _sandboxes()]
        report(_share(row, pss_mib(each for keeper in keepers for each in (keeper, *keeper.children(True)))))

    async def steps(box):
        for count in range(1, times + 1):
            await box.type_text("step ")
            assert (await box.get_ui_tree()).count("step") >= count
            await box.screenshot()

    await memory(EMPTY)
    with Watch() as launching:
        await asyncio.gather(*(box.launch_app("mousepad", settle=120) for box in boxes))
    report(_share(LAUNCH, launching.cpu_ms))
    await asyncio.to_thread(until_calm)
    times, before = 5, sum(daemon.cpu_times()[:2])
    with Watch() as stepping:
        await asyncio.gather(*map(steps, boxes))
    report(_share(STEP, stepping.cpu_ms / times))
    report(_share(DAEMONS_STEP, (sum(daemon.cpu_times()[:2]) - before) * 1000 / times))
    await memory(EDITOR)


async def _ray_costs(report, _boxes):
    actors = [
        each for each in psutil.process_iter(["cmdline"]) if "_Holder" in " ".join(each.info["cmdline"] or ())
    ]
    assert len(actors) == COSTED
    report(_share(WORKER, pss_mib(actors)))


def _drive(sizes):
    import ray

    from sandboxd.ray import AsyncSandbox, Pool

    def report(measurement):
        print(json.dumps(dataclasses.asdict(measurement)), flush=True)

    ray.init(log_to_driver=False)
    for size in sizes:
        asyncio.run(throughput(report, AsyncSandbox, "Ray", size, _ray_costs))
    if COSTED in sizes:
        with Watch() as watch:
            seen = Pool(COSTED).map(lambda box, _: box.list_windows(), range(_TASKS), progress=False)
        assert seen == ["[]"] * _TASKS
        note = f"{_TASKS} times start, one call and stop, {COSTED} at a time, with the start of Ray's workers"
        report(_taken(POOL, _TASKS / watch.ms * 1000, note=note))
        report(_taken(POOL_CPU, watch.cpu_ms / _TASKS, note=note))


if __name__ == "__main__":
    _drive(list(map(int, sys.argv[1:])))
