"""sandboxd and its peers, each behind the same few methods."""

from benchmarks.contenders.cua import Cua
from benchmarks.contenders.lxh import Lxh
from benchmarks.contenders.ours import Sandboxd
from benchmarks.contenders.playwright import Playwright

ON_DESKTOP = (Sandboxd, Cua, Lxh)
IN_BROWSER = (*ON_DESKTOP, Playwright)


def each(run, kinds, rows, work):
    """Calls `work` with each chosen contender in turn, alone on the machine and on a fresh desktop."""
    for kind in chosen(run, kinds) if run.wants(*rows) else ():
        with run.attempt(kind.name, *rows), kind(run) as contender:
            work(contender)


def chosen(run, kinds):
    return [kind for kind in kinds if kind is Sandboxd or kind.name in run.peers]
