"""The estimators follow scikit-learn's conventions."""

import numpy as np
import pytest
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.utils import get_tags
from support import random_graph

from stillgraph import GraphClassifier, GraphRegressor, NodeClassifier, NodeRegressor, RandomGCN

GRAPHS = [random_graph(8, 0.3, seed=seed) for seed in range(60)]
SIGNS = np.array([(graph.x.mean(dim=0)[:3] > 0).tolist() for graph in GRAPHS], int)


def test_a_multilabel_score_is_scikit_learns_accuracy():
    model = GraphClassifier(RandomGCN(4, random_state=0)).fit(GRAPHS[:30], SIGNS[:30])
    score, right = model.score(GRAPHS[30:], SIGNS[30:]), model.predict(GRAPHS[30:]) == SIGNS[30:]
    assert score == get_scorer("accuracy")(model, GRAPHS[30:], SIGNS[30:]) < right.mean()
    gaps = np.where(right | (np.arange(3) == 0), SIGNS[30:], np.nan)
    assert model.score(GRAPHS[30:], gaps) == right[:, 0].mean()


@pytest.mark.parametrize("kind", [NodeClassifier, GraphClassifier, NodeRegressor, GraphRegressor])
def test_the_tags_admit_several_outputs(kind):
    tags = get_tags(kind())
    assert tags.target_tags.multi_output
    assert tags.estimator_type == "regressor" or tags.classifier_tags.multi_label


def test_a_grid_reaches_the_default_encoder():
    search = GridSearchCV(GraphClassifier(), {"encoder__units": [2, 5]}, cv=2, error_score="raise")
    best = search.fit(GRAPHS, SIGNS[:, 0]).best_estimator_
    assert best.encoder_.transform(GRAPHS).shape[1] == 8 * search.best_params_["encoder__units"]
    assert search.estimator.encoder is None
    auto = NodeClassifier("auto").set_params(encoder__units=8)
    assert (auto.encoder.units, auto.penalties) == (8, 1)
