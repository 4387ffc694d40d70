"""The links of a dataset's graph, with random splits. Those are drawn each time, and not stored."""

from pathlib import Path

import numpy as np

from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.data.benchmarks.store import Benchmark, fetch
from stillgraph.data.link_dataset import LinkInput, link_dataset
from stillgraph.data.own.link_reading import read_links
from stillgraph.data.own.options import Options
from stillgraph.data.splits import at_random
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.tasks.links import PERCENTS


def fetch_graph(spec: DatasetSpec, root: Path, bipartite: bool | None) -> LinkInput:
    if spec.task != "node":
        raise StillgraphError(
            f"links are predicted in one graph, but {spec.name} has many; choose a node dataset"
        )
    if spec.reader != "files":
        return LinkInput.of(fetch(spec, root).whole)
    if spec.edges is None:
        raise StillgraphError("dataset.edges is not set; give a table of edges")
    options = Options.of(spec.options)
    if spec.label is not None:  # a dataset's labels are no features
        labels = Options.of({"ignore": spec.label}).ignore
        options = Options.of(spec.options | {"ignore": (*options.ignore, *labels)})
    return LinkInput.of(read_links(spec.edges, spec.nodes, options, bipartite=bipartite).inputs())


def prepare_links(spec: DatasetSpec, root: Path, keys: Json) -> Benchmark:
    """`keys` are the config's `link_keys`."""
    links = fetch_graph(spec, root, keys["bipartite"]).links(**keys)
    parts = at_random(
        np.arange(len(links)), spec.percents or PERCENTS, spec.n_splits, spec.split_seed
    )
    dataset, splits = link_dataset(links, parts, spec.split_seed)
    if not len(splits[0].val):
        raise StillgraphError("the split leaves no validation link; change dataset.percents")
    return Benchmark(dataset, splits, "random")
