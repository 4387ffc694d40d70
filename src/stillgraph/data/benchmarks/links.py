"""The links of a dataset's graph, and their splits. Those are made each time, and not stored."""

from dataclasses import replace
from pathlib import Path

from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.data.benchmarks.own_files import naming_keys, split_keys
from stillgraph.data.benchmarks.store import Benchmark, fetch
from stillgraph.data.link_dataset import LinkInput, link_dataset
from stillgraph.data.own.link_parts import LinkHoldout, random_splits, read_link_holdout
from stillgraph.data.own.options import Options
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.tasks.links import PERCENTS


def fetch_graph(
    spec: DatasetSpec, root: Path, bipartite: bool | None
) -> tuple[LinkInput, LinkHoldout | None]:
    """With the parts of its edges, if it comes from a user's files."""
    if spec.task != "node":
        raise StillgraphError(
            f"links are predicted in one graph, but {spec.name} has many; choose a node dataset"
        )
    if spec.reader != "files":
        return LinkInput.of(fetch(spec, root).whole), None
    if spec.edges is None:
        raise StillgraphError("dataset.edges is not set; give a table of edges")
    given, by = split_keys(spec.options)
    if spec.splits in ("stratified", "random") and by.column is None:
        by = replace(by, random_split=True)
    options = Options.of(given)
    if spec.label is not None:  # a dataset's labels are no features
        labels = Options.of({"ignore": spec.label}).ignore
        options = Options.of(given | {"ignore": (*options.ignore, *labels)})
    with naming_keys():
        held = read_link_holdout(spec.edges, spec.nodes, options, by, bipartite)
    return LinkInput.of(held.reading.inputs()), held


def prepare_links(spec: DatasetSpec, root: Path, keys: Json) -> Benchmark:
    """`keys` are the config's `link_keys`."""
    given, held = fetch_graph(spec, root, keys["bipartite"])
    links, drawn = given.links(**keys), (spec.percents or PERCENTS, spec.n_splits, spec.split_seed)
    links, parts = held.divided(links, *drawn) if held else (links, random_splits(links, *drawn))
    dataset, splits = link_dataset(links, parts, spec.split_seed)
    if not len(splits[0].val):
        raise StillgraphError(
            "the split leaves no validation link; mark some, or change dataset.percents"
        )
    return Benchmark(dataset, splits, held.description["by"] if held else "random")
