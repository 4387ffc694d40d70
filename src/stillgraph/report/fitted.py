"""What `stillgraph fit` prints."""

from typing import Any

from scipy.stats import binomtest

from stillgraph.data.own.reading import Reading
from stillgraph.graph.adjacency import adjacency
from stillgraph.report.formats import Table, terminal

_SYSTEMS = {
    "model": "this model",
    "graph_agnostic": "ignoring the edges",
    "majority": "majority class",
}


def describe_reading(reading: Reading) -> str:
    dataset, counts = reading.dataset, reading.dataset.counts
    names = ["graphs"] * (dataset.starts is not None) + ["nodes", "edges", "features"]
    text = (
        f"Read {', '.join(f'{counts[name]:,} {name}' for name in names)}; "
        f"{(dataset.labels >= 0).sum():,} labels in {len(reading.classes)} classes"
    )
    links = adjacency(dataset.whole, "out")
    if dataset.starts is not None and (links != links.T).nnz:
        text += "\nSome edges run one way only; if they are meant to run both, add --undirected"
    return text


def _chosen(model: Any) -> str:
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


def describe_fit(model: Any) -> str:
    found = model.evaluation_
    rows, kind = found["rows"]["test"], model.encoder_._task
    systems = []
    for name, scores in found["test"].items():
        low, high = binomtest(round(scores["accuracy"] * rows), rows).proportion_ci(method="wilson")
        first, *rest = (f"{100 * score:.1f}" for score in scores.values())
        systems.append([_SYSTEMS[name], first, f"{100 * low:.1f} to {100 * high:.1f}", *rest])
    classes = [
        [str(label), *(f"{100 * share:.1f}" if count else "" for share in shares), str(count)]
        for label, *shares, count in zip(model.classes_, *found["by_class"].values(), strict=True)
    ]
    header = ["", "accuracy", "95 % interval", "balanced", "macro F1", "ROC AUC"]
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
            f"In percent, on {rows:,} labelled {kind}s that chose nothing:",
            terminal(Table("", "", header, systems)),
            terminal(Table("", "", ["class", "precision", "recall", "F1", f"{kind}s"], classes)),
            f"Sensitivity to rounding: {model.sensitivity_:.1g}. {reach}",
        ]
    )
