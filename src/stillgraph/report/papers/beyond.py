"""The tables of what goes beyond the two papers: `auto`, its ablation, and the other systems."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from stillgraph.encoders.mixture import PARTS
from stillgraph.encoders.views.graphs import GraphViews
from stillgraph.encoders.views.nodes import NodeViews
from stillgraph.report.formats import Table, spread
from stillgraph.report.papers import published
from stillgraph.report.papers.findings import Findings
from stillgraph.report.papers.published import (
    FAMILY,
    GRAPH_DATASETS,
    NODE_DATASETS,
    TRAINED_MODELS,
    title,
)
from stillgraph.report.papers.tables import conditions
from stillgraph.report.results import Result

_PARTS = {
    task: (*views.FAMILIES, *PARTS)
    for task, views in (("nodes", NodeViews), ("graphs", GraphViews))
}


def beyond_tables(findings: Findings) -> Iterator[Table]:
    yield _auto(findings)
    yield _views(findings)
    for task, datasets in (("nodes", NODE_DATASETS), ("graphs", GRAPH_DATASETS)):
        yield _ablation(findings, task)
        yield _family(findings, task, datasets)


def _auto(findings: Findings) -> Table:
    studies = [(dataset, "auto") for dataset in (*NODE_DATASETS, *GRAPH_DATASETS)]
    cells = [findings.cells[key] for key in studies if key in findings.cells]
    rows = [
        [title(cell.dataset), f"{cell.accuracy['val'].mean():.1f}", spread(cell.test)]
        + [f"{s[cell.dataset]:g}" if cell.dataset in s else "" for s in TRAINED_MODELS.values()]
        for cell in cells
    ]
    header = ["dataset", "auto, validation", "auto, test", *TRAINED_MODELS]
    note = f"{conditions(cells)} {published.TRAINED_SOURCES}"
    return Table("auto", "auto beside trained networks, accuracy in %", header, rows, note)


def _views(findings: Findings) -> Table:
    rows = []
    for dataset, result in findings.auto.items():
        shares: Counter[str] = Counter()
        for weights in result.weights:
            total = sum(weights.values()) * len(result.weights)
            shares.update({term: 100 * weight / total for term, weight in weights.items()})
        top = [f"{term} {share:.0f}" for term, share in shares.most_common(4)]
        rows.append([title(dataset), ", ".join(top)])
    header = ["dataset", "the heaviest terms, in % of the weight, as means over splits"]
    return Table("auto_views", "What auto chose", header, rows)


def _ablation(findings: Findings, task: str) -> Table:
    rows = []
    for dataset, whole in findings.auto.items():
        found = findings.ablations(whole)
        if found and whole.params[0]["task"] == task.removesuffix("s"):
            splits = min(len(result.test) for result in found.values())
            changes = [_change(found.get(part), whole, splits) for part in _PARTS[task]]
            rows.append([title(dataset), str(splits), *changes])
    note = (
        "The change in points of validation / test accuracy when the weights are chosen again "
        "without a family of views, with only linear kernels, with no mixing (the best term "
        "alone), or with no prior shift. Both sides use the first seed and the same splits."
    )
    header = ["dataset", "splits", *_PARTS[task]]
    return Table(f"ablation_{task}", f"auto on {task}, without each part", header, rows, note)


def _change(less: Result | None, whole: Result, splits: int) -> str:
    if less is None:
        return ""
    changes = (
        np.mean(less.first_seed[part][:splits] - whole.first_seed[part][:splits])
        for part in ("val", "test")
    )
    return " / ".join(f"{round(change, 1) + 0:+.1f}" for change in changes)


def _family(findings: Findings, task: str, datasets: tuple[str, ...]) -> Table:
    rows, shown = [], list[Result]()
    for dataset in datasets:
        cells = [findings.cells.get((dataset, model)) for model in FAMILY[task]]
        if any(cells[1:]):  # the first is the paper's own, to compare with
            rows.append([title(dataset), *(spread(cell.test) if cell else "" for cell in cells)])
            shown += filter(None, cells)
    heading = f"The other untrained systems on {task}, test accuracy in %"
    return Table(f"family_{task}", heading, ["dataset", *FAMILY[task]], rows, conditions(shown))
