"""The unit of work: draw an encoder, embed once, and fit every split and penalty."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from stillgraph.data.dataset import Dataset
from stillgraph.data.splits import Split
from stillgraph.experiments.embeddings import embed
from stillgraph.experiments.measuring import Measured, measure
from stillgraph.experiments.settings import Candidate
from stillgraph.readout.ridge import fit_paths, predict_all, require_readout_memory


@dataclass(frozen=True)
class Fit:
    """What one candidate gives with one seed. No test label went into it."""

    train: np.ndarray  # [splits, penalties] accuracy
    val: np.ndarray  # [splits, penalties] accuracy
    test_predictions: list[np.ndarray]  # for each split, [test rows, penalties]
    seconds: dict[str, float]  # draw, embed, readout
    measures: list[Measured]  # for each split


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
    trains = [split.train for split in splits]
    width = encoder._width()
    require_readout_memory(max(map(len, trains)), width, len(trains), held=4 * len(labels) * width)

    clock = [time.perf_counter()]
    encoder.fit(dataset.inputs)
    clock.append(time.perf_counter())
    features = embed(encoder, dataset)
    clock.append(time.perf_counter())
    paths = fit_paths(
        features,
        labels,
        trains,
        candidate.penalties,
        per_sample=candidate.per_sample,
        spectrum="gram_condition" in measures,
    )
    predicted = list(zip(predict_all(paths, features), splits, strict=True))

    def accuracy(predictions: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return (predictions[rows] == labels[rows, None]).mean(axis=0)

    train = np.array([accuracy(predictions, split.train) for predictions, split in predicted])
    val = np.array([accuracy(predictions, split.val) for predictions, split in predicted])
    clock.append(time.perf_counter())
    seconds = dict(zip(("draw", "embed", "readout"), np.diff(clock).tolist(), strict=True))
    tests = [predictions[split.test] for predictions, split in predicted]
    measured = measure(measures, encoder, features, labels, trains, paths)
    return Fit(train, val, tests, seconds, measured)
