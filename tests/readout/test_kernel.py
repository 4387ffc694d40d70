import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import Ridge
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from stillgraph.readout import mixing
from stillgraph.readout.kernel import fit_kernel, one_hot
from stillgraph.readout.mixing import greedy, held_out_error
from stillgraph.readout.ridge import fit_paths
from stillgraph.readout.weighted import fit_weighted_path

RNG = np.random.default_rng(0)
X, LABELS = RNG.normal(1, [1, 2, 3, 4], (40, 4)).astype(np.float32), np.arange(40) % 3
TARGETS = one_hot(LABELS, 3)


def test_the_fit_and_its_errors_are_scikit_learns():
    kernel, ridge = X @ X[:30].T, Ridge(1).fit(X[:30], TARGETS[:30])
    fit = fit_kernel(kernel[:30].copy(), TARGETS[:30], 1, leave_one_out=True)
    np.testing.assert_allclose(fit.scores(kernel), ridge.predict(X), atol=1e-3)
    left_out = cross_val_predict(ridge, X[:30], TARGETS[:30], cv=LeaveOneOut())
    np.testing.assert_allclose(fit.left_out, TARGETS[:30] - left_out, atol=1e-3)
    scores = np.vstack([left_out, ridge.predict(X[30:])]).astype(float)
    brier = min(brier_score_loss(LABELS, softmax(s * scores, axis=1)) for s in mixing._SHARPNESS)
    assert held_out_error(kernel, TARGETS) == pytest.approx(brier, rel=1e-3)


@pytest.mark.parametrize("rows", [3, 30])
def test_ridge_without_standardising(rows):
    train, how = np.arange(rows), {"per_sample": False, "standardise": False}
    weights = 1.0 + train
    (plain,) = fit_paths(X, LABELS, [train], 5, **how)
    weighted = fit_weighted_path(X[train], LABELS[train], weights, 5, **how)
    for path, weight in ((plain, None), (weighted, weights)):
        expected = Ridge(5).fit(X[train], TARGETS[train], weight).predict(X)
        np.testing.assert_allclose(path.scores(X)[:, 0], expected, atol=1e-4)


def test_the_search_takes_the_two_views_that_matter_and_leaves_the_noise():
    first, second, noise = np.random.default_rng(1).standard_normal((3, 300, 2), np.float32)
    targets = one_hot((first[:, 0] + second[:, 0] > 0).astype(int), 2)
    views = {"first": first, "second": second, "noise": noise}
    kernels = {name: x @ x[:200].T for name, x in views.items()}
    assert greedy(kernels, targets, 8).keys() == {"first", "second"}
    assert len(greedy(kernels, targets, 1)) == 1
