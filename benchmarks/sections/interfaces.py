"""MCP, D-Bus, Python, the command line and the DeepSeek Harness plugin, with few and many sandboxes live."""

import asyncio
import itertools
import json
from pathlib import Path

import sandboxd
from benchmarks import install
from benchmarks.contenders import Sandboxd
from benchmarks.meters import Watch, until_calm
from benchmarks.results import OURS, Measurement, Row
from benchmarks.run import require
from sandboxd.daemon import api
from sandboxd.daemon.client import Supervisor, callers_options
from sandboxd.system import bus
from tests.rig.host import SANDBOXD

_COUNTS = (1, 10, 50)
# A command starts Python each time, and a few samples show that well enough.
_COMMAND_SECONDS = 0.7


def measure(run):
    with asyncio.Runner() as loop:
        supervisor = Supervisor(loop.run(_connect(run.host.bus_address())))
        options = callers_options("bench", run.host.env) | {"Workspace": str(run.host.cwd)}
        live = 0
        for count in _COUNTS:
            for number in range(live, count):
                loop.run(supervisor.create(f"live-{number}", options))
            live = count
            until_calm()

            def row(name, count=count):
                return Row(f"{name}, {count} live")

            _mcp(run, row)
            _dbus(run, row, count, loop, supervisor, options)
            _python(run, row)
            _commands(run, row, count)
            _plugin(run, row)


async def _connect(address):
    return await bus.connect(address)


def _mcp(run, row):
    call = row("MCP list_windows")
    if run.wants(call):
        with run.attempt(OURS, call), Sandboxd(run) as ours:
            ours.client = run.host.connect("--sandbox", "live-0")
            ours.callback(ours.client.close)
            run.time(call, ours.windows, lambda reply: require(reply.json == [], "windows from nowhere"))


def _dbus(run, row, count, loop, supervisor, options):
    def listed():
        return loop.run(supervisor.call(api.MANAGER_PATH, api.MANAGER, "ListSandboxes"))[0]

    def counts(wanted):
        return lambda found: require(len(found) == wanted, f"{len(found)} sandboxes, not {wanted}")

    def create_and_terminate():
        with Watch() as create:
            loop.run(supervisor.create("extra", options))
        counts(count + 1)(listed())
        with Watch() as terminate:
            loop.run(supervisor.terminate("extra"))
        counts(count)(listed())
        return create, terminate

    run.time(row("D-Bus ListSandboxes"), listed, counts(count))
    run.time(row("D-Bus GetManagedObjects"), lambda: loop.run(supervisor.sandboxes()), counts(count))
    rows = row("D-Bus CreateSandbox"), row("D-Bus TerminateSandbox")
    run.sample(rows, OURS, create_and_terminate, seconds=1)


def _python(run, row):
    def life():
        with Watch() as opening:
            box = sandboxd.Sandbox(workspace=run.host.cwd)
        with box:
            with Watch() as call:
                windows = box.list_windows()
            require(windows == "[]", "windows from nowhere")
            name = box.name
            with Watch() as closing:
                box.close()
        require(name not in run.host.sandboxes(), "the sandbox is left")
        return opening, call, closing

    rows = row("Python Sandbox()"), row("Python, its first call"), row("Python close()")
    run.sample(rows, OURS, life, seconds=1)


def _commands(run, row, count):
    pictures = (run.host.cwd / f"{count}-{number}.png" for number in itertools.count())

    def command(name, check, *arguments):
        def act():
            return run.host.cli(name, *arguments).stdout

        def checked(out):
            require(check(out), f"it printed {out!r:.100}")

        run.time(row(f"sandboxd {name}"), act, checked, seconds=_COMMAND_SECONDS)

    def create_and_stop():
        with Watch() as create:
            run.host.cli("create", "extra")
        with Watch() as stop:
            run.host.cli("stop", "extra")
        return create, stop

    def screenshot():
        run.host.cli("screenshot", "live-0", "-o", picture := next(pictures))
        return picture

    command("list", lambda out: len(json.loads(out)) == count, "--json")
    if count != _COUNTS[1]:
        command("status", lambda out: json.loads(out)["name"] == "live-0", "live-0", "--json")
        command("call", lambda out: "1600" in out, "live-0", "get_screen_layout")
        command("exec", lambda out: out.startswith(":"), "live-0", "--", "printenv", "DISPLAY")
        command("run", lambda out: out.startswith(":"), "--", "printenv", "DISPLAY")
        run.time(
            row("sandboxd screenshot"),
            screenshot,
            lambda picture: require(picture.read_bytes().startswith(b"\x89PNG"), "no PNG"),
            seconds=_COMMAND_SECONDS,
        )
        rows = row("sandboxd create"), row("sandboxd stop")
        run.sample(rows, OURS, create_and_stop, seconds=_COMMAND_SECONDS)


def _plugin(run, row):
    rows = {
        "first": row("Plugin, a new session's first call"),
        "later": row("Plugin, a turn with list_windows"),
        "end": row("Plugin, closing a session"),
    }
    if run.wants(*rows.values()):
        with run.attempt(OURS, *rows.values()):
            script = Path(__file__).parents[1] / "plugin.mjs"
            taken = json.loads(run.host.run(install.NODE, script, SANDBOXD, str(min(run.repeats, 8))).stdout)
            for name, (first, *repeats) in taken.items():
                run.report(Measurement(rows[name], OURS, first, repeats))
