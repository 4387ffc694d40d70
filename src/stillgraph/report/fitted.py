"""What `stillgraph fit` prints, and the sentences that its page shares."""

import numpy as np

from stillgraph.data.own.reading import Reading
from stillgraph.data.own.table import listing
from stillgraph.files import Json
from stillgraph.graph.adjacency import adjacency
from stillgraph.graph.database import Database
from stillgraph.models.history.blend import Blended
from stillgraph.persistence.label_models import LabelModel
from stillgraph.report.fit_reasons import describe_reasons
from stillgraph.report.fit_tables import (
    context_of,
    describe_sight,
    describe_tables,
    overlapping,
    unused_history,
)
from stillgraph.report.formats import Table, terminal
from stillgraph.tasks.metric import Metric, find_metric, metrics_for

_NEARLY_PERFECT = 0.995  # ROC AUC or R²
_MOST_PRINTED = 50  # outputs; the evaluation page lists them all
_SYSTEMS = {
    "model": "this model",
    "graph_agnostic": "ignoring the edges",
    "majority": "majority class",
    "mean": "training mean",
}
_PARTS = {
    "kernel": "kernel model",
    "self_training": "self-training",
    "propagation": "label propagation",
    "own_trees": "trees on a node's own columns",
    "trees": "trees that also read the graph",
    "blend": "their blend",
}


def system_title(system: str, level: str) -> str:
    alone = (system, level) == ("graph_agnostic", "row")
    return "a row's own columns" if alone else _SYSTEMS[system]


def describe_reading(reading: Reading) -> str:
    dataset = reading.dataset
    labelled, outputs = len(dataset.labelled), len(dataset.names)
    if isinstance(dataset.whole, Database):
        text = f"Read {describe_tables(dataset.whole)}; the table {dataset.whole.target} has "
    else:
        counts = dataset.counts
        names = ["graphs"] * (dataset.starts is not None) + ["nodes", "edges", "features"]
        text = f"Read {', '.join(f'{counts[name]:,} {name}' for name in names)}; "
    if dataset.problem == "classification":
        text += f"{labelled:,} labels in {outputs} classes"
    else:
        text += f"{labelled:,} labelled rows with {outputs} {dataset.task.output}(s)"
        if gaps := int(np.isnan(dataset.labels[dataset.labelled]).sum()):
            text += f" and {gaps:,} gap(s)"
    if dataset.starts is not None and ((links := adjacency(dataset.whole, "out")) != links.T).nnz:
        text += "\nSome edges run one way only; if they are meant to run both, add --undirected"
    return text


def chosen(model: LabelModel) -> str:
    params = model.predictor.encoder.get_params()
    if weights := params.get("weights"):
        terms, total = sorted(weights, key=weights.get, reverse=True), sum(weights.values())
        views = ", ".join(f"{100 * weights[term] / total:.0f} % {term}" for term in terms)
        if sum((blend := params.get("blend") or {}).values()) > 1 - 1e-9:
            return "the blend below"
        return f"a blend whose kernel model has {views}" if blend else views
    if isinstance(blended := model.predictor.encoder, Blended):
        return _blend_of(blended)
    if "hops" in params and "radius" not in params:
        layer = f" and a random layer of {params['units']} units" * bool(params["units"])
        return f"means over {params['hops']} hops{layer}, penalty {model.predictor.penalty:g}"
    keys = (
        ["units", "radius", "input_scale", "direction"] if "radius" in params else ["units", "gain"]
    )
    if params.get("reservoir") == "none":
        keys = ["reservoir", "units", "input_scale"]
    return ", ".join(
        [*(f"{key} {params[key]}" for key in keys), f"penalty {model.predictor.penalty:g}"]
    )


def _blend_of(blended: Blended) -> str:
    parts = {
        f"boosted trees of {blended.rounds} rounds": blended.share,
        f"a ridge readout with penalty {blended.penalty:g}": 1 - blended.share,
    }
    shares = " and ".join(f"{100 * share:.0f} % {part}" for part, share in parts.items() if share)
    return f"{shares}, on {blended.n_features_in_:,} features"


def parts_table(model: LabelModel) -> Table | None:
    """What each part of `auto` gave alone, if it tried more than the kernel model."""
    if len(model.validation.parts) <= 2:
        return None
    metric, blend = model.task.metric(model.metric), model.predictor.blend
    shares = {"kernel": 1.0, **blend, "blend": 1.0}
    lines = [
        [title, f"{100 * shares.get(part, 0):.0f} %", metric.shown(model.validation.parts[part])]
        for part, title in _PARTS.items()
        if part in model.validation.parts
    ]
    return Table("", "", ["part", "share", f"validation {metric.title}"], lines)


