import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ortho_group

from stillgraph import StillgraphError, gram_condition, uncoupled_features
from stillgraph.measures import spectrum


@st.composite
def matrices(draw):
    rows, width, rank = (draw(st.integers(2, 30)) for _ in range(3))
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    return rng.random((rows, rank)) @ rng.standard_normal((rank, width))


@given(matrices(), st.sampled_from([0.3, 0.9, 0.99]))
def test_both_match_the_svd(matrix, q):
    values, rank = np.linalg.svd(matrix, compute_uv=False), np.linalg.matrix_rank(matrix)
    fewest = next(k for k in range(99) if values[:k].sum() >= q * values.sum())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spectrum, "CHUNK_ROWS", 7)
        assert uncoupled_features(matrix, q) == fewest
        assert uncoupled_features(matrix, 1) == gram_condition(matrix).rank == rank
        expected = (values[0] / values[rank - 1]) ** 2
        assert gram_condition(matrix).value == pytest.approx(expected, rel=1e-4)


@given(matrices(), st.sampled_from([1e-200, -2, 1e200]))
def test_scale_rotation_and_repeated_rows_change_nothing(matrix, factor):
    rotation = ortho_group.rvs(matrix.shape[1], random_state=0)
    moved = factor * np.vstack([matrix, matrix]) @ rotation
    assert uncoupled_features(moved) == uncoupled_features(matrix)
    assert gram_condition(moved).rank == gram_condition(matrix).rank
    assert gram_condition(moved).value == pytest.approx(gram_condition(matrix).value, rel=1e-4)


def test_edge_cases():
    assert uncoupled_features(np.eye(10), 0.9) == 9
    assert uncoupled_features(np.ones((4, 3))) == 1  # not centred
    assert uncoupled_features(np.zeros((4, 3))) == uncoupled_features(np.eye(3), 0) == 0
    assert vars(gram_condition(np.zeros((4, 3)))) == {"value": np.inf, "rank": 0}
    with pytest.raises(StillgraphError, match="between 0 and 1"):
        uncoupled_features(np.eye(3), 90)
