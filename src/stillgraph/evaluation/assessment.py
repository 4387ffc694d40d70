"""Score chosen models on the test rows, beside baselines."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.stats import binomtest

from stillgraph.calibration.outputs import Outputs
from stillgraph.data.dataset import Dataset
from stillgraph.data.own.holdout import Holdout
from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.evaluation import diagnostics
from stillgraph.evaluation.bootstrap import interval, resampled, resamples
from stillgraph.evaluation.units import LEAST_UNITS, resampled_units, sample_of
from stillgraph.files import Json
from stillgraph.graph.adjacency import compact_adjacency
from stillgraph.tasks import Classification, Multilabel, Task
from stillgraph.tasks.metric import Metric, metrics_for
from stillgraph.user_functions import NameOrFunction

COVERAGE = 0.9
_MOST_RESAMPLED = 50_000  # test rows; of more, a sample is resampled, and its spread is scaled down

Statistic = Callable[[np.ndarray], np.ndarray]  # of each column of [test rows, resamples] counts


@dataclass(frozen=True)
class System:
    """A model's or a baseline's output on the test rows."""

    scores: np.ndarray
    decided: np.ndarray  # scores that decode to its predictions, after any threshold

    @classmethod
    def of(cls, scores: np.ndarray) -> "System":
        return cls(scores, scores)

    def for_metric(self, metric: Metric) -> np.ndarray:
        return self.scores if metric.ranking else self.decided


def assess(
    dataset: Dataset,
    split: Split,
    systems: Mapping[str, System],
    metrics: Iterable[Metric],
    task: Task | None = None,
) -> dict[str, dict[str, float]]:
    """The test scores of each system and of a constant prediction, by metric.

    A `task` replaces the dataset's, which does not know the positive class.
    """
    task, truth, metrics = task or dataset.task, dataset.labels[split.test], list(metrics)
    return {
        name: {m.name: task.score(m, truth, system.for_metric(m)) for m in metrics}
        for name, system in {**systems, task.baseline: _constant(dataset, split)}.items()
    }


def assess_in_full(
    outputs: Outputs,
    scores: np.ndarray,
    blind_scores: np.ndarray | None,
    holdout: Holdout,
    chosen: NameOrFunction,
    seed: int,
) -> Json:
    """`assess` by every metric, with intervals and details. The result is `evaluation.json`.

    The scores are of the test rows: the model's, and any of one that ignores the edges.
    """
    dataset, split = holdout.whole.dataset, holdout.split
    task, truth = outputs.task, dataset.labels[split.test]
    fitted = Split(split.train_and_val, test=split.test)
    systems, metric = _systems(outputs, scores, blind_scores), task.metric(chosen)
    metrics = metrics_for(task.problem, chosen)
    values = assess(dataset, fitted, systems, metrics.values(), task)
    systems[task.baseline] = _constant(dataset, fitted)
    confidence, details = _confidence(task, outputs, truth, scores)
    once = np.ones((len(truth), 1))
    values["model"] |= {name: float(statistic(once)[0]) for name, statistic in confidence.items()}
    together, reference = resampled_units(holdout)
    units = split.test if together is None else together
    if len(truth) <= _MOST_RESAMPLED:
        statistics = _statistics(task, outputs, truth, systems, metrics)
        draws = _draws(statistics, units, task.outputs, seed)
    else:
        some, factor = sample_of(units, _MOST_RESAMPLED, seed)
        parts = {name: System(s.scores[some], s.decided[some]) for name, s in systems.items()}
        statistics = _statistics(task, outputs, truth[some], parts, metrics)
        draws = _draws(statistics, units[some], task.outputs, seed)
        for name, own in draws.items():
            for key in own:
                deviations = own[key] - statistics[name][key](once[some])
                own[key] = values[name][key] + factor * deviations
    independent = isinstance(task, Classification) and together is None
    intervals = _intervals(values, draws, len(truth) if independent else None)
    if not independent and intervals["model"].get("accuracy") == [1, 1]:  # no resample can err
        intervals["model"]["accuracy"] = _wilson(1, len(set(units)))
    sizes = {part: len(rows) for part, rows in split.parts.items()}
    return {
        "problem": task.problem,
        "metric": metric.name,
        "names": list(dataset.names),
        "positive": None if outputs.positive is None else dataset.names[outputs.positive],
        "split": holdout.description,
        "rows": {"search": len(fitted.train), **sizes},
        "test": values,
        "intervals": intervals,
        **({} if reference is None else {"resampled_by": reference}),
        **({} if blind_scores is None else {"edges": _gain_from_edges(metric, values, draws)}),
        "by_degree": _by_degree(task, metric, truth, systems, _degrees(holdout)),
        **details,
        **_details(task, truth, systems["model"], list(dataset.names)),
    }


def _constant(dataset: Dataset, split: Split) -> System:
    return System.of(dataset.task.constant_scores(dataset.labels[split.train], len(split.test)))


def _systems(outputs: Outputs, scores: np.ndarray, blind: np.ndarray | None) -> dict[str, System]:
    decided = outputs.task.targets(outputs.decided(scores)) if outputs.by_probability else scores
    if blind is None:
        return {"model": System(scores, decided)}
    # The baseline flags as many rows, so that a threshold is not mistaken for help from edges.
    blind_decided, beyond = blind.copy(), np.abs(blind).max() + 1
    for code in outputs.by_probability:
        own = blind[:, code] if outputs.positive is None else blind[:, code] - blind[:, 1 - code]
        highest_unflagged = np.r_[-np.inf, np.sort(own)][len(own) - int(decided[:, code].sum())]
        blind_decided[:, code] = np.where(own > highest_unflagged, beyond, -beyond)
    return {"model": System(scores, decided), "graph_agnostic": System(blind, blind_decided)}


def _statistics(
    task: Task,
    outputs: Outputs,
    truth: np.ndarray,
    systems: dict[str, System],
    metrics: dict[str, Metric],
) -> dict[str, dict[str, Statistic]]:
    statistics: dict[str, dict[str, Statistic]] = {
        name: {
            key: partial(resampled, task, metric, truth, system.for_metric(metric))
            for key, metric in metrics.items()
        }
        for name, system in systems.items()
    }
    statistics["model"] |= _confidence(task, outputs, truth, systems["model"].scores)[0]
    return statistics


def _confidence(
    task: Task, outputs: Outputs, truth: np.ndarray, scores: np.ndarray
) -> tuple[dict[str, Statistic], Json]:
    """The calibration error and the coverage, where they apply, and the details of each."""
    statistics: dict[str, Statistic] = {}
    details: Json = {}
    if outputs.task.problem != "regression":
        forecasts = task, truth, outputs.probabilities(scores)
        statistics["calibration_error"] = partial(diagnostics.calibration_error, *forecasts)
        details["calibration"] = diagnostics.calibration_curve(*forecasts)
        details["threshold"] = outputs.threshold
    if isinstance(task, Multilabel):
        return statistics, details
    try:
        covered, sizes = _covered(outputs, truth, scores)
    except StillgraphError as error:  # too few rows were held out to promise this coverage
        return statistics, details | {"coverage": {"wanted": COVERAGE, "unavailable": str(error)}}
    known = (~np.isnan(truth)).reshape(len(truth), -1).sum(axis=1)
    statistics["coverage"] = lambda counts: covered @ counts / (known @ counts)
    return statistics, details | {"coverage": {"wanted": COVERAGE, **sizes}}


def _covered(outputs: Outputs, truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, Json]:
    """How many of each row's labels its set or intervals hold, and how large those are."""
    if outputs.task.problem != "regression":
        sets = outputs.sets(scores, COVERAGE)
        return sets[np.arange(len(truth)), truth], {"set_size": float(sets.sum(axis=1).mean())}
    lower, upper = np.moveaxis(outputs.intervals(scores, COVERAGE), -1, 0)
    inside = (lower <= truth) & (truth <= upper)
    return inside.sum(axis=1), {"width": (upper - lower).mean(axis=0).tolist()}


