"""The tools on small and large inputs. Cost should grow no faster than the job."""

import itertools

from benchmarks import documents
from benchmarks.contenders import Sandboxd
from benchmarks.contenders.ours import ref_of
from benchmarks.meters import until_calm
from benchmarks.probe import Probe
from benchmarks.results import OURS, Row
from benchmarks.run import mentions, require


def measure(run):
    for work, sizes, label, names in (
        (_page, (50, 5000), "Page of {:,} rows", ("tree", "find the last button", "click it by ref")),
        (_sheet, (500, 50_000), "Sheet of {:,} cells", ("tree", "tree at the last row", "find a button")),
        (_text, (1, 100), "{} kB of text", ("tree", "element_info", "by ref", "at the caret", "clipboard")),
        (
            _screen,
            ("1280x800", "3840x2160"),
            "Screen of {}",
            ("screenshot", "point click", "OCR of 360 words"),
        ),
        (_windows, (3, 30), "{} windows", ("list_windows", "desktop tree", "find_element", "focus one")),
    ):
        for size in sizes:
            rows = [Row(f"{label.format(size)}: {name}") for name in names]
            if run.wants(*rows):
                with run.attempt(OURS, *rows), Sandboxd(run, size if work is _screen else None) as ours:
                    work(ours, size, *rows)


def _page(ours, count, tree, find, click):
    run = ours.run
    ours.launch("Rows", documents.chromium(documents.rows_page(run.folder(), count)))
    # Chromium takes seconds to build the tree of a long page.
    until_calm(longest=40)
    run.time(tree, ours.tree, mentions("Edit 12"))
    run.time(find, lambda: ours.find(f"Edit {count}"), mentions(f"| Edit {count} "), fewest=2)
    if not run.wants(click):
        return
    # Two buttons in turn, so that each click changes the title.
    buttons = [(n, ref_of(ours.find(f"Edit {n}"), rf"push button \| Edit {n} ")) for n in (count, count - 1)]
    turns, clicked = itertools.cycle(buttons), []

    def act():
        clicked[:] = next(turns)
        return ours.click_element(clicked[1])

    run.time(click, act, lambda _: ours.call("wait_window", title_contains=f"edited {clicked[0]} "))


def _sheet(ours, count, tree, last_rows, find):
    run = ours.run
    cells = [[f"r{row}c{column}" for column in range(1, 11)] for row in range(1, count // 10 + 1)]
    ours.launch("LibreOffice Calc", documents.calc(run.folder() / "cells.fods", cells))
    run.time(tree, ours.tree, mentions("r2c3"))
    run.time(find, lambda: ours.find("Bold"), mentions("| Bold"))
    ours.call("press_key", combo="ctrl+End")
    ours.call("wait_for", quiet=0.2)
    run.time(last_rows, lambda: ours.call("get_ui_tree", max_nodes=2000), mentions(cells[-1][-1]))


def _text(ours, kilobytes, tree, info, by_ref, at_caret, clipboard):
    run = ours.run
    probe = Probe(run, ours)
    _, view = ours.probe_handles()
    text = documents.prose(kilobytes, 20 * kilobytes, 12)[: 1000 * kilobytes]
    probe.do("fill", text)
    run.time(tree, ours.tree, mentions(text[:20]))
    run.time(info, lambda: ours.call("element_info", ref=view), mentions(text[:20]))
    for row, act in (by_ref, lambda: ours.type_into(view, text)), (at_caret, lambda: ours.type_keys(text)):
        run.time(row, act, lambda _: probe.moment_of("arrived"), lambda: probe.do("expect", text), fewest=1)

    def pasted(_):
        require(probe.do("clipboard") == text, "the app sees another clipboard")

    run.time(clipboard, lambda: ours.call("clipboard", text=text), pasted, lambda: probe.do("copy", "other"))


def _screen(ours, size, screenshot, click, ocr):
    run = ours.run
    probe = Probe(run, ours)
    run.time(click, lambda: ours.click_point(600, 200), lambda _: probe.moment_of("clicked"))
    seeds, shown = itertools.count(), []

    def change():
        seed = next(seeds)
        shown[:] = documents.prose(seed, 30, 12).split()
        probe.do("page", documents.prose(seed, 30, 12))
        probe.do("paint", "paper", 255 - seed % 2 * 20)

    def whole(reply):
        require(reply.images and "{}x{}".format(*reply.json["source_size"]) == size, "not the whole screen")

    run.time(screenshot, lambda: ours.call("screenshot"), whole, change)
    read = lambda: ours.call("get_screen_text", scope="screen")  # noqa: E731
    run.time(ocr, read, lambda reply: mentions(" ".join(shown[-3:]))(reply), change, fewest=2)


def _windows(ours, count, listing, tree, find, focus):
    run = ours.run
    Probe(run, ours).do("open_windows", count - 1)
    last = f"xtra {count - 2}"
    ours.call("wait_window", title_contains=last)
    ours.call("wait_for", quiet=0.2)
    run.time(listing, ours.windows, lambda reply: require(len(reply.json) == count, "windows are missing"))
    run.time(tree, lambda: ours.call("get_ui_tree", scope="desktop"), mentions(last))
    run.time(find, lambda: ours.find("Count"), mentions("| Count"))

    def activate(title):
        return ours.call("manage_window", action="focus", title_contains=title)

    def is_active(_):
        active = [window["title"] for window in ours.windows().json if window.get("active")]
        require(active == ["probe"], f"the active window is {active}")

    run.time(focus, lambda: activate("probe"), is_active, lambda: activate(last))
