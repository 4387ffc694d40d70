"""Marks on entropies that sit at their ceiling of log n."""

from collections.abc import Sequence
from dataclasses import replace

from stillgraph.report.formats import Table
from stillgraph.report.results import CEILING_NATS, Result

MARK = "‡"
NOTE = (
    f"{MARK} marks an entropy within {CEILING_NATS} nats of its ceiling, log n for n rows. There "
    "nearly all rows are far apart, and the entropy can no longer tell models apart."
)


def entropy_limits(limits: tuple[float, float]) -> tuple[float, float]:
    """Those of an axis, widened so that it does not magnify the last digits at the ceiling."""
    low, high = limits
    lacking = max(0, CEILING_NATS - (high - low) / 2)
    return low - lacking, high + lacking


def marked(text: str, result: Result) -> str:
    return f"{text} {MARK}" if result.at_ceiling else text


def with_marks(table: Table, column: str, results: Sequence[Result]) -> Table:
    """Mark a column of entropies, given each row's result. The CSV gains two columns instead."""
    place, rows, data = table.header.index(column), [], []
    for row, result in zip(table.rows, results, strict=True):
        rows.append([*row[:place], marked(row[place], result), *row[place + 1 :]])
        ceiling = [f"{result.entropy_ceiling:.4g}", "yes" if result.at_ceiling else "no"]
        data.append(row + (ceiling if row[place] else ["", ""]))
    note = f"{table.note} {NOTE}".strip() if rows != table.rows else table.note
    full = Table("", "", [*table.header, "entropy ceiling", "at ceiling"], data)
    return replace(table, rows=rows, note=note, data=full)
