"""The minimum-norm solution and the condition number of a band matrix, from the ends of its
spectrum. Finding all eigenvalues would take longer than the reduction to the band."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh, qr
from scipy.sparse.linalg import LinearOperator, eigsh

from stillgraph.readout.banded import Band
from stillgraph.readout.conditioning import GramCondition, noise_floor
from stillgraph.readout.lapack import product

_FIRST_COLUMNS = 64
_MOST = 0.2  # beyond this share of the eigenvectors, finding all of them is faster
_CLEAR = 30  # times the noise floor: each round parts such an eigenvalue from zero by this factor
_ROUNDS = 4


class NullSpace:
    """Raises `LinAlgError` if too many eigenvalues lie near the noise floor for this method.

    A lift far below that floor makes the matrix definite, and the null space dominate its inverse.
    """

    def __init__(self, band: Band) -> None:
        self._band, self._largest = band, _largest_eigenvalue(band.times, band.size)
        self.floor = noise_floor(band.size, self._largest)
        self._lift = self.floor / 64
        self._inverse = band.inverse(self._lift)
        self._vectors = self._find()

    def condition(self) -> GramCondition:
        def inverse(vector: np.ndarray) -> np.ndarray:
            return self.floor * self._outside(self._inverse(self._outside(vector.reshape(-1, 1))))

        least = self.floor / _largest_eigenvalue(inverse, self._band.size) - self._lift
        return GramCondition(self._largest / least, self._band.size - self._vectors.shape[1])

    def minimum_norm(self, rhs: np.ndarray, shift: float) -> np.ndarray:
        """Each round shrinks the lift's bias by its ratio to the least eigenvalue that counts."""
        inverse = self._band.inverse(shift + self._lift) if shift else self._inverse
        solution, rhs = np.zeros(rhs.shape), self._outside(rhs)
        for _ in range(6):
            solution = self._outside(inverse(rhs + self._lift * solution))
        return solution

    def _outside(self, columns: np.ndarray) -> np.ndarray:
        return columns - product(self._vectors, product(self._vectors, columns, transposed=True))

    def _find(self) -> np.ndarray:
        """Inverse subspace iteration, in a subspace that is doubled until it has room to spare."""
        size, rng = self._band.size, np.random.default_rng(0)
        images, count, rounds = np.empty((size, 0)), _FIRST_COLUMNS, 0
        while count <= _MOST * size:
            if more := count - images.shape[1]:
                images = np.hstack([images, self._inverse(rng.standard_normal((size, more)))])
            basis = qr(images, mode="economic", check_finite=False)[0]
            images = self._inverse(basis)
            inverses, rotation = eigh(product(basis, images, transposed=True))
            values, rounds = 1 / np.abs(inverses) - self._lift, rounds + 1
            if np.count_nonzero(values > _CLEAR * self.floor) < count // 8:
                count, rounds = 2 * count, 0
            elif rounds == _ROUNDS:
                null = values <= self.floor
                return product(basis, rotation[:, null])
        raise np.linalg.LinAlgError("the null space is too large")


def _largest_eigenvalue(times: Callable[[np.ndarray], np.ndarray], size: int) -> float:
    start = np.random.default_rng(0).standard_normal(size)
    if not times(start).any():  # Lanczos cannot start
        raise np.linalg.LinAlgError("the matrix is zero")
    operator = LinearOperator((size, size), times, dtype=np.float64)
    return float(eigsh(operator, 1, which="LA", v0=start, tol=1e-10)[0][0])