def _draws(
    statistics: dict[str, dict[str, Statistic]], units: np.ndarray, outputs: int, seed: int
) -> dict[str, dict[str, np.ndarray]]:
    """Every statistic on the same resamples, so that their differences are paired."""
    chunks: dict[tuple[str, str], list[np.ndarray]] = defaultdict(lambda: [np.empty(0)])
    for counts in resamples(units, outputs, seed) if len(set(units)) >= LEAST_UNITS else ():
        for name, own in statistics.items():
            for key, statistic in own.items():
                chunks[name, key].append(statistic(counts))
    return {
        name: {key: np.concatenate(chunks[name, key]) for key in own}
        for name, own in statistics.items()
    }


def _intervals(values: Json, draws: Json, rows: int | None) -> Json:
    """`rows` is their number, if the accuracy is a share of independent rows."""
    intervals = {name: {key: interval(own[key]) for key in own} for name, own in draws.items()}
    if ends := intervals["model"].get("calibration_error"):  # resampling adds noise, and so error
        ends[0] = min(ends[0], values["model"]["calibration_error"])
    if rows is not None:
        for name, own in intervals.items():
            own["accuracy"] = _wilson(values[name]["accuracy"], rows)
    return intervals


def _wilson(share: float, rows: int) -> list[float]:
    """Unlike the bootstrap's, this interval keeps a width when every prediction is right."""
    return list(map(float, binomtest(round(share * rows), rows).proportion_ci(method="wilson")))


