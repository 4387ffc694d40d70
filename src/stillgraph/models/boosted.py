"""Boosted trees for a table of targets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.readout.trees import Trees
from stillgraph.tasks import Task

if TYPE_CHECKING:  # Numba is slow to import
    from stillgraph.readout.boosting.booster import Booster


@dataclass(frozen=True)
class Boosted:
    """Trees, each with the outputs that it predicts. An output that has none keeps its mean."""

    parts: list[tuple[np.ndarray, Trees]]
    means: np.ndarray

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        targets: np.ndarray,
        stops: np.ndarray,
        task: Task,
        booster_for: Callable[[np.ndarray], "Booster"],
    ) -> Self:
        """The rows that the mask `stops` marks are not fitted, and say when to stop.

        `booster_for` takes the training labels of one output, or of all classes.
        """
        classes, parts = task.problem == "classification", []
        columns = task.labels(targets)[None].astype(np.float64) if classes else targets.T
        for output, y in enumerate(columns):
            train, val = np.flatnonzero(~stops & ~np.isnan(y)), np.flatnonzero(stops & ~np.isnan(y))
            seen = np.unique(y[train])
            val = val if task.problem == "regression" else val[np.isin(y[val], seen)]
            if len(seen) < 2 or not x.shape[1] or (stops.any() and not len(val)):
                continue
            sets = [train, val] if stops.any() else [train]
            rows = [(x[own], y[own], task.sample_weight(targets[own])) for own in sets]
            trees = booster_for(y[train]).fit(*rows)
            parts.append((seen.astype(int) if classes else np.array([output]), trees))
        return cls(parts, task.constant_scores(task.labels(targets[~stops]), 1)[0])

    def predict(self, x: np.ndarray) -> np.ndarray:
        scores = np.tile(self.means, (len(x), 1))
        for outputs, trees in self.parts:
            scores[:, outputs] = trees.predict(x)[:, -len(outputs) :]
        return scores

    def gains(self, columns: int) -> np.ndarray:
        """How far the splits on each column move the scores. They sum to 1 for each part."""
        total = np.zeros(columns)
        for _, trees in self.parts:
            inner = trees.children[:, 0] != trees.children[:, 1]
            gains = np.square(np.diff(trees.value[trees.children[inner]], axis=1))[:, 0]
            total += np.bincount(trees.column[inner], gains / (gains.sum() or 1), columns)
        return total

    def arrays(self, place: str) -> Arrays:
        arrays = {f"means.{place}": self.means}
        for part, (outputs, trees) in enumerate(self.parts):
            arrays |= prefixed(f"trees.{place}.{part}", vars(trees) | {"outputs": outputs})
        return arrays

    @classmethod
    def restore(cls, arrays: Arrays, place: str, parts: int) -> Self:
        found = [under(f"trees.{place}.{part}", arrays) for part in range(parts)]
        return cls([(own.pop("outputs"), Trees(**own)) for own in found], arrays[f"means.{place}"])
