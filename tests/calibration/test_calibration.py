"""Probabilities, conformal sets and intervals, and thresholds, from scores with a known truth."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import check_grad
from scipy.special import expit, softmax
from sklearn import metrics

from stillgraph import StillgraphError
from stillgraph.calibration import conformal, logits
from stillgraph.calibration.fitting import Calibration, calibrate
from stillgraph.calibration.outputs import Outputs
from stillgraph.calibration.thresholds import choose_threshold
from stillgraph.tasks import Classification, Multilabel, Regression

TWO = Classification(2)


def drawn(probabilities, rng):
    return (probabilities.cumsum(axis=1) < rng.random((len(probabilities), 1))).sum(axis=1)


def pair(second):
    return np.column_stack([1 - second, second])


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("form", ["probabilities", "least squares", "logits"])
def test_the_true_probabilities_are_recovered(classes, form):
    rng, task = np.random.default_rng(0), Classification(classes)
    z = 3 * rng.normal(size=(8000, classes))
    truth = softmax(z, axis=1)
    linear = 1 / classes + 0.05 * (z - z.mean(axis=1, keepdims=True))
    scores = {"probabilities": truth, "least squares": linear, "logits": z}[form]
    found = calibrate(task, drawn(truth, rng), scores).probabilities(task, scores)
    assert np.abs(found - truth).mean() < 0.012


def test_sharply_bimodal_scores_are_sure_only_at_their_modes():
    rng = np.random.default_rng(0)
    truth = np.r_[np.zeros(3000), np.ones(600), rng.uniform(0.2, 0.8, 1400)]
    scores = pair(truth + 1e-3 * rng.normal(size=5000))
    found = calibrate(TWO, drawn(pair(truth), rng), scores).probabilities(TWO, scores)[:, 1]
    assert np.abs(found - truth)[:3600].mean() < 0.005
    assert np.abs(found - truth)[3600:].mean() < 0.04


@pytest.mark.parametrize("seed", range(30))
def test_any_few_labels_keep_the_prediction_and_the_ranking(seed):
    rng = np.random.default_rng(seed)
    classes, rows = rng.choice([2, 2, 3, 8]), rng.choice([0, 1, 2, 5, 20, 200])
    task, scale = Classification(classes), rng.choice([0, 1e-6, 1, 100])
    labels = rng.integers(-1, rng.integers(1, classes + 2), rows)  # absent and unseen classes too
    fitted = calibrate(task, labels, scale * rng.normal(size=(rows, classes)))
    scores = 3 * (scale or 1) * rng.normal(size=(500, classes))
    found = fitted.probabilities(task, scores)
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert 0 < found.min() <= found.max() < 1
    if not fitted.decides:
        np.testing.assert_array_equal(found.argmax(axis=1), scores.argmax(axis=1))
    if classes == 2:
        assert (np.diff(found[np.argsort(scores[:, 1] - scores[:, 0]), 1]) > 0).all()


def test_twenty_rows_without_an_error_give_no_certainty():
    labels = np.arange(20) % 2
    scores = pair(labels + 0.05 * np.random.default_rng(0).normal(size=20))
    confidence = calibrate(TWO, labels, scores).probabilities(TWO, scores).max(axis=1)
    assert confidence.mean() == pytest.approx(21 / 22, abs=0.02)


@pytest.mark.parametrize("classes", [2, 3])
def test_class_weights_do_not_inflate_a_rare_class(classes):
    rng, task = np.random.default_rng(0), Classification(classes, "balanced")
    z = rng.normal(size=(5000, classes))
    truth = softmax(z - 3 * (np.arange(classes) == 1), axis=1)
    found = calibrate(task, drawn(truth, rng), 0.2 * z).probabilities(task, 0.2 * z)
    assert np.abs(found - truth).mean() < 0.015


def test_scores_that_never_reach_one_half():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    truth, scores = expit(3 * x - 2), pair(0.3 + 1e-3 * x)
    labels = drawn(pair(truth), rng)
    freed = calibrate(TWO, labels, scores, 0.5).probabilities(TWO, scores)[:, 1]
    gapped = np.column_stack([labels, np.where(x > 0, labels, np.nan)])
    several = calibrate(Multilabel(2), gapped, scores[:, [1, 1]])
    found = several.probabilities(Multilabel(2), scores[:, [1, 1]])
    assert np.abs(np.c_[freed, found] - truth[:, None])[x > 0].mean(axis=0).max() < 0.03
    unasked = calibrate(TWO, labels, scores).probabilities(TWO, scores)[:, 1]
    np.testing.assert_array_equal(unasked, freed)


@pytest.mark.parametrize("kind", ["two classes", "four classes", "labels"])
def test_a_rare_class_gets_its_true_probability_and_is_decided_by_it(kind):
    """As with least squares, its score stays near its share of a thousandth."""
    rng, count = np.random.default_rng(0), 30_000
    rare = np.arange(count) < 30
    x = rng.normal(size=count) + 5 * rare
    truth, own = expit(5 * x - 12.5 - np.log(999)), 0.001 + 0.005 * x
    if kind == "two classes":
        outputs = Outputs.of("classification", np.arange(2))
        labels, scores = rare.astype(int), pair(own)
    elif kind == "four classes":
        outputs = Outputs.of("classification", np.arange(4))
        common = softmax(3 * rng.normal(size=(count, 3)), axis=1)
        labels, scores = np.where(rare, 3, drawn(common, rng)), np.column_stack([common, own])
    else:
        outputs = Outputs.of("multilabel", np.arange(1))
        labels, scores = rare[:, None].astype(float), own[:, None]
    fitted = outputs.calibrated(labels, scores, None, False)
    restored = replace(fitted, calibration=Calibration.restore(fitted.calibration.arrays()))
    found = restored.probabilities(scores)[:, -1]
    flagged = restored.decided(scores).ravel() == labels.max()
    assert found[truth > 0.95].min() > 0.75
    assert found[x < 1].mean() < 2e-4
    assert flagged[truth > 0.95].all()
    assert not flagged[truth < 0.05].any()
    assert not (fitted.deciding_by_scores().decided(scores) == labels.max()).any()


def test_the_latest_errors_replace_the_earlier_ones_for_each_target_that_has_enough():
    task, zeros = Regression(2), np.zeros((99, 2))
    earlier = calibrate(task, np.ones((99, 2)), zeros)
    latest = np.column_stack([np.arange(1.0, 100), np.r_[7, [np.nan] * 98]])
    errors = earlier.following(task, latest, zeros).errors
    found = conformal.intervals(zeros[:1], errors, 0.9, np.array(["a", "b"]))
    assert found.tolist() == [[[-90, 90], [-1, 1]]]


@pytest.mark.parametrize(
    ("names", "counts", "given", "expected"),
    [
        (["fraud", "ok"], [1, 9], None, 0),
        (["bad", "good"], [9, 1], None, 1),
        (["bad", "good"], [5, 5], None, 1),
        ([0, 1], [1, 9], None, 1),
        (["1.0", "2.0"], [9, 1], None, 0),
        (["FALSE", "TRUE"], [1, 9], None, 1),
        (["No", "Yes"], [1, 9], None, 1),
        (["+1", "-1"], [9, 1], None, 0),
        (["fraud", "ok"], [1, 9], "ok", 1),
        ([0, 1], [9, 1], "0", 0),
        ([False, True], [9, 1], "false", 0),
    ],
)
def test_which_class_is_positive(names, counts, given, expected):
    outputs = Outputs.of("classification", np.array(names))
    assert outputs.seeking(given, None, np.repeat([0, 1], counts)).positive == expected


def test_a_positive_class_must_be_one_of_two():
    with pytest.raises(StillgraphError, match="cannot be 'c'; give 'a' or 'b'"):
        Outputs.of("classification", np.array(["a", "b"])).seeking("c", None, np.arange(2))
    with pytest.raises(StillgraphError, match="positive needs two classes"):
        Outputs.of("classification", np.arange(3)).seeking(1, None, np.arange(3))


@pytest.mark.parametrize("columns", [1, 3])
def test_the_gradient_is_that_of_the_loss(columns):
    rng = np.random.default_rng(0)
    scores, labels = rng.normal(size=(50, columns)), rng.integers(max(2, columns), size=50)
    loss = logits._Likelihood(scores, labels, np.array([-1, -0.2, 0, 0.5, 1.5]), 2, True)._loss
    point = rng.normal(size=4 + columns)
    assert check_grad(lambda p: loss(p)[0], lambda p: loss(p)[1], point) < 1e-4


@pytest.mark.parametrize("sharpness", [1, 20])
def test_sets_reach_the_coverage_even_below_the_accuracy(sharpness):
    rng, task = np.random.default_rng(0), Classification(3)
    scores = softmax(sharpness * rng.normal(size=(10000, 3)), axis=1)
    labels = drawn(scores, rng)
    fitted = calibrate(task, labels[:5000], scores[:5000])
    sets = conformal.sets(fitted.probabilities(task, scores), fitted.errors, 0.9)
    assert sets[np.arange(5000, 10000), labels[5000:]].mean() == pytest.approx(0.9, abs=0.015)
    assert sets.any(axis=1).all() == (sharpness == 1)


def test_sets_survive_a_small_shift_of_crowded_probabilities():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 2, 600)
    sure = calibrate(TWO, labels, pair(labels + rng.normal(0, 1e-8, 600)))
    refitted = sure.probabilities(TWO, pair(labels.clip(1e-6, 1 - 1e-6)))
    assert (conformal.sets(refitted, sure.errors, 0.9) == np.eye(2)[labels]).all()
    assert conformal.sets(refitted, sure.errors, 0.9, tolerant=False).any(axis=1).mean() < 0.5

    errors, drifted = -rng.normal(0.5, 0.03, (600, 1)), pair(rng.normal(0.56, 0.03, 600))
    assert conformal.sets(drifted, errors, 0.9)[np.arange(600), labels].mean() > 0.9

    arrays = sure.arrays()
    assert sure.restore(arrays).tolerant
    del arrays["tolerant"]  # as a released model has them
    assert not sure.restore(arrays).tolerant


def test_a_class_that_training_lacked_counts_as_missed():
    labels = np.r_[np.arange(80) % 2, np.full(20, 2)]
    fitted = calibrate(TWO, labels, pair(np.linspace(0, 1, 100)))
    assert conformal.sets(pair(np.array([0.5])), fitted.errors, 0.79).any()
    with pytest.raises(StillgraphError, match="20 of the 100 held-out rows have a class"):
        conformal.sets(pair(np.array([0.5])), fitted.errors, 0.8)


def test_an_interval_takes_the_exact_rank_among_its_own_targets_errors():
    labels = np.column_stack([np.arange(1.0, 20), np.r_[-10 * np.arange(1, 10), [np.nan] * 10]])
    errors, names = calibrate(Regression(2), labels, np.zeros((19, 2))).errors, np.array(["a", "b"])
    found = conformal.intervals(np.array([[1.0, 0]]), errors, 0.9, names)
    assert found.tolist() == [[[-17, 19], [-90, 90]]]
    with pytest.raises(StillgraphError, match=r"needs 19 .* 'b', but the model had 9; .* 0\.9,"):
        conformal.intervals(np.zeros((1, 2)), errors, 0.95, names)


@pytest.fixture
def ranked():
    """With ties, and the predictions of every possible threshold."""
    rng = np.random.default_rng(0)
    probabilities = rng.beta(1, 2, 300).round(2).clip(0.01)
    every = [probabilities >= cut for cut in np.unique(probabilities)]
    return rng.random(300) < probabilities, probabilities, every


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("f1", metrics.f1_score),
        ("macro_f1", lambda *pair: metrics.f1_score(*pair, average="macro")),
        ("balanced_accuracy", metrics.balanced_accuracy_score),
        ("accuracy", metrics.accuracy_score),
    ],
)
def test_no_threshold_beats_the_chosen_one(ranked, name, oracle):
    truth, probabilities, every = ranked
    chosen = probabilities >= choose_threshold(name, truth, probabilities)
    assert oracle(truth, chosen) == pytest.approx(max(oracle(truth, other) for other in every))


def test_a_wanted_precision_or_recall_is_reached_at_the_least_cost(ranked):
    truth, probabilities, every = ranked
    precise = probabilities >= choose_threshold("precision=0.7", truth, probabilities)
    assert truth[precise].mean() >= 0.7
    assert truth[precise].sum() == max(truth[p].sum() for p in every if truth[p].mean() >= 0.7)
    thorough = probabilities >= choose_threshold("recall=0.8", truth, probabilities)
    assert thorough.sum() == min(p.sum() for p in every if p[truth].mean() >= 0.8)


def test_a_threshold_that_the_rows_cannot_give_is_refused():
    probabilities = np.array([0.9, 0.8, 0.1])
    with pytest.raises(StillgraphError, match=r"ask for at most 0\.5,"):
        choose_threshold("precision=0.9", np.array([False, True, False]), probabilities)
    with pytest.raises(StillgraphError, match="rows of both classes"):
        choose_threshold("f1", np.zeros(3, bool), probabilities)
