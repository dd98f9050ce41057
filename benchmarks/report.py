"""Results as text, Markdown and JSON."""

import dataclasses
import re
import textwrap

from benchmarks.results import OURS

_VERDICTS = {True: "met", False: "MISSED", None: ""}


def figure(value):
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.{1 if value >= 3 else 2}f}"


def text(title, comparisons):
    """A line for each contender of each row."""
    lines = [(title, "", "first", "median", "p95", "n", "cpu", "bytes", "ratio", "target", "")]
    for comparison in comparisons:
        for index, each in enumerate(comparison.by_name.values()):
            figures = (
                each.first,
                each.median,
                each.p95,
                len(each.repeats) or None,
                each.cpu_ms,
                each.reply_bytes,
            )
            judged = _judgement(comparison) if each.who == OURS else ("", "", "")
            lines.append(
                (
                    "" if index else _label(comparison.row),
                    each.who + "*" * (each is comparison.rival),
                    *(("", "FAILED", "", "", "", "") if each.failure else map(figure, figures)),
                    *judged,
                )
            )
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    table = [
        "  ".join(
            cell.ljust(width) if column < 2 else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(line, widths, strict=True))
        ).rstrip()
        for line in lines
    ]
    profiles = [f"\n{label}: {profile}" for label, profile in _profiles(comparisons)]
    return "\n".join([*table, *(f"  {remark}" for remark in _remarks(comparisons)), *profiles])


def markdown(comparisons):
    """A line for each row. Columns that no row fills are left out."""
    lines = []
    for comparison in comparisons:
        ours = comparison.ours
        peers = [_peer(each, comparison) for each in comparison.by_name.values() if each is not ours]
        figures = (ours.first if ours.repeats else None, ours.median, ours.p95) if ours else (None,) * 3
        cells = ("", "failed", "") if ours and ours.failure else map(figure, figures)
        lines.append((_label(comparison.row), *cells, "<br>".join(peers), *_judgement(comparison)))
    header = ("Work", "First", "Median", "p95", "Peers: median (first, p95)", "Ratio", "Target", "Result")
    rule = ("---", "---:", "---:", "---:", "---", "---:", "---", "---")
    filled = [column for column in range(len(header)) if any(line[column] for line in lines)]
    table = ["| " + " | ".join(line[column] for column in filled) + " |" for line in (header, rule, *lines)]
    remarks = [
        textwrap.fill(
            re.sub(r"([\\`*_<\[])", r"\\\1", remark), 118, initial_indent="- ", subsequent_indent="  "
        )
        for remark in _remarks(comparisons)
    ]
    profiles = [
        f"<details><summary>Profile: {label}</summary>\n\n```\n{profile}\n```\n\n</details>"
        for label, profile in _profiles(comparisons)
    ]
    return "\n\n".join(filter(None, ["\n".join(table), "\n".join(remarks), *profiles]))


def as_data(comparisons):
    return [
        {
            "row": dataclasses.asdict(comparison.row),
            "rival": comparison.rival and comparison.rival.who,
            "ratio": comparison.ratio,
            "met": comparison.met,
            "measurements": {
                who: {key: value for key, value in vars(each).items() if key not in ("row", "who")}
                | {"median": each.median, "p95": each.p95}
                for who, each in comparison.by_name.items()
            },
        }
        for comparison in comparisons
    ]


def with_block(page, name, content):
    """Replaces what stands between `<!-- bench:NAME -->` and the next `<!-- /bench -->`."""
    before, start, rest = page.partition(f"<!-- bench:{name} -->")
    _, end, after = rest.partition("<!-- /bench -->")
    if not end:
        raise SystemExit(f"The page has no block for {name}.")
    return f"{before}{start}\n\n{content}\n\n{end}{after}"


def _label(row):
    return row.label if row.unit == "ms" else f"{row.label} ({row.unit})"


def _peer(each, comparison):
    if each.failure:
        return f"{each.who} failed"
    name = f"**{each.who}**" if each is comparison.rival else each.who
    spread = f" ({figure(each.first)}, {figure(each.p95)})" if each.repeats else ""
    return f"{name} {figure(each.median)}{spread}"


def _judgement(comparison):
    row = comparison.row
    targets = []
    if row.ratio:
        targets.append(f"{row.ratio:.2g}x" if row.ratio < 1 else f"{row.ratio:g}x")
        targets[-1] += f" {row.against}" if row.against else ""
    if row.at_most is not None:
        targets.append(f"≤ {row.at_most:g} {row.unit}")
    ratio = "" if comparison.ratio is None else f"{figure(comparison.ratio)}x"
    return ratio, ", ".join(targets), _VERDICTS[comparison.met]


def _profiles(comparisons):
    return [(each.row.label, each.ours.profile) for each in comparisons if each.ours and each.ours.profile]


def _remarks(comparisons):
    rows_by_remark = {}
    for comparison in comparisons:
        for each in comparison.by_name.values():
            if each.failure or each.note:
                remark = f"{each.who} failed: {each.failure}" if each.failure else f"{each.who}: {each.note}"
                rows_by_remark.setdefault(remark, []).append(comparison.row.label)
    return [f"{'; '.join(labels)}. {remark}" for remark, labels in rows_by_remark.items()]
