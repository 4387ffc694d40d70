import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import kernel_ridge
from sklearn.linear_model import Ridge
from sklearn.metrics import brier_score_loss, r2_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.preprocessing import KernelCenterer
from support import one_hot

from stillgraph.readout.kernel import KernelRidge, fit_kernel
from stillgraph.readout.mixing import HeldOutError, KernelSum
from stillgraph.tasks import Classification, Regression
from stillgraph.tasks.classification import INVERSE_TEMPERATURES

RNG = np.random.default_rng(0)
X, LABELS = RNG.normal(1, [1, 2, 3, 4], (40, 4)).astype(np.float32), np.arange(40) % 3
TARGETS = one_hot(LABELS)


def held_out_scores(targets):
    ridge, x = Ridge(1), X.astype(np.float64)
    left_out = cross_val_predict(ridge, x[:30], targets[:30], cv=LeaveOneOut())
    return np.vstack([left_out, ridge.fit(x[:30], targets[:30]).predict(x[30:])])


def test_the_fit_and_its_errors_are_scikit_learns():
    kernel, scores = X @ X[:30].T, held_out_scores(TARGETS)
    fit = fit_kernel(kernel[:30].copy(), TARGETS[:30], 1, leave_one_out=True)
    expected = Ridge(1).fit(X[:30], TARGETS[:30]).predict(X)
    np.testing.assert_allclose(fit.scores(kernel), expected, atol=1e-3)
    np.testing.assert_allclose(fit.left_out, TARGETS[:30] - scores[:30], atol=1e-3)
    brier = min(brier_score_loss(LABELS, softmax(s * scores, axis=1)) for s in INVERSE_TEMPERATURES)
    assert HeldOutError(TARGETS, 30, Classification(3).loss)(kernel) == pytest.approx(brier, 1e-3)


def test_the_error_of_regression_is_the_unexplained_variance_at_any_offset_and_scale():
    targets = (X[:, :2] + RNG.normal(size=(40, 2))) * [1e-6, 100] + [0, 1e10]
    error = HeldOutError(targets, 30, Regression(2).loss)(X @ X[:30].T)
    assert error == pytest.approx(1 - r2_score(targets, held_out_scores(targets)), rel=1e-3)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-3)])
@given(seed=st.integers(0, 999))
def test_several_targets_with_gaps_match_scikit_learns_kernel_ridge(dtype, tolerance, seed):
    rng, gram = np.random.default_rng(seed), rbf_kernel(X.astype(np.float64), gamma=0.1)
    targets = np.column_stack([rng.normal(1e5, 1, 40), rng.random((40, 2)) < 0.5])
    targets[:, 1:][rng.random((40, 2)) < 0.3] = np.nan
    train = rng.permutation(40)[:30]
    (path,) = KernelRidge((2.0, 0.1)).fit(gram.astype(dtype), targets, [train])
    for i, output in np.ndindex(2, 3):
        rows = train[~np.isnan(targets[train, output])]
        # A free intercept is the same as centring the kernel and the targets.
        centred = KernelCenterer().fit(gram[np.ix_(rows, rows)]).transform(gram[:, rows])
        y, model = (
            targets[rows, output],
            kernel_ridge.KernelRidge((2, 0.1)[i], kernel="precomputed"),
        )
        expected = model.fit(centred[rows], y - y.mean()).predict(centred) + y.mean()
        found = path.scores(gram.astype(dtype))[:, i, output]
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def test_sample_weights_match_scikit_learn():
    x, train, weights = X.astype(np.float64), np.arange(30), 1.0 + np.arange(30)
    (path,) = KernelRidge((5.0,), prior_shift=0.5).fit(x @ x.T, TARGETS, [train], [weights])
    expected = Ridge(5).fit(x[train], TARGETS[train], weights).predict(x)
    np.testing.assert_allclose(path.scores(x @ x.T)[:, 0], expected, atol=1e-9)


@pytest.mark.parametrize("task", [Classification(2), Regression(2)], ids=lambda task: task.problem)
def test_the_search_takes_the_two_views_that_matter_and_leaves_the_noise(task):
    first, second, noise = np.random.default_rng(1).standard_normal((3, 300, 2), np.float32)
    targets = one_hot(first[:, 0] + second[:, 0] > 0)
    if task.problem == "regression":
        targets[::3, 0] = np.nan
    views = {"first": first, "second": second, "noise": noise}
    kernels = {name: x @ x[:200].T for name, x in views.items()}
    error_of = HeldOutError(targets, 200, task.loss)
    grown, single, refined = (KernelSum(kernels, error_of) for _ in range(3))
    grown.grow(8)
    single.grow(1)
    refined.refine({"first": 0.01}, 8)
    assert grown.weights.keys() == refined.weights.keys() == {"first", "second"}
    assert len(single.weights) == 1
    for found in (grown, refined):
        total = np.sum([weight * kernels[name] for name, weight in found.weights.items()], axis=0)
        assert found.error == pytest.approx(error_of(total), rel=1e-2)
