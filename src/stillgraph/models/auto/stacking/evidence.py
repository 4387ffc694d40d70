"""What some of the labels, and a model that was fitted on those alone, say about every node."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from stillgraph.encoders.views.context import Context
from stillgraph.models.auto.stacking.aggregates import summary
from stillgraph.models.auto.stacking.neighbours import Neighbours, by_direction, either_way

_DIFFUSIONS = ((0.5, 4), (0.9, 16))  # each one's alpha and steps
_PROPAGATION = (0.95, 40)
_MANY_OUTPUTS = 8  # with more, each output gets only a few columns
_FEW_OUTPUTS = 2
_OF_LABELS = "labels."  # marks what a context has measured on training labels


def forget_labels(context: Context) -> None:
    """Splits share a context, and one split's training labels are another's test labels."""
    for name in [name for name in context.state if name.startswith(_OF_LABELS)]:
        del context.state[name]


@dataclass(frozen=True, eq=False)
class Evidence:
    """One version of the labels. All tables are [nodes, outputs], less the outputs' means."""

    context: Context
    name: str  # under which the context keeps what is fitted on these labels
    labels: np.ndarray  # NaN where this version has none
    means: np.ndarray  # what was taken off
    shares: bool  # whether the targets are 0 or 1

    @cached_property
    def known(self) -> np.ndarray:
        return (~np.isnan(self.labels)).astype(np.float32)

    @cached_property
    def seeds(self) -> np.ndarray:
        return np.nan_to_num(self.labels).astype(np.float32)

    def propagated(self) -> np.ndarray:
        """Label propagation: the mean of the labels, weighted by how strongly each one reaches."""
        return self._spread(self.seeds, *_PROPAGATION, 1e-12)

    def columns(self, scores: np.ndarray) -> np.ndarray:
        """The trees' inputs, from the scores of the model before them."""
        scores = scores.astype(np.float32)
        filled = np.where(self.known, self.seeds, scores)
        around, outputs = self.context.shared(either_way), scores.shape[1]
        columns = [scores, around.mean(filled)]
        if outputs > _MANY_OUTPUTS:
            return np.hstack([*columns, self._spread(self.seeds, *_DIFFUSIONS[1], 1e-3)])
        columns += [around.mean(columns[1]), self._of_labels_alone]
        columns += [self._spread(filled - scores, *diffusion, 0.2) for diffusion in _DIFFUSIONS]
        sides = self.context.shared(by_direction)
        columns += [side.mean(filled) for side in sides if len(sides) > 1]
        for number, side in enumerate(sides if outputs <= _FEW_OUTPUTS else ()):
            columns += [side.extremes(filled), *self._surprises(number, side, filled)]
        return np.hstack(columns)

    @cached_property
    def _of_labels_alone(self) -> np.ndarray:
        """Their diffusions, and their means among neighbours and among those that share one."""
        columns = [self._spread(self.seeds, *diffusion, 1e-3) for diffusion in _DIFFUSIONS]
        for side in self.context.shared(by_direction):
            columns.append(side.sum(self.seeds) / (side.sum(self.known) + 1))
            sums, counts = (side.sum(side.reverse.sum(v)) for v in (self.seeds, self.known))
            columns.append(sums / (counts + 1))
        return np.hstack(columns)

    @cached_property
    def _distinct_known(self) -> np.ndarray:
        """One column stands for all, if they have the same gaps."""
        same = self.context.graph.flow.overall((self.known == self.known[:, :1]).all())
        return self.known[:, :1] if same else self.known

    def _spread(self, values: np.ndarray, alpha: float, steps: int, damping: float) -> np.ndarray:
        both = np.hstack([values, self._distinct_known])
        spread = self.context.shared(either_way).diffused(both, alpha, steps)
        return spread[:, : values.shape[1]] / (spread[:, values.shape[1] :] + np.float32(damping))

    def _surprises(self, number: int, side: Neighbours, filled: np.ndarray) -> list[np.ndarray]:
        """How far each neighbourhood's sum of labels is from what its centre's features predict.

        The gap is shared among the unlabelled members, and handed to them. It counts for more
        where such centres predict well.
        """
        own = self.context.shared(summary)
        x = np.column_stack([own, np.ones(len(own), np.float32)])
        name = f"{_OF_LABELS}{self.name}.centres_{number}"
        fitted = self.context.fitted(name, lambda: self._regressions(side, x))
        expected, variance = (x @ fitted).astype(np.float32)
        doubt = 1 - self.known
        if self.shares:
            chance = (filled + self.means.astype(np.float32)).clip(0.01, 0.99)
            doubt = doubt * chance * (1 - chance)
        gap = expected * side.degrees - side.sum(filled)
        each = gap / (side.sum(doubt) + 0.1)
        trust = 1 / (variance.clip(1e-3) * side.degrees.clip(1))
        back = side.reverse
        sums = [back.sum(each * trust), back.sum(gap * trust), back.mean(gap), back.mean(each)]
        return [*sums, back.extremes(each * trust), back.extremes(gap), back.extremes(each)]

    def _regressions(self, side: Neighbours, x: np.ndarray) -> np.ndarray:
        """[2, features, outputs]: to the neighbours' mean label, and to its squared error."""

        def ridge(y: np.ndarray, weights: np.ndarray) -> np.ndarray:
            weighted = (x * weights[:, None].astype(np.float64)).T
            return np.linalg.solve(weighted @ x + 0.1 * np.eye(x.shape[1]), weighted @ y)

        found = []
        for sums, counts in zip(side.sum(self.seeds).T, side.sum(self.known).T, strict=True):
            means = sums / np.where(counts > 0, counts, 1)
            slopes = ridge(means, counts)
            found.append([slopes, ridge(counts * (x @ slopes - means) ** 2, counts > 0)])
        return np.moveaxis(np.array(found), 0, -1)

    def self_trained(self, scores: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Compare each node with the classes' centres, which all nodes' soft labels define."""
        overall = self.context.graph.flow.overall
        centred = scores - overall(scores.mean(axis=0))
        scale = overall(centred.std()) or 1
        soft = np.where(self.known, self.seeds + self.means, softmax(2 * centred / scale, axis=1))
        centres = overall(points.T @ (soft / soft.sum(axis=0).clip(1e-9)).astype(np.float32))
        again = points @ centres
        again -= again.mean(axis=1, keepdims=True)
        return (2 * again * scale / (overall(again.std()) or 1) + centred) / 3
