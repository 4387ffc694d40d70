"""Ridge regression in float64 for all penalties at once, with a free intercept."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.blas import dgemm

from stillgraph.readout.base import Part, parts_by_gaps
from stillgraph.readout.conditioning import EPS, GramCondition
from stillgraph.readout.lapack import blas, product
from stillgraph.readout.scatter import CHUNK_ROWS, Scatter, scatters
from stillgraph.readout.solvers import Solved, solve_shifted
from stillgraph.resources import require_memory
from stillgraph.threads import blas_side_by_side

_SIDE_BY_SIDE_FROM = 2**19  # features of all training rows; fewer do not repay starting threads

_Solution = tuple[np.ndarray, np.ndarray, GramCondition | None]  # mean, weights, condition


@dataclass(frozen=True)
class RidgePath:
    """One readout for each penalty, with the standardisation folded into its weights."""

    penalties: tuple[float, ...]
    weights: np.ndarray  # [features, penalties, outputs]
    intercept: np.ndarray  # [penalties, outputs]
    # Of the standardised training Gram matrix. Targets with gaps have no single one.
    condition: GramCondition | None = None

    def only(self, index: int) -> "RidgePath":
        keep = [index]
        return replace(
            self,
            penalties=(self.penalties[index],),
            weights=self.weights[:, keep],
            intercept=self.intercept[keep],
        )

    def scores(self, features: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """[rows, penalties, outputs], for the given rows or else for all."""
        return scores_of([self], features, rows)[0]


def scores_of(
    paths: Sequence[RidgePath], features: np.ndarray, rows: np.ndarray | None = None
) -> list[np.ndarray]:
    """Each path's scores, from one pass over the features."""
    count, width = len(features if rows is None else rows), features.shape[1]
    weights = np.asfortranarray(np.hstack([path.weights.reshape(width, -1) for path in paths]))
    scores, step = np.empty((count, weights.shape[1])), max(64, 2**21 // width)
    for start in range(0, count, step):
        chunk = slice(start, start + step)
        part = features[chunk if rows is None else rows[chunk]]
        scores[chunk] = dgemm(1, part.astype(np.float64).T, weights, trans_a=1)
    scores += np.concatenate([path.intercept.ravel() for path in paths])
    return list(scores.reshape(count, len(paths), *paths[0].intercept.shape).swapaxes(0, 1))


@dataclass(frozen=True)
class Ridge:
    """As scikit-learn's `StandardScaler` followed by its `Ridge`.

    A penalty pulls every score towards its output's mean, which favours large classes. To offset
    that, each score is lowered by `prior_shift` times that mean. Sample weights take its place.
    """

    penalties: tuple[float, ...]  # as `check_penalties` orders them
    prior_shift: float = 0.0
    per_sample: bool = False  # whether a penalty is `alpha` over the number of rows, or `alpha`
    standardise: bool = True
    members: int = 1  # this many equal parts of the columns are fitted alone, and then averaged
    spectrum: bool = False  # whether to find the Gram matrix's condition number and rank

    def fit(
        self,
        features: np.ndarray,
        targets: np.ndarray,
        trains: Sequence[np.ndarray],
        sample_weight: Sequence[np.ndarray | None] | None = None,
    ) -> list[RidgePath]:
        """Fit one path for each set of distinct training rows. No other row is read.

        `targets` is [rows, outputs], and each output is fitted on the training rows where it is not
        NaN. `sample_weight` holds, for each of `trains`, a weight for each of its rows or None.
        """
        weights = sample_weight or [None] * len(trains)
        parts = [parts_by_gaps(targets, *pair) for pair in zip(trains, weights, strict=True)]
        if self.members == 1:
            return list(self._paths(features, targets, parts))
        members = [list(self._paths(x, targets, parts)) for x in np.hsplit(features, self.members)]
        return [
            replace(
                paths[0],
                weights=np.concatenate([path.weights for path in paths]) / self.members,
                intercept=np.mean([path.intercept for path in paths], axis=0),
            )
            for paths in zip(*members, strict=True)
        ]

    def _paths(
        self, features: np.ndarray, targets: np.ndarray, parts: list[list[Part]]
    ) -> Iterator[RidgePath]:
        width, every = features.shape[1], [part for split in parts for part in split]

        def streamed(part: Part) -> bool:
            return len(part.rows) > width

        def in_memory(part: Part) -> _Solution:
            centred = part.of(targets) - part.mean(targets)
            return self._in_memory(features[part.rows], centred, part.weights)

        most_rows = max((len(part.rows) for part in every), default=0)
        require_readout_memory(most_rows, width, len(every))
        shared = scatters(features, targets, [part.rows for part in every if streamed(part)])
        held = [part for part in every if not streamed(part)]
        rows = max((len(part.rows) for part in held), default=0)
        if rows * width < _SIDE_BY_SIDE_FROM:
            duals: Iterator[_Solution] = map(in_memory, held)
        else:
            duals = iter(blas_side_by_side(in_memory, held, _bytes_in_memory(rows, width)))
        for split in parts:
            weights = np.zeros((width, len(self.penalties), targets.shape[1]))
            intercept, condition = np.zeros(weights.shape[1:]), None
            for part in split:
                prior = part.mean(targets)
                if streamed(part):
                    solved = self._streamed(features, targets, part, next(shared))
                else:
                    solved = next(duals)
                mean, weights[:, :, part.outputs], condition = solved
                shift = self.prior_shift * prior if part.weights is None else 0
                intercept[:, part.outputs] = prior - np.einsum("f,fpo->po", mean, solved[1]) - shift
            yield RidgePath(
                self.penalties, weights, intercept, condition if len(split) == 1 else None
            )

    def _solve(self, gram: np.ndarray, rhs: np.ndarray, rows: int) -> Solved:
        shifts = [penalty * rows if self.per_sample else penalty for penalty in self.penalties]
        return solve_shifted(gram, rhs, shifts, spectrum=self.spectrum)

    def _streamed(
        self, features: np.ndarray, targets: np.ndarray, part: Part, scatter: Scatter
    ) -> _Solution:
        """`scatter` is of the part's rows without their weights, which the scale ignores."""
        count, width = len(part.rows), features.shape[1]
        scale = self._scale(scatter.matrix.diagonal(), scatter.mean[:width], count)
        if part.weights is not None:
            scatter = Scatter.empty(*scatter.cross.shape)
            scatter.add(features, targets, part.rows, part.weights)
        gram, rhs = scatter.matrix, scatter.cross[:, part.outputs]
        gram *= scale
        gram *= scale[:, None]
        weights, condition = self._solve(gram, rhs * scale[:, None], count)
        return scatter.mean[:width], weights * scale[:, None, None], condition

    def _in_memory(
        self, train: np.ndarray, targets: np.ndarray, sample_weight: np.ndarray | None
    ) -> _Solution:
        design, (rows, width) = train.astype(np.float64, order="C"), train.shape
        mean = design.mean(axis=0)
        design -= mean
        scale = self._scale(np.einsum("rf,rf->f", design, design), mean, rows)
        if sample_weight is not None:  # centre on the weighted mean, and rescale the rows
            offset = np.einsum("r,rf->f", sample_weight / sample_weight.sum(), design)
            root = np.sqrt(sample_weight)[:, None]
            design -= offset
            design *= root
            mean, targets = mean + offset, targets * root
        design *= scale
        gram = np.zeros((rows, rows), order="F")
        blas("dsyrk", "L", "T", rows, width, 1.0, design.T, 0.0, gram)
        duals, condition = self._solve(gram, targets, rows)
        weights = product(design.T, duals.reshape(rows, -1)).reshape(width, *duals.shape[1:])
        return mean, weights * scale[:, None, None], condition

    def _scale(self, squares: np.ndarray, mean: np.ndarray, count: int) -> np.ndarray:
        """1 / standard deviation, and 0 for a column that only its mean's rounding moves."""
        if not self.standardise:
            return np.ones_like(mean)
        deviation = np.sqrt(squares / count)
        varies = deviation > count * EPS * np.abs(mean)
        return np.divide(1, deviation, out=np.zeros_like(deviation), where=varies)


def require_readout_memory(rows: int, width: int, splits: int, held: int = 0) -> None:
    """Refuse a readout that cannot fit beside `held` bytes that are yet to be allocated."""
    if rows > width:
        needed = 8 * width * (width * (4 + splits.bit_length()) + 2 * CHUNK_ROWS)
    else:
        needed = _bytes_in_memory(rows, width)
    work = f"a readout on {rows:,} training rows of {width:,} features"
    require_memory(needed + held, work, "lower units")


def _bytes_in_memory(rows: int, width: int) -> int:
    return rows * (32 * rows + 12 * width)
