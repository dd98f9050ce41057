"""The Python API and Ray: the cost of a call and of a desktop, and throughput by number of desktops."""

import asyncio
import contextlib
import functools
import json
import os
import subprocess
import sys

import sandboxd
from benchmarks import fleet
from benchmarks.results import OURS, Measurement, Row
from benchmarks.run import require
from tests.fleet.cluster import Cluster


def measure(run):
    if run.wants(*(rows := (fleet.BARE, fleet.SYNC, fleet.ASYNC))):
        with run.attempt(OURS, *rows):
            asyncio.run(fleet.overhead(run.report))

    costs = functools.partial(fleet.costs, daemon=run.host.daemon())
    for size, rows in _wanted(run, "local", fleet.COSTS).items():
        with run.attempt(OURS, *rows), contextlib.chdir(run.folder()):
            asyncio.run(fleet.throughput(run.report, sandboxd.AsyncSandbox, "local", size, costs))

    if wanted := _wanted(run, "Ray", (fleet.WORKER, fleet.POOL, fleet.POOL_CPU)):
        with run.attempt(OURS, *(row for rows in wanted.values() for row in rows)):
            _through_ray(run, list(wanted))


def _wanted(run, where, costs):
    """The rows of each size that has one that was asked for."""
    by_size = {size: fleet.rates(where, size) for size in fleet.SIZES}
    by_size[fleet.COSTED] += [*fleet.cpu_rows(where), *costs]
    return {size: rows for size, rows in by_size.items() if run.wants(*rows)}


def _through_ray(run, sizes):
    """One node, with room for every desktop."""
    here = {"env": dict(os.environ), "cwd": run.folder()}
    with Cluster() as cluster:
        cluster.add_node(f"--num-cpus={max(sizes) // 4 + 1}", f"--memory={max(sizes) << 30}", **here)
        driver = cluster.start(sys.executable, "-m", fleet.__name__, *sizes, stdout=subprocess.PIPE, **here)
        # Ray prints its own warnings there too.
        for taken in (json.loads(line) for line in driver.stdout if line.startswith("{")):
            run.report(Measurement(**taken | {"row": Row(**taken["row"])}))
        require(driver.wait() == 0, "the Ray driver failed")
