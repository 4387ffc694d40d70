"""Numbers that stand in one column get the same decimals."""

import math
from collections.abc import Sequence

import numpy as np

from stillgraph.report.results import Result


def aligned(values: Sequence[float], digits: int = 4) -> list[str]:
    """The cells of a column, whose largest has at most so many digits. NaN is a blank."""
    known = np.array([value for value in values if math.isfinite(value)])
    largest = np.abs(known).max(initial=0) or 1
    form = f".{digits - 1}e"
    if 1e-3 <= largest < 1e6:
        most = max(0, digits - 1 - math.floor(math.log10(largest)))
        enough = (n for n in range(most) if (known.round(n) == known.round(most)).all())
        form = f"z.{next(enough, most)}f"
    return ["" if math.isnan(value) else f"{value:{form}}" for value in values]


def median_cells(results: Sequence[Result], measures: Sequence[str]) -> dict[Result, list[str]]:
    """For each result, the median over splits of each measure."""
    columns = [aligned([result.median(name) for result in results]) for name in measures]
    return {result: [column[row] for column in columns] for row, result in enumerate(results)}


def time_cells(results: Sequence[Result]) -> dict[Result, str]:
    """With enough decimals for the shortest time."""
    least = min((result.cost.seconds for result in results), default=0)
    decimals = sum(least < limit for limit in (10, 1, 0.01))
    return {result: result.cost.shown(decimals) for result in results}
