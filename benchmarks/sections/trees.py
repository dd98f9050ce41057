"""Reading and searching accessibility trees."""

import itertools

from benchmarks import contenders, documents
from benchmarks.probe import Probe
from benchmarks.results import OURS, Row
from benchmarks.run import mentions

FACTORY = Row("Tree, gtk3-widget-factory", 3)
MOUSEPAD = Row("Tree, mousepad", 3)
CALC = Row("Tree, Calc, ours with its cells", 2)
PAGE = Row("Tree, Chromium page of 500 rows", 6, against="cua")
FIND = Row("Find the button in row 500", 2, against="playwright")
CHANGED = Row("Tree, after the app changed by itself")


def measure(run):
    def tree(row, title, argv, *shown):
        def work(contender):
            contender.launch(title, argv)
            run.time(row, contender.tree, mentions(*shown), who=contender.name)

        contenders.each(run, contenders.ON_DESKTOP, [row], work)

    def sheet(contender):
        cells = [("Item", "Count"), ("Quince", 12), ("Medlar", 30)]
        contender.launch("LibreOffice Calc", documents.calc(run.folder() / "fruit.fods", cells))
        shown = ("Quince", "Medlar") if contender.name == OURS else ()
        run.time(CALC, contender.tree, mentions("Bold", *shown), who=contender.name)

    def page(contender):
        contender.launch("Rows", documents.chromium(documents.rows_page(run.folder(), 500)))
        options = {"who": contender.name, "fewest": 1}
        run.time(PAGE, contender.tree, mentions("Edit 12"), **options)
        run.time(FIND, lambda: contender.find("Edit 500"), _has_button, **options)

    def changed(contender):
        probe = Probe(run, contender)
        numbers, said = itertools.count(1000), []

        def change():
            said.append(f"Status {next(numbers)}")
            probe.do("say", said[-1])

        run.time(CHANGED, contender.tree, lambda reply: mentions(said[-1])(reply), change, contender.name)

    tree(FACTORY, "gtk3-widget-factory", ["gtk3-widget-factory"], "togglebutton", "checkbutton")
    tree(MOUSEPAD, "Mousepad", ["mousepad", "--disable-server"], "File", "Help")
    contenders.each(run, contenders.ON_DESKTOP, [CALC], sheet)
    contenders.each(run, contenders.IN_BROWSER, [PAGE, FIND], page)
    contenders.each(run, contenders.ON_DESKTOP, [CHANGED], changed)


def _has_button(reply):
    """A reply may quote the query, so the name counts only beside a role."""
    mentions('"Edit 500"' if '"Edit 500"' in reply.text else "| Edit 500", "button")(reply)
