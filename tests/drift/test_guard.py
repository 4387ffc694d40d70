import numpy as np
import pytest
import torch
from torch_geometric.data import Data

from stillgraph import GraphESN, NodeClassifier, StillgraphError, load, load_dataset
from stillgraph.drift.matching import signatures
from stillgraph.graph.validation import as_graph
from stillgraph.resources import limited_threads

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TRAIN, REST = np.arange(900), np.arange(900, 1797)


@pytest.fixture(scope="module")
def data(data_root):
    return load_dataset("digits_knn", data_root)


@pytest.fixture(scope="module")
def chaotic(data):
    esn = GraphESN(256, radius=20, input_scale=0.1, random_state=0)
    return NodeClassifier(esn).fit(data, train=TRAIN)


@pytest.fixture(scope="module")
def stable(data):
    return NodeClassifier(GraphESN(64, random_state=0)).fit(data, train=TRAIN)


def shuffled(data, seed=0):
    return data.subgraph(torch.from_numpy(np.random.default_rng(seed).permutation(data.num_nodes)))


def with_ten_more_edges(data):
    changed, added = data.clone(), np.random.default_rng(0).integers(data.num_nodes, size=(2, 10))
    changed.edge_index = torch.hstack([data.edge_index, torch.from_numpy(added)])
    return changed


def test_sensitivity_tells_chaos_from_stability(chaotic, stable):
    assert (chaotic.sensitivity_ > 0.1, chaotic.carries_over_) == (True, False)
    assert (0 < stable.sensitivity_ < 1e-3, stable.carries_over_) == (True, True)


def test_the_fitted_graph_in_any_order_gets_its_stored_scores(chaotic, data):
    order = np.random.default_rng(0).permutation(data.num_nodes)
    expected = chaotic.decision_function(data)[order]
    np.testing.assert_array_equal(chaotic.decision_function(shuffled(data)), expected)


@pytest.mark.parametrize("reorder", [False, True])
def test_a_changed_graph_is_refitted_where_the_stored_readout_would_collapse(
    chaotic, data, reorder
):
    changed = with_ten_more_edges(data)
    changed.held = torch.arange(1797) >= 900
    changed = shuffled(changed) if reorder else changed
    before = chaotic.score(data, nodes=REST)
    unguarded = (
        chaotic.model_.predictor.ridge[1]
        .scores(chaotic.encoder_.transform(changed))[:, 0]
        .argmax(axis=1)
    )
    assert (unguarded == changed.y.numpy())[changed.held].mean() < before - 0.1
    with pytest.warns(UserWarning, match="refitted it on 900 of the 900 training nodes"):
        assert chaotic.score(changed, nodes=changed.held) > before - 0.03


def test_a_new_graph_needs_a_model_that_carries_over(chaotic, stable, data):
    other = with_ten_more_edges(shuffled(data))
    other.x = other.x + 0.01 * torch.rand(other.x.shape, generator=torch.manual_seed(0))
    other.edge_index = other.edge_index[:, torch.arange(other.num_edges) % 50 > 0]
    assert stable.score(other) > 0.9
    with pytest.raises(StillgraphError, match=r"only on the graph .*--inductive"):
        chaotic.predict(other)


def test_a_stable_model_refuses_a_graph_with_other_degrees(stable, data):
    sparser = data.subgraph(torch.from_numpy(REST[::2]))
    unguarded = (
        stable.model_.predictor.ridge[1]
        .scores(stable.encoder_.transform(sparser))[:, 0]
        .argmax(axis=1)
    )
    assert (unguarded == sparser.y.numpy()).mean() < 0.7
    with pytest.raises(StillgraphError, match="degrees or features are unlike"):
        stable.predict(sparser)


def test_a_new_graph_of_one_class_gets_a_warning(stable, data):
    zeros = data.subgraph(torch.from_numpy(REST[data.y[REST] == 0]))
    pairs = np.random.default_rng(0).random((zeros.num_nodes,) * 2).argsort(axis=1)[:, :10]
    zeros.edge_index = torch.tensor([(v, u) for v, row in enumerate(pairs.tolist()) for u in row]).T
    with pytest.warns(UserWarning, match="mix of classes"):
        assert stable.score(zeros) > 0.9


def test_the_same_ids_on_other_nodes_are_not_trusted(chaotic, data):
    named, other = data.clone(), shuffled(data)
    named.node_id = other.node_id = [f"n{i}" for i in range(1797)]
    model = NodeClassifier(chaotic.encoder).fit(named, train=TRAIN)
    with pytest.raises(StillgraphError, match=r"a refit on the 900 of the 900 .* fails"):
        model.predict(other)


def test_new_nodes_apart_from_the_fitted_graph_get_a_warning(chaotic, data):
    grown = Data(torch.vstack([data.x, 1 - data.x[:3]]), data.edge_index)
    with pytest.warns(UserWarning, match="3 new node.* no path|refitted") as caught:
        chaotic.predict(grown)
    assert "3 new node(s) have no path" in str(caught[-1].message)


def test_signatures_are_part_of_the_stored_format():
    path = Data(torch.tensor([[0.5, 0], [0, 2]]), torch.tensor([[0], [1]]))
    assert signatures(as_graph(path))[:, 0].tolist() == [
        12467639931551938043,
        4930792203928397763,
        11336837049412246928,
        13659947081229817463,
    ]


@pytest.mark.slow
def test_chameleon_at_radius_50_survives_saving_threads_order_and_edges(mirror, data_root):
    data = load_dataset("chameleon", data_root)
    esn = GraphESN(2048, radius=50, input_scale=0.01, random_state=0)
    with limited_threads(2):
        model = NodeClassifier(esn).fit(data, train=data.train_mask[:, 0], val=data.val_mask[:, 0])
    before = model.score(data, nodes=~data.train_mask[:, 0])
    assert before > 0.7
    model.save("model")
    graphs, loaded = (data, shuffled(data), with_ten_more_edges(data)), load("model")
    with limited_threads(1), pytest.warns(UserWarning, match="refitted it on"):
        after = [loaded.score(graph, nodes=~graph.train_mask[:, 0]) for graph in graphs]
    assert after == pytest.approx([before] * 3, abs=0.03)
