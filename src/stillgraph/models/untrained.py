"""An untrained encoder with a ridge readout."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.base import TransformerMixin, clone

from stillgraph.data.splits import Split
from stillgraph.encoders import Encoder, Network
from stillgraph.encoders.outside import features_of
from stillgraph.graph.structure import Inputs, row_count
from stillgraph.models.base import Fit, Fitted, Model, Stopwatch
from stillgraph.models.embeddings import embed
from stillgraph.readout.ridge import Ridge, require_readout_memory, scores_of
from stillgraph.tasks import Task

_MOST_SHARED_SCORES = 2**25  # up to this many scores are computed in one pass and kept


@dataclass(frozen=True)
class Encoded(Model):
    """A readout on features that are already computed, and so may be fitted again and again."""

    encoder: TransformerMixin  # fitted
    features: np.ndarray
    readout: Ridge

    def with_penalty(self, penalty: float) -> "Encoded":
        return replace(self, readout=replace(self.readout, penalties=(penalty,)))

    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        watch, trains = Stopwatch(), [split.train for split in splits]
        weights = [task.sample_weight(targets[train]) for train in trains]
        paths = self.readout.fit(self.features, targets, trains, weights)
        if len(paths) * len(targets) * paths[0].intercept.size <= _MOST_SHARED_SCORES:
            pairs = zip(scores_of(paths, self.features), paths, strict=True)
            fitted = [Fitted(scores.__getitem__, path=path) for scores, path in pairs]
        else:
            fitted = [Fitted(partial(path.scores, self.features), path=path) for path in paths]
        watch.lap("readout")
        return Fit(fitted, watch.seconds, self.encoder, self.features)


@dataclass(frozen=True)
class Untrained(Model):
    encoder: TransformerMixin
    penalties: tuple[float, ...]
    per_sample: bool = False
    spectrum: bool = False  # whether the readout finds its Gram matrix's condition number
    reuse: bool = False  # whether to keep embeddings for later fits, which needs a seeded encoder

    @property
    def level(self) -> str | None:
        return self.encoder.level if isinstance(self.encoder, Encoder) else None

    @property
    def readout(self) -> Ridge:
        members = int(self.encoder.ensemble) if isinstance(self.encoder, Network) else 1
        return Ridge(
            self.penalties, per_sample=self.per_sample, members=members, spectrum=self.spectrum
        )

    def encode(self, inputs: Inputs, targets: np.ndarray, split: Split, task: Task) -> Encoded:
        """Fit a copy of the encoder, in a way that may depend on this split, and embed."""
        return self._encoded(inputs, [split], Stopwatch())

    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        watch = Stopwatch()
        fit = self._encoded(inputs, splits, watch).fit(inputs, targets, splits, task)
        return replace(fit, seconds=watch.seconds | fit.seconds)

    def features_to_refit(
        self, inputs: Inputs, features: np.ndarray, train: np.ndarray
    ) -> np.ndarray:
        """What to refit the readout on, given the fitted encoder's features of a changed graph."""
        return features

    def _encoded(self, inputs: Inputs, splits: Sequence[Split], watch: Stopwatch) -> Encoded:
        encoder = clone(self.encoder)
        if isinstance(encoder, Network):
            encoder.check_params()
            rows, width = max(len(split.train) for split in splits), encoder.output_width()
            embedding = 4 * row_count(inputs) * width
            require_readout_memory(rows, width // encoder.ensemble, len(splits), embedding)
            encoder.fit(inputs)
            watch.lap("draw")
            features = embed(encoder, inputs) if self.reuse else encoder.transform(inputs)
        else:
            features = features_of(encoder, inputs, fit=True)
        watch.lap("embed")
        return Encoded(encoder, features, self.readout)
