"""The claims of the graph paper. Validation picks the widths to compare, and test compares them."""

from collections.abc import Callable
from functools import partial

import numpy as np

from stillgraph.evaluation.paired import Difference, NotTested, paired
from stillgraph.report.papers.claims import Claim, Outcome, rank_correlation
from stillgraph.report.papers.findings import Findings
from stillgraph.report.published import GRAPH_DATASETS, title
from stillgraph.report.results import Result
from stillgraph.report.sweeps.thresholds import median_threshold, units

Line = list[Result]


def _at_every_gain(
    check: Callable[[Line, float], Outcome], findings: Findings, dataset: str
) -> Outcome:
    """A gain that cannot be judged is named, and leaves the verdict to the others."""
    if dataset not in findings.widths:
        raise NotTested("no sweep over widths")
    verdicts, evidence = [], []
    for gain, line in findings.widths[dataset].lines.items():
        try:
            if (threshold := median_threshold(line)) is None:
                raise NotTested("no width reaches the threshold")
            holds, text = check(line, threshold)
            verdicts.append(holds)
        except NotTested as lack:
            text = str(lack)
        evidence.append(f"gain {gain:g}: {text}")
    if not verdicts:
        raise NotTested("; ".join(evidence))
    return all(verdicts), "; ".join(evidence)


def _between(line: Line, low: float, high: float) -> Line:
    if not (found := [p for p, width in zip(line, units(line), strict=True) if low < width < high]):
        raise NotTested("too few widths around the threshold")
    return found


def _val(point: Result) -> float:
    return float(point.unpenalised["val"].mean())


def _trough(line: Line, threshold: float) -> Result:
    return min(_between(line, threshold / 2, 2 * threshold), key=_val)


def _change(before: Result, after: Result) -> tuple[Difference, str]:
    one, other = before.unpenalised["test"], after.unpenalised["test"]
    difference, (first, second) = paired(other - one, before.rows), units([before, after])
    return difference, f"{one.mean():.1f} % at {first} units, {difference} at {second}"


def _dips(line: Line, threshold: float) -> Outcome:
    trough = _trough(line, threshold)
    difference, text = _change(max(_between(line, 0, units([trough])[0]), key=_val), trough)
    return difference.significant and difference.points < 0, text


def _recovers(line: Line, threshold: float) -> Outcome:
    widest = _between(line, 2 * threshold, np.inf)[-1]
    difference, text = _change(_trough(line, threshold), widest)
    return difference.is_gain, text


def _log_conditions(line: Line) -> np.ndarray:
    logs = np.array([np.log10(point.measure("gram_condition")).mean() for point in line])
    if np.isnan(logs).any():
        raise NotTested("the condition number was not measured")
    return logs


def _condition_drops(line: Line, threshold: float) -> Outcome:
    near = _log_conditions(_between(line, threshold / 2, 2 * threshold)).max()
    past = _log_conditions(_between(line, 2 * threshold, np.inf)).max()
    return near - past >= 1, f"log10 up to {near:.1f} near the threshold, and {past:.1f} past it"


def _stability_predicts(line: Line, threshold: float) -> Outcome:
    past = _between(line, threshold - 0.5, np.inf)
    if len(past) < 4:
        raise NotTested("fewer than four widths past the threshold")
    accuracy = [point.unpenalised["test"].mean() for point in past]
    correlation = rank_correlation(accuracy, _log_conditions(past).tolist())
    return correlation <= -0.7, f"{correlation:+.2f} over {len(past)} widths"


def _chosen_test(scores: list[dict[str, np.ndarray]]) -> np.ndarray:
    """Each split's test accuracy at the point that its validation rows prefer."""
    val, test = (np.array([point[part] for point in scores]) for part in ("val", "test"))
    return test[val.argmax(axis=0), np.arange(test.shape[1])]


def _needs_a_penalty(findings: Findings, _: str) -> Outcome:
    gains = {}
    for dataset in GRAPH_DATASETS:
        if dataset in findings.widths:
            points = findings.widths[dataset].points
            free = _chosen_test([point.scores for point in points])
            none = _chosen_test([point.unpenalised for point in points])
            gains[dataset] = paired(free - none, points[0].rows)
    holds = any(gain.is_gain for gain in gains.values())
    if not holds and len(gains) < len(GRAPH_DATASETS):
        absent = [title(dataset) for dataset in GRAPH_DATASETS if dataset not in gains]
        raise NotTested(f"no sweep over widths on {', '.join(absent)}")
    return holds, ", ".join(f"{title(dataset)} {gain}" for dataset, gain in gains.items())


CLAIMS = [
    Claim(
        "With no penalty, test accuracy dips at the interpolation threshold.",
        "At every gain, the worst width within a factor of two of the threshold is significantly "
        "below the best narrower one.",
        GRAPH_DATASETS,
        partial(_at_every_gain, _dips),
    ),
    Claim(
        "Past the threshold, test accuracy rises again.",
        "At every gain, the widest model is significantly above that dip.",
        GRAPH_DATASETS,
        partial(_at_every_gain, _recovers),
    ),
    Claim(
        "The Gram matrix's condition number drops after the threshold.",
        "At every gain, its peak within a factor of two of the threshold is at least ten times "
        "that of any wider model.",
        GRAPH_DATASETS,
        partial(_at_every_gain, _condition_drops),
    ),
    Claim(
        "Past the threshold, accuracy rises as the condition number falls.",
        "At every gain, their rank correlation is -0.7 or lower.",
        GRAPH_DATASETS,
        partial(_at_every_gain, _stability_predicts),
    ),
    Claim(
        "The best models sometimes need a penalty.",
        "On some dataset, the best model of the sweep is significantly above the best with no "
        "penalty.",
        ["any"],
        _needs_a_penalty,
    ),
]