def _systems(found: Json, problem: str, level: str) -> Table:
    metrics = metrics_for(problem, found["metric"])
    header = ["", *(metric.title for metric in metrics.values())]
    lines = [
        [
            system_title(system, level),
            *(metric.shown(scores[name]) for name, metric in metrics.items()),
        ]
        for system, scores in found["test"].items()
    ]
    if problem == "classification":
        metric = metrics[found["metric"]]
        place = header.index(metric.title) + 1
        header.insert(place, "95 % interval")
        for line, intervals in zip(lines, found["intervals"].values(), strict=True):
            line.insert(place, span(metric, intervals[metric.name]))
    return Table("", "", header, lines)


def outputs_table(found: Json, model: LabelModel) -> Table:
    """A row for each class, label or target."""
    if "by_class" in found:
        lines = [
            [str(label), *(f"{100 * share:.1f}" if count else "" for share in shares), str(count)]
            for label, *shares, count in zip(
                model.outputs.names, *found["by_class"].values(), strict=True
            )
        ]
        return Table("", "", ["class", "precision", "recall", "F1", f"{model.level}s"], lines)
    metrics, columns = metrics_for(model.task.problem).values(), found["by_output"]
    lines = [
        [str(name)]
        + ["" if columns[m.name][i] is None else m.shown(columns[m.name][i]) for m in metrics]
        + [str(columns["rows"][i])]
        for i, name in enumerate(model.outputs.names)
    ]
    header = [
        model.task.output,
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


def _thinly_tested(found: Json) -> list[str]:
    """A note on the classes or labels about which the held-out rows say little or nothing."""
    if "by_class" in found:
        thin = [count < 5 for count in found["by_class"]["rows"]]
        what = (
            "Under five held-out rows have the class(es) {}, so the scores say little about them."
        )
    else:
        thin = [
            area is None for area in found["by_output"].get("roc_auc", [0] * len(found["names"]))
        ]
        what = "The held-out rows all agree on the label(s) {}, so the scores do not test them."
    names = [name for name, flag in zip(found["names"], thin, strict=True) if flag]
    return [what.format(listing(names))] * bool(names)


def _flattered(found: Json) -> list[str]:
    dates = found["split"].get("dates")
    if not dates:
        return []
    return [
        f"The column {dates[0]!r} holds dates, but the split ignores time, so the scores may "
        "flatter the model; to test it on later rows, use --time-column."
    ]


def _few_groups(found: Json) -> list[str]:
    few = found["split"]["by"] == "group" and not found["intervals"]["model"][found["metric"]]
    return ["The test rows come from too few groups to give their scores an interval."] * few


def _too_good(found: Json) -> list[str]:
    scores, columns = found["test"]["model"], found.get("reasons", {}).get("columns")
    of_database = bool(columns) and "feature" in columns[0]
    if not of_database or not scores.get("roc_auc", scores.get("r2", 0)) >= _NEARLY_PERFECT:
        return []
    return [
        f"The test score is nearly perfect, and rests most on {columns[0]['name']!r}. Check that "
        "this is known when a row is scored. If it is not, name such a column under `outcomes`, "
        "or give such rows the `time` from which they exist."
    ]


def cautions(found: Json, level: str) -> list[str]:
    checks = (_too_good, _flattered, overlapping, _few_groups, _thinly_tested, _mixed_scales)
    said = [caution for check in checks for caution in check(found)]
    return said + unused_history(found["split"], level)


def span(metric: Metric, ends: list[float] | None) -> str:
    return " to ".join(map(metric.shown, ends or ()))


def headline(found: Json) -> str:
    metric = find_metric(found["metric"], found["problem"])
    score, ends = (found[key]["model"][metric.name] for key in ("test", "intervals"))
    text = f"The test {metric.title} is {metric.shown(score)}{metric.unit}"
    return text + f" (95 % interval {span(metric, ends)})" * bool(ends) + "."


def edges_verdict(found: Json, context: str) -> str:
    """`context` names what the baseline does not read, such as the edges."""
    if "edges" not in found:  # a refresh fits no such baseline
        return ""
    metric, edges = find_metric(found["metric"], found["problem"]), found["edges"]
    verdict = {
        "helped": f"The {context} helped",
        "hurt": f"The model did better without the {context}",
        "unclear": f"The {context} made no clear difference",
    }[edges["verdict"]]
    if not edges["interval"]:
        verdict = f"Without an interval, the test cannot tell whether the {context} helped"
    gain = metric.shown(edges["gain"]) + " points" * metric.percent
    ends = f" ({span(metric, edges['interval'])})" * bool(edges["interval"])
    return f"{verdict}: the improvement in {metric.title} is {gain}{ends}."


def describe_threshold(found: Json) -> str:
    if found["positive"] is None:
        return ""
    text = f"The positive class is {found['positive']!r}"
    if found["threshold"] is not None:
        text += f", which is predicted from a probability of {found['threshold']:.3g}"
    return f"{text}."


def describe_confidence(found: Json) -> str:
    scores, intervals = found["test"]["model"], found["intervals"]["model"]
    coverage, sentences = found.get("coverage", {}), []

    def shown(name: str, scale: int, digits: int, unit: str = "") -> str:
        ends = " to ".join(f"{scale * end:.{digits}f}" for end in intervals[name] or ())
        return f"{scale * scores[name]:.{digits}f}{unit}" + f" ({ends})" * bool(ends)

    if "calibration_error" in scores:
        sentences.append(f"The calibration error is {shown('calibration_error', 1, 3)}.")
    kind = "intervals" if found["problem"] == "regression" else "sets"
    if "unavailable" in coverage:
        sentences.append(f"There are no {kind}: {coverage['unavailable']}.")
    elif coverage:
        size = f" and hold {coverage['set_size']:.2f} classes on average" if kind == "sets" else ""
        sentences.append(
            f"The {100 * coverage['wanted']:.0f} % {kind} cover {shown('coverage', 100, 1, ' %')} "
            f"of the test {'rows' if kind == 'sets' else 'values'}{size}."
        )
    if coverage.get("recalibrated"):
        sentences.append(f"The saved model's {kind} were then calibrated on these rows' errors.")
    return " ".join(sentences)


def describe_split(found: Json, level: str) -> str:
    split, rows = found["split"], found["rows"]
    how = {
        "random": "at random",
        "split": "as {column!r} says",
        "time": "by the time in {column!r}",
        "group": "by the groups in {column!r}",
        "copies": "with copies kept together",
        "scaffold": "by scaffold",
        "molecule": "with the rows of each molecule kept together",
    }[split["by"]].format_map(split)
    how += f", since {split['why']}" if "why" in split else ""
    val = f", {rows['val']:,} to validate" * bool(rows["val"])
    text = f"The labelled {level}s were split {how}: {rows['train']:,} to train{val} and "
    text += f"{rows['test']:,} to test."
    if "new_labels" in found:
        text += (
            f" The test rows are a share of the {found['new_labels']:,} newly labelled {level}s, "
            "since the old labels helped to choose the settings."
        )
    if "cut_off" in split:
        text += f" The tested model learnt from labels up to {split['cut_off']}."
    if late := split.get("left_out"):
        came = "may have come" if "gap" in split else "came"
        text += f" It left out {late:,} row(s) whose labels {came} after the next part began."
    if split.get("copies"):
        text += (
            f" {split['copies']:,} later row(s) are copies of earlier ones, and were not scored."
        )
    return " ".join(filter(None, [text, describe_sight(split, level)]))


def describe_fit(model: LabelModel) -> str:
    found, kind, task = model.evaluation, model.level, model.task
    assert found is not None
    tables = [_systems(found, task.problem, kind)]
    if 1 < task.outputs <= _MOST_PRINTED:
        tables.append(outputs_table(found, model))
    in_percent = find_metric(found["metric"], task.problem).percent
    verb = "Refreshed" if found.get("refreshed") else "Chose"
    heading = "In percent," if in_percent else "Scores"
    summary = [headline(found), edges_verdict(found, context_of(model))]
    summary += [tell(found) for tell in (describe_threshold, describe_confidence, describe_reasons)]
    return "\n\n".join(
        [
            f"{verb} {chosen(model)} in {found['seconds']:.0f} s.",
            *map(terminal, filter(None, [parts_table(model)])),
            describe_split(found, kind),
            f"{heading} on {found['rows']['test']:,} held-out {kind}s:",
            *map(terminal, tables),
            "\n".join(filter(None, summary)),
            *cautions(found, kind),
            _reach(model),
        ]
    )


def describe_untested(found: Json) -> str:
    """Of a refresh."""
    text = f"Refreshed the model with its earlier settings in {found['seconds']:.0f} s. "
    text += "It has no test score, and the earlier model's does not hold for it. "
    if "new_labels" not in found:
        return text + "For a score, fit a new model."
    return text + (
        f"Only new labels can test it. There are {found['new_labels']:,}, and a test takes a few "
        "hundred, since most of them are kept for training."
    )


def _reach(model: LabelModel) -> str:
    if model.level == "row":
        return "It also predicts for rows that are added to these tables later."
    if model.carries_over:
        reach = "It carries over to new graphs like " + (
            "this one." if model.level == "node" else "these."
        )
    elif model.level == "node":
        reach = "It serves this graph and later versions of it; for new graphs, add --inductive."
    else:
        reach = "Its scores may change on another machine."
    return f"Sensitivity to rounding: {model.sensitivity:.1g}. {reach}"
