"""Regression and multilabel problems, for nodes and for graphs."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error, r2_score, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import by_column, targets_of
from torch_geometric.data import Data

from stillgraph import (
    GCNRW,
    GraphClassifier,
    GraphESN,
    GraphRegressor,
    MultiResolutionReservoir,
    NodeClassifier,
    NodeRegressor,
    PooledESN,
    RandomGCN,
    StillgraphError,
    load,
    load_dataset,
)
from stillgraph.encoders import Mixture
from stillgraph.models import linear

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TRAIN, VAL, TEST = np.arange(300), np.arange(300, 400), np.arange(400, 600)
ESN, PROBLEMS = GraphESN(128, iterations=5, random_state=0), ["regression", "multilabel"]
NODE = {"regression": NodeRegressor, "multilabel": NodeClassifier}
GRAPH = {"regression": GraphRegressor, "multilabel": GraphClassifier}


@pytest.fixture(scope="module")
def data(data_root):
    data = load_dataset("digits_knn", data_root).subgraph(torch.arange(600))
    return Data(data.x, data.edge_index, y=data.y)


@pytest.fixture(scope="module")
def graphs(data_root):
    return load_dataset("digits_pixels", data_root)[:600]


def outputs(model, data):
    return getattr(model, "decision_function", model.predict)(data)


def skill(model, data, y, rows):
    """R² for numbers. For labels, the ROC AUC on the same scale, where 0 is chance."""
    if hasattr(model, "targets_"):
        return by_column(r2_score, y[rows], model.predict(data)[rows])
    return 2 * by_column(roc_auc_score, y[rows], model.decision_function(data)[rows]) - 1


def copies(model):
    model.save("model")
    return [load("model"), pickle.loads(pickle.dumps(model))]


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("encoder", [ESN, GCNRW(128, ensemble=2, random_state=0), "auto"], ids=str)
def test_nodes_are_learnt_from_no_other_label_and_saved(data, problem, encoder):
    y = targets_of(data, problem)
    y[np.isnan(y).all(axis=1)] = (
        np.nanmax(y, axis=0)[None] if problem == "multilabel" else np.nanmean(y, axis=0)
    )
    model = NODE[problem](encoder).fit(data, y, train=TRAIN, val=VAL)
    for other in copies(model):
        assert skill(other, data, y, TEST) > 0.5
        np.testing.assert_array_equal(other.predict(data), model.predict(data))
    y[TEST] = np.inf
    blind = clone(model).fit(data, y, train=TRAIN, val=VAL)
    np.testing.assert_array_equal(outputs(blind, data), outputs(model, data))


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize(
    "encoder",
    [RandomGCN(16), PooledESN(32), MultiResolutionReservoir(16), Mixture(16, task="graph")],
    ids=lambda encoder: type(encoder).__name__,
)
def test_graphs_are_learnt_and_saved(graphs, problem, encoder):
    y = targets_of(graphs, problem)
    own = [Data(g.x, g.edge_index, y=torch.tensor(y[[i]])) for i, g in enumerate(graphs)]
    model = GRAPH[problem](clone(encoder).set_params(random_state=0)).fit(own[:400])
    for other in copies(model):
        assert skill(other, graphs, y, TEST) > 0.7
        assert other.score(own[400:]) == model.score(graphs[400:], y[TEST])
        if problem == "multilabel":
            right = (other.predict(own[400:]) == y[TEST]) | np.isnan(y[TEST])
            assert right[~np.isnan(y[TEST])].mean() > 0.7
        else:
            assert other.score(own[400:]) > 0.7
        assert other.carries_over_


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("rows", [100, 300])  # dual and primal
def test_each_column_matches_scikit_learn_on_its_known_rows(data, problem, rows, monkeypatch):
    monkeypatch.setattr(linear, "_MOST_SHARED_SCORES", 0)
    states, y = clone(ESN).fit_transform(data).astype(float), targets_of(data, problem)
    y[rows:] = np.nan
    model = NODE[problem](ESN, penalties=0.01).fit(data, y)
    found = outputs(model, data) + 0.5 * (problem == "multilabel")
    for truth, column in zip(y.T, found.T, strict=True):
        known = ~np.isnan(truth)
        ridge = make_pipeline(StandardScaler(), Ridge(0.01 * known.sum()))
        expected = ridge.fit(states[known], truth[known]).predict(states)
        np.testing.assert_allclose(column, expected, rtol=0, atol=1e-7 * expected.std())
    if problem == "multilabel":
        np.testing.assert_array_equal(model.predict(data), found > 0.5)


def test_the_lowest_error_chooses_the_penalty(data):
    y = targets_of(data, "regression")[:, 0]
    train, val = (rows[~np.isnan(y[rows])] for rows in (TRAIN, VAL))
    y += np.random.default_rng(0).normal(0, np.nanstd(y), 600)
    errors = {
        p: mean_absolute_error(
            y[val], NodeRegressor(ESN, penalties=p).fit(data, y, train=train).predict(data)[val]
        )
        for p in (1e-6, 1, 1e4)
    }
    model = NodeRegressor(ESN, penalties=list(errors), metric="mae").fit(
        data, y, train=train, val=val
    )
    assert (model.penalty_, model.val_score_) == (1, pytest.approx(min(errors.values())))
    assert model.score(data, y, nodes=val) == r2_score(y[val], model.predict(data)[val])


def test_a_graph_regressor_cross_validates_in_scikit_learn(graphs):
    y = [float(graph.x[:, 0].mean()) for graph in graphs]
    assert (
        cross_val_score(GraphRegressor(RandomGCN(16, random_state=0)), graphs, y, cv=2).min() > 0.8
    )


def changed_copy(data):
    changed = data.clone()
    changed.edge_index = torch.hstack([data.edge_index, torch.arange(40).reshape(2, 20)])
    return changed


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("kind", ["gesn", "auto"])
def test_the_guard_refits_on_a_changed_graph_and_refuses_other_nodes(data_root, problem, kind):
    data = load_dataset("digits_knn", data_root)
    del data.train_mask, data.val_mask, data.test_mask
    data.node_id, y, rest = list(range(1797)), targets_of(data, problem), np.arange(900, 1797)
    encoder = GraphESN(256, radius=20, input_scale=0.3, random_state=0)
    if kind == "auto":
        encoder = Mixture(256, weights={"chaotic/linear": 8, "own/linear": 0.02}, random_state=0)
    hidden = y.copy()
    hidden[rest] = np.nan
    model = copies(
        NODE[problem](encoder, penalties=1 if kind == "auto" else 0.01).fit(data, hidden)
    )[0]
    before, changed = skill(model, data, y, rest), changed_copy(data)
    with pytest.warns(UserWarning, match="refitted it on .*held-out (R²|ROC AUC)"):
        assert skill(model, changed, y, rest) > before - 0.08 > 0.2

    other = data.subgraph(torch.from_numpy(np.random.default_rng(0).permutation(1797)))
    other.node_id = data.node_id
    with pytest.raises(StillgraphError, match=r"a refit on the .* fails"):
        model.predict(other)


def test_a_stable_regressor_serves_a_like_graph_and_refuses_an_unlike_one(data):
    y, named, other = targets_of(data, "regression"), data.clone(), changed_copy(data)
    named.node_id = list(range(600))
    model = NodeRegressor(ESN).fit(named, y)
    other.node_id = [f"new {i}" for i in range(600)]
    other.x = data.x + 0.01 * torch.rand(data.x.shape, generator=torch.manual_seed(0))
    assert model.carries_over_
    assert skill(model, other, y, TEST) > 0.9
    other.x = other.x * 4
    with pytest.raises(StillgraphError, match="degrees or features are unlike"):
        model.predict(other)


def table(cell):
    return pd.DataFrame({"age": [1.0, 0] * 300, "price": [0, 1, 1, cell] * 150})


@pytest.mark.parametrize(
    ("model", "y", "cause"),
    [
        (NodeRegressor(ESN), table("dear"), "'dear' in row 3, column 'price' is not a number"),
        (NodeRegressor(ESN), table(np.inf), "inf in row 3, column 'price' is infinite"),
        (NodeRegressor(ESN), table(0).assign(age=np.nan), "no training row .* column 'age'"),
        (NodeRegressor(ESN, metric="accuracy"), table(0), "does not suit a regression problem"),
        (NodeClassifier(ESN, metric="rmse"), table(0).age, "does not suit a classification"),
        (NodeClassifier(ESN), table(-1), "-1.0 in row 3, column 'price' is neither 0 nor 1"),
        (NodeClassifier(ESN, class_weight="balanced"), table(0), "one class for each row"),
        (NodeRegressor(Mixture(8, prior_shift=0.3)), table(0), "prior_shift is for classes"),
    ],
)
def test_bad_labels_and_settings_are_named(data, model, y, cause):
    with pytest.raises(StillgraphError, match=cause):
        model.fit(data, y)


def test_a_tables_columns_name_the_outputs_and_must_all_be_scored(data):
    model = NodeClassifier(ESN).fit(data, table(None))
    assert [other.classes_.tolist() for other in copies(model)] == [["age", "price"]] * 2
    with pytest.raises(StillgraphError, match=r"have 1 column\(s\), but the model was fitted on 2"):
        model.score(data, table(0).age)


def test_score_matches_named_targets_by_their_names():
    data = load_dataset("digits_knn")
    y = pd.DataFrame({"left": data.x[:, :20].sum(dim=1), "right": data.x[:, 40:].sum(dim=1)})
    model = NodeRegressor(GraphESN(32, random_state=0)).fit(data, y, train=range(1000))
    assert model.score(data, y[["right", "left"]]) == model.score(data, y) > 0.3
    with pytest.raises(StillgraphError, match=r"named \['left', 'top'\], but"):
        model.score(data, y.set_axis(["left", "top"], axis=1))


def test_several_labels_may_be_sparse_but_not_ragged():
    data, model = load_dataset("digits_knn"), NodeClassifier(GraphESN(32, random_state=0))
    y = np.nan_to_num(targets_of(data, "multilabel"))
    scores = [
        model.fit(data, form, train=range(500)).decision_function(data)
        for form in (y, csr_array(y))
    ]
    np.testing.assert_array_equal(*scores)
    with pytest.raises(StillgraphError, match="MultiLabelBinarizer"):
        model.fit(data, [list(np.flatnonzero(row)) for row in y])
