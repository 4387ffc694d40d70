from threading import get_ident

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import svdvals
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import one_hot
from threadpoolctl import threadpool_info

from stillgraph import StillgraphError, threads
from stillgraph.readout import ridge, scatter
from stillgraph.readout.base import check_penalties
from stillgraph.readout.ridge import scores_of
from stillgraph.resources import limited_threads

FEW, MANY = [0.01, 10], [1e-4, 1e-3, 0.01, 0.1, 1, 10, 100]  # Cholesky, and tridiagonal


def fit_paths(features, labels, trains, penalties, **options):
    return ridge.Ridge(check_penalties(penalties), **options).fit(features, one_hot(labels), trains)


def problem(rows, width, seed=0):
    rng = np.random.default_rng(seed)
    features = rng.standard_normal((rows, width)) * rng.uniform(0.1, 9, width) + 5
    return features.astype(np.float32), rng.permutation(np.arange(rows) % 3)


def oracle(features, labels, train, alpha):
    x, targets = features.astype(np.float64), one_hot(labels)[train]
    x = StandardScaler().fit(x[train]).transform(x)
    if alpha:
        return (
            Ridge(alpha, solver="svd").fit(x[train], targets * 1.0).predict(x).reshape(len(x), -1)
        )
    prior = targets.mean(axis=0)
    return x @ np.linalg.lstsq(x[train], targets - prior, rcond=1e-9)[0] + prior


def check(features, labels, trains, penalties, per_sample=False):
    paths = fit_paths(features, labels, trains, penalties, per_sample=per_sample)
    for path, train in zip(paths, trains, strict=True):
        assert sorted(path.penalties) == sorted(penalties)
        for i, penalty in enumerate(path.penalties):
            expected = oracle(features, labels, train, penalty * (len(train) if per_sample else 1))
            np.testing.assert_allclose(path.scores(features)[:, i], expected, atol=1e-6)


@pytest.mark.parametrize("per_sample", [False, True])
@pytest.mark.parametrize("penalties", [FEW, MANY, [0, *MANY]])
@pytest.mark.parametrize("width", [1, 2, 12, 40, 150])
def test_matches_scikit_learn(width, penalties, per_sample):
    check(*problem(60, width), [np.arange(40)], penalties, per_sample)


@given(st.integers(1, 7), st.integers(2, 45), st.floats(0.3, 0.95), st.integers(0, 999))
def test_overlapping_splits_streamed_in_chunks(splits, width, share, seed):
    rng = np.random.default_rng(seed)
    trains = [rng.permutation(60)[: int(share * 60) - rng.integers(5)] for _ in range(splits)]
    with pytest.MonkeyPatch.context() as patch:
        for module in (scatter, ridge):
            patch.setattr(module, "CHUNK_ROWS", 7)
        check(*problem(60, width, seed), trains, FEW)


@pytest.mark.parametrize("width", [12, 150])
def test_singular_problems_get_the_minimum_norm_solution(width):
    features, labels = problem(60, width)
    features[:, 1] = features[:, 0]
    features[1], labels[:2] = features[0], [0, 1]  # equal rows with different labels
    check(features, labels, [np.arange(40)], [0, 1e-3, 1])
    lost, zero = fit_paths(features, labels, [np.arange(40)], [1e-30, 0], per_sample=False)[
        0
    ].intercept
    np.testing.assert_allclose(lost, zero)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [12, 150])
def test_columns_constant_on_the_training_rows_are_ignored(width, dtype):
    features, labels = problem(60, width)
    features = features.astype(dtype)
    features[:40, :3] = [0, 0.1, 1e3 / 3]
    check(features, labels, [np.arange(40), np.arange(10, 60)], MANY)


@pytest.mark.parametrize("penalties", [FEW, [0, *MANY]])
@pytest.mark.parametrize("width", [1, 4, 50])
def test_constant_features_give_the_class_shares(width, penalties):
    labels = np.array([0, 1, 1, 1] * 3)
    (path,) = fit_paths(np.ones((12, width)), labels, [np.arange(12)], penalties, per_sample=True)
    np.testing.assert_allclose(path.scores(np.ones((1, width)))[0], [[0.25, 0.75]] * len(penalties))


def test_wide_features_never_form_a_square_of_their_width():
    features, labels = problem(6, 500_000)  # that square would take 2 TB
    (path,) = fit_paths(features, labels, [np.arange(6)], [1], per_sample=False)
    np.testing.assert_array_equal(path.scores(features)[:, 0].argmax(axis=1), labels)


def test_predictions_are_those_of_ridge_classifier():
    features, codes = problem(300, 20)
    labels = np.array(["ant", "bee", "cat"])[codes]
    trains = [np.arange(100), np.flatnonzero(labels != "ant")]
    paths = fit_paths(features, labels, trains, [3.0], per_sample=False)
    for scores, train in zip(scores_of(paths, features), trains, strict=True):
        model = make_pipeline(StandardScaler(), RidgeClassifier(3.0))
        model.fit(features[train].astype(float), labels[train])
        predicted = np.unique(labels)[scores[:, 0].argmax(axis=1)]
        np.testing.assert_array_equal(predicted, model.predict(features))


