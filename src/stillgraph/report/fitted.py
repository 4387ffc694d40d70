"""What `stillgraph fit` prints."""

import numpy as np
from scipy.stats import binomtest

from stillgraph.data.own.reading import Reading
from stillgraph.data.own.table import listing
from stillgraph.estimators.base import Estimator
from stillgraph.files import Json
from stillgraph.graph.adjacency import adjacency
from stillgraph.report.formats import Table, terminal
from stillgraph.tasks.metric import metrics_for

_SYSTEMS = {
    "model": "this model",
    "graph_agnostic": "ignoring the edges",
    "majority": "majority class",
    "mean": "training mean",
}


def describe_reading(reading: Reading) -> str:
    dataset, counts = reading.dataset, reading.dataset.counts
    names = ["graphs"] * (dataset.starts is not None) + ["nodes", "edges", "features"]
    labelled, outputs = len(dataset.labelled), len(dataset.names)
    text = f"Read {', '.join(f'{counts[name]:,} {name}' for name in names)}; "
    if dataset.problem == "classification":
        text += f"{labelled:,} labels in {outputs} classes"
    else:
        text += f"{labelled:,} labelled rows with {outputs} {dataset.task.output}(s)"
        if gaps := int(np.isnan(dataset.labels[dataset.labelled]).sum()):
            text += f" and {gaps:,} gap(s)"
    links = adjacency(dataset.whole, "out")
    if dataset.starts is not None and (links != links.T).nnz:
        text += "\nSome edges run one way only; if they are meant to run both, add --undirected"
    return text


def _chosen(model: Estimator) -> str:
    params = model.encoder_.get_params()
    if weights := params.get("weights"):
        terms, total = sorted(weights, key=weights.get, reverse=True), sum(weights.values())
        return ", ".join(f"{100 * weights[term] / total:.0f} % {term}" for term in terms)
    keys = (
        ["units", "radius", "input_scale", "direction"] if "radius" in params else ["units", "gain"]
    )
    if params.get("reservoir") == "none":
        keys = ["reservoir", "units", "input_scale"]
    return ", ".join([*(f"{key} {params[key]}" for key in keys), f"penalty {model.penalty_:g}"])


def _systems(found: Json, problem: str) -> Table:
    metrics, rows = metrics_for(problem), found["rows"]["test"]
    header = ["", *(metric.title for metric in metrics.values())]
    lines = [
        [_SYSTEMS[system], *(metric.shown(scores[name]) for name, metric in metrics.items())]
        for system, scores in found["test"].items()
    ]
    if problem == "classification":
        place = header.index("accuracy") + 1
        header.insert(place, "95 % interval")
        for line, scores in zip(lines, found["test"].values(), strict=True):
            hits = round(scores["accuracy"] * rows)
            low, high = binomtest(hits, rows).proportion_ci(method="wilson")
            line.insert(place, f"{100 * low:.1f} to {100 * high:.1f}")
    return Table("", "", header, lines)


def _outputs(found: Json, model: Estimator) -> Table:
    """A row for each class, label or target."""
    if "by_class" in found:
        lines = [
            [str(label), *(f"{100 * share:.1f}" if count else "" for share in shares), str(count)]
            for label, *shares, count in zip(model._names, *found["by_class"].values(), strict=True)
        ]
        return Table("", "", ["class", "precision", "recall", "F1", f"{model.level}s"], lines)
    metrics, columns = metrics_for(model._task.problem).values(), found["by_output"]
    lines = [
        [str(name)]
        + ["" if columns[m.name][i] is None else m.shown(columns[m.name][i]) for m in metrics]
        + [str(columns["rows"][i])]
        for i, name in enumerate(model._names)
    ]
    header = [
        model._task.output,
        *(m.title.removeprefix("macro ") for m in metrics),
        f"{model.level}s",
    ]
    return Table("", "", header, lines)


def _mixed_scales(found: Json) -> list[str]:
    errors = [error for error in found.get("by_output", {}).get("rmse", ()) if error]
    mixed = bool(errors) and max(errors) > 10 * min(errors)
    return [
        "The targets differ in scale, so the largest dominates the mean RMSE and MAE; read R²."
    ] * mixed


def _thinly_tested(found: Json, model: Estimator) -> list[str]:
    """A note on the classes or labels about which the held-out rows say little or nothing."""
    if "by_class" in found:
        thin = [count < 5 for count in found["by_class"]["rows"]]
        what = (
            "Under five held-out rows have the class(es) {}, so the scores say little about them."
        )
    else:
        thin = [area is None for area in found["by_output"].get("roc_auc", [0] * len(model._names))]
        what = "The held-out rows all agree on the label(s) {}, so the scores do not test them."
    names = [str(name) for name, flag in zip(model._names, thin, strict=True) if flag]
    return [what.format(listing(names))] * bool(names)


def describe_fit(model: Estimator) -> str:
    found, kind, task = model.evaluation_, model.level, model._task
    assert found is not None
    tables = [_systems(found, task.problem)] + [_outputs(found, model)] * (task.outputs > 1)
    heading = "Scores" if task.problem == "regression" else "In percent,"
    if model.carries_over_:
        reach = "It carries over to new graphs like " + (
            "this one." if kind == "node" else "these."
        )
    elif kind == "node":
        reach = "It serves this graph and later versions of it; for new graphs, add --inductive."
    else:
        reach = "Its scores may change on another machine."
    return "\n\n".join(
        [
            f"Chose {_chosen(model)} in {found['seconds']:.0f} s.",
            f"{heading} on {found['rows']['test']:,} held-out {kind}s:",
            *map(terminal, tables),
            *_thinly_tested(found, model),
            *_mixed_scales(found),
            f"Sensitivity to rounding: {model.sensitivity_:.1g}. {reach}",
        ]
    )
