"""Measures sandboxd beside its peers. Each section gets a user manager of its own; times are in ms."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks import install, report
from benchmarks.results import OURS, Measurement, Row, compare
from tests.rig.host import ROOT

SECTIONS = ("trees", "actions", "lifecycle", "ocr", "tasks", "tools", "large", "interfaces", "fleet")
PEERS = ("cua", "lxh", "playwright", "tesseract")
PAGE = ROOT / "docs/performance.md"

_SECTION_SECONDS = 600
# Root can also keep a section off the network, and away from the machine's displays.
_APART = (
    *("unshare", "--net", "--mount", "sh", "-ec"),
    'ip link set lo up; mount --mkdir=1777 -t tmpfs -o mode=1777 tmpfs /tmp/.X11-unix; exec "$@"',
    "sh",
)


def parse_arguments():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; by default all")
    add("-k", "--rows", default="", metavar="REGEX", help="only the rows whose label matches, in any case")
    add("--peer", action="append", choices=PEERS, help="only this peer; may be repeated")
    add("--no-peers", action="store_true", help="only sandboxd")
    add(
        "--repeats",
        type=int,
        default=20,
        metavar="N",
        help="samples after the first (20); slow rows take fewer",
    )
    add("--json", action="store_true", help="print JSON, with every sample")
    add("--markdown", action="store_true", help="print the tables of docs/performance.md")
    add("--update-docs", action="store_true", help="write the sections' tables into docs/performance.md")
    add(
        "--profile",
        action="store_true",
        help="profile the rows that -k selects, or else those that miss their target",
    )
    add("-v", "--verbose", action="store_true", help="show tracebacks and what the programs print")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"there is no section {min(unknown)!r}; choose from {', '.join(SECTIONS)}")
    if arguments.update_docs and (arguments.rows or arguments.peer or arguments.no_peers):
        parser.error("--update-docs writes whole tables, so it needs every row and peer")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    try:
        re.compile(arguments.rows)
    except re.error as error:
        parser.error(f"--rows is no regular expression: {error}")
    arguments.peers = () if arguments.no_peers else arguments.peer or PEERS
    return arguments


def measure(section, arguments):
    options = {name: getattr(arguments, name) for name in ("repeats", "rows", "peers", "verbose")}
    comparisons = run_section(section, **options, profile=arguments.profile and bool(arguments.rows))
    missed = {
        each.row: each.ours
        for each in comparisons
        if each.met is False and not each.ours.failure and each.row.unit == "ms"
    }
    if arguments.profile and missed and not arguments.rows:
        options |= {"rows": "|".join(f"^{re.escape(row.label)}$" for row in missed), "peers": ()}
        for each in run_section(section, **options, profile=True):
            if each.row in missed:
                missed[each.row].profile = each.ours.profile
    return comparisons


def run_section(section, **options):
    argv = [ROOT / "tests/rig/python", "-m", "benchmarks.run", section, json.dumps(options)]
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        done = subprocess.run(
            ["timeout", "--foreground", str(_SECTION_SECONDS), *(_APART if os.geteuid() == 0 else ()), *argv],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=None if options["verbose"] else log,
        )
        log.seek(0)
        last_words = log.read().strip().rpartition("\n")[2]
    taken = [json.loads(line) for line in done.stdout.splitlines()]
    measurements = [Measurement(**each | {"row": Row(**each["row"])}) for each in taken]
    if done.returncode:
        failure = f"exit status {done.returncode}: {last_words:.200}"
        measurements.append(Measurement(Row(f"The rest of {section}"), OURS, failure=failure))
    return compare(measurements)


def machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.freedesktop_os_release()['PRETTY_NAME']}, "
        f"Python {platform.python_version()}. Load average at the start: {os.getloadavg()[0]:.1f}."
    )


def main():
    arguments = parse_arguments()
    sections = arguments.sections or SECTIONS
    install.install([*arguments.peers, *["profiler"] * arguments.profile])
    results = {"machine": machine(), "sections": {}}
    print(results["machine"], file=sys.stderr)
    wrong = False
    for section in sections:
        began = time.monotonic()
        comparisons = measure(section, arguments)
        seconds = round(time.monotonic() - began)
        results["sections"][section] = {"seconds": seconds, "rows": report.as_data(comparisons)}
        wrong |= any(each.ours and each.ours.failure for each in comparisons)
        if not comparisons:
            continue
        table = report.markdown(comparisons)
        out = sys.stderr if arguments.json or arguments.markdown else sys.stdout
        print(f"\n{report.text(f'{section}, {seconds} s', comparisons)}", file=out, flush=True)
        if arguments.markdown and not arguments.json:
            print(f"### {section}\n\n{table}\n", flush=True)
        if arguments.update_docs:
            page = report.with_block(PAGE.read_text(), "machine", results["machine"])
            PAGE.write_text(report.with_block(page, section, table))
    if arguments.json:
        print(json.dumps(results, indent=1))
    if not any(each["rows"] for each in results["sections"].values()):
        return f"No row matches {arguments.rows!r}."
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
