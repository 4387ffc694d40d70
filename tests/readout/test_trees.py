import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from stillgraph.readout import trees
from stillgraph.readout.boosting.booster import Booster
from stillgraph.readout.trees import Trees


def trees_of(model):
    """scikit-learn has no public way to these arrays."""
    grown = [tree.nodes for own in model._predictors for tree in own]
    sizes, nodes = [len(tree) for tree in grown], np.concatenate(grown)
    roots = np.cumsum([0, *sizes[:-1]])
    children = np.column_stack([nodes["left"], nodes["right"]]) + roots.repeat(sizes)[:, None]
    leaves = np.flatnonzero(nodes["is_leaf"])
    children[leaves] = leaves[:, None]
    return Trees(
        roots=roots.reshape(len(model._predictors), -1),
        column=nodes["feature_idx"].astype(np.int32),
        threshold=nodes["num_threshold"].copy(),
        children=children.astype(np.int32),
        value=nodes["value"].copy(),
        start=np.ravel(model._baseline_prediction),
        depth=np.array([nodes["depth"].max()], np.int64),
        logits=np.array([hasattr(model, "classes_")]),
    )


@pytest.mark.parametrize("compiled_from", [0, np.inf], ids=["compiled", "plain"])
@pytest.mark.parametrize("classes", [0, 2, 4])
def test_the_arrays_predict_as_scikit_learn_does(monkeypatch, classes, compiled_from):
    monkeypatch.setattr(trees, "_COMPILED_FROM", compiled_from)
    rng = np.random.default_rng(classes)
    x = rng.normal(size=(9000, 5)).round(1).astype(np.float32)
    y = x[:400, 0] * x[:400, 1] + x[:400, 2]
    if classes:
        y = np.digitize(y, np.linspace(0, 1, classes - 1))
        model = HistGradientBoostingClassifier(max_iter=20).fit(x[:400], y)
        expected = model.predict_proba(x)
    else:
        model = HistGradientBoostingRegressor(max_iter=20).fit(x[:400], y)
        expected = model.predict(x)[:, None]
    np.testing.assert_allclose(trees_of(model).predict(x), expected, atol=1e-12)


def table_and_labels(classes):
    """With a constant column, one of two values, one with ties, and one that repeats another."""
    rng = np.random.default_rng(classes)
    x = rng.normal(size=(760, 13)).astype(np.float32)
    x[:, 3], x[:, 4], x[:, 5], x[:, 6] = 1, x[:, 4] > 0, x[:, 5].round(1).clip(-0.5), x[:, 0]
    y = x[:, 0] * x[:, 1] + x[:, 4] + x[:, 5] + rng.normal(size=760)
    return x, 2 * np.digitize(y, np.linspace(0, 2, classes - 1)) if classes else y


@pytest.mark.parametrize(("share", "bins", "stops"), [(0.35, 15, True), (1.0, 255, False)])
@pytest.mark.parametrize(
    ("loss", "classes", "weighted"),
    [
        ("absolute_error", 0, False),
        *(("squared_error", 0, weighted) for weighted in (False, True)),
        *(("log_loss", classes, weighted) for classes in (2, 4) for weighted in (False, True)),
    ],
)
def test_the_booster_grows_scikit_learns_trees(loss, classes, weighted, share, bins, stops):
    x, y = table_and_labels(classes)
    weights = np.random.default_rng(1).choice([0, 1, 1, 2.5], 760)
    train, held = (
        (x[rows], y[rows], weights[rows] if weighted else None)
        for rows in (slice(600), slice(600, None))
    )
    booster = Booster(loss, 0.3, 60, 7, 4, 20, 2.0, share, bins, 3, 1e-3, random_state=3)
    kind = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
    given = {"X_val": held[0], "y_val": held[1], "sample_weight_val": held[2]} if stops else {}
    model = kind(**vars(booster), early_stopping=stops).fit(*train, **given)
    ours = booster.fit(train, held if stops else None)
    assert len(ours.roots) == model.n_iter_
    assert (model.n_iter_ < 60) == stops
    expected = model.predict_proba(x) if classes else model.predict(x)[:, None]
    np.testing.assert_allclose(ours.predict(x), expected, atol=1e-6)


def test_too_few_rows_to_split_give_their_mean():
    x, y = table_and_labels(0)
    ours = Booster("squared_error").fit((x[:39], y[:39], None))
    np.testing.assert_allclose(ours.predict(x), np.full((760, 1), y[:39].mean()), atol=1e-6)
