"""A result's dataset and splits, if this machine has them. Nothing is downloaded or written."""

from dataclasses import replace
from pathlib import Path

from stillgraph.addresses import forgetting_passwords
from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.data.benchmarks.download import defect
from stillgraph.data.benchmarks.links import prepare_links
from stillgraph.data.benchmarks.store import Benchmark, fetch, raw_dir, splits_path
from stillgraph.data.own.rereading import without_notes
from stillgraph.data.own.schema_file import schema_files
from stillgraph.data.splits import Split, read_splits
from stillgraph.errors import StillgraphError
from stillgraph.experiments.outdated import Outdated, refuse_outdated
from stillgraph.experiments.stored import Gate, Refused
from stillgraph.files import Json, read_json


class NotAtHand(Exception):
    """Its text says what is missing."""


@forgetting_passwords()  # the next result's placeholders may have the same names
def local_benchmark(config: Json, gate: Gate, fingerprint: str) -> Benchmark:
    """Of several stored splits that the config could mean, those with this fingerprint.

    The config's `links` are its `link_keys`. The splits of links are drawn again.
    """
    try:
        config = gate.admit_data(config)
    except Refused as refusal:
        raise NotAtHand(str(refusal)) from None
    spec, root = DatasetSpec.from_dict(config["dataset"]), Path(config["data_dir"])
    kinds = ("published", "stratified") if spec.splits == "default" else (spec.splits,)
    paths = [splits_path(replace(spec, splits=kind), root) for kind in kinds]
    if "published" in kinds:
        paths += [splits_path(replace(spec, splits="published", split_seed=0), root)]
    paths = list(filter(Path.exists, dict.fromkeys(paths))) or paths[:1]
    paths = [] if config["links"] else paths
    nodes = spec.nodes if isinstance(spec.nodes, list) else [spec.nodes]
    files = [Path(name) for name in (spec.edges, *nodes, spec.graphs, spec.schema) if name]
    if spec.schema and Path(spec.schema).exists():
        files += schema_files(Path(spec.schema))
    for file in [*files, *paths]:
        if not file.exists():
            raise NotAtHand(f"{file} is missing")
    for source in spec.sources.values():
        for name, sha256 in source.files.items():
            if defect(file := raw_dir(spec, root) / Path(name).name, sha256):
                raise NotAtHand(f"{file} is missing or damaged")
    with without_notes():
        if config["links"]:
            return prepare_links(spec, root, config["links"])
        dataset = fetch(spec, root)
    try:
        refuse_outdated(config, dataset)
    except Outdated as refusal:
        raise NotAtHand(str(refusal)) from None
    found = [Benchmark(dataset, _splits(p, len(dataset.labels))[: spec.n_splits]) for p in paths]
    return next((one for one in found if one.fingerprint == fingerprint), found[0])


def _splits(path: Path, rows: int) -> list[Split]:
    origin = read_json(path, "splits", "restore it", ("origin",))["origin"]
    if (splits := read_splits(path, origin, rows)) is None:
        raise StillgraphError(f"{path} changed while it was read; try again")
    return splits
