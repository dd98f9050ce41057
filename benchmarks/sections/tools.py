"""Every tool that has no row beside a peer, on a small app."""

import itertools
import shlex
import time

from benchmarks.contenders import Sandboxd
from benchmarks.contenders.ours import ref_of
from benchmarks.probe import Probe
from benchmarks.results import OURS, Row
from benchmarks.run import mentions, require

# Longer than a toolkit's double-click time.
_BETWEEN_DOUBLE_CLICKS = 0.45


def measure(run):
    for work in _reads, _actions, _windows:
        with run.attempt(OURS), Sandboxd(run) as ours:
            work(ours, Probe(run, ours))


def _reads(ours, probe):
    button, _ = ours.probe_handles()
    ours.time("get_screen_layout", "get_screen_layout", mentions("1600"))
    ours.time("find_element", "find_element", mentions("| Count"), text="Count")
    ours.time("element_info", "element_info", mentions("| Count"), ref=button)
    ours.time("get_ui_tree, whole desktop", "get_ui_tree", mentions("Count"), scope="desktop")
    numbers = itertools.count()

    def change():
        probe.do("say", f"Step {next(numbers)}")

    ours.time("get_ui_tree, diff", "get_ui_tree", mentions("Step"), change, diff=True)
    ours.time("screenshot, scaled to 1280", "screenshot", has_image, change)
    ours.time("screenshot, with marks", "screenshot", has_image, change, marks=True)
    ours.time("wait_for, already there", "wait_for", mentions("Count"), text="Count")
    ours.time("wait_window, already there", "wait_window", mentions("probe"), title_contains="probe")


def _actions(ours, probe):
    run = ours.run
    amount = ref_of(ours.tree(), r"spin button \| Amount")

    def reported(*events, value=None):
        return lambda _: [probe.moment_of(event, value) for event in events]

    def pause():
        time.sleep(_BETWEEN_DOUBLE_CLICKS)

    ours.time("click, by text", "click", reported("clicked"), text="Count")
    ours.time("click, with observe=diff", "click", reported("clicked"), text="Count", observe="diff")
    ours.time("click, with expect", "click", reported("clicked"), x=800, y=260, expect="Count")
    ours.time("double_click", "double_click", reported("clicked", "clicked"), pause, x=800, y=250)
    ours.time("get_last_click_image", "get_last_click_image", has_image, lambda: ours.click_point(800, 250))
    ours.time("scroll", "scroll", reported("scrolled"), lambda: probe.do("expect", ""), x=800, y=700)
    ends = {"from_x": 100, "from_y": 700, "to_x": 900, "to_y": 750}
    ours.time("drag", "drag", reported("released", value=900), **ends)
    ours.time("press_key", "press_key", reported("F5"), lambda: probe.do("expect", ""), combo="F5")
    han = "".join(map(chr, range(0x4E00, 0x4E64)))
    ours.time(
        "type_text, 100 Han", "type_text", reported("arrived"), lambda: probe.do("expect", han), text=han
    )
    steps = [{"op": "click", "text": "Count"}] * 10
    ours.time("act_sequence, 10 clicks", "act_sequence", reported(*["clicked"] * 10), steps=steps)

    values = itertools.count(1)

    def set_value():
        value = next(values)
        reply = ours.call("set_value", ref=amount, value=value)
        probe.moment_of("amount", value)
        return reply

    def pasted(_):
        require(probe.do("clipboard") == "a line", "the app sees another clipboard")

    run.time(Row("set_value"), set_value)
    ours.time("clipboard, set", "clipboard", pasted, lambda: probe.do("copy", "other"), text="a line")
    ours.time("clipboard, get", "clipboard", mentions("copied"), lambda: probe.do("copy", "copied"))


def _windows(ours, _probe):
    def rectangle():
        return [ours.windows().json[0][side] for side in "wh"]

    def resized(_):
        require(rectangle() == [700, 500], f"the window is {rectangle()}")

    def maximize():
        ours.call("manage_window", action="maximize")

    def close_terminal():
        if "bench-term" in ours.windows().text:
            ours.call("manage_window", action="close", title_contains="bench-term")

    ours.time("manage_window, resize", "manage_window", resized, maximize, action="resize", w=700, h=500)
    command = shlex.join(["xterm", "-T", "bench-term", "-e", "cat"])
    ours.time(
        "launch_app, xterm", "launch_app", mentions('"title":"bench-term"'), close_terminal, command=command
    )


def has_image(reply):
    require(reply.images, "no picture")
