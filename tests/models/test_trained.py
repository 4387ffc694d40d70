import numpy as np
import pytest
import torch
from sklearn.base import clone
from support import random_graph, targets_of
from torch_geometric.data import Batch as PygBatch
from torch_geometric.nn import GATConv, GCNConv, GINConv, SAGEConv

from stillgraph import StillgraphError, load_dataset
from stillgraph.data.splits import Split
from stillgraph.evaluation.candidate import Candidate
from stillgraph.evaluation.trial import run_trial
from stillgraph.graph.validation import as_graph, as_graphs
from stillgraph.models.trained.batches import Batch
from stillgraph.models.trained.modules import _Block
from stillgraph.models.trained.settings import LAYERS, Stacked
from stillgraph.tasks import TASKS

CPU = torch.device("cpu")
SPLIT = Split(np.arange(250), np.arange(250, 330), np.arange(330, 400))


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def digits(data_root):
    nodes = load_dataset("digits_knn", data_root).subgraph(torch.arange(400))
    return {"node": nodes, "graph": load_dataset("digits_pixels", data_root)[:400]}


def trial_of(data, kind, problem="classification", splits=(SPLIT,), labels=None, **params):
    labels = targets_of(data, problem) if labels is None else labels
    task = TASKS[problem](10 if problem == "classification" else labels.shape[1])
    inputs = as_graphs(data) if isinstance(data, list) else as_graph(data)
    params = {"epochs": 25} | ({} if kind == "torch" else {"units": 16, "dropout": 0.1}) | params
    model = Candidate(kind, params, (1,), False).build(0, "cpu")
    return run_trial(model, inputs, labels, splits, task), inputs


@pytest.mark.parametrize("kind", ["gcn", "sage", "gat", "gin"])
@pytest.mark.parametrize("seed", range(3))
def test_layers_and_their_gradients_are_those_of_pyg(kind, seed):
    data = random_graph(features=8, seed=seed)  # directed, with loops
    data.edge_weight = torch.rand(data.num_edges) + 0.1 if kind == "gcn" else None
    inner = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.ReLU(), torch.nn.Linear(8, 8))
    stock = {
        "gcn": GCNConv(8, 8),
        "sage": SAGEConv(8, 8),
        "gat": GATConv(8, 2, 4, edge_dim=1),
        "gin": GINConv(inner, train_eps=True),
    }[kind]
    block = _Block(kind, Stacked(units=8))
    block.layer.load_state_dict(stock.state_dict())
    x, weights = data.x.clone().requires_grad_(), [data.edge_weight] * (kind == "gcn")
    ours = block(x, Batch.of(as_graph(data), kind, "in", CPU))
    theirs = stock(x, data.edge_index, *weights).relu()
    torch.testing.assert_close(ours, theirs)
    gradients = (torch.autograd.grad(out.square().sum(), x) for out in (ours, theirs))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_sparse_features_give_the_dense_product_and_its_gradient():
    data = random_graph(features=40)
    data.x = data.x * (data.x > 1.5)
    batch, weights = Batch.of(as_graph(data), "mlp", "in", CPU), torch.randn(40, 3).requires_grad_()
    assert not isinstance(batch.features, np.ndarray)
    products = batch.times(weights, torch.square), data.x.square() @ weights
    torch.testing.assert_close(*products)
    torch.testing.assert_close(
        *(torch.autograd.grad(p.square().sum(), weights) for p in products), atol=1e-4, rtol=1e-4
    )


def test_some_graphs_of_many_are_what_pyg_collates():
    graphs, some = [random_graph(3 + i, 0.4, seed=i) for i in range(6)], np.array([4, 0, 5])
    ours = Batch.of(as_graphs(graphs), "gin", "in", CPU).graphs(some)
    theirs = PygBatch.from_data_list([graphs[i] for i in some])
    assert torch.equal(ours.x, theirs.x)
    assert torch.equal(ours.owners, theirs.batch)
    assert sorted(ours.edge_index.T.tolist()) == sorted(theirs.edge_index.T.tolist())


