"""The views and fits of `auto` that are kept, so that a later step does not compute them again."""

import hashlib
import json
from dataclasses import dataclass, field

import numpy as np
import torch

from stillgraph.data.dataset import Memo
from stillgraph.data.splits import Split
from stillgraph.encoders.mixture import Mixture
from stillgraph.encoders.views.context import Context
from stillgraph.encoders.views.grams import Grams
from stillgraph.files import Json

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
        rows = [digest_of(targets, own) for own in (split.train, split.val)]
        return json.dumps([params, settings, rows], sort_keys=True, default=repr)

    def add(self, key: str, scored: Scored) -> None:
        self.fits[key] = scored
        while sum(scores.nbytes for scores, _ in self.fits.values()) > _MOST_BYTES:
            del self.fits[next(iter(self.fits))]


def kept_for(context: Context, memo: Memo) -> Kept:
    """What has been computed for a fresh context's input. Only the latest settings' views are
    kept, and of the random ones only the latest seed's."""
    same = [getattr(context, key) for key in ("units", "stable", "width", "device")]
    key = repr([id(context.given), torch.get_num_threads(), same])  # the entry keeps it alive
    if memo.get("views_of") != key:
        memo.update(views_of=key, views=Kept(Grams(context, reuse=True)))
    memo["views"].grams.reseed(context.seed)
    return memo["views"]


def digest_of(targets: np.ndarray, rows: np.ndarray) -> str:
    return hashlib.sha256(rows.astype(np.int64).tobytes() + targets[rows].tobytes()).hexdigest()
