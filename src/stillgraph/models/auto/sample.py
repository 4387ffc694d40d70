"""The rows on which a mixture's weights are fitted and judged."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from stillgraph.data.splits import Split
from stillgraph.encoders.views.grams import Grams
from stillgraph.encoders.views.view import Term
from stillgraph.models.auto.criterion import Criterion, least_gain
from stillgraph.readout.mixing import HeldOutError, KernelSum
from stillgraph.resources import require_memory


@dataclass(frozen=True, eq=False)
class Sample:
    """Some of a split's rows. No other row's target is read."""

    train: np.ndarray
    val: np.ndarray
    targets: np.ndarray  # of all rows of the input
    criterion: Criterion

    @classmethod
    def of(
        cls, split: Split, targets: np.ndarray, criterion: Criterion, most_train: int, most_val: int
    ) -> Self:
        """Training rows that are left over validate too, if the criterion lets them."""
        rng = np.random.default_rng(0)
        shuffled = rng.permutation(split.train)
        surplus = shuffled[:0] if criterion.only_val else shuffled[most_train:]
        spare = np.r_[rng.permutation(split.val), surplus]
        return cls(np.sort(shuffled[:most_train]), np.sort(spare[:most_val]), targets, criterion)

    @property
    def rows(self) -> np.ndarray:
        return np.r_[self.train, self.val]

    @property
    def least_gain(self) -> float:
        return least_gain(len(self.rows[self._judged]))

    def kernels(
        self, grams: Grams, terms: Iterable[Term], *, once: bool = False
    ) -> dict[str, np.ndarray]:
        terms, rows = list(terms), self.rows
        work = f"mixing {len(terms)} kernels on {len(rows):,} rows"
        needed = 4 * (len(terms) + 4) * len(rows) * len(self.train)
        require_memory(needed, work, "lower search_rows")
        return {term.name: found for term, found in grams.each(terms, rows, self.train, once=once)}

    def empty_sum(self, kernels: Mapping[str, np.ndarray]) -> KernelSum:
        return KernelSum(kernels, self._error_of, self.least_gain)

    def prior_shift(self, kernel: np.ndarray) -> float:
        """The best one for this kernel, which is overwritten."""
        criterion, scores = self.criterion, self._error_of.scores(kernel)[self._judged]
        truth = self.targets[self.rows[self._judged]]
        if criterion.shifts_by_metric:
            return criterion.best_shift(scores, truth)
        means = self.targets[self.train].mean(axis=0, dtype=np.float32)
        shifts = criterion.task.prior_shifts
        return min(shifts, key=lambda shift: criterion.task.loss(scores - shift * means, truth))

    @property
    def _judged(self) -> slice:
        return slice(len(self.train) if self.criterion.only_val else 0, None)

    @cached_property
    def _error_of(self) -> HeldOutError:
        criterion, judged = self.criterion, self._judged

        def loss(scores: np.ndarray, targets: np.ndarray) -> float:
            return criterion(scores[judged], targets[judged])

        return HeldOutError(self.targets[self.rows], len(self.train), loss)
