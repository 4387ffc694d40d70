"""Choose the weights of a sum of Gram matrices, by exact refits and no gradient."""

from collections.abc import Callable, Mapping

import numpy as np

from stillgraph.readout.kernel import fit_kernel

_STEP = 0.4  # of the weight so far
_CONTENDERS = 8  # the terms still tried after the second round
_LEAST_GAIN = 1e-4
_TOTALS = (2.0**-7, 2.0**9)  # the penalty is 1, so a smaller total weight is a stronger penalty


class KernelSum:
    """A weighted sum of kernels and its error. A step must lower that by `least_gain`."""

    def __init__(
        self,
        kernels: Mapping[str, np.ndarray],
        error_of: Callable[[np.ndarray], float],
        least_gain: float = _LEAST_GAIN,
    ) -> None:
        self._kernels, self._error_of, self._least_gain = kernels, error_of, least_gain
        self._weights: dict[str, float] = {}
        self._total = np.zeros_like(next(iter(kernels.values())))
        self._tried = np.empty_like(self._total)  # a fresh matrix for each trial would be slow
        self.error = np.inf

    @property
    def weights(self) -> dict[str, float]:
        return {term: float(f"{weight:.4g}") for term, weight in sorted(self._weights.items())}

    def grow(self, rounds: int, prior: str | None = None) -> None:
        """Each round adds the term that helps most, and then doubles or halves the whole.

        The first term is `prior`, unless another beats it by `least_gain`.
        """
        contenders = list(self._kernels)
        for number in range(rounds):
            errors = {term: self.error_with(self._kernels[term]) for term in contenders}
            bonus = {} if number else {prior: self._least_gain}
            ranked = sorted(errors, key=lambda name: errors[name] - bonus.get(name, 0))
            contenders = ranked[:_CONTENDERS] if number else ranked
            if not self._add(ranked[0], errors[ranked[0]]):
                break

    def refine(self, weights: Mapping[str, float], rounds: int) -> None:
        """Go on from weights that fewer rows chose. A term that fails to help is out."""
        self._weights = dict(weights)
        for term, weight in weights.items():
            self._total += weight * self._kernels[term]
        self.error = self._error_of(self._total.copy())
        self._rescale()
        contenders = list(self._kernels)
        for _ in range(rounds):
            errors = {term: self.error_with(self._kernels[term]) for term in contenders}
            ranked = sorted(errors, key=errors.__getitem__)
            contenders = [term for term in ranked if errors[term] < self.error]
            if not self._add(ranked[0], errors[ranked[0]]):
                break

    def error_with(self, kernel: np.ndarray) -> float:
        """If the next step added this kernel."""
        step, shrink = self._next_step()
        np.multiply(kernel, step, out=self._tried)
        self._tried += self._total
        if shrink < 1:
            self._tried *= shrink
        return self._error_of(self._tried)

    def _next_step(self) -> tuple[float, float]:
        """The weight to add, and the factor that then keeps the total within its limit."""
        total = sum(self._weights.values())
        step = _STEP * total or 1.0
        return step, min(1, _TOTALS[1] / (total + step))

    def _add(self, term: str, error: float) -> bool:
        if self._weights and error > self.error - self._least_gain:
            return False
        step, shrink = self._next_step()
        self._weights[term] = self._weights.get(term, 0) + step
        self._total += step * self._kernels[term]
        self._scale(shrink, error)
        self._rescale()
        return True

    def _rescale(self) -> None:
        before = self.error
        for factor in (2.0, 0.5):
            while _TOTALS[0] <= factor * sum(self._weights.values()) <= _TOTALS[1]:
                error = self._error_of(np.multiply(self._total, factor, out=self._tried))
                if error > self.error - self._least_gain:
                    break
                self._scale(factor, error)
            if self.error < before:
                break

    def _scale(self, factor: float, error: float) -> None:
        self._weights = {term: factor * weight for term, weight in self._weights.items()}
        self._total *= factor
        self.error = error

    def matrix(self) -> np.ndarray:
        return self._total.copy()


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
