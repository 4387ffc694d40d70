"""An untrained encoder with a ridge readout."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from sklearn.base import TransformerMixin, clone

from stillgraph.data.dataset import Memo
from stillgraph.data.splits import Split
from stillgraph.encoders import Encoder, Network
from stillgraph.encoders.outside import features_of
from stillgraph.graph.structure import Inputs, row_count
from stillgraph.models.base import Fit, Model, Stopwatch
from stillgraph.models.embeddings import embed
from stillgraph.models.linear import Encoded, ridge_for
from stillgraph.readout.ridge import Ridge, require_readout_memory
from stillgraph.tasks import Task


@dataclass(frozen=True)
class Untrained(Model):
    encoder: TransformerMixin
    penalties: tuple[float, ...]
    per_sample: bool = False
    spectrum: bool = False  # whether the readout finds its Gram matrix's condition number
    # Where to keep embeddings for later fits, which needs a seeded encoder.
    memo: Memo | None = field(default=None, repr=False)

    @property
    def level(self) -> str | None:
        return self.encoder.level if isinstance(self.encoder, Encoder) else None

    @property
    def variants(self) -> int:
        return len(self.penalties)

    @property
    def readout(self) -> Ridge:
        readout = ridge_for(self.encoder, self.penalties, self.per_sample)
        return replace(readout, spectrum=self.spectrum)

    def prepared(self, inputs: Inputs, targets: np.ndarray, split: Split, task: Task) -> Encoded:
        return self._encoded(inputs, [split], Stopwatch())

    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        watch = Stopwatch()
        fit = self._encoded(inputs, splits, watch).fit(inputs, targets, splits, task)
        return replace(fit, seconds=watch.seconds | fit.seconds)

    def _encoded(self, inputs: Inputs, splits: Sequence[Split], watch: Stopwatch) -> Encoded:
        encoder = clone(self.encoder)
        if isinstance(encoder, Network):
            encoder.check_params()
            rows, width = max(len(split.train) for split in splits), encoder.output_width()
            embedding = 4 * row_count(inputs) * width
            require_readout_memory(rows, width // encoder.ensemble, len(splits), embedding)
            encoder.fit(inputs)
            watch.lap("draw")
            features = embed(encoder, inputs, self.memo)
        else:
            features = features_of(encoder, inputs, fit=True)
        watch.lap("embed")
        return Encoded(encoder, features, self.readout)
