import numpy as np
import pytest
from scipy import stats
from scipy.linalg import block_diag
from support import graph_of

from stillgraph import GraphESN
from stillgraph.encoders import reservoirs

TRIANGLE = graph_of([(a, b) for a in range(3) for b in range(3) if a != b])  # its radius is 2
DESIGNS = [design for design in reservoirs.DESIGNS if design != "none"]


def unit_matrix(design, units=256, seed=0):
    esn = GraphESN(units, reservoir=design, radius=2, random_state=seed).fit(TRIANGLE)
    return esn.recurrent_weights_.astype(np.float64)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("units", [2, 8, 9, 16, 65, 300])
def test_the_radius_is_as_asked(design, units):
    for seed in range(3):
        radius = np.abs(np.linalg.eigvals(unit_matrix(design, units, seed))).max()
        assert radius == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("design", "kurtosis"), [("uniform", -1.2), ("normal", 0)])
def test_random_ensembles_fill_the_disc(design, kurtosis):
    matrix = unit_matrix(design)
    assert stats.kstest(np.abs(np.linalg.eigvals(matrix)) ** 2, "uniform").statistic < 0.15
    assert stats.kurtosis(matrix.ravel()) == pytest.approx(kurtosis, abs=0.1)


@pytest.mark.parametrize("design", ["orthogonal", "block", "ring"])
def test_orthogonal_designs_cover_the_circle(design):
    matrix = unit_matrix(design)
    np.testing.assert_allclose(matrix @ matrix.T, np.eye(256), atol=1e-5)
    angles = np.angle(np.linalg.eigvals(matrix))
    assert stats.kstest(angles, "uniform", (-np.pi, 2 * np.pi)).statistic < 0.03


def test_orthogonal_matrices_favour_no_sign():
    rng = np.random.default_rng(0)
    assert np.abs(np.mean([reservoirs.orthogonal(4, rng) for _ in range(500)], axis=0)).max() < 0.1


@pytest.mark.parametrize(("design", "absent"), [("symmetric", np.imag), ("antisymmetric", np.real)])
def test_constrained_spectra_lie_on_an_axis(design, absent):
    assert np.abs(absent(np.linalg.eigvals(unit_matrix(design)))).max() < 1e-9


def test_the_ring_is_a_cyclic_shift():
    np.testing.assert_array_equal(unit_matrix("ring", 5), np.roll(np.eye(5), 1, axis=0))


def test_blocks_are_full_and_independent():
    pattern = block_diag(np.ones((64, 64)), np.ones((64, 64)), np.ones((22, 22)))
    matrix = unit_matrix("block", 150)
    np.testing.assert_array_equal(matrix != 0, pattern)
    assert not np.allclose(matrix[:64, :64], matrix[64:128, 64:128])


def test_a_matrix_is_drawn_once_and_never_changed():
    (first,) = reservoirs.diagonal_blocks("uniform", 40, 5)
    kept = first.copy()
    GraphESN(40, reservoir="uniform", radius=30, random_state=5).fit_transform(TRIANGLE)
    assert reservoirs.diagonal_blocks("uniform", 40, 5)[0] is first
    np.testing.assert_array_equal(first, kept)
