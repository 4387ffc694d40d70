"""Masks, and the ways to say that a row has no label."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.utils import to_networkx

from stillgraph import (
    GraphClassifier,
    GraphESN,
    NodeClassifier,
    NodeRegressor,
    RandomGCN,
    StillgraphError,
    read_graph,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ESN, GCN = GraphESN(8, random_state=0), RandomGCN(4, random_state=0)
Y, KNOWN = np.arange(30) % 2, np.arange(30) % 3 > 0
TWO_COLUMNS = np.column_stack([Y, np.arange(30) < 15])
PROBLEMS = [(NodeClassifier, Y), (NodeRegressor, Y), (NodeClassifier, TWO_COLUMNS)]


@pytest.fixture
def data():
    x = Y[:, None] + np.random.default_rng(0).standard_normal((30, 2))
    return Data(torch.tensor(x).float(), torch.stack([torch.arange(29), torch.arange(1, 30)]))


def outputs(model, data):
    return getattr(model, "decision_function", model.predict)(data)


def with_gaps(y, gap):
    return [label if known else gap for label, known in zip(y.tolist(), KNOWN, strict=True)]


@pytest.mark.parametrize(("kind", "y"), PROBLEMS)
@pytest.mark.parametrize("dtype", [torch.int64, torch.int8, torch.float32])
def test_a_mask_of_zeros_and_ones_is_a_mask(data, kind, y, dtype):
    train, val = (torch.tensor(mask).to(dtype) for mask in (KNOWN, ~KNOWN))
    expected = kind(ESN).fit(data, y, train=KNOWN, val=~KNOWN)
    found = kind(ESN).fit(data, y, train=train, val=val)
    np.testing.assert_array_equal(outputs(found, data), outputs(expected, data))
    assert found.score(data, y, nodes=val) == expected.score(data, y, nodes=~KNOWN)


def test_a_short_mask_is_refused_but_the_first_two_nodes_are_not(data):
    with pytest.raises(StillgraphError, match="the mask train has 29 entries for 30 nodes"):
        NodeClassifier(ESN).fit(data, Y, train=KNOWN[1:].astype(int))
    model = NodeClassifier(ESN).fit(data, Y)
    assert model.score(data, Y, nodes=[0, 1]) == (model.predict(data) == Y)[:2].mean()


WORDS = np.array(["elm", "oak"])[Y]
GAPPED = {
    "-1": (Y + 1, torch.tensor(with_gaps(Y + 1, -1))),
    "-1.0": (Y + 1, np.array(with_gaps(Y + 1, -1.0))),
    "NaN": (Y, np.array(with_gaps(Y, np.nan))),
    "None": (Y, with_gaps(Y, None)),
    "NA": (Y, pd.Series(with_gaps(Y, None), dtype="Int64")),
    "NaN among signs": (2 * Y - 1, with_gaps(2 * Y - 1, np.nan)),
    "None among words": (WORDS, with_gaps(WORDS, None)),
    "NaN among words": (WORDS, with_gaps(WORDS, np.nan)),
    "a column of words": (WORDS, pd.Series(with_gaps(WORDS, None))),
    "-1 in several columns": (TWO_COLUMNS, with_gaps(TWO_COLUMNS, [-1, -1])),
}


@pytest.mark.parametrize("name", GAPPED)
def test_unlabelled_nodes_are_neither_learnt_nor_scored(data, name):
    whole, gapped = GAPPED[name]
    expected = NodeClassifier(ESN).fit(data, whole, train=KNOWN)
    found = NodeClassifier(ESN).fit(data, gapped)
    assert found.classes_.tolist() == expected.classes_.tolist()
    np.testing.assert_array_equal(outputs(found, data), outputs(expected, data))
    score = expected.score(data, whole, nodes=KNOWN)
    assert found.score(data, gapped) == found.score(data, gapped, nodes=range(30)) == score
    with pytest.raises(StillgraphError, match="node 0 has no label"):
        NodeClassifier(ESN).fit(data, gapped, train=range(30))
    with pytest.raises(StillgraphError, match="none of these rows has a label"):
        found.score(data, gapped, nodes=~KNOWN)


@pytest.mark.parametrize("gap", [-1, np.nan, None])
def test_unlabelled_graphs_are_neither_learnt_nor_scored(data, gap):
    y, edges = with_gaps(Y + 1, gap), torch.tensor([[0], [1]])
    graphs = [Data(x[:, None], edges, y=label) for x, label in zip(data.x, y, strict=True)]
    labelled = [graph for graph, known in zip(graphs, KNOWN, strict=True) if known]
    expected = GraphClassifier(GCN).fit(labelled)
    for given in (None, y):
        found = GraphClassifier(GCN).fit(graphs, given)
        np.testing.assert_array_equal(outputs(found, graphs), outputs(expected, graphs))
        assert found.score(graphs, given) == expected.score(labelled)


def test_minus_one_means_the_same_in_every_kind_of_graph_and_is_counted(data, caplog):
    data.y = torch.tensor(with_gaps(Y, -1))
    for graph in (data, to_networkx(data, ["x", "y"]), read_graph(data)):
        model = NodeClassifier(ESN).fit(graph)
        assert list(map(int, model.classes_)) == [0, 1]
    assert "10 label(s) of -1 count as no label" in caplog.text


def test_minus_one_beside_zero_and_one_is_neither_learnt_nor_scored_on_a_guess(data):
    y = np.array(with_gaps(Y, -1))
    with pytest.raises(StillgraphError, match="-1 may be a class or mean no label"):
        NodeClassifier(ESN).fit(data, y)
    assert NodeClassifier(ESN).fit(data, y.astype(str)).classes_.tolist() == ["-1", "0", "1"]
    model = NodeClassifier(ESN).fit(data, y, train=KNOWN)
    data.y = torch.tensor(y)
    with pytest.raises(StillgraphError, match="-1 may be a class or mean no label"):
        model.score(data)
    assert model.score(data, nodes=KNOWN) == (model.predict(data) == Y)[KNOWN].mean()


@pytest.mark.parametrize(
    ("labels", "classes"),
    [([-1, 1], [-1, 1]), ([-2, -1, 0, 1, 2], [-2, -1, 0, 1, 2]), ([-1, 0, 1, 2], [0, 1, 2])],
)
def test_tables_and_arrays_agree_on_minus_one(data, labels, classes):
    y = np.resize(labels, 30)
    assert NodeClassifier(ESN).fit(data, y).classes_.tolist() == classes
    table = read_graph({"source": [0], "target": [1]}, {"id": range(30), "label": y})
    assert sorted(map(int, table.classes)) == classes


def test_minus_one_is_a_label_beside_plus_one_and_for_a_regressor(data):
    signs = 2 * Y - 1
    model = NodeClassifier(ESN).fit(data, signs)
    assert model.classes_.tolist() == [-1, 1]
    assert model.score(data, signs) == (model.predict(data) == signs).mean()
    hidden = NodeClassifier(ESN).fit(data, with_gaps(signs, 0), train=KNOWN)
    assert hidden.classes_.tolist() == [-1, 1]
    one, other = (NodeClassifier(ESN).fit(data, y) for y in (TWO_COLUMNS, 2 * TWO_COLUMNS - 1))
    assert other.score(data, 2 * TWO_COLUMNS - 1) == one.score(data, TWO_COLUMNS)
    numbers = np.array(with_gaps(Y, -1))
    assert NodeRegressor(ESN).fit(data, numbers).predict(data).mean() == pytest.approx(0, abs=1e-6)


def test_a_models_classes_decide_whether_minus_one_is_scored(data):
    model, only_ones = NodeClassifier(ESN).fit(data, Y), np.where(Y == 1, 1, -1)
    assert model.score(data, only_ones) == model.score(data, Y, nodes=Y == 1)


def test_classes_that_a_file_gives_as_numbers_stay_numbers(data):
    data.y = torch.tensor(with_gaps(Y, -1))
    texts = read_graph(data)
    numbers = texts.clone()
    numbers.classes = [0, 1]
    model = NodeClassifier(ESN).fit(numbers)
    assert model.classes_.tolist() == [0, 1]
    assert model.score(texts) == model.score(numbers) > 0.5


@pytest.mark.parametrize(("kind", "y"), PROBLEMS)
def test_the_graphs_own_masks_say_which_nodes_train_and_validate(data, kind, y):
    def same_fit(**named):
        own, plain = kind(ESN).fit(data, y), kind(ESN).fit(data, y, **named)
        assert own.val_score_ == plain.val_score_
        np.testing.assert_array_equal(outputs(own, data), outputs(plain, data))

    data.test_mask = torch.tensor(~KNOWN)
    same_fit(train=KNOWN)
    val, train = np.arange(30) % 3 == 1, (np.arange(30) % 3 == 2) & (np.arange(30) > 5)
    data.val_mask = torch.tensor(np.column_stack([val, ~val]))
    same_fit(train=KNOWN & ~val, val=val)
    data.train_mask = torch.tensor(train | ~KNOWN)  # even so, no test node trains
    same_fit(train=train, val=val)
