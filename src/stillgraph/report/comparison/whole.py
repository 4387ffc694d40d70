"""A whole comparison: its tables, figures and notes."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import matplotlib.style

from stillgraph.report import style
from stillgraph.report.comparison import figures, tables
from stillgraph.report.comparison.fairness import inequalities
from stillgraph.report.comparison.groups import Group
from stillgraph.report.comparison.notes import cautions
from stillgraph.report.comparison.ranks import Ranking, rankings
from stillgraph.report.formats import Table, printable, terminal
from stillgraph.report.style import Plot


@dataclass(frozen=True)
class Comparison:
    groups: Sequence[Group]

    @cached_property
    def tables(self) -> list[Table]:
        """Each one's note says what was unequal, since a table may go into a paper alone."""
        return [
            replace(table, note=" ".join([table.note, *self._unequal]).strip())
            for table in self._plain_tables
        ]

    @cached_property
    def plots(self) -> list[Plot]:
        with matplotlib.style.context(["default", style.PAPER_RC]):
            plots = list(figures.differences_figures(self._paired))
            for ending, ranking in self._rankings.items():
                plots.append(figures.rank_figure(f"critical_difference{ending}", ranking))
            if self.groups:
                plots.append(figures.cost_figure(self.groups))
        return plots

    @property
    def notes(self) -> list[str]:
        return [*self._unequal, *self._cautions]

    @property
    def text(self) -> str:
        """For the terminal. What was unequal is said once, below the scores."""
        scores, *others = self._plain_tables
        parts = [*_printed(scores), *_bullets("Unequal conditions", self._unequal)]
        for table in others:
            parts += _printed(table)
        parts += _bullets("Notes", self._cautions)
        return "\n\n".join(filter(None, parts)) + "\n"

    @cached_property
    def _plain_tables(self) -> list[Table]:
        built = [tables.scores_table(self.groups), *tables.overview_tables(self.groups)]
        built.append(tables.differences_table(self._paired))
        for ending, ranking in self._rankings.items():
            built.append(tables.ranks_table(f"ranks{ending}", ranking))
        return [table for table in built if table.rows]

    @cached_property
    def _unequal(self) -> list[str]:
        return inequalities([result for group in self.groups for result in group.members.values()])

    @property
    def _cautions(self) -> list[str]:
        return cautions(self.groups, list(self._rankings.values()))

    @property
    def _paired(self) -> list[Group]:
        return [group for group in self.groups if group.pairs]

    @cached_property
    def _rankings(self) -> dict[str, Ranking]:
        """By the ending of their files' names."""
        numbered = enumerate(rankings(self.groups), 1)
        return {f"_{number}" * (number > 1): ranking for number, ranking in numbered}


def compared(groups: Sequence[Group]) -> Comparison:
    return Comparison(groups)


def _printed(table: Table) -> list[str]:
    return [table.title, terminal(table), _wrapped(table.note)]


def _bullets(title: str, notes: list[str]) -> list[str]:
    return [title, "\n".join(_wrapped(f"- {note}", "  ") for note in notes)] if notes else []


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(printable(text), 100, subsequent_indent=indent, break_on_hyphens=False)
