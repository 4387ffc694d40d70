"""The guard speaks up on each change that ruins the predictions, and on no harmless one."""

import pickle
import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.utils import k_hop_subgraph, to_undirected

from stillgraph import GraphESN, NodeClassifier, NodeRegressor, StillgraphError, load, load_dataset
from stillgraph.encoders import Mixture

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

NODES, FITTED, TRAIN = 640, torch.arange(600), np.arange(300)
PROBLEMS = ["classification", "regression", "multilabel"]
ENCODERS = {
    "gesn": GraphESN(48, random_state=0),
    "auto": Mixture(8, weights={"own/linear": 1, "out_1/linear": 2}, random_state=0),
    "chaotic": GraphESN(48, radius=3, input_scale=1, own_features=True, random_state=0),
    "blind": GraphESN(48, reservoir="none", random_state=0),
}


def communities(seed=0, ids=True):
    """Four groups, whose features differ and whose edges mostly stay within the group."""
    rng = np.random.default_rng(seed)
    group = rng.integers(4, size=NODES)
    ends = rng.integers(NODES, size=(2, 6 * NODES))
    ends = ends[:, (group[ends[0]] == group[ends[1]]) | (rng.random(6 * NODES) < 0.03)]
    x = 5 + 2 * np.eye(4, 8)[group] + rng.standard_normal((NODES, 8))
    data = Data(torch.tensor(x).float(), to_undirected(torch.tensor(ends)), y=torch.tensor(group))
    if ids:
        data.node_id = [f"n{i}" for i in range(NODES)]
    return data


