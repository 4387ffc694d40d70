"""Tables with one row for each result."""

from stillgraph.report.formats import Table, span, spread
from stillgraph.report.papers.published import TABLE_1
from stillgraph.report.results import Result

_NAMES = ["dataset", "model", "reservoir", "protocol", "budget"]


def _cells(result: Result, names: list[str]) -> list[str]:
    """An ablation is named as one, so that it is not taken for the whole model."""
    cells = {name: str(getattr(result, name)) for name in names}
    if without := result.params[0].get("without"):
        cells["model"] += f" without {without}"
    return list(cells.values())


def summary_table(results: list[Result]) -> Table:
    """The short table that a terminal shows."""
    names = list(_NAMES)
    if len({tuple(_cells(result, names)) for result in results}) < len(results):
        names.append("folder")  # a multirun's rows may differ in nothing else
    rows = [
        [
            *_cells(result, [*names, "trials", "seeds"]),
            *(f"{score:.1f}" for score in (result.majority, result.accuracy["val"].mean())),
            spread(result.test),
        ]
        for result in results
    ]
    header = [*names, "trials", "seeds", "majority %", "val %", "test %"]
    return Table("summary", "Summary", header, rows)


def accuracy_table(name: str, results: list[Result]) -> Table:
    """The full table, for programs to read."""
    counts = ["trials", "seeds", "splits", "units"]
    scores = ["majority", "val_mean", "test_mean", "test_std", "test_std_seeds"]
    header = [*_NAMES, *counts, *scores, "published_mean", "published_std", "commit", "command"]
    rows = []
    for result in results:
        test, val = result.test, result.accuracy["val"]
        measured = [result.majority, val.mean(), test.mean(), test.std(), result.test_std_seeds]
        paper = (
            TABLE_1.get((result.dataset, result.design))
            if result.published_splits and not result.varied
            else None
        )
        rows.append(
            [
                *_cells(result, [*_NAMES, "trials", "seeds"]),
                *(str(len(test)), span(result.param("units")), *(f"{v:.2f}" for v in measured)),
                *(*map(str, paper or ("", "")), result.commit, result.command),
            ]
        )
    note = "Accuracies are in percent. A commit that ends in + had uncommitted changes."
    return Table(name, "Every result, with its command", header, rows, note)
