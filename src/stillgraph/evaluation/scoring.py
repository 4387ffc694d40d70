"""Fit a study's chosen models with every seed, and assess them."""

import logging
import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
import pandas as pd

from stillgraph.data.dataset import Dataset
from stillgraph.data.splits import PARTS, Split
from stillgraph.evaluation.assessment import System, assess
from stillgraph.evaluation.candidate import Candidate
from stillgraph.evaluation.cpu_clock import cpu_time
from stillgraph.evaluation.measuring import Measured, measure, profile
from stillgraph.evaluation.trial import recorded_metrics, run_trial
from stillgraph.files import Json
from stillgraph.graph.database import Database
from stillgraph.models.base import Curve
from stillgraph.readout.base import check_penalties
from stillgraph.tasks import Classification, Multilabel
from stillgraph.tasks.details import Details, mean_scores
from stillgraph.tasks.metric import Metric

log = logging.getLogger(__name__)

ByPart = dict[str, np.ndarray]  # train, val and test, each [splits, seeds]


@dataclass(frozen=True)
class Evaluation:
    metric: Metric
    seeds: list[int]
    by_metric: dict[str, ByPart]  # the chosen metric, and for classes also the accuracy
    baselines: dict[str, float]  # by the same metrics, the test score of a constant prediction
    penalties: np.ndarray  # [splits, seeds]
    predictions: pd.DataFrame  # for each split, seed and test row
    seconds: dict[str, float]
    unpenalised: ByPart  # like `scores`, at penalty 0; empty if that was not tried
    measures: dict[str, list[float | None]]  # for each split, of the first seed
    mixtures: list[Json]  # likewise, what `auto` chose
    profile: list[Json]  # of the first split's model, if it was measured
    curve: Curve | None = None  # of the first split and seed, if it was trained by epochs
    positive: int | None = None  # of two classes, the number of the one that the metric seeks
    cpu_seconds: float = 0.0  # of the fits, without the measures and details
    details: dict[tuple[int, int], Details] = field(default_factory=dict)  # by split and seed
    n_features: int | None = None  # of the first split's encoder, if it has one

    @property
    def scores(self) -> ByPart:
        return self.by_metric[self.metric.name]

    @property
    def metrics(self) -> dict[str, float]:
        test = self.scores["test"]
        return {
            **mean_scores([one.scores for one in self.details.values()]),
            **{
                f"{part}_{name}": float(self.by_metric[name][part].mean())
                for name in reversed(self.by_metric)
                for part in ("val", "test")
            },
            "test_std": float(test.mean(axis=1).std()),
            "test_std_seeds": float(test.mean(axis=0).std()),
            "seconds": sum(self.seconds.values()),
            **{
                name: float(np.median(known))
                for name, values in self.measures.items()
                if (known := [value for value in values if value is not None])
            },
            "val_score": float(self.scores["val"].mean()),
            "test_score": float(test.mean()),
            "cpu_seconds": self.cpu_seconds,
        }

    def __str__(self) -> str:
        metric, metrics, (splits, seeds) = self.metric, self.metrics, self.penalties.shape
        values = [metrics[key] for key in ("test_score", "test_std", "val_score")]
        test, spread, val = (metric.shown(value, max(values, key=abs)) for value in values)
        return (
            f"{'' if metric.name == 'accuracy' else f'{metric.title} on '}"
            f"test {test} ± {spread}{metric.unit}, validation {val}{metric.unit} "
            f"({splits} split{'s' * (splits > 1)}, {seeds} seed{'s' * (seeds > 1)}, "
            f"{metrics['seconds']:.1f} s)"
        )


