"""The methods for large matrices, on small ones, against the matrices' known eigenvectors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ortho_group

from stillgraph.readout import banded, solvers


def solved(values, shifts, seed=0, width=128, **options):
    """The solutions, the true ones, and the eigenvalues that the solver gives."""
    vectors = ortho_group.rvs(len(values), random_state=seed)
    rhs = np.random.default_rng(seed).standard_normal((len(values), 3))
    gram = np.tril((vectors * values) @ vectors.T) + np.triu(np.full(vectors.shape, np.nan), 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(solvers, "_LARGE_FROM", 2)
        patch.setattr(solvers, "_spectral", None)  # the method for small matrices
        patch.setattr(banded, "WIDTH", width)
        found, spectrum = solvers.solve_shifted(np.asfortranarray(gram), rhs, shifts, **options)
    inverses = [1 / np.where(values + shift > 0, values + shift, np.inf) for shift in shifts]
    expected = np.stack([(vectors * inverse) @ vectors.T @ rhs for inverse in inverses], axis=1)
    return found, expected, spectrum


def errors(found, expected):
    return np.linalg.norm(found - expected, axis=(0, 2)) / np.linalg.norm(expected, axis=(0, 2))


@given(st.integers(2, 70), st.sampled_from([2, 4, 16]), st.integers(0, 999))
def test_the_band_gives_the_solutions_at_any_size(size, width, seed):
    found, expected, _ = solved(np.logspace(-3, 2, size), np.logspace(-3, 3, 7), seed, width)
    assert errors(found, expected).max() < 1e-9


def test_the_band_is_as_exact_as_the_condition_number_allows():
    shifts = np.logspace(-10, 0, 6)
    found, expected, _ = solved(np.r_[np.zeros(20), np.logspace(-14, 0, 380)], shifts)
    assert (errors(found, expected) < 30 * solvers.EPS / shifts).all()


@pytest.mark.parametrize("null", [0, 1, 25])
@pytest.mark.parametrize(("least", "tolerance"), [(1e-4, 1e-10), (3e-13, 1e-3)])
def test_a_singular_matrix_gets_the_minimum_norm_solution(null, least, tolerance):
    values = np.r_[np.zeros(null), np.geomspace(least, 1, 300 - null)]
    found, expected, spectrum = solved(values, [1, 1e-4, 0], spectrum=True)
    assert (errors(found, expected) < [1e-13, 1e-10, tolerance]).all()
    np.testing.assert_allclose(spectrum, values, atol=1e-14)
