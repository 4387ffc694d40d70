"""A predictor's scores on altered copies of one input."""

import numpy as np

from stillgraph.graph.structure import Inputs
from stillgraph.models.base import ALL, WHOLE, Breakdown, Predictor

_MOST_HELD = 0.25  # of the kernel model's variance


def wild_views(predictor: Predictor) -> set[str]:
    """A reservoir with a large radius scrambles its states at any change of the input.

    Replacing a whole column would then blame every column alike.
    """
    # Positions are unstable only because they follow the edges, which are never altered here.
    return {view.name for view in predictor.views if not view.stable and view.family != "positions"}


def is_erratic(predictor: Predictor, carries_over: bool, wild_share: float) -> bool:
    """Whether so much of it is wild that only averages of its response mean anything."""
    if not predictor.views:
        return not carries_over and not predictor.reads_labels
    return len(wild_views(predictor)) == len(predictor.views) or wild_share > _MOST_HELD


def share_of(part: np.ndarray, whole: np.ndarray, units: np.ndarray | float) -> float:
    """Its covariance with the whole, over the variance of that."""
    part, whole = ((scores - scores.mean(axis=0)) / units for scores in (part, whole))
    return float((part * whole).sum() / (np.square(whole).sum() or 1))


class Scorer:
    """The predictor must be placed on the input.

    `known` scores spare it one run, or the second stage if they must be split by view.
    """

    def __init__(
        self, predictor: Predictor, inputs: Inputs, known: np.ndarray | None = None
    ) -> None:
        self.predictor, self.inputs = predictor, inputs
        self.held, self.erratic = set[str](), False  # see `tame`
        if known is None or predictor.views:
            found = predictor.breakdown(inputs)
        else:
            found = Breakdown({WHOLE: known})
        self.parts = found.parts
        self.first = sum(found.parts.values(), np.asarray(found.intercept))  # of the first stage
        self.scores = found.finish(self.first, ALL) if known is None else known

    def shares(self, rows: np.ndarray | slice, units: np.ndarray | float) -> dict[str, float]:
        """Each part's share of `first` on these rows. They sum to 1."""
        whole = self.first[rows]
        return {name: share_of(part[rows], whole, units) for name, part in self.parts.items()}

    def tame(self, carries_over: bool, units: np.ndarray | float) -> None:
        """Wild views are `held` fixed if they matter little. Otherwise the model is `erratic`."""
        wild, shares = wild_views(self.predictor), self.shares(ALL, units)
        self.erratic = is_erratic(self.predictor, carries_over, sum(shares[name] for name in wild))
        self.held = set() if self.erratic else wild

    def effect(self, altered: Inputs, hidden: np.ndarray | None = None) -> np.ndarray:
        """The scores, less those of the altered input. The `hidden` nodes lose their label."""
        predictor = self.predictor
        if hidden is not None:
            predictor = predictor.placed(np.where(hidden, -1, np.arange(len(hidden))), len(hidden))
        found = predictor.breakdown(altered, self.held)
        first = sum((self.parts | found.parts).values(), np.asarray(found.intercept))
        return self.scores - found.finish(first, ALL)
