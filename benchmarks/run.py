"""Takes the samples of one section, inside its own user manager, and prints each measurement as JSON."""

import contextlib
import dataclasses
import importlib
import json
import os
import re
import statistics
import sys
import tempfile
import time
import traceback
import unittest.mock
from pathlib import Path

from benchmarks.meters import Watch
from benchmarks.profiling import Profile
from benchmarks.results import OURS, Measurement, Row
from tests.rig.host import OFFLINE, Host

SCREEN = (1600, 1000)
_SESSION = ("HOME", "USER", "LOGNAME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "DBUS_SESSION_BUS_ADDRESS")


class Wrong(Exception):
    """The work was not done, or not done right."""


def require(holds, fault):
    if not holds:
        raise Wrong(fault)


def mentions(*texts):
    """A check that a reply has each of these."""

    def check(reply):
        for text in texts:
            require(text in reply.text, f"no {text!r} in {reply.text!r:.120}")

    return check


class Run:
    def __init__(self, out, repeats, rows, peers, verbose, profile):
        self.repeats = repeats
        self.peers = peers
        self._out = out
        self._rows = re.compile(rows, re.IGNORECASE)
        self._verbose = verbose
        self._profile = profile
        self._reported = set()
        self.plain_env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"} | OFFLINE
        session = {name: os.environ[name] for name in _SESSION}
        self.host = Host(
            self.plain_env | session | {"SANDBOXD_SCREEN": "{}x{}".format(*SCREEN)}, systemd=True
        )
        self.host.cwd = self.folder()
        self.host.install_units()
        self.host.bus_address()

    def folder(self):
        return Path(tempfile.mkdtemp(prefix="", dir=os.environ["HOME"]))

    def wants(self, *rows):
        return any(self._rows.search(row.label) for row in rows)

    def report(self, measurement):
        if self._awaits(measurement.row, measurement.who):
            self._print(measurement)

    def _awaits(self, row, who):
        return self.wants(row) and (row, who) not in self._reported

    def _print(self, measurement):
        self._reported.add((measurement.row, measurement.who))
        print(json.dumps(dataclasses.asdict(measurement)), file=self._out, flush=True)

    @contextlib.contextmanager
    def attempt(self, who, *rows):
        """An exception fails those of the rows that have no measurement yet, and the run goes on."""
        try:
            yield
        except Exception as error:
            if self._verbose:
                traceback.print_exc()
            failure = " ".join(str(error).split())[:200] or type(error).__name__
            open_rows = [row for row in rows if self._awaits(row, who)]
            for row in open_rows or [Row("Between rows")]:
                self._print(Measurement(row, who, failure=failure))

    def sample(self, rows, who, take, fewest=3, seconds=1.5):
        """Calls `take` once and then repeatedly. It returns a Watch or a number for each of the rows.

        Once it has the `fewest` repeats it stops after `seconds`, so slow work does not set the run's length.
        """
        if not self.wants(*rows):
            return
        with self.attempt(who, *rows):
            taken = [take()]
            deadline = time.monotonic() + seconds
            while len(taken) <= self.repeats and (len(taken) <= fewest or time.monotonic() < deadline):
                taken.append(take())
            columns = zip(rows, zip(*taken, strict=True), strict=True)
            measurements = [_summarise(row, who, column) for row, column in columns]
            if self._profile and who == OURS:
                profiled = next(each for each in measurements if self.wants(each.row))
                profiled.profile = self._profile_of(take, len(taken) - 1)
            for each in measurements:
                self.report(each)

    def _profile_of(self, take, times):
        """Takes samples of its own, since the profiler slows them."""
        profile = Profile(self)
        with unittest.mock.patch.object(Watch, "around", profile.recording):
            for _ in range(times):
                take()
        return profile.text(times)

    def time(self, row, act, check=None, before=None, who=OURS, **options):
        """Times `act`. `before` prepares each sample and `check` is given each result; neither is timed."""

        def take():
            if before:
                before()
            with Watch() as watch:
                result = act()
            watch.reply_bytes = getattr(result, "size", None)
            if check:
                check(result)
            return [watch]

        self.sample([row], who, take, **options)


def _summarise(row, who, column):
    if not isinstance(column[0], Watch):
        return Measurement(row, who, column[0], list(column[1:]))
    first, *repeats = (watch.ms for watch in column)
    cpu_ms = statistics.median(watch.cpu_ms for watch in column[1:] or column)
    return Measurement(row, who, first, repeats, cpu_ms, column[-1].reply_bytes)


def main(section, options):
    # What the programs under test print must not mix with the measurements.
    with os.fdopen(os.dup(1), "w") as out:
        os.dup2(2, 1)
        importlib.import_module(f"benchmarks.sections.{section}").measure(Run(out, **json.loads(options)))


if __name__ == "__main__":
    main(*sys.argv[1:])
