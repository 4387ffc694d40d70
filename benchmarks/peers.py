"""The peers' side of each benchmark, on the same data, splits and penalties as ours."""

import sys
import warnings
from types import ModuleType
from typing import Any

import numpy as np
import torch
from scipy.linalg import svdvals
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import StandardScaler
from torch.nn import functional
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GCNConv, global_max_pool, global_mean_pool
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_torch_csr_tensor

from benchmarks import ours
from benchmarks.ours import Stopwatch, accuracies, load, penalties
from stillgraph import RandomGCN, load_dataset, spectral_radius
from stillgraph.readout.conditioning import condition_of

warnings.simplefilter("ignore")  # torch's sparse support, and scikit-learn at alpha = 0


def graphesn_trial(seed: int, dataset: str, units: int = ours.UNITS) -> dict[str, Any]:
    """The authors' library with a `uniform` reservoir. It gets the graph's radius for free."""
    graphesn, benchmark, data = _import_graphesn(), load(dataset), load_dataset(dataset)
    reads_from = to_torch_csr_tensor(data.edge_index, size=data.num_nodes)
    rho, targets = ours.RADIUS / spectral_radius(data), functional.one_hot(data.y).float()
    torch.manual_seed(seed)
    watch = Stopwatch()
    # It runs one step more than `max_iterations`.
    reservoir = graphesn.StaticGraphReservoir(
        1, data.num_features, units, max_iterations=ours.ITERATIONS - 1, epsilon=None
    )
    reservoir.initialize_parameters(
        recurrent=graphesn.initializer("uniform", rho=rho),
        input=graphesn.initializer("uniform", scale=ours.INPUT_SCALE[dataset]),
    )
    watch.lap("draw")
    states = reservoir(reads_from, data.x)
    watch.lap("embed")
    predictions = []
    for split in benchmark.splits:

        def error(weights, held=states[split.val], truth=data.y[split.val]):
            return (functional.linear(held, *weights).argmax(dim=1) != truth).float().mean()

        readout = graphesn.Readout(units, targets.shape[1])
        readout.fit((states[split.train], targets[split.train]), penalties("node"), error)
        predictions.append(readout(states).argmax(dim=1, keepdim=True).numpy())
    watch.lap("readout")
    return {"laps": watch.laps, **accuracies(benchmark, predictions)}


@torch.no_grad()
def pyg_sklearn_trial(seed: int, dataset: str, units: int) -> dict[str, Any]:
    """`GCNConv` layers with our weights, a `RidgeClassifier` a penalty and an SVD a fold."""
    benchmark, graphs = load(dataset), load_dataset(dataset)
    labels, layers, rows = benchmark.dataset.labels, [], []
    watch = Stopwatch()
    for weights in RandomGCN(units, gain=ours.GAIN, random_state=seed).fit(graphs[:1]).weights_:
        layers.append(GCNConv(*weights.shape, bias=False))
        layers[-1].lin.weight.copy_(torch.from_numpy(weights).T)
    watch.lap("draw")
    for batch in DataLoader(graphs, batch_size=128):
        states, pooled = batch.x, []
        for layer in layers:
            states = layer(states, batch.edge_index).tanh()
            pooled.append(global_max_pool(states, batch.batch))
            pooled.append(global_mean_pool((states > 0).float(), batch.batch))
        rows.append(torch.hstack(pooled))
    features = torch.vstack(rows).double().numpy()
    watch.lap("embed")
    predictions, conditions = [], []
    for split in benchmark.splits:
        scaled = StandardScaler().fit(features[split.train]).transform(features)
        train = scaled[split.train]
        models = [
            RidgeClassifier(a).fit(train, labels[split.train]) for a in penalties("graph")[::-1]
        ]
        predictions.append(np.column_stack([model.predict(scaled) for model in models]))
        spectrum = svdvals(train)[::-1] ** 2
        conditions.append(np.log10(condition_of(spectrum).value))
    watch.lap("readout")
    condition = {"log_condition": float(np.mean(conditions))}
    return {"laps": watch.laps, **accuracies(benchmark, predictions), **condition}


def trained_gcn(seed: int, dataset: str, epochs: int = 200) -> dict[str, Any]:
    """Two layers of 64 units, reading along out-edges as we do. Validation picks the epoch."""
    benchmark, data = load(dataset), load_dataset(dataset)
    torch.manual_seed(seed)
    watch = Stopwatch()
    edges, weights = gcn_norm(data.edge_index.flip(0), num_nodes=data.num_nodes)
    smooth = to_torch_csr_tensor(edges.flip(0), weights, size=data.num_nodes)
    x, predictions = data.x.to_sparse_csr(), []
    for split in benchmark.splits:
        first = GCNConv(data.num_features, 64, normalize=False)
        second = GCNConv(64, int(data.y.max()) + 1, normalize=False)
        optimiser = torch.optim.Adam(
            [*first.parameters(), *second.parameters()], 0.01, weight_decay=5e-4
        )
        by_epoch = []
        for _ in range(epochs):
            hidden = first(x, smooth).relu()
            with torch.no_grad():
                by_epoch.append(second(hidden, smooth).argmax(dim=1))
            scores = second(functional.dropout(hidden, 0.5), smooth)
            optimiser.zero_grad()
            functional.cross_entropy(scores[split.train], data.y[split.train]).backward()
            optimiser.step()
        predictions.append(torch.column_stack(by_epoch).numpy())
    watch.lap("train")
    return {"laps": watch.laps, **accuracies(benchmark, predictions)}


def _import_graphesn() -> ModuleType:
    """graphesn needs `torch_sparse` for one product, and torch's own CSR product stands in."""
    stand_in = ModuleType("torch_sparse")
    stand_in.SparseTensor = torch.Tensor
    stand_in.matmul = lambda matrix, dense, reduce: torch.sparse.mm(matrix, dense, "sum")
    sys.modules["torch_sparse"] = stand_in
    import graphesn

    return graphesn
