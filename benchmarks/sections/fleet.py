"""Many desktops at once, from benchmarks/fleet.py."""

import json
import subprocess
import sys

from benchmarks.results import OURS, Measurement, Row


def measure(run):
    argv = [sys.executable, "-m", "benchmarks.fleet", "--json"]
    for label, taken in json.loads(subprocess.run(argv, stdout=subprocess.PIPE, check=True).stdout).items():
        samples = taken["samples"]
        first, repeats = (samples[0], []) if len(samples) == 1 else (None, samples)
        run.report(Measurement(Row(label, unit=taken["unit"]), OURS, first, repeats, note=taken.get("note", "")))