@pytest.mark.parametrize(
    ("level", "kind", "problem"),
    [
        *(("node", kind, "classification") for kind in LAYERS),
        ("node", "sage", "regression"),
        ("node", "gcn", "multilabel"),
        ("graph", "gin", "regression"),
    ],
)
def test_a_network_learns_keeps_its_best_epoch_and_is_restored(digits, level, kind, problem):
    options = {"norm": "batch", "residual": True, "learning_rate": 0.02}
    trial, inputs = trial_of(
        digits[level], kind, problem, **options, epochs=30 - 22 * (level == "graph")
    )
    task, (fitted,) = trial.task, trial.fit.splits
    skill = trial.by_split("val", task.metric(task.skill_metric)).item()
    assert skill > task.chance + 0.4 * (1 - task.chance)
    metric = task.metric(task.default_metric)
    assert trial.by_split("val", metric).item() == pytest.approx(
        metric.best_value(fitted.curve["val"])
    )
    restored = clone(fitted.predictor(0).encoder)
    restored.load_state(fitted.predictor(0).encoder.state())
    np.testing.assert_array_equal(restored.transform(inputs), fitted.scores(np.arange(400))[:, 0])


def test_training_stops_when_its_patience_ends(digits):
    trial, _ = trial_of(digits["node"], "mlp", epochs=500, patience=3, learning_rate=0.1)
    val = trial.fit.splits[0].curve["val"]
    assert len(val) == np.argmax(val) + 1 + 3


def test_a_split_depends_on_no_other_split_nor_on_its_test_labels(digits):
    other, labels = Split(SPLIT.test, SPLIT.train), targets_of(digits["node"], "classification")
    alone, _ = trial_of(digits["node"], "gcn", epochs=5)
    labels = labels.copy()
    labels[SPLIT.test] = np.roll(labels[SPLIT.test], 1)
    second, _ = trial_of(digits["node"], "gcn", splits=[other, SPLIT], labels=labels, epochs=5)
    np.testing.assert_array_equal(
        alone.fit.splits[0].scores(SPLIT.test), second.fit.splits[1].scores(SPLIT.test)
    )


@pytest.mark.parametrize("level", ["node", "graph"])
def test_a_model_of_pyg_is_trained_as_it_is(digits, level):
    module = {"module": "torch_geometric.nn.GraphSAGE", "hidden_channels": 8, "num_layers": 2}
    trial, _ = trial_of(digits[level], "torch", **module, epochs=4, pooling="mean")
    loss = trial.fit.splits[0].curve["loss"]
    assert loss[-1] < loss[0]
    np.testing.assert_allclose(trial.fit.splits[0].scores(SPLIT.test).sum(axis=2), 1)


NET = """
    import torch

    class Net(torch.nn.Module):
        def __init__(self, in_channels, out_channels, extra=0):
            super().__init__()
            self.linear = torch.nn.Linear(in_channels, out_channels + extra)

        def forward(self, x, edge_index):
            return self.linear(x) if self.linear.out_features < 99 else x[99999]

    def nothing(in_channels, out_channels):
        return torch.nn.ReLU()

    def unnamed(features, classes): ...
"""


@pytest.mark.parametrize(
    ("kind", "params", "message"),
    [
        ("gcn", {"learning_rate": 1e30}, "diverged.*lower model.learning_rate"),
        ("gcn", {"learning_rate": 1e6}, "diverged: its last training loss"),
        ("gcn", {"dropout": 1.0}, "below 1"),
        ("gcn", {"radius": 1}, "unknown model key 'radius'"),
        ("gat", {"units": 6}, "multiple of model.heads"),
        ("torch", {"module": "mine.Net", "extra": 1}, r"gave \[400, 11\].*\[400, 10\]"),
        ("torch", {"module": "mine.Net", "extra": 99}, r"IndexError.*\(mine.py, line 10\)"),
        ("torch", {"module": "mine.Net", "exta": 1}, "'exta'.*extra"),
        ("torch", {"module": "mine.Net", "in_channels": 1}, "the data decide"),
        ("torch", {"module": "mine.nothing"}, "parameters to train"),
        ("torch", {"module": "mine.unnamed"}, "in_channels and out_channels"),
    ],
)
def test_faults_are_named(digits, user_module, kind, params, message):
    user_module(NET)
    with pytest.raises(StillgraphError, match=message):
        trial_of(digits["node"], kind, **params)
