"""The unit of work: draw an encoder, embed once, and fit every split and penalty."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from stillgraph.data.dataset import Dataset
from stillgraph.data.splits import Split
from stillgraph.encoders import Mixture
from stillgraph.errors import StillgraphError
from stillgraph.experiments.auto import fit_mixtures
from stillgraph.experiments.embeddings import embed
from stillgraph.experiments.measuring import Measured, measure, profile
from stillgraph.experiments.settings import Candidate
from stillgraph.readout.ridge import averaged, fit_paths, predict_all, require_readout_memory


@dataclass(frozen=True)
class Fit:
    """What one candidate gives with one seed. No test label went into it."""

    train: np.ndarray  # [splits, penalties] accuracy
    val: np.ndarray  # [splits, penalties] accuracy
    test_predictions: list[np.ndarray]  # for each split, [test rows, penalties]
    seconds: dict[str, float]  # by step
    measures: list[Measured]  # for each split
    chosen: list[dict[str, Any]] | None = None  # the settings that `auto` chose for each split
    profile: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class TrialRecord:
    """What a study keeps of a trial, as JSON. It holds no test score."""

    config: dict[str, Any]
    penalties: list[float]
    train: list[list[float]]
    val: list[list[float]]
    seconds: dict[str, float]
    started: float
    ended: float
    threads: int | None = None
    source: str | None = None  # `provenance.source` in the process that ran it
    chosen: list[dict[str, Any]] | None = None

    def __float__(self) -> float:
        """The objective: each split's best validation accuracy, averaged."""
        return float(np.max(self.val, axis=1).mean())


def fit_candidate(
    candidate: Candidate,
    dataset: Dataset,
    splits: list[Split],
    seed: int,
    device: str,
    measures: Collection[str] = (),
) -> Fit:
    encoder, labels = candidate.build(seed, device), dataset.labels
    if isinstance(encoder, Mixture):
        if candidate.per_sample:
            raise StillgraphError("the penalties of auto are not per sample; use readout=auto")
        mixed = fit_mixtures(encoder, dataset, splits, candidate.penalties)
        scored = _scored(mixed.predictions, labels, splits)
        return Fit(*scored, mixed.seconds, [{} for _ in splits], mixed.chosen)

    trains = [split.train for split in splits]
    width, members = encoder._width(), encoder._members()
    held = 4 * len(labels) * width
    require_readout_memory(max(map(len, trains)), width // members, len(trains), held)

    clock = [time.perf_counter()]
    encoder.fit(dataset.inputs)
    clock.append(time.perf_counter())
    features = embed(encoder, dataset)
    clock.append(time.perf_counter())
    fit = partial(
        fit_paths,
        labels=labels,
        trains=trains,
        penalties=candidate.penalties,
        per_sample=candidate.per_sample,
        spectrum="gram_condition" in measures,
    )
    paths = averaged(fit, features, members)
    scored = _scored(predict_all(paths, features), labels, splits)
    clock.append(time.perf_counter())
    seconds = dict(zip(("draw", "embed", "readout"), np.diff(clock).tolist(), strict=True))
    measured = measure(measures, encoder, dataset, features, trains, paths)
    steps = profile(encoder, dataset) if "smoothing_profile" in measures else []
    return Fit(*scored, seconds, measured, profile=steps)


def _scored(
    predictions: list[np.ndarray], labels: np.ndarray, splits: list[Split]
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """The training and validation accuracies, and the test rows' predictions."""
    pairs = list(zip(predictions, splits, strict=True))

    def accuracy(predicted: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return (predicted[rows] == labels[rows, None]).mean(axis=0)

    return (
        np.array([accuracy(predicted, split.train) for predicted, split in pairs]),
        np.array([accuracy(predicted, split.val) for predicted, split in pairs]),
        [predicted[split.test] for predicted, split in pairs],
    )
