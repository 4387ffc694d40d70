"""The model `auto`: each split chooses its own weights, and fits kernel ridge with them."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.base import clone

from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.graph.structure import Inputs, row_count
from stillgraph.models.auto.grams import Grams
from stillgraph.models.auto.mixture import Mixture
from stillgraph.models.auto.search import choose_mixture
from stillgraph.models.base import Fit, Fitted, Stopwatch
from stillgraph.models.untrained import Encoded, Untrained
from stillgraph.readout.kernel import KernelRidge
from stillgraph.readout.ridge import Ridge
from stillgraph.resources import require_memory
from stillgraph.tasks import Task

_CHUNK_ROWS = 4096
_latest: dict[str, Grams] = {}  # the views of the last input and seed, for the next fit on them


@dataclass(frozen=True)
class Auto(Untrained):
    """`fit` is exact up to `landmarks` training rows. `encode` always uses Nyström's features."""

    encoder: Mixture

    @property
    def readout(self) -> Ridge:
        """The weights have set the features' scale, and their total stands in for a penalty."""
        return Ridge(self.penalties, self.encoder.prior_shift, standardise=False)

    def encode(self, inputs: Inputs, targets: np.ndarray, split: Split, task: Task) -> Encoded:
        grams = Grams(self.encoder.context(inputs))
        return self._with_weights(grams, targets, split, task)._with_landmarks(grams, split.train)

    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        watch, grams, mixture = Stopwatch(), self._grams(inputs), self.encoder
        given = mixture.weighted_terms() if mixture.weights else None
        for term in given or mixture.candidate_terms(grams.context):
            grams.spread(term)
        watch.lap("embed")
        fitted = []
        for split in splits:
            model = self._with_weights(grams, targets, split, task)
            watch.lap("mix")
            if len(split.train) <= mixture.landmarks:
                scores = model._exact_scores(grams, targets, split, task)
            else:
                fit = model._with_landmarks(grams, split.train).fit(inputs, targets, [split], task)
                scores = fit.splits[0].scores(np.arange(len(targets)))
            chosen = {key: getattr(model.encoder, key) for key in ("weights", "prior_shift")}
            fitted.append(Fitted(scores.__getitem__, chosen=chosen))
            watch.lap("readout")
        return Fit(fitted, watch.seconds)

    def features_to_refit(
        self, inputs: Inputs, features: np.ndarray, train: np.ndarray
    ) -> np.ndarray:
        """The stored landmarks describe the former graph, so this one's training rows take over."""
        grams = Grams(self.encoder.context(inputs, fitted=True))
        return copy.copy(self.encoder).fit_landmarks(grams, train).features(grams)

    def _grams(self, inputs: Inputs) -> Grams:
        context = self.encoder.context(inputs)
        if not self.reuse:
            return Grams(context, reuse=True)
        same = [getattr(context, key) for key in ("units", "stable", "width", "seed", "device")]
        key = repr([id(inputs), torch.get_num_threads(), same])  # the entry keeps `inputs` alive
        if key not in _latest:
            _latest.clear()
            _latest[key] = Grams(context, reuse=True)
        return _latest[key]

    def _with_weights(self, grams: Grams, targets: np.ndarray, split: Split, task: Task) -> "Auto":
        mixture = clone(self.encoder)
        if mixture.prior_shift and not any(task.prior_shifts):
            raise StillgraphError(f"prior_shift is for classes; leave it at 0 for {task.problem}")
        if not mixture.weights:
            mixture.set_params(**choose_mixture(mixture, grams, targets, split, task))
        return Auto(mixture, self.penalties)

    def _with_landmarks(self, grams: Grams, train: np.ndarray) -> Encoded:
        features = self.encoder.fit_landmarks(grams, train).features(grams)
        return Encoded(self.encoder, features, self.readout)

    def _exact_scores(
        self, grams: Grams, targets: np.ndarray, split: Split, task: Task
    ) -> np.ndarray:
        """[rows, penalties, outputs], with NaN for a row that is in no part of the split."""
        train, others = split.train, np.r_[split.val, split.test]
        require_memory(20 * len(train) ** 2, f"a kernel on {len(train):,} rows", "lower landmarks")
        weights, own = self.encoder.weighted_terms(), targets[train]
        gram, readout = grams.among(weights, train), self.readout
        (path,) = KernelRidge(readout.penalties, readout.prior_shift).fit(
            gram, own, [np.arange(len(train))], [task.sample_weight(own)]
        )
        scores = np.full((row_count(grams.context.inputs), *path.intercept.shape), np.nan)
        scores[train] = path.scores(gram)
        for start in range(0, len(others), _CHUNK_ROWS):
            rows = others[start : start + _CHUNK_ROWS]
            scores[rows] = path.scores(grams.mixed(weights, rows, train))
        return scores
