"""The benchmark datasets as PyTorch Geometric objects."""

from pathlib import Path

import torch
from torch_geometric.data import Data

from stillgraph.data.catalog import find_spec
from stillgraph.data.splits import PARTS
from stillgraph.data.store import prepare
from stillgraph.graph.structure import Graph


def load_dataset(
    name: str, root: str | Path = "data", *, splits: str | None = None
) -> Data | list[Data]:
    """Load a benchmark dataset, fetching it into `root` if it is not there yet.

    A node dataset is one `Data` whose `train_mask`, `val_mask` and `test_mask` are boolean
    [nodes, splits]. A graph dataset is a list of `Data`, each with masks of shape [1, splits], so
    that a `Batch` of them has [graphs, splits].

    `splits` is `published` or `stratified`; the default is the published ones, where they exist.
    """
    spec = find_spec(name) if splits is None else find_spec(name, splits=splits)
    benchmark = prepare(spec, Path(root))
    labels, inputs = torch.from_numpy(benchmark.dataset.labels), benchmark.dataset.inputs
    masks = torch.zeros(len(PARTS), len(labels), len(benchmark.splits), dtype=torch.bool)
    for number, split in enumerate(benchmark.splits):
        for mask, part in zip(masks, PARTS, strict=True):
            mask[getattr(split, part), number] = True

    def convert(graph: Graph, rows: slice) -> Data:
        return Data(
            x=torch.from_numpy(graph.x),
            edge_index=torch.from_numpy(graph.edges),
            y=labels[rows].clone(),
            **{f"{part}_mask": mask[rows].clone() for part, mask in zip(PARTS, masks, strict=True)},
        )

    if isinstance(inputs, Graph):
        return convert(inputs, slice(None))
    return [convert(graph, slice(i, i + 1)) for i, graph in enumerate(inputs)]
