"""What is measured, and how a measurement is judged."""

import math
import statistics
from dataclasses import dataclass, field

OURS = "sandboxd"


@dataclass(frozen=True)
class Row:
    """A piece of work. In a row that has a target, less is better."""

    label: str
    ratio: float | None = None
    """The target for a peer's median divided by ours."""
    against: str | None = None
    """The peer of that ratio. By default the best one that got the work right."""
    at_most: float | None = None
    """The target for our own median."""
    unit: str = "ms"


@dataclass
class Measurement:
    row: Row
    who: str
    first: float | None = None
    repeats: list[float] = field(default_factory=list)
    cpu_ms: float | None = None
    reply_bytes: int | None = None
    note: str = ""
    failure: str = ""
    profile: str = ""

    @property
    def median(self):
        if self.failure:
            return None
        return statistics.median(self.repeats) if self.repeats else self.first

    @property
    def p95(self):
        """By nearest rank, so with fewer than 20 repeats it is the slowest."""
        if self.failure or not self.repeats:
            return None
        return sorted(self.repeats)[math.ceil(0.95 * len(self.repeats)) - 1]


@dataclass
class Comparison:
    """Everyone's measurements of one row."""

    row: Row
    by_name: dict[str, Measurement] = field(default_factory=dict)

    @property
    def ours(self):
        return self.by_name.get(OURS)

    @property
    def rival(self):
        right = [
            each
            for who, each in self.by_name.items()
            if who != OURS and not each.failure and self.row.against in (None, who)
        ]
        return min(right, key=lambda each: each.median, default=None)

    @property
    def ratio(self):
        return self.rival.median / self.ours.median if self.rival and self.ours and self.ours.median else None

    @property
    def met(self):
        """None if there is no target, or no peer to judge it by."""
        if not self.ours:
            return None
        if self.ours.failure:
            return False
        if self.row.at_most is not None and self.ours.median > self.row.at_most:
            return False
        if self.row.ratio:
            return self.ratio and self.ratio >= self.row.ratio
        return None if self.row.at_most is None else True


def compare(measurements):
    comparisons = {}
    for each in measurements:
        comparisons.setdefault(each.row, Comparison(each.row)).by_name[each.who] = each
    return list(comparisons.values())
