"""A result's dataset and splits, if this machine has them. Nothing is downloaded or written."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.data.benchmarks.download import defect
from stillgraph.data.benchmarks.store import Benchmark, fetch, raw_dir, splits_path
from stillgraph.data.own.rereading import without_notes
from stillgraph.data.splits import read_splits
from stillgraph.errors import StillgraphError
from stillgraph.files import Json, read_json

_PYG_DATASET = re.compile(r"torch_geometric\.datasets\.[A-Z]\w*")


class NotAtHand(Exception):
    """Its text says what is missing."""


def local_benchmark(dataset_config: Json, root: Path, loaders: Collection[str]) -> Benchmark:
    """A result may come from anyone, so it can call only PyG's datasets and the given `loaders`."""
    loader = dataset_config.get("loader")
    if loader and loader not in loaders and not _PYG_DATASET.fullmatch(loader):
        raise NotAtHand(f"the data come from {loader}, which runs only with --import {loader}")
    spec = DatasetSpec.from_dict(dataset_config)
    kinds = ("published", "stratified") if spec.splits == "default" else (spec.splits,)
    paths = [splits_path(replace(spec, splits=kind), root) for kind in kinds]
    path = next(filter(Path.exists, paths), paths[0])
    nodes = spec.nodes if isinstance(spec.nodes, list) else [spec.nodes]
    for file in [*(Path(name) for name in (spec.edges, *nodes, spec.graphs) if name), path]:
        if not file.exists():
            raise NotAtHand(f"{file} is missing")
    for source in spec.sources.values():
        for name, sha256 in source.files.items():
            if defect(file := raw_dir(spec, root) / Path(name).name, sha256):
                raise NotAtHand(f"{file} is missing or damaged")
    with without_notes():
        dataset = fetch(spec, root)
    origin = read_json(path, "splits", "restore it", ("origin",))["origin"]
    if (splits := read_splits(path, origin, len(dataset.labels))) is None:
        raise StillgraphError(f"{path} changed while it was read; try again")
    return Benchmark(dataset, splits[: spec.n_splits])
