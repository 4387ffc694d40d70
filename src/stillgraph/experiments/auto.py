"""A trial of `auto`: each split chooses its own weights, and fits kernel ridge with them."""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sklearn.base import clone

from stillgraph.data.dataset import Dataset
from stillgraph.data.splits import Split
from stillgraph.encoders.mixture import Mixture
from stillgraph.encoders.views.grams import Grams
from stillgraph.errors import StillgraphError
from stillgraph.readout.kernel import fit_kernel, one_hot
from stillgraph.readout.mixing import choose_mixture
from stillgraph.readout.ridge import fit_paths
from stillgraph.resources import require_memory

_CHUNK_ROWS = 4096
_latest: dict[str, Grams] = {}  # the views of the last data and seed, for the next fit on them


@dataclass(frozen=True)
class Mixed:
    predictions: list[np.ndarray]  # for each split, [rows, penalties]; -1 for a row in no part
    chosen: list[dict[str, Any]]  # for each split, its weights and prior shift
    seconds: dict[str, float]


def fit_mixtures(
    mixture: Mixture, dataset: Dataset, splits: list[Split], penalties: tuple[float, ...]
) -> Mixed:
    started, grams = time.perf_counter(), _grams(mixture, dataset)
    for term in mixture.weights or mixture.terms(grams.views):
        grams.views.spread(term)
    seconds = Counter({"embed": time.perf_counter() - started})
    predictions, chosen, labels = [], [], dataset.labels
    for split in splits:
        clock = [time.perf_counter()]
        own = {"weights": mixture.weights, "prior_shift": mixture.prior_shift}
        if not mixture.weights:
            own = choose_mixture(mixture, grams, labels, split.train, split.val)
        clock.append(time.perf_counter())
        fit = _exact if len(split.train) <= mixture.landmarks else _approximate
        predictions.append(fit(clone(mixture).set_params(**own), grams, labels, split, penalties))
        chosen.append(own)
        seconds.update({"mix": clock[1] - clock[0], "readout": time.perf_counter() - clock[1]})
    return Mixed(predictions, chosen, dict(seconds))


def _grams(mixture: Mixture, dataset: Dataset) -> Grams:
    same = [getattr(mixture, k) for k in ("units", "stable", "width", "random_state", "device")]
    key = repr([dataset.fingerprint, torch.get_num_threads(), same])
    if key not in _latest:
        _latest.clear()
        _latest[key] = Grams(mixture.views(dataset.inputs), reuse=True)
    return _latest[key]


def _approximate(
    mixture: Mixture, grams: Grams, labels: np.ndarray, split: Split, penalties: tuple[float, ...]
) -> np.ndarray:
    features = mixture.anchor(grams.views, split.train).features(grams.views)
    (path,) = fit_paths(
        features, labels, [split.train], penalties, per_sample=False, standardise=False
    )
    return path.shifted(mixture.prior_shift, labels[split.train]).predict(features)


def _exact(
    mixture: Mixture, grams: Grams, labels: np.ndarray, split: Split, penalties: tuple[float, ...]
) -> np.ndarray:
    weights = mixture.weights or {}
    train, others = split.train, np.r_[split.val, split.test]
    require_memory(20 * len(train) ** 2, f"a kernel on {len(train):,} rows", "lower landmarks")
    classes, codes = np.unique(labels[train], return_inverse=True)
    gram, targets = grams.among(weights, train), one_hot(codes, len(classes))
    try:
        fits = [fit_kernel(gram.copy(), targets, penalty) for penalty in penalties]
    except np.linalg.LinAlgError as error:
        raise StillgraphError(str(error)) from None
    shift = mixture.prior_shift * targets.mean(axis=0)
    predicted = np.full((len(labels), len(fits)), -1)

    def labelled(kernel: np.ndarray) -> np.ndarray:
        return np.transpose([classes[(fit.scores(kernel) - shift).argmax(axis=1)] for fit in fits])

    predicted[train] = labelled(gram)
    for start in range(0, len(others), _CHUNK_ROWS):
        rows = others[start : start + _CHUNK_ROWS]
        predicted[rows] = labelled(grams.mixed(weights, rows, train))
    return predicted
