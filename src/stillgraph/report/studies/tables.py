"""The papers' tables of scores and of selected models, for whichever designs there are."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import mode

import numpy as np

from stillgraph.report import entropy, published
from stillgraph.report.comparison.fairness import inequalities
from stillgraph.report.comparison.tables import metric_label
from stillgraph.report.decimals import median_cells
from stillgraph.report.formats import Place, Table, best_places, low_median, span, without_blanks
from stillgraph.report.labels import (
    ENTROPY,
    conditions,
    key_label,
    measure_names,
    score_label,
    setting,
)
from stillgraph.report.results import Result
from stillgraph.report.studies.lineup import Lineup
from stillgraph.report.summary import published_scores

_SETTINGS = ("units", "radius", "input_scale", "bias")  # any others share a column


def node_table(lineup: Lineup) -> Table:
    """The node paper's Table 1. Where that has the same cell, its score stands below ours."""
    rows: list[list[str]] = []
    data, bold, links = [], set[Place](), dict[Place, str]()
    for title, designs in _titled(lineup).items():
        places = {(len(rows), 2 + lineup.labels.index(label)): r for label, r in designs.items()}
        bold |= _best(places)
        links |= {place: result.link for place, result in places.items()}
        cells = [designs.get(label) for label in lineup.labels]
        scores = [_ours(cell) if cell else "" for cell in cells]
        how = dict.fromkeys(f"{r.budget or 'no search'}, {r.protocol}" for r in designs.values())
        rows.append([title, "ours", *scores])
        data.append([title, f"ours ({'; '.join(how)})", *scores])
        papers = [published.table_1(cell) if cell else None for cell in cells]
        if any(papers):
            rows.append(["", "paper", *(f"{p[0]} ± {p[1]}" if p else "" for p in papers)])
            data.append(rows[-1])
    header = ["dataset", "source", *lineup.labels]
    table = Table(
        "node_accuracy",
        _title(lineup),
        header,
        rows,
        _note(lineup) + _node_remarks(lineup, far=any("†" in cell for r in rows for cell in r[2:])),
        Table("", "", header, data),
        bold=bold,
        links=links,
        keys=2,
    )
    if len(rows) > len(lineup.datasets):
        return table
    alone = replace(table, rows=[[row[0], "", *row[2:]] for row in rows], transposable=True)
    return without_blanks(alone)


def _ours(result: Result) -> str:
    paper = published.table_1(result)
    far = paper and abs(result.test.mean() - paper[0]) > published.tolerance(result.dataset)
    return result.spread(result.test) + (" †" if far else "")


def _node_remarks(lineup: Lineup, far: bool) -> str:
    remarks = ""
    if far:
        remarks += " † marks a score more than 1.5 points from the paper's, or 3 on Wisconsin."
    biased = dict.fromkeys(
        label
        for designs in lineup.datasets.values()
        for label, result in designs.items()
        if published.table_1(result) and result.param("bias").max() > 0
    )
    if biased:
        remarks += " Validation chose an input bias, which the paper omits, for "
        remarks += f"{', '.join(biased)}."
    return remarks


def graph_table(lineup: Lineup) -> Table:
    rows: list[list[str]] = []
    data, bold, links = [], set[Place](), dict[Place, str]()
    header = ["dataset", "model", "units", "gain", "majority class", "validation", "test"]
    for title, designs in _titled(lineup).items():
        places = {(row, len(header) - 1): r for row, r in enumerate(designs.values(), len(rows))}
        bold |= _best(places)
        links |= {place: result.link for place, result in places.items()}
        for place, (label, result) in enumerate(designs.items()):
            cells = [label, span(result.param("units")), span(result.param("gain"))]
            cells += [result.shown(result.baseline), result.spread(result.scores["val"])]
            cells.append(result.spread(result.test))
            rows.append(["" if place else title, *cells])
            data.append([title, *cells, published_scores(result)])
    full = Table("", "", [*header, "trained"], data)
    shown = [name.replace("majority class", "constant") for name in header]
    note = _note(lineup) + " The constant always predicts the training rows' majority or mean."
    table = Table(
        "graph_accuracy", _title(lineup), shown, rows, note, full, bold=bold, links=links, keys=2
    )
    return without_blanks(table)


def selected_table(lineups: list[Lineup]) -> Table:
    cells = [
        (title, label, result)
        for lineup in lineups
        for title, designs in lineup.datasets.items()
        for label, result in designs.items()
    ]
    results = [result for *_, result in cells]
    measures = measure_names(results)
    medians = median_cells(results, measures)
    rows = [
        [title, label, *(low_median(result.param(key)) for key in _SETTINGS), _others(result)]
        + medians[result]
        for title, label, result in cells
    ]
    names = [key_label(results[0], name) for name in (*_SETTINGS, "other settings", *measures)]
    note = "Medians over splits. Of two middle settings the lower is shown, so some split chose it."
    if "interpolation_ceiling" in measures:
        note += " A blank threshold beside a ceiling lies beyond the model's own width."
    table = Table(
        "selected_models",
        "The selected settings, and the richness of the features",
        ["dataset", "design", *names],
        rows,
        note,
        links={(row, 1): result.link for row, result in enumerate(results)},
        keys=2,
    )
    if ENTROPY in measures:
        table = entropy.with_marks(table, key_label(results[0], ENTROPY), results)
    return without_blanks(table)


def _others(result: Result) -> str:
    """What else the search chose: a number's low median, and else the commonest value."""
    words = []
    for key in result.searched:
        if key not in _SETTINGS and key in result.params[0]:
            commonest = mode(str(params[key]) for params in result.params)
            is_number = not np.isnan(result.param(key)).any()
            words.append(
                setting(result, key, low_median(result.param(key)) if is_number else commonest)
            )
    return ", ".join(words)


def _best(places: Mapping[Place, Result]) -> set[Place]:
    """Scores that are printed alike are all the best."""
    return best_places(
        {place: float(r.metric.merit(float(r.shown(r.test.mean())))) for place, r in places.items()}
    )


def _one_metric(lineup: Lineup) -> bool:
    return len({result.metric.name for result in lineup.results}) == 1


def _titled(lineup: Lineup) -> dict[str, dict[str, Result]]:
    if _one_metric(lineup):
        return lineup.datasets
    return {
        f"{title}, {metric_label(next(iter(designs.values())).metric)}": designs
        for title, designs in lineup.datasets.items()
    }


def _title(lineup: Lineup) -> str:
    example = lineup.results[0]
    if not _one_metric(lineup):
        return f"Test scores on {lineup.level}s"
    direction = "" if example.metric.greater_is_better else "; lower is better"
    return f"Test {score_label(example)} on {lineup.level}s{direction}"


def _note(lineup: Lineup) -> str:
    sentences = ["Mean ± standard deviation over splits, with the best mean in bold."]
    return " ".join([*sentences, conditions(lineup.results), *inequalities(lineup.results)])
