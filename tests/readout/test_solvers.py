"""The methods for large matrices, on small ones, against the matrices' known eigenvectors."""

import ctypes
import runpy

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ortho_group

from stillgraph.readout import banded, lapack, null_space, solvers


def solved(values, shifts, seed=0, width=128, few_null=True, **options):
    """The solutions, the true ones, and the condition that the solver gives."""
    vectors = ortho_group.rvs(len(values), random_state=seed)
    rhs = np.random.default_rng(seed).standard_normal((len(values), 3))
    gram = np.tril((vectors * values) @ vectors.T) + np.triu(np.full(vectors.shape, np.nan), 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(solvers, "_LARGE_FROM", 2)
        patch.setattr(null_space, "_FIRST_COLUMNS", 8)
        if few_null:
            patch.setattr(solvers, "_through_tridiagonal", None)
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
@pytest.mark.parametrize(("least", "tolerance"), [(0.9, 1e-10), (1e-4, 1e-10), (3e-13, 1e-3)])
def test_a_singular_matrix_gets_the_minimum_norm_solution(null, least, tolerance):
    values = np.r_[np.zeros(null), np.geomspace(least, 1, 400 - null)]
    found, expected, condition = solved(values, [1, 1e-4, 0], width=32, spectrum=True)
    assert (errors(found, expected) < [1e-13, 1e-10, tolerance]).all()
    assert condition.rank == 400 - null
    assert condition.value == pytest.approx(1 / least, rel=10 * tolerance)


@pytest.mark.parametrize("rank", [0, 1, 100])
def test_so_does_a_matrix_that_is_mostly_null(rank):
    values = np.r_[np.zeros(200 - rank), np.geomspace(1e-4, 1, rank)]
    found, expected, condition = solved(values, [1e-4, 0], width=16, few_null=False, spectrum=True)
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert condition.rank == rank


def test_eigenvalues_on_both_sides_of_the_noise_floor_are_told_apart():
    near = 400 * solvers.EPS * np.array([0.1, 0.3, 0.7, 1.4, 3, 10])
    condition = solved(np.r_[near, np.geomspace(1e-11, 1, 394)], [0], spectrum=True)[2]
    assert (condition.rank, condition.value) == (397, pytest.approx(1 / near[3], rel=0.01))


def test_blas_takes_blocks_in_place_and_refuses_what_it_would_misread():
    matrix = np.asfortranarray(np.arange(30.0).reshape(5, 6))
    block = matrix[1:4, 2:]
    np.testing.assert_array_equal(lapack.product(block, block, transposed=True), block.T @ block)
    for wrong in (matrix.astype(np.float32), np.ascontiguousarray(matrix)):
        with pytest.raises(TypeError, match="float64 columns"):
            lapack.product(wrong, matrix.T)
    with pytest.raises(np.linalg.LinAlgError, match="info 1"):
        lapack.lapack("dpotrf", "L", 2, -np.eye(2, order="F"))


@pytest.mark.parametrize(
    ("build", "width"),
    [
        ({}, 4),
        ({"has ilp64": True, "cython blas ilp64": False}, 4),
        ({"cython blas ilp64": True}, 8),
    ],
)
def test_integers_are_as_wide_as_scipys_c_interface_has_them(monkeypatch, build, width):
    monkeypatch.setattr(scipy, "show_config", lambda _: {"Build Dependencies": {"blas": build}})
    fresh = runpy.run_path(lapack.__file__)
    size, _, leading = fresh["_by_reference"]((3, np.eye(3, order="F")))
    assert ctypes.sizeof(size._obj) == ctypes.sizeof(leading._obj) == width
