"""The links of a dataset's graph, and their splits. Those are made each time, and not stored."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.data.benchmarks.own_files import naming_keys, split_keys
from stillgraph.data.benchmarks.store import Benchmark, fetch
from stillgraph.data.link_dataset import LinkInput, LinkSplit, link_dataset
from stillgraph.data.link_division import STREAM, kind_of
from stillgraph.data.link_holdout import LinkHoldout, read_link_holdout
from stillgraph.data.link_size import check_size
from stillgraph.data.own.options import Options
from stillgraph.data.splits import Split
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.tasks.links import PERCENTS, LinkPrediction


def fetch_graph(spec: DatasetSpec, root: Path, bipartite: bool | None) -> LinkHoldout:
    if spec.task != "node":
        raise StillgraphError(
            f"links are predicted in one graph, but {spec.name} has many; choose a node dataset"
        )
    if spec.reader != "files":
        graph = LinkInput.of(fetch(spec, root).whole)
        return LinkHoldout(graph, {"by": "random" if graph.interactions is None else "time"})
    if spec.edges is None:
        raise StillgraphError("dataset.edges is not set; give a table of edges")
    given, by = split_keys(spec.options)
    per_source = bool(given.pop("split_per_source", False))
    if spec.splits in ("stratified", "random") and by.column is None and not per_source:
        by = replace(by, random_split=True)
    options = Options.of(given)
    if spec.label is not None:  # a dataset's labels are no features
        labels = Options.of({"ignore": spec.label}).ignore
        options = Options.of(given | {"ignore": (*options.ignore, *labels)})
    with naming_keys():
        return read_link_holdout(spec.edges, spec.nodes, options, by, bipartite, per_source)[0]


def prepare_links(spec: DatasetSpec, root: Path, keys: Json) -> Benchmark:
    """`keys` are the config's `link_keys`."""
    held = fetch_graph(spec, root, keys["bipartite"])
    links = held.given.links(**keys)
    check_size(links, kind_of(links))
    parts = held.divided(links, spec.percents or PERCENTS, spec.n_splits, spec.split_seed)
    dataset, splits = link_dataset(links, parts, spec.split_seed)
    if not len(splits[0].val):
        raise StillgraphError(
            "the split leaves no validation link; mark some, or change dataset.percents"
        )
    return Benchmark(dataset, list[Split](splits), held.description["by"])


def link_metric(benchmark: Benchmark, name: str | None) -> str:
    """The named one if it suits, or else the default for such links."""
    split = cast(LinkSplit, benchmark.splits[0])
    non_links = len(split.test) - split.links["test"]
    return LinkPrediction.metric_among(non_links, name, split.division.kind == STREAM)