def _gain_from_edges(metric: Metric, values: Json, draws: Json) -> Json:
    """The gain is positive if the model does better than the one that ignores the edges."""
    gain, drawn = (
        metric.merit(found["model"][metric.name] - found["graph_agnostic"][metric.name])
        for found in (values, draws)
    )
    ends = interval(drawn)
    verdict = "helped" if ends and ends[0] > 0 else "hurt" if ends and ends[1] < 0 else "unclear"
    return {"gain": float(gain), "interval": ends, "verdict": verdict}


def _degrees(holdout: Holdout) -> np.ndarray:
    """Each test node's number of neighbours, or each test graph's number of nodes."""
    dataset = holdout.whole.dataset
    if dataset.starts is not None:
        return np.diff(dataset.starts)[holdout.split.test]
    return np.diff(compact_adjacency(dataset.whole, "undirected").indptr)[holdout.split.test]


def _by_degree(
    task: Task, metric: Metric, truth: np.ndarray, systems: dict[str, System], degrees: np.ndarray
) -> list[Json]:
    found = []
    for rows in diagnostics.bands(degrees):
        band = {"from": int(degrees[rows].min()), "to": int(degrees[rows].max()), "rows": len(rows)}
        defined = len(rows) > 1 and task.can_score(metric, truth[rows])
        scores = {
            name: task.score(metric, truth[rows], system.for_metric(metric)[rows])
            for name, system in systems.items()
        }
        found.append(band | (scores if defined else dict.fromkeys(scores)))
    return found


def _details(task: Task, truth: np.ndarray, system: System, names: list[str]) -> Json:
    if isinstance(task, Classification):
        predicted = task.decode(system.decided)
        found = {
            "by_class": diagnostics.by_class(task, truth, predicted),
            "confusion": diagnostics.confusion(truth, predicted, names),
        }
    else:
        found = {"by_output": diagnostics.by_output(task, truth, system.scores, system.decided)}
    if task.problem == "regression":
        return found | {"residuals": diagnostics.residuals(truth, system.scores, names)}
    curves = diagnostics.precision_recall(task, truth, system.scores, names)
    return found | {"precision_recall": curves}
