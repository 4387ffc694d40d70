"""Choose the weights of a sum of Gram matrices, by exact refits and no gradient."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import softmax

from stillgraph.encoders.mixture import Mixture
from stillgraph.encoders.views.grams import Grams
from stillgraph.readout.kernel import fit_kernel, one_hot
from stillgraph.resources import require_memory

_ROUNDS = 8
_STEP = 0.4  # of the weight so far
_CONTENDERS = 8  # the terms still tried after the second round
_SHARPNESS = (2, 3, 4.5, 6.5, 9, 13, 20)  # the softmax takes whichever factor suits the scores best
_SHIFTS = (0.0, 0.15, 0.3, 0.5)
_LEAST_GAIN = 1e-4
_TOTALS = (2.0**-7, 2.0**9)  # the penalty is 1, so a smaller total weight is a stronger penalty


def choose_mixture(
    mixture: Mixture, grams: Grams, codes: np.ndarray, train: np.ndarray, val: np.ndarray
) -> dict[str, Any]:
    """`weights` and `prior_shift`, from no label but those of `train` and `val`, if any."""
    rng = np.random.default_rng(0)
    most, shuffled = mixture.search_rows, rng.permutation(train)
    spare = np.r_[rng.permutation(val), shuffled[most:]]  # surplus training rows validate too
    train, val = np.sort(shuffled[:most]), np.sort(spare[:most])
    rows, terms = np.r_[train, val], mixture.terms(grams.views)
    work = f"mixing {len(terms)} kernels on {len(rows):,} rows"
    require_memory(4 * (len(terms) + 4) * len(rows) * len(train), work, "lower search_rows")
    classes, seen = np.unique(codes[rows], return_inverse=True)
    kernels, targets = dict(grams.each(terms, rows, train)), one_hot(seen, len(classes))
    left_out = mixture.without.split("+")
    weights = greedy(kernels, targets, 1 if "mixing" in left_out else _ROUNDS)
    errors = {
        shift: held_out_error(
            np.sum([w * kernels[t] for t, w in weights.items()], 0), targets, shift
        )
        for shift in ((0.0,) if "prior_shift" in left_out else _SHIFTS)
    }
    return {"weights": weights, "prior_shift": min(errors, key=errors.__getitem__)}


def greedy(kernels: Mapping[str, np.ndarray], targets: np.ndarray, rounds: int) -> dict[str, float]:
    """Each round adds the term that helps most, and then doubles or halves the whole.

    A kernel's columns are the training rows. Its rows are those, and then the validation rows.
    """
    weights: dict[str, float] = {}
    total, best, contenders = np.zeros((), np.float32), np.inf, list(kernels)
    for number in range(rounds):
        step = _STEP * sum(weights.values()) or 1.0
        shrink = min(1, _TOTALS[1] / (sum(weights.values()) + step))
        total, step = shrink * total, shrink * step
        errors = {t: held_out_error(total + step * kernels[t], targets) for t in contenders}
        ranked = sorted(errors, key=errors.__getitem__)
        term, contenders = ranked[0], ranked[:_CONTENDERS] if number else ranked
        if weights and errors[term] > best - _LEAST_GAIN:
            break
        weights = {name: shrink * weight for name, weight in weights.items()}
        weights[term] = weights.get(term, 0) + step
        total, best = total + step * kernels[term], errors[term]
        for factor in (2.0, 0.5):
            before = best
            while _TOTALS[0] <= factor * sum(weights.values()) <= _TOTALS[1]:
                if (error := held_out_error(factor * total, targets)) > best - _LEAST_GAIN:
                    break
                total, best = factor * total, error
                weights = {name: factor * weight for name, weight in weights.items()}
            if best < before:
                break
    return {term: float(f"{weight:.4g}") for term, weight in sorted(weights.items())}


def held_out_error(kernel: np.ndarray, targets: np.ndarray, prior_shift: float = 0) -> float:
    """The Brier score of the validation rows, and of each training row left out in turn.

    Accuracy on a few hundred rows is too coarse to choose by, and the plain squared error rewards
    scores that are sharp over ones that are right. `kernel` is overwritten.
    """
    train = kernel.shape[1]
    try:
        fit = fit_kernel(kernel[:train], targets[:train], 1, leave_one_out=True)
    except np.linalg.LinAlgError:
        return np.inf
    assert fit.left_out is not None
    scores = targets[:train] - fit.left_out
    if len(kernel) > train:
        scores = np.vstack([scores, fit.scores(kernel[train:])])
    scores -= prior_shift * targets[:train].mean(axis=0)
    errors = (np.square(softmax(sharpness * scores, axis=1) - targets) for sharpness in _SHARPNESS)
    return float(min(error.sum(dtype=np.float64) for error in errors) / len(targets))
