"""A whole comparison: its tables, figures and notes."""

from collections.abc import Sequence
from dataclasses import dataclass

import matplotlib.style

from stillgraph.report import style
from stillgraph.report.comparison import figures, tables
from stillgraph.report.comparison.groups import Group
from stillgraph.report.comparison.notes import cautions
from stillgraph.report.comparison.ranks import rankings
from stillgraph.report.formats import Table
from stillgraph.report.style import Plot


@dataclass(frozen=True)
class Comparison:
    tables: list[Table]  # only those with rows
    plots: list[Plot]
    notes: list[str]


def compared(groups: Sequence[Group]) -> Comparison:
    paired, ranked = [group for group in groups if group.pairs], list(rankings(groups))
    endings = [f"_{number}" * (number > 1) for number in range(1, len(ranked) + 1)]
    built = [tables.scores_table(groups), *tables.overview_tables(groups)]
    built.append(tables.differences_table(paired))
    with matplotlib.style.context(["default", style.RC, {"text.parse_math": False}]):
        plots = [figures.differences_figure(paired)] if paired else []
        for ending, ranking in zip(endings, ranked, strict=True):
            built.append(tables.ranks_table(f"ranks{ending}", ranking))
            plots.append(figures.rank_figure(f"critical_difference{ending}", ranking))
        if groups:
            plots.append(figures.cost_figure(groups))
    return Comparison([table for table in built if table.rows], plots, cautions(groups, ranked))
