"""The views and fits of `auto` that are kept, so that a later step does not compute them again."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from stillgraph.data.splits import Split
from stillgraph.encoders.mixture import Mixture
from stillgraph.encoders.views.context import Context
from stillgraph.encoders.views.grams import Grams
from stillgraph.files import Json
from stillgraph.graph.structure import Inputs
from stillgraph.models.base import Fit, Fitted
from stillgraph.models.untrained import Encoded
from stillgraph.tasks import Task

_MOST_BYTES = 2**28  # of kept scores

Scored = tuple[np.ndarray, Json]  # a split's scores of all rows, and the settings that gave them


@dataclass
class Kept:
    """The views of one input, and the latest fits on it.

    A study's final fits repeat its trial with the chosen settings. They give the trial's scores
    again with the first seed, and with every seed if no chosen view is random.
    """

    grams: Grams
    fits: dict[str, Scored] = field(default_factory=dict)

    def key(self, mixture: Mixture, settings: object, targets: np.ndarray, split: Split) -> str:
        """All that the fit of a mixture with weights depends on."""
        seeded = any(term.view.seeded for term in mixture.weighted_terms())
        params = mixture.get_params() | {
            "random_state": self.grams.context.seed if seeded else None
        }
        rows = [_digest(targets, own) for own in (split.train, split.val)]
        return json.dumps([params, settings, rows], sort_keys=True, default=repr)

    def add(self, key: str, scored: Scored) -> None:
        self.fits[key] = scored
        while sum(scores.nbytes for scores, _ in self.fits.values()) > _MOST_BYTES:
            del self.fits[next(iter(self.fits))]


_latest: dict[str, Kept] = {}


def kept_for(context: Context) -> Kept:
    """What this process has computed for a fresh context's input. Only the latest input's is kept,
    and of the random views only the latest seed's."""
    same = [getattr(context, key) for key in ("units", "stable", "width", "device")]
    key = repr([id(context.given), torch.get_num_threads(), same])  # the entry keeps it alive
    if key not in _latest:
        _latest.clear()
        _latest[key] = Kept(Grams(context, reuse=True))
    _latest[key].grams.reseed(context.seed)
    return _latest[key]


lent_views: ContextVar[Grams | None] = ContextVar("lent_views", default=None)


@contextmanager
def lending(views: Grams | None) -> Iterator[None]:
    """An estimator that is fitted meanwhile takes these views. The caller knows that it gets their
    input, and has their settings and seed."""
    token = lent_views.set(views)
    try:
        yield
    finally:
        lent_views.reset(token)


@dataclass(frozen=True)
class Remembering(Encoded):
    """Solves each readout once. The second stage needs one on the training rows and one on each
    of their folds, and an estimator then asks for two of them again."""

    solved: dict[tuple[object, ...], Fitted]

    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        keys = [(self.readout, task, _digest(targets, np.sort(own.train))) for own in splits]
        fit = Fit([], {"readout": 0.0}, self.encoder, self.features)
        if new := {k: own for k, own in zip(keys, splits, strict=True) if k not in self.solved}:
            fit = super().fit(inputs, targets, list(new.values()), task)
            self.solved.update(zip(new, fit.splits, strict=True))
        return replace(fit, splits=[self.solved[key] for key in keys])


def _digest(targets: np.ndarray, rows: np.ndarray) -> str:
    return hashlib.sha256(rows.astype(np.int64).tobytes() + targets[rows].tobytes()).hexdigest()
