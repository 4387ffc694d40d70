"""A predictor's scores on altered copies of one input."""

import numpy as np

from stillgraph.graph.structure import Inputs
from stillgraph.models.base import WHOLE, Breakdown, Predictor

_MOST_HELD = 0.25  # of the kernel model's variance


class Scorer:
    """The predictor must be placed on the input.

    `known` scores spare it one run, unless they must be split by view anyway.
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
        self.scores = found.finish(self.first)

    @property
    def reads_ranks(self) -> bool:
        return getattr(self.predictor.encoder, "reads_ranks", False)

    def shares(self, rows: np.ndarray | slice, units: np.ndarray | float) -> dict[str, float]:
        """Each part's covariance with `first` on these rows, over its variance. They sum to 1."""

        def centred(scores: np.ndarray) -> np.ndarray:
            return (scores[rows] - scores[rows].mean(axis=0)) / units

        whole = centred(self.first)
        variance = np.square(whole).sum() or 1
        return {
            name: float((centred(part) * whole).sum() / variance)
            for name, part in self.parts.items()
        }

    def tame(self, carries_over: bool, units: np.ndarray | float) -> None:
        """A reservoir with a large radius scrambles its states at any change of the input.

        Replacing a whole column would then blame every column alike. Such views are held fixed if
        they matter little. Otherwise the model is `erratic`, and only averages of its response
        mean anything.
        """
        views = self.predictor.views
        # Positions are unstable only because they follow the edges, which are never altered here.
        wild = {view.name for view in views if not view.stable and view.family != "positions"}
        shares = self.shares(slice(None), units)
        if not views:
            self.erratic = not carries_over and not self.predictor.reads_labels
        elif wild == set(shares) or sum(shares[name] for name in wild) > _MOST_HELD:
            self.erratic = True
        else:
            self.held = wild

    def effect(self, altered: Inputs, hidden: np.ndarray | None = None) -> np.ndarray:
        """The scores, less those of the altered input. The `hidden` nodes lose their label."""
        predictor = self.predictor
        if hidden is not None:
            predictor = predictor.placed(np.where(hidden, -1, np.arange(len(hidden))), len(hidden))
        found = predictor.breakdown(altered, self.held)
        first = sum((self.parts | found.parts).values(), np.asarray(found.intercept))
        return self.scores - found.finish(first)
