"""`auto` computes a dear part only where a small trial of it gains."""

import logging

import numpy as np
import pytest
import torch
from torch_geometric.data import Data

from stillgraph import NodeClassifier
from stillgraph.encoders import Mixture
from stillgraph.encoders.views.grams import Grams
from stillgraph.models.auto import search
from stillgraph.models.auto.stacking import fitting

NODES, UNITS = 900, 128
TRAIN, REST = np.split(np.random.default_rng(0).permutation(NODES), [700])


def ring(features=4):
    """Each node is joined to the next three, and its features are noise."""
    sources = np.arange(NODES).repeat(3)
    edges = np.array([sources, (sources + np.tile([1, 2, 3], NODES)) % NODES])
    x = np.random.default_rng(1).standard_normal((NODES, features), np.float32)
    return Data(torch.tensor(x), torch.tensor(np.hstack([edges, edges[::-1]])))


def fitted(data, y, **options):
    mixture = Mixture(UNITS, search_rows=500, random_state=0, **options)
    return NodeClassifier(mixture, penalties=1).fit(data, y, train=TRAIN)


@pytest.fixture
def computed(monkeypatch):
    """The name of each view that is computed at its full width, as often as it is."""
    found, points = [], Grams.points

    def counted(grams, view):
        if view not in grams._points and grams.context.units == UNITS:
            found.append(view.name)
        return points(grams, view)

    monkeypatch.setattr(Grams, "points", counted)
    return found


def test_labels_that_follow_the_features_buy_no_dear_view_and_none_twice(computed, caplog):
    data = ring()
    y = (data.x[:, 0] > 0).numpy()
    with caplog.at_level(logging.INFO, "stillgraph"):
        model = fitted(data, y, without="stacking")
    assert model.score(data, y, nodes=REST) > 0.95
    assert not {"position", "placed", "saturated", "chaotic"} & set(computed)
    assert len(computed) == len(set(computed)) > 5
    assert model.carries_over_
    assert "Weighing" in caplog.text


def test_labels_that_follow_the_place_buy_positions(computed):
    data, y = ring(features=1), np.arange(NODES) // 50 % 2
    model = fitted(data, y, without="stacking")
    assert {"position", "placed"} & set(computed)
    assert model.score(data, y, nodes=REST) > 0.9


@pytest.mark.parametrize(("features", "landmarks"), [(4, 256), (400, 500)])
def test_landmarks_are_bought_while_they_help(monkeypatch, features, landmarks):
    monkeypatch.setattr(search, "_LANDMARKS_FROM", 600)
    monkeypatch.setattr(search, "_LEAST_VAL", 100)
    data = ring(features)
    y = (data.x.sum(axis=1) > 0).numpy()
    without = "stacking+reservoirs+positions+diffusion+hops+kernels"
    model = fitted(data, y, without=without, landmarks=500)
    assert model.encoder_.transform(data).shape == (NODES, landmarks)


def test_trees_that_fail_on_one_fold_are_fitted_on_no_other(monkeypatch):
    calls, boost = [], fitting.boost
    monkeypatch.setattr(fitting, "boost", lambda *given: calls.append(1) or boost(*given))
    data = ring(features=40)
    y = (data.x.sum(axis=1) > 0).numpy()  # a slanted plane suits a kernel, and no trees
    model = fitted(data, y, without="reservoirs+positions+own_trees+labels")
    assert (len(calls), model.encoder_.blend) == (1, {})
