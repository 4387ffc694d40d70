import numpy as np
import pytest
import torch
from sklearn.ensemble import HistGradientBoostingClassifier
from support import dense_adjacency, graph_of, random_graph

from stillgraph.data.splits import Split
from stillgraph.evaluation.trial import run_trial
from stillgraph.graph.validation import as_graph, as_graphs
from stillgraph.models.boosting import Boosting
from stillgraph.models.propagation import LabelPropagation
from stillgraph.tasks import Classification, Multilabel, Regression


def scores_of(model, inputs, labels, split, task):
    (fitted,) = run_trial(model, inputs, labels, [split], task).fit.splits
    return fitted.scores(np.arange(len(labels)))[:, 0]


@pytest.mark.parametrize("seed", range(5))
def test_label_propagation_reaches_the_closed_form(seed):
    data, labels = random_graph(seed=seed), np.random.default_rng(seed).integers(3, size=30)
    links = np.maximum(dense_adjacency(data), dense_adjacency(data).T)
    seeds = np.eye(3)[labels] * (np.arange(30) < 10)[:, None]
    step = links / np.sqrt(np.outer(links.sum(axis=1), links.sum(axis=1)))
    closed = np.linalg.solve(np.eye(30) - 0.8 * step, seeds)
    split = Split(np.arange(10), np.arange(10, 20))
    ours = scores_of(LabelPropagation(0.8, 200), as_graph(data), labels, split, Classification(3))
    np.testing.assert_allclose(ours, closed / closed.sum(axis=1, keepdims=True), atol=1e-10)


def test_label_propagation_skips_gaps_and_gives_the_mean_where_no_label_arrives():
    graph, labels = as_graph(graph_of([(0, 2), (1, 2)], nodes=4)), np.full((4, 2), np.nan)
    labels[:2] = [[1, np.nan], [5, 7]]
    scores = scores_of(LabelPropagation(), graph, labels, Split(np.arange(2)), Regression(2))
    np.testing.assert_allclose(scores[2:], [[3, 7], [3, 7]])
    assert scores[0, 0] < 3 < scores[1, 0]


def test_boosting_is_that_of_scikit_learn_on_the_features():
    data = random_graph(300, 0.01)
    data.x[5:, 4] = 0  # too rare for a leaf, so we leave it out
    x = data.x.numpy()
    labels = np.where(x[:, 0] > 0.5, 3, (x[:, 1] > 0).astype(int))  # class 2 does not occur
    split = Split(np.arange(200), np.arange(200, 250))
    ours = scores_of(Boosting(rounds=15), as_graph(data), labels, split, Classification(4))
    trees = HistGradientBoostingClassifier(max_iter=15, early_stopping=True)
    trees.fit(x[:200], labels[:200], X_val=x[200:250], y_val=labels[200:250])
    np.testing.assert_allclose(ours[:, [0, 1, 3]], trees.predict_proba(x))
    assert not ours[:, 2].any()


@pytest.mark.parametrize("task", [Regression(2), Multilabel(2)])
def test_boosting_pools_graphs_and_takes_gaps_and_constant_outputs(task):
    graphs = [graph_of([(0, 1)], nodes=2 + i % 7, seed=i) for i in range(200)]
    truth = torch.stack([graph.x[:, 0].sum() for graph in graphs]).numpy()
    truth = 1e-6 * truth if task.problem == "regression" else truth > 0
    labels = np.column_stack([truth, np.zeros(200)])
    labels[::9, 0] = np.nan
    split = Split(np.arange(140), np.arange(140, 170))
    scores = scores_of(Boosting(rounds=40, leaf_rows=5), as_graphs(graphs), labels, split, task)
    assert np.corrcoef(scores[170:, 0], truth[170:])[0, 1] > 0.9
    assert not scores[:, 1].any()
