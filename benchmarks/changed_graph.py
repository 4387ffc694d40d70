"""A saved chaotic model on a changed graph, with the guard of `predict` and without it."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch
from tabulate import tabulate
from torch_geometric.data import Data

from stillgraph import GraphESN, NodeClassifier, load, load_dataset
from stillgraph.graph.validation import as_graph


def accuracies(dataset: str, units: int, root: Path) -> dict[str, tuple[float, float]]:
    """For each change, the first split's test accuracy with the guard and without it."""
    data, rng = load_dataset(dataset, root), torch.Generator().manual_seed(0)
    train, val, test = (data[f"{part}_mask"][:, 0].numpy() for part in ("train", "val", "test"))
    encoder = GraphESN(units, reservoir="block", radius=50, input_scale=0.01, random_state=0)
    with tempfile.TemporaryDirectory() as folder:
        NodeClassifier(encoder).fit(data, train=train, val=val).save(Path(folder, "model"))
        model = load(Path(folder, "model"))

    same, shuffled = torch.arange(data.num_nodes), torch.randperm(data.num_nodes, generator=rng)
    added = torch.randint(data.num_nodes, (2, 10), generator=rng)
    changes = {
        "as fitted": (same, data.edge_index),
        "rows reordered, with no ids": (shuffled, shuffled.argsort()[data.edge_index]),
        "ten random edges added": (same, torch.cat([data.edge_index, added], dim=1)),
    }
    found = {}
    for change, (order, edges) in changes.items():
        graph, truth = Data(x=data.x[order], edge_index=edges), data.y[order].numpy()
        unchecked = model.classes_[model.model_.predictor.scores(as_graph(graph)).argmax(axis=1)]
        right = np.stack([model.predict(graph), unchecked]) == truth
        found[change] = tuple(right[:, test[order.numpy()]].mean(axis=1))
    return found


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.changed_graph", description=__doc__)
    parser.add_argument("--dataset", default="chameleon", help="a node dataset")
    parser.add_argument("--units", type=int, default=2048)
    parser.add_argument("--data-dir", type=Path, default=Path("data"))
    options = parser.parse_args()
    found = accuracies(options.dataset, options.units, options.data_dir)
    rows = [[change, *(100 * np.array(scores))] for change, scores in found.items()]
    print(tabulate(rows, ["graph", "`predict`", "the stored readout, unchecked"], "github", ".1f"))


if __name__ == "__main__":
    main()
