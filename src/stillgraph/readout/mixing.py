"""Choose the weights of a sum of Gram matrices, by exact refits and no gradient."""

from collections.abc import Callable, Mapping

import numpy as np

from stillgraph.readout.kernel import fit_kernel

_STEP = 0.4  # of the weight so far
_CONTENDERS = 8  # the terms still tried after the second round
_LEAST_GAIN = 1e-4
_TOTALS = (2.0**-7, 2.0**9)  # the penalty is 1, so a smaller total weight is a stronger penalty


def greedy(
    kernels: Mapping[str, np.ndarray],
    error_of: Callable[[np.ndarray], float],
    rounds: int,
    least_gain: float = _LEAST_GAIN,
    prior: str | None = None,
) -> dict[str, float]:
    """Each round adds the term that helps most, and then doubles or halves the whole.

    A step must lower the error by `least_gain`. The first term is `prior`, unless another beats
    it by as much.
    """
    weights: dict[str, float] = {}
    total, best, contenders = np.zeros((), np.float32), np.inf, list(kernels)
    tried = np.empty_like(kernels[contenders[0]])  # a fresh matrix for each trial would be slow

    def error_with(term: str) -> float:
        return error_of(np.add(np.multiply(kernels[term], step, out=tried), total, out=tried))

    for number in range(rounds):
        step = _STEP * sum(weights.values()) or 1.0
        shrink = min(1, _TOTALS[1] / (sum(weights.values()) + step))
        total, step = shrink * total, shrink * step
        errors = {term: error_with(term) for term in contenders}
        bonus = {} if number else {prior: least_gain}
        ranked = sorted(errors, key=lambda name: errors[name] - bonus.get(name, 0))
        term, contenders = ranked[0], ranked[:_CONTENDERS] if number else ranked
        if weights and errors[term] > best - least_gain:
            break
        weights = {name: shrink * weight for name, weight in weights.items()}
        weights[term] = weights.get(term, 0) + step
        total, best = total + step * kernels[term], errors[term]
        for factor in (2.0, 0.5):
            before = best
            while _TOTALS[0] <= factor * sum(weights.values()) <= _TOTALS[1]:
                if (error := error_of(np.multiply(total, factor, out=tried))) > best - least_gain:
                    break
                total, best = factor * total, error
                weights = {name: factor * weight for name, weight in weights.items()}
            if best < before:
                break
    return {term: float(f"{weight:.4g}") for term, weight in sorted(weights.items())}


class HeldOutError:
    """The loss of kernel ridge at penalty 1 on the validation rows, and on each training row when
    it is left out of the fit.

    `targets` holds the `train` training rows, and then the validation rows. A kernel has the same
    rows, and the training rows as its columns. The fit takes a gap for its output's mean, so that
    one factorisation serves all outputs, and the loss skips it.
    """

    def __init__(
        self, targets: np.ndarray, train: int, loss: Callable[[np.ndarray, np.ndarray], float]
    ) -> None:
        # Subtracted in float64, so that a large offset costs float32 no digits.
        self._targets = targets - np.ma.masked_invalid(targets).min(axis=0).filled(0)
        known = np.ma.masked_invalid(self._targets[:train])
        self._filled = known.filled(known.mean(axis=0).filled(0)).astype(np.float32)
        self._loss = loss

    def __call__(self, kernel: np.ndarray) -> float:
        """`kernel` is overwritten."""
        try:
            return self._loss(self.scores(kernel), self._targets)
        except np.linalg.LinAlgError:
            return np.inf

    def scores(self, kernel: np.ndarray) -> np.ndarray:
        """The held-out scores, less each output's least target. `kernel` is overwritten."""
        train = len(self._filled)
        fit = fit_kernel(kernel[:train], self._filled, 1, leave_one_out=True)
        assert fit.left_out is not None
        scores = self._filled - fit.left_out
        return np.vstack([scores, fit.scores(kernel[train:])]) if len(kernel) > train else scores
