import numpy as np
import pytest
import torch
from support import random_graph
from torch_geometric.nn import GCN

from stillgraph import (
    GCNRW,
    GraphESN,
    RandomGCN,
    StillgraphError,
    renyi_entropy,
    smoothing_profile,
    uncoupled_features,
)

DATA = random_graph(60, 0.1, features=12)


def check(step, states):
    assert step.entropy == pytest.approx(renyi_entropy(states), rel=1e-4)
    assert step.uncoupled_features == uncoupled_features(states)


def test_each_step_is_that_of_an_encoder_that_stops_there():
    for kind, key in ((GraphESN, "iterations"), (GCNRW, "hops")):
        steps = smoothing_profile(kind(70, random_state=0, **{key: 3}).fit(DATA), DATA)
        assert [step.name for step in steps] == [f"{key[:-1]} {i}" for i in (1, 2, 3)]
        for count, step in enumerate(steps, 1):
            check(step, kind(70, random_state=0, **{key: count}).fit_transform(DATA))
    deep = GraphESN(8, layers=2, iterations=2, random_state=0).fit(DATA)
    last = smoothing_profile(deep, DATA)[-1]
    assert last.name == "layer 2, iteration 2"
    check(last, deep.transform(DATA)[:, 8:])


def test_deep_convolutions_smooth():
    steps = smoothing_profile(RandomGCN(32, layers=30, gain=1, random_state=0).fit([DATA]), [DATA])
    assert steps[0].uncoupled_features > 4 * steps[-1].uncoupled_features


def test_a_torch_model_is_measured_in_evaluation_and_left_alone():
    torch.manual_seed(0)
    model = GCN(12, 16, 2, dropout=0.5)
    steps = smoothing_profile(model, DATA.x, DATA.edge_index, layers=["convs.0", "convs.1"])
    assert model.training
    assert not model.convs[0]._forward_hooks
    check(steps[0], model.convs[0](DATA.x, DATA.edge_index))
    check(steps[1], model.eval()(DATA.x, DATA.edge_index))
    assert {"convs.0", "convs.1"} < {
        s.name for s in smoothing_profile(model, DATA.x, DATA.edge_index)
    }
    with pytest.raises(StillgraphError, match="unknown layer 'conv'"):
        smoothing_profile(model, DATA.x, layers=["conv"])


def test_plain_matrices_are_sampled_alike():
    one, other = smoothing_profile([DATA.x, DATA.x.numpy()], most_rows=10)
    assert one.entropy == other.entropy <= np.log(10)
    with pytest.raises(StillgraphError, match="a fitted encoder and its data"):
        smoothing_profile(GraphESN())
