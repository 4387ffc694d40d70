import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from stillgraph import (
    StillgraphError,
    gram_condition,
    renyi_entropy,
    uncoupled_features,
)
from stillgraph.measures import entropy

SEEDS = st.integers(0, 999)


def cloud(seed, rows=40, width=3):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((rows, width)) @ rng.standard_normal((width, width))


def naive(states, covariance, normalized):
    rows, width = states.shape
    spread = np.atleast_2d(np.cov(states.T))
    spread = spread if covariance == "full" else np.diag(spread.diagonal())
    kernel = multivariate_normal(cov=spread * (4 / ((width + 2) * rows)) ** (2 / (width + 4)))
    mean = kernel.pdf((states[:, None] - states).reshape(-1, width)).mean()
    return -np.log(mean if normalized else mean / kernel.pdf(np.zeros(width)))


@pytest.mark.parametrize("covariance", ["diagonal", "full"])
@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("width", [1, 3, 12])
def test_matches_the_naive_sum(covariance, normalized, width, monkeypatch):
    monkeypatch.setattr(entropy, "BLOCK_ROWS", 7)
    states = cloud(0, width=width)
    before = states.copy()
    found = renyi_entropy(states, covariance=covariance, normalized=normalized)
    assert found == pytest.approx(naive(states, covariance, normalized), abs=1e-9)
    np.testing.assert_array_equal(states, before)


@given(SEEDS)
def test_order_shift_scale_and_constant_columns_change_nothing(seed):
    states, rng = cloud(seed), np.random.default_rng(seed)
    moved = (rng.permutation(states)[:, ::-1] + 1000) * [1e-200, -3, 1e200]
    padded = np.column_stack([moved, np.full(len(states), 0.1)])
    assert renyi_entropy(padded) == pytest.approx(renyi_entropy(states))
    assert 0 < renyi_entropy(states) < np.log(len(states))


@given(SEEDS)
def test_the_full_covariance_ignores_affine_maps_even_into_more_columns(seed):
    states, mixing = cloud(seed), np.random.default_rng(seed + 1).standard_normal((3, 5))
    expected = renyi_entropy(states, covariance="full")
    assert renyi_entropy(states @ mixing + 2, covariance="full") == pytest.approx(expected)


def test_the_bounds():
    assert renyi_entropy(np.full((5, 3), 0.1)) == renyi_entropy([[1, 2]]) == 0
    apart = np.random.default_rng(0).standard_normal((20, 4096), np.float32)
    assert renyi_entropy(apart) == pytest.approx(np.log(20))
    assert renyi_entropy(np.repeat(apart[:4], 5, axis=0)) == pytest.approx(np.log(4))
    assert np.isfinite(renyi_entropy(apart * 1e-6, normalized=True))


@pytest.mark.parametrize("measure", [renyi_entropy, uncoupled_features, gram_condition])
def test_inputs(measure):
    states = cloud(0)
    for form in (torch.tensor(states, requires_grad=True), sp.csr_array(states), states.tolist()):
        assert measure(form) == measure(states)
    bad = {"NaN": [[1, np.nan]], "shape": [1, 2], "at least one": np.empty((0, 3))}
    for cause, value in (bad | {"numbers": [["a"]], "length": [[1], [1, 2]]}).items():
        with pytest.raises(StillgraphError, match=cause):
            measure(value)
