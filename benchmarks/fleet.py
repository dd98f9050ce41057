"""The Python API and Ray: the cost of a call, and throughput by number of desktops.

tests/rig/python -m benchmarks.fleet [--sizes 1,10,50] [--no-ray] [--json]
"""

import argparse
import asyncio
import contextlib
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time

import psutil

import sandboxd
from benchmarks.meters import Watch, pss_mib, until_calm
from sandboxd.daemon.client import Supervisor
from tests.fleet.cluster import Cluster

ROUNDS = 5
CALLS = 200


class Rows(dict):
    def add(self, label, unit, value, note=""):
        self.setdefault(label, {"unit": unit, "samples": [], "note": note})["samples"].append(value)


async def sandboxes():
    async with Supervisor.connect() as supervisor:
        return await supervisor.sandboxes()


async def median_ms(call):
    times = []
    for _ in range(CALLS):
        began = time.perf_counter()
        if asyncio.iscoroutine(reply := call()):
            reply = await reply
        times.append((time.perf_counter() - began) * 1000)
        assert "1280" in reply, reply
    return statistics.median(times)


async def overhead(rows):
    """Against the least that a client can do: write prepared bytes to the same socket, and read a line."""
    async with sandboxd.AsyncSandbox() as box:
        (path,) = (each["McpSocket"] for each in await sandboxes() if each["Name"] == box.name)
        with sandboxd.Sandbox.attach(box.name) as same, socket.socket(socket.AF_UNIX) as bare:
            bare.connect(path)
            replies = bare.makefile()

            def exchange(method, params):
                line = (
                    json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
                    + b"\n"
                )
                return lambda: bare.sendall(line) or replies.readline()

            client = {"name": "bare", "version": "1"}
            exchange(
                "initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
            )()
            bare.sendall(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
            for _ in range(ROUNDS):
                floor = await median_ms(exchange("tools/call", {"name": "get_screen_layout"}))
                rows.add("A call on the bare socket", "ms", floor)
                for kind, api in (("Sandbox", same), ("AsyncSandbox", box)):
                    rows.add(f"{kind} adds to a call", "ms", await median_ms(api.get_screen_layout) - floor)
            replies.close()


async def throughput(rows, kind, size, where, with_cpu):
    label = f"{where}, {size} desktop{'s' * (size > 1)}"
    with Watch() as starting:
        boxes = await asyncio.gather(*(kind() for _ in range(size)))
    rows.add(f"Sandboxes a second, {label}", "1/s", size / starting.ms * 1000, "all started at once")
    await asyncio.gather(*(box.clipboard(text=box.name) for box in boxes))
    await asyncio.to_thread(until_calm)
    each = max(CALLS // size, 10)

    async def work(box):
        for _ in range(each):
            assert await box.clipboard() == box.name

    for _ in range(3):
        with Watch() as calling:
            await asyncio.gather(*map(work, boxes))
        rows.add(
            f"Calls a second, {label}", "1/s", size * each / calling.ms * 1000, "one in flight a desktop"
        )
    if with_cpu:
        rows.add(f"CPU to start a desktop, {where}", "ms", starting.cpu_ms / size, f"mean of {size}")
        rows.add(f"CPU of a small call, {where}", "ms", calling.cpu_ms / size / each, f"mean of {size}")
    return boxes


async def costs(rows, boxes):
    """What docs/fleet.md sizes a fleet by. Memory is each desktop's share while all of them run."""
    count, note = len(boxes), f"mean of {len(boxes)}"

    async def memory(label):
        await asyncio.to_thread(until_calm)
        keepers = [psutil.Process(each["Keeper"]) for each in await sandboxes()]
        family = [process for keeper in keepers for process in (keeper, *keeper.children(recursive=True))]
        rows.add(label, "MiB", pss_mib(family) / count, note)

    async def cpu(label, work, times=1):
        with Watch() as watch:
            for _ in range(times):
                await asyncio.gather(*map(work, boxes))
        rows.add(label, "ms", watch.cpu_ms / count / times, note)

    async def step(box):
        await box.type_text("step ")
        assert "step" in await box.get_ui_tree()
        await box.screenshot()

    await memory("PSS of an empty desktop")
    await cpu("CPU to launch an editor", lambda box: box.launch_app("mousepad", settle=120))
    await cpu("CPU of a step: type, tree, screenshot", step, times=3)
    await memory("PSS of a desktop with an editor")
    # An editor's caret blinks for ten seconds, so this is the costly kind of idle.
    await cpu("CPU of an idle second", lambda _: asyncio.sleep(1), times=2)


async def close(boxes):
    await asyncio.gather(*(box.close() for box in boxes))
    assert not await sandboxes()


async def locally(rows, sizes):
    await overhead(rows)
    for size in sizes:
        boxes = await throughput(rows, sandboxd.AsyncSandbox, size, "local", size == max(sizes))
        if size == max(sizes):
            await costs(rows, boxes)
        await close(boxes)


async def as_driver(rows, sizes):
    import ray

    from sandboxd.ray import AsyncSandbox, Pool

    ray.init(log_to_driver=False)
    pool = Pool(min(max(sizes), 10))
    for repeat in range(2):
        with Watch() as mapping:
            assert pool.map(lambda box, _: box.list_windows(), range(20), progress=False) == ["[]"] * 20
        if repeat:
            rows.add("Sandboxes a second, Ray pool", "1/s", 20 / mapping.ms * 1000, "start, one call, stop")
            rows.add("CPU of an empty task, Ray pool", "ms", mapping.cpu_ms / 20)
    for size in sizes:
        boxes = await throughput(rows, AsyncSandbox, size, "Ray", size == max(sizes))
        if size == max(sizes):
            actors = [each for each in psutil.process_iter() if "_Holder" in " ".join(each.cmdline())]
            rows.add("PSS of a Ray worker", "MiB", pss_mib(actors) / len(actors), f"mean of {len(actors)}")
        await close(boxes)


def through_ray(sizes):
    """One node, with room for every desktop."""
    with Cluster() as cluster:
        here = {"env": dict(os.environ), "cwd": os.getcwd()}
        cluster.add_node(f"--num-cpus={max(sizes) // 4 + 3}", f"--memory={(max(sizes) + 10) << 30}", **here)
        argv = ("-m", "benchmarks.fleet", "--driver", "--json", f"--sizes={','.join(map(str, sizes))}")
        driver = cluster.start(sys.executable, *argv, stdout=subprocess.PIPE, **here)
        output = driver.communicate(timeout=900)[0]
        assert driver.returncode == 0
        # Ray prints its own warnings there too.
        return json.loads(next(line for line in output.splitlines() if line.startswith("{")))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="1,10,50", help="numbers of desktops")
    parser.add_argument("--no-ray", action="store_true")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--driver", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    sizes = sorted(set(map(int, given.sizes.split(","))))
    rows = Rows()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        asyncio.run((as_driver if given.driver else locally)(rows, sizes))
        if not (given.driver or given.no_ray):
            rows |= through_ray(sizes)
    if given.json:
        print(json.dumps(rows))
        return
    for label, row in rows.items():
        print(f"{label:48} {statistics.median(row['samples']):9.2f} {row['unit']:4} {row['note']}")


if __name__ == "__main__":
    main()
