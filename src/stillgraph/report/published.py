"""What the papers cover, and the accuracies that they and others publish, in percent."""

from functools import cache

from stillgraph.data.benchmarks.catalog import DatasetSpec, Published, find_spec
from stillgraph.data.conf_folder import dataset_names
from stillgraph.report.results import Result

ENSEMBLES = ("uniform", "normal", "orthogonal")
CONSTRAINED = ("symmetric", "antisymmetric")
DESIGNS = (*ENSEMBLES, *CONSTRAINED, "ring")
COLUMNS = (*DESIGNS, "baseline", "block")

# Tortorella and Micheli's Table 1: the means and then the deviations, in the order of COLUMNS.
_TABLE_1 = {
    "actor": ((34.4, 34.4, 34.4, 34.4, 34.4, 34.5, 34.3), (0.6, 0.9, 0.9, 0.9, 0.8, 0.9, 0.8)),
    "wisconsin": ((83.8, 83.4, 83.5, 83.3, 82.9, 84.0, 83.8), (3.9, 3.5, 3.4, 4.1, 3.4, 4.0, 3.8)),
    "squirrel": ((73.3, 73.5, 73.6, 53.1, 53.9, 38.9, 34.7), (1.7, 1.6, 1.7, 1.0, 1.5, 1.0, 1.2)),
    "chameleon": ((76.7, 76.7, 76.9, 65.8, 66.5, 53.7, 49.0), (1.6, 1.4, 1.5, 1.3, 1.8, 1.8, 1.5)),
    "cora": ((86.1, 86.0, 86.2, 86.2, 85.5, 85.6, 74.1), (0.9, 1.3, 1.0, 1.5, 1.2, 1.4, 2.3)),
    "citeseer": ((74.4, 74.4, 74.6, 74.0, 74.1, 74.2, 71.4), (2.3, 2.2, 2.1, 2.2, 4.6, 2.1, 2.1)),
    "pubmed": ((89.2, 89.1, 89.2, 88.9, 88.8, 88.8, 86.7), (0.4, 0.4, 0.3, 0.3, 0.4, 0.5, 0.4)),
}
TABLE_1 = {
    (dataset, design): (mean, deviation)
    for dataset, lines in _TABLE_1.items()
    for design, mean, deviation in zip(COLUMNS, *lines, strict=False)
}

# Each filtered dataset stands beside its original.
NODE_DATASETS = (
    *("actor", "wisconsin", "squirrel", "squirrel_filtered", "chameleon", "chameleon_filtered"),
    *("cora", "citeseer", "pubmed"),
)
PAPER_DATASETS = tuple(_TABLE_1)
GRAPH_DATASETS = ("enzymes", "dd", "nci1")

_UGCN_POOLING = "max+ppv"

# The other untrained systems, each list after the model of its paper.
FAMILY = {
    "nodes": ("block", "deep_gesn", "gcn_rw"),
    "graphs": ("ugcn", "pooled_gesn", "fdgnn", "ring_reservoir", "mrgnn"),
}


def as_published(result: Result) -> bool:
    """Whether its model has no added option, and no part of the user's."""
    pooled_anew = result.model == "ugcn" and result.part("pooling") not in ("", _UGCN_POOLING)
    return not (result.varied or result.has_plugin or pooled_anew)


def table_1(result: Result) -> tuple[float, float] | None:
    """The mean and deviation that the node paper gives for the same experiment."""
    same = result.published_splits and result.metric.name == "accuracy" and as_published(result)
    return TABLE_1.get((result.dataset, result.design)) if same else None


def trained_models() -> dict[str, dict[str, Published]]:
    """By model and dataset, the scores of trained networks that the datasets' files list."""
    models: dict[str, dict[str, Published]] = {}
    for dataset in (*NODE_DATASETS, *GRAPH_DATASETS):
        for model, found in catalogue()[dataset].published.items():
            models.setdefault(model, {})[dataset] = found
    return models


def cited(spec: DatasetSpec) -> str:
    """A dataset's published scores, with their models and sources."""
    return "; ".join(f"{p.score} ({model}, {p.source})" for model, p in spec.published.items())


def title(dataset: str) -> str:
    return (dataset in catalogue() and catalogue()[dataset].title) or dataset


@cache
def catalogue() -> dict[str, DatasetSpec]:
    return {name: find_spec(name) for name in dataset_names()}


def tolerance(dataset: str) -> float:
    """How many points from Table 1 still count as a match. Wisconsin has 51 test nodes."""
    return 3.0 if dataset == "wisconsin" else 1.5