@pytest.mark.parametrize("width", [12, 150])
def test_other_rows_are_never_read(width):
    features, labels = problem(60, width)
    trains = [np.arange(30), np.arange(10, 40)]
    before = fit_paths(features, labels, trains, MANY, per_sample=True)[0]
    features[30:], labels[30:] = features[30:] * 1000, 0
    after = fit_paths(features, labels, trains, MANY, per_sample=True)[0]
    np.testing.assert_array_equal(after.weights, before.weights)


@pytest.mark.parametrize("penalties", [FEW, [0]])
@pytest.mark.parametrize("width", [1, 12, 150])
def test_the_condition_is_that_of_the_squared_singular_values(width, penalties):
    features, labels = problem(40, width)
    (path,) = fit_paths(
        features, labels, [np.arange(40)], penalties, per_sample=False, spectrum=True
    )
    values = svdvals(StandardScaler().fit_transform(features.astype(float))) ** 2
    assert path.condition.rank == (rank := min(width, 39))  # centring takes one away
    assert path.condition.value == pytest.approx(values[0] / values[rank - 1], rel=1e-8)


@pytest.mark.parametrize("free", [2**40, 0])
def test_splits_that_are_solved_side_by_side_get_their_own_readouts(free, monkeypatch):
    features, labels = problem(60, 40)
    trains = [np.arange(start, end) for start, end in [(0, 30), (5, 55), (20, 45), (25, 60)]]
    alone = [fit_paths(features, labels, [train], MANY, per_sample=True)[0] for train in trains]
    workers, syrk = set(), ridge.blas
    monkeypatch.setattr(ridge, "blas", lambda *given: (workers.add(get_ident()), syrk(*given)))
    monkeypatch.setattr(ridge, "_SIDE_BY_SIDE_FROM", 1)
    monkeypatch.setattr(threads, "free_memory", lambda: free)
    with limited_threads(2):
        together = fit_paths(features, labels, trains, MANY, per_sample=True)
        assert {own["num_threads"] for own in threadpool_info()} == {2}
    assert (get_ident() in workers) == (free == 0)
    for found, expected in zip(together, alone, strict=True):
        np.testing.assert_allclose(found.scores(features), expected.scores(features), atol=1e-8)


@pytest.mark.parametrize("penalties", [[], [-1], [np.nan], "1"])
def test_bad_penalties(penalties):
    with pytest.raises(StillgraphError, match="penalt"):
        fit_paths(*problem(9, 2), [np.arange(9)], penalties, per_sample=True)


@given(st.integers(1, 60), st.booleans(), st.booleans(), st.booleans(), st.integers(0, 999))
def test_several_targets_with_gaps_and_weights_match_scikit_learn(
    width, weighted, per_sample, standardise, seed
):
    rng, (features, _) = np.random.default_rng(seed), problem(60, width, seed)
    targets = rng.normal([0, 1e6, -3, 0], [1, 1e3, 1e-3, 1], (60, 4))
    targets[:, 1:][rng.random((60, 3)) < 0.3] = np.nan
    targets[:, 3] = np.where(np.isnan(targets[:, 2]), np.nan, rng.random(60) < 0.5)
    trains, x = [np.arange(45), rng.permutation(60)[:40]], features.astype(np.float64)
    weights = [rng.uniform(0.1, 5, len(train)) if weighted else None for train in trains]
    readout = ridge.Ridge((10.0, 0.1), per_sample=per_sample, standardise=standardise)
    paths = readout.fit(features, targets, trains, weights)
    for path, train, weight in zip(paths, trains, weights, strict=True):
        for i, output in np.ndindex(2, 4):
            known = ~np.isnan(targets[train, output])
            rows, y = train[known], targets[train[known], output]
            scaled = StandardScaler(with_std=standardise).fit(x[rows]).transform(x)
            model = Ridge(path.penalties[i] * (len(rows) if per_sample else 1), solver="svd")
            expected = model.fit(scaled[rows], y, weight[known] if weighted else None).predict(
                scaled
            )
            np.testing.assert_allclose(
                path.scores(x)[:, i, output], expected, 0, 1e-7 * y.std() + 1e-9
            )


def test_an_output_that_no_training_row_knows_scores_zero():
    features, labels = problem(20, 3)
    targets = np.column_stack([labels, np.full(20, np.nan)])
    (path,) = ridge.Ridge((1.0,)).fit(features, targets, [np.arange(20)])
    scores = path.scores(features, np.array([3, 1]))[:, 0]
    np.testing.assert_array_equal(scores[:, 1], 0)
    np.testing.assert_allclose(scores[:, 0], path.scores(features)[[3, 1], 0, 0])