def evaluate(
    candidates: Sequence[Candidate],
    dataset: Dataset,
    splits: Sequence[Split],
    metric: Metric,
    seeds: list[int],
    device: str,
    measures: Collection[str],
    measured_values: int | None = None,
) -> Evaluation:
    """Fit `candidates[i]` on split i with every seed; validation picks among its penalties.

    The features of the encoder that most splits use are measured, and those of the next ones while
    all together have at most `measured_values` values.
    """
    if measures and isinstance(dataset.whole, Database):
        log.info("The measures are skipped: they are of a graph's states, and this is a database")
    task, labels, metrics = dataset.task, dataset.labels, recorded_metrics(dataset.task, metric)
    shape = (len(splits), len(seeds))
    scores, at_zero = np.empty((len(metrics), len(PARTS), *shape)), np.empty((len(PARTS), *shape))
    penalties, seconds, predictions = np.empty(shape), Counter[str](), {}
    measured: list[Measured] = [{} for _ in splits]
    constants: list[dict[str, float]] = [{} for _ in splits]
    mixtures: dict[int, Json] = {}
    details: dict[tuple[int, int], Details] = {}
    steps: list[Json] = []
    curve, n_features, cpu_seconds = None, None, 0.0
    inputs = dataset.inputs  # making them is a part of loading, and so is not timed

    groups = _sharing_an_encoder(candidates)
    by_use = sorted((members for _, members in groups), key=len, reverse=True)

    # The first seed goes first, while the search's embeddings are still at hand.
    for (column, seed), (merged, members) in product(enumerate(seeds), groups):
        own, names = [splits[i] for i in members], () if column else measures
        spectrum = "gram_condition" in names
        model = merged.for_dataset(dataset, seed, device, metric.name, spectrum=spectrum)
        with cpu_time() as spent:
            trial = run_trial(model, inputs, labels, own, task)
            seen = np.array([[trial.by_split(p, m) for p in ("train", "val")] for m in metrics])
        seconds.update(trial.seconds)
        cpu_seconds += spent.seconds
        curve = curve or trial.fit.splits[0].curve
        if "smoothing_profile" in names and not steps:
            steps = profile(trial, dataset)
        rank, features = by_use.index(members), trial.fit.features
        if n_features is None and features is not None:
            n_features = features.shape[1]
        values = 0 if features is None else (rank + 1) * math.prod(features.shape)
        if rank and measured_values is not None and values > measured_values:
            names = ()  # the readout's condition number is found in any case
        for row, (i, found) in enumerate(zip(members, measure(names, trial, dataset), strict=True)):
            fitted, test = trial.fit.splits[row], splits[i].test
            allowed = np.flatnonzero(np.isin(merged.penalties, candidates[i].penalties))
            best = allowed[metric.best(seen[0, 1, row, allowed])]
            chosen, weakest = fitted.scores(test)[:, [best, -1]].swapaxes(0, 1)
            systems = {"chosen": System.of(chosen), "weakest": System.of(weakest)}
            tested = assess(dataset, splits[i], systems, metrics)
            on_test = list(tested["chosen"].values())
            scores[:, :, i, column] = np.column_stack([seen[:, :, row, best], on_test])
            at_zero[:, i, column] = [*seen[0, :, row, -1], tested["weakest"][metric.name]]
            constants[i] = tested[task.baseline]
            penalties[i, column] = merged.penalties[best]
            measured[i] |= found
            if fitted.chosen:
                mixtures.setdefault(i, fitted.chosen)
            if more := model.details(fitted, inputs, splits[i]):
                details[i, seed] = more
            columns = _prediction_columns(dataset, test, chosen, metric)
            predictions[i, seed] = pd.DataFrame({"split": i, "seed": seed, "row": test} | columns)

    two_classes = isinstance(task, Classification) and task.outputs == 2
    tried_zero = all(0 in candidate.penalties for candidate in candidates)
    return Evaluation(
        metric=metric,
        seeds=seeds,
        by_metric={m.name: dict(zip(PARTS, scores[i], strict=True)) for i, m in enumerate(metrics)},
        baselines={m.name: float(np.mean([one[m.name] for one in constants])) for m in metrics},
        penalties=penalties,
        predictions=pd.concat([predictions[key] for key in sorted(predictions)]),
        seconds=dict(seconds),
        unpenalised=dict(zip(PARTS, at_zero, strict=True)) if tried_zero else {},
        measures={name: [split.get(name) for split in measured] for name in max(measured, key=len)},
        mixtures=[mixtures[i] for i in sorted(mixtures)],
        profile=steps,
        curve=curve,
        positive=dataset.positive if two_classes else None,
        cpu_seconds=cpu_seconds,
        details=dict(sorted(details.items())),
        n_features=n_features,
    )


def _prediction_columns(
    dataset: Dataset, rows: np.ndarray, scores: np.ndarray, metric: Metric
) -> dict[str, np.ndarray]:
    """All that it takes to compute the metric again."""
    task = dataset.task
    tables = {"label": dataset.labels[rows], "prediction": task.decode(scores)}
    if isinstance(task, Classification):
        return tables | {f"score_{i}": scores[:, i] for i in range(task.outputs) if metric.ranking}
    if isinstance(task, Multilabel):
        tables["score"] = scores
    endings = [f"_{name}" for name in dataset.names] if task.outputs > 1 else [""]
    return {
        kind + ending: table[:, i]
        for kind, table in tables.items()
        for i, ending in enumerate(endings)
    }


def _sharing_an_encoder(candidates: Sequence[Candidate]) -> list[tuple[Candidate, list[int]]]:
    """Group the splits that one embedding serves, each group with all its members' penalties."""
    groups: dict[str, list[int]] = {}
    for i, candidate in enumerate(candidates):
        key = repr((candidate.encoder, sorted(candidate.params.items()), candidate.per_sample))
        groups.setdefault(key, []).append(i)
    merged = []
    for members in groups.values():
        penalties = check_penalties([p for i in members for p in candidates[i].penalties])
        merged.append((replace(candidates[members[0]], penalties=penalties), members))
    return merged
