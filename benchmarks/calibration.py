"""How well probabilities, 90 % sets and 90 % intervals hold on the first split's test rows."""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.base import TransformerMixin
from tabulate import tabulate

from stillgraph import GraphESN, NodeClassifier, NodeRegressor, load_dataset

DATASETS = ("pubmed", "minesweeper", "actor", "counties")
COVERAGE, BINS = 0.9, 15
MOST_ERROR, COVERED = 0.03, (0.88, 0.93)


@dataclass(frozen=True)
class Measured:
    rows: int
    covered: float
    size: float  # the mean number of classes in a set, or the mean width of an interval
    empty: float | None = None
    error: float | None = None
    noise: float | None = None  # the mean error of perfect probabilities on as many rows

    @property
    def met(self) -> bool:
        return COVERED[0] <= self.covered <= COVERED[1] and (self.error or 0) <= MOST_ERROR


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The gap between the top probability and the accuracy, averaged over bins of equal width."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def measure(dataset: str, encoder: TransformerMixin | str, root: Path) -> Measured:
    data = load_dataset(dataset, root)
    train, val, test = (data[f"{part}_mask"][:, 0].numpy() for part in ("train", "val", "test"))
    truth = data.y.numpy()[test]
    if data.y.is_floating_point():
        ends = (
            NodeRegressor(encoder).fit(data, train=train, val=val).predict_interval(data, COVERAGE)
        )
        lower, upper = np.moveaxis(ends[test], -1, 0)
        covered = (lower <= truth) & (truth <= upper)
        return Measured(len(truth), covered.mean(), (upper - lower).mean())
    model = NodeClassifier(encoder).fit(data, train=train, val=val)
    probabilities, sets = model.predict_proba(data)[test], model.predict_set(data, COVERAGE)[test]
    confidence, right = probabilities.max(axis=1), model.classes_[probabilities.argmax(1)] == truth
    draws = np.random.default_rng(0).random((200, len(truth))) < confidence
    return Measured(
        rows=len(truth),
        covered=sets[model.classes_ == truth[:, None]].sum() / len(truth),
        size=sets.sum(axis=1).mean(),
        empty=(~sets.any(axis=1)).mean(),
        error=calibration_error(confidence, right),
        noise=float(np.mean([calibration_error(confidence, drawn) for drawn in draws])),
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.calibration", description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=DATASETS, help="node datasets")
    parser.add_argument("--units", type=int, help="use a GraphESN of this width instead of auto")
    parser.add_argument("--data-dir", type=Path, default=Path("data"))
    options, rows = parser.parse_args(), []
    encoder = GraphESN(options.units, random_state=0) if options.units else "auto"
    for dataset in options.datasets:
        started = time.process_time()
        own = measure(dataset, encoder, options.data_dir)
        figures = [own.error, own.noise, own.covered, own.size, own.empty]
        seconds = round(time.process_time() - started)
        rows.append([dataset, own.rows, *figures, seconds, "yes" if own.met else "**no**"])
    headers = (
        "dataset,test rows,calibration error,if perfect,coverage,size or width,empty,CPU s,met"
    )
    print(tabulate(rows, headers.split(","), "github", ".3f"))


if __name__ == "__main__":
    main()
