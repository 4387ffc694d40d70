"""The tables of what goes beyond the two papers: `auto`, its ablation, and the other systems."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from stillgraph.encoders.mixture import NODE_PARTS, PARTS
from stillgraph.encoders.views.view import families
from stillgraph.report import published
from stillgraph.report.formats import Place, Table, best_places, spread
from stillgraph.report.labels import conditions
from stillgraph.report.papers.findings import Findings
from stillgraph.report.published import FAMILY, GRAPH_DATASETS, NODE_DATASETS
from stillgraph.report.results import Result


def beyond_tables(findings: Findings) -> Iterator[Table]:
    yield _auto(findings)
    yield _views(findings)
    for task, datasets in (("nodes", NODE_DATASETS), ("graphs", GRAPH_DATASETS)):
        yield _ablation(findings, task)
        yield _family(findings, task, datasets)


def _auto(findings: Findings) -> Table:
    studies = [(dataset, "auto") for dataset in (*NODE_DATASETS, *GRAPH_DATASETS)]
    cells = [findings.cells[key] for key in studies if key in findings.cells]
    trained = published.trained_models()
    rows = [
        [findings.title(cell.dataset), f"{cell.scores['val'].mean():.1f}", spread(cell.test)]
        + [f"{s[cell.dataset].score:g}" if cell.dataset in s else "" for s in trained.values()]
        for cell in cells
    ]
    header = ["dataset", "auto, validation", "auto, test", *trained]
    sources = (f"{name}, {p.source}" for name, scores in trained.items() for p in scores.values())
    note = f"{conditions(cells)} Published figures: {'; '.join(dict.fromkeys(sources))}."
    return Table("auto", "auto beside published scores, accuracy in %", header, rows, note)


def _views(findings: Findings) -> Table:
    rows = []
    for dataset, result in findings.auto.items():
        shares: Counter[str] = Counter()
        for weights in result.weights:
            total = sum(weights.values()) * len(result.weights)
            shares.update({term: 100 * weight / total for term, weight in weights.items()})
        top = [f"{term} {share:.0f}" for term, share in shares.most_common(4)]
        rows.append([findings.title(dataset), ", ".join(top)])
    header = ["dataset", "the heaviest terms, in % of the weight, as means over splits"]
    return Table("auto_views", "What auto chose", header, rows)


def _ablation(findings: Findings, task: str) -> Table:
    level = task.removesuffix("s")
    studies = [
        (whole, found)
        for whole in findings.auto.values()
        if whole.metric.percent and whole.params[0]["task"] == level
        if (found := findings.ablations(whole))
    ]
    every = [*families(level), *PARTS, *NODE_PARTS]
    rows, parts = [], [part for part in every if any(part in found for _, found in studies)]
    for whole, found in studies:
        splits = min(len(result.test) for result in found.values())
        changes = [_change(found.get(part), whole, splits) for part in parts]
        rows.append([findings.title(whole.dataset), str(splits), *changes])
    note = (
        "The change in points of the validation / test score when the model is chosen again "
        "without a family of views, with only linear kernels, with no mixing (the best term "
        "alone), with no prior shift, or without a part of the second stage. Both sides use the "
        "first seed and the same splits."
    )
    header = ["dataset", "splits", *parts]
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
    rows, shown, bold = list[list[str]](), list[Result](), set[Place]()
    for dataset in datasets:
        cells = [findings.cells.get((dataset, model)) for model in FAMILY[task]]
        if any(cells[1:]):  # the first is the paper's own, to compare with
            scored = ((column, cell) for column, cell in enumerate(cells, 1) if cell)
            bold |= best_places({(len(rows), column): cell.test.mean() for column, cell in scored})
            rows.append(
                [findings.title(dataset), *(spread(cell.test) if cell else "" for cell in cells)]
            )
            shown += filter(None, cells)
    heading = f"The other untrained systems on {task}, test accuracy in %"
    header = ["dataset", *(shown[0].display(model) if shown else model for model in FAMILY[task])]
    return Table(f"family_{task}", heading, header, rows, conditions(shown), bold=bold)