def labels(data, problem):
    group = data.y.numpy()
    if problem == "classification":
        return np.array(list("abcd"))[group]
    return 10.0 * group if problem == "regression" else np.column_stack([group % 2, group // 2])


@cache
def fitted(problem="classification", encoder="gesn", ids=True):
    data = communities(ids=ids).subgraph(FITTED)
    kind = NodeRegressor if problem == "regression" else NodeClassifier
    model = kind(ENCODERS[encoder], penalties=1 if encoder == "auto" else 0.01)
    return model.fit(data, labels(data, problem), train=TRAIN)


def as_released(model):
    model = pickle.loads(pickle.dumps(model))
    model.model_ = replace(model.model_, graph=replace(model.model_.graph, profile=None))
    return model


def said(model, data):
    """The refusal, or else all the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            model.predict(data)
        except StillgraphError as error:
            return f"refused: {error}"
    return "\n".join(str(warning.message) for warning in caught)


def permutation(count):
    return torch.randperm(count, generator=torch.Generator().manual_seed(0))


def around(data, node):
    return data.subgraph(k_hop_subgraph(node, 1, data.edge_index)[0])


every_model = pytest.mark.parametrize(
    ("problem", "encoder", "ids"),
    [(p, e, ids) for p in PROBLEMS for e in ("gesn", "auto") for ids in (True, False)],
)


@every_model
def test_shuffled_features_are_refused(problem, encoder, ids):
    model, data = fitted(problem, encoder, ids), communities(ids=ids).subgraph(FITTED)
    data.x = data.x[permutation(600)]
    for version in (model, as_released(model)):
        with pytest.raises(StillgraphError, match="features that another node had"):
            version.predict(data)


@every_model
def test_shuffled_features_that_were_also_rounded_get_no_reassurance(problem, encoder, ids):
    data = communities(ids=ids).subgraph(FITTED)
    data.x = data.x[permutation(600)].round(decimals=2)
    message = said(fitted(problem, encoder, ids), data)
    assert "neighbours' features are not related" in message
    assert message.startswith("refused") or "far worse" in message or "held-out" not in message


def test_a_weak_or_failed_refit_is_told_where_nothing_else_shows_the_cause():
    data = communities().subgraph(FITTED)
    data.x = data.x[permutation(600)].round(decimals=2)
    with pytest.warns(UserWarning, match="refitted it on 300 .* but it is now far worse"):
        as_released(fitted()).predict(data)
    data.edge_index = permutation(600).flip(0)[data.edge_index]
    with pytest.warns(UserWarning, match="treated as a new one, because a refit .* fails"):
        as_released(fitted()).predict(data)


def test_a_few_swapped_rows_are_named():
    data = communities().subgraph(FITTED)
    data.x[[400, 401]] = data.x[[401, 400]]
    assert "2 node(s), such as 'n400', have the features that another" in said(fitted(), data)


def test_shuffled_features_in_a_new_graph_get_a_warning():
    data = communities(seed=1, ids=False)
    data.x = data.x[permutation(NODES)]
    with pytest.warns(UserWarning, match="neighbours' features are not related"):
        assert fitted().score(data, labels(data, "classification")) < 0.4


@every_model
@pytest.mark.parametrize(
    ("count", "factor", "columns"),
    [(1, 100, slice(None)), (40, 3, slice(None)), (40, 0.01, slice(None)), (40, 10, 7)],
)
def test_new_nodes_off_scale_are_named(problem, encoder, ids, count, factor, columns):
    model = fitted(problem, encoder, ids)
    data = communities(ids=ids).subgraph(torch.arange(600 + count))
    data.x[600:, columns] *= factor
    for version in (model, as_released(model)):
        message = said(version, data)
        first = "'n600'" if ids else "node 600"
        assert f"{count} node(s), such as {first}, have features far off" in message
        assert "held-out" not in message


def test_the_rows_off_scale_and_those_that_they_harm_get_a_cause():
    model, data = fitted(), communities().subgraph(torch.arange(605))
    before = model.predict(communities().subgraph(FITTED))
    data.x[600:] *= 100
    with pytest.warns(UserWarning, match="far off|refitted"):
        found = model.model_.predict(data)
    assert {row for row, cause in found.causes.items() if "its features" in cause} == {
        *range(600, 605)
    }
    near = k_hop_subgraph(torch.arange(600, 605), 2, data.edge_index, num_nodes=605)[0].numpy()
    changed = np.flatnonzero(model.classes_[found.scores[:600].argmax(axis=1)] != before)
    assert len(changed)
    assert {row for row in found.causes if row < 600} == set(changed) & set(near)


def test_a_whole_graph_with_a_hub_is_no_fragment():
    data = communities(seed=1, ids=False)
    spokes = torch.stack([torch.arange(1, NODES), torch.zeros(NODES - 1, dtype=torch.long)])
    data.edge_index = torch.hstack([data.edge_index, spokes])
    assert "whole graph" not in said(fitted(), data)


def test_a_refit_that_learns_a_new_scale_does_not_doubt_it():
    data = communities().subgraph(FITTED)
    data.x = data.x / 10
    with pytest.warns(UserWarning, match="refitted it on 300 .*held-out"):
        assert fitted().score(data, labels(data, "classification")) > 0.85


@every_model
def test_a_node_with_only_its_direct_neighbours_is_never_accepted(problem, encoder, ids):
    model, data = fitted(problem, encoder, ids), communities(ids=ids)
    known = [around(data, node) for node in (3, 400, 610, 620)]
    for version in (model, as_released(model)):
        for part in [*known, around(communities(1, ids=False), 5)]:
            assert "send the whole graph" in said(version, part)


def test_direct_neighbours_are_too_few_for_a_chaotic_model_and_enough_for_a_blind_one():
    for node in (3, 400, 610):
        part = around(communities(), node)
        with pytest.raises(StillgraphError, match=r"only on the graph .*send the whole graph"):
            fitted(encoder="chaotic").predict(part)
        assert "whole graph" not in said(fitted(encoder="blind"), part)


@every_model
def test_harmless_changes_raise_no_alarm(problem, encoder, ids):
    model, whole = fitted(problem, encoder, ids), communities(ids=ids)
    linked = whole.subgraph(FITTED)
    linked.edge_index = torch.hstack([linked.edge_index, torch.arange(10).reshape(2, 5)])
    for data in (linked, linked.subgraph(permutation(600)), whole, whole.subgraph(FITTED[5:])):
        message = said(model, data)
        assert not message or (message.startswith("on this changed") and "held-out" in message)
        assert "\n" not in message
    for seed in (1, 2, 3):  # new graphs, which reuse any ids
        data = communities(seed, ids)
        assert model.score(data, labels(data, problem)) > 0.5


def test_the_statistics_are_saved():
    fitted().save("model")
    data = communities(seed=1, ids=False)
    data.x = data.x[permutation(NODES)]
    data.x[:2] *= 20
    message = said(fitted(), data)
    assert "not related" in message
    assert "off the scale" in message
    assert said(load("model"), data) == message


@pytest.mark.parametrize("encoder", ["chaotic", "auto"])
@pytest.mark.parametrize("problem", PROBLEMS)
def test_an_output_whose_nodes_have_left_is_named_and_the_rest_refitted(problem, encoder):
    data = communities().subgraph(FITTED)
    y = labels(data, problem)
    if problem == "classification":
        y = np.r_[["rare"] * 2, y[2:]]
    else:
        rare = (
            np.r_[1, 1, np.zeros(598)] if problem == "multilabel" else np.r_[1, 2, [np.nan] * 598]
        )
        y = pd.DataFrame(y).add_prefix("usual").assign(rare=rare)
    chaotic = Mixture(16, weights={"own/linear": 1, "chaotic/linear": 1}, random_state=0)
    model = type(fitted(problem))(chaotic if encoder == "auto" else ENCODERS[encoder], penalties=1)
    model.fit(data, y, train=TRAIN)
    rest = data.subgraph(FITTED[2:])
    rest.edge_index = rest.edge_index[:, torch.arange(rest.num_edges) % 10 > 0]
    with pytest.warns(UserWarning, match="refitted it on 298|learn the .* 'rare'") as caught:
        predicted, score = model.predict(rest), model.score(rest, y[2:])
    assert "'rare'" in str(caught[-1].message)
    assert score > (0.3 if problem == "regression" else 0.65)
    if problem == "classification":
        assert "rare" not in predicted
    else:
        assert set(predicted[:, -1]) == {1.5 if problem == "regression" else 0}


def test_cora(mirror, data_root):
    whole = load_dataset("cora", data_root)
    whole = Data(whole.x, whole.edge_index, y=whole.y, node_id=list(range(2708)))
    data = whole.subgraph(torch.arange(2600))
    model = NodeClassifier(GraphESN(128, random_state=0)).fit(data, train=range(500))
    assert "rely" not in said(model, whole)
    data.x = data.x[permutation(2600)]
    assert said(model, data).startswith("refused")
    assert "send the whole graph" in said(model, around(whole, 0))
    whole.x = torch.vstack([whole.x[:2600], whole.x[2600:] / whole.x[2600:].sum(1, keepdim=True)])
    assert "off the scale" in said(model, whole)
