"""`stillgraph fetch`"""

import argparse
import shutil
from dataclasses import dataclass
from pathlib import Path

from stillgraph.cli.datasets import chosen_specs
from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.data.benchmarks.store import fetch, raw_dir
from stillgraph.experiments.workspace import in_a_copy, workspace
from stillgraph.files import save_record


@dataclass(frozen=True, kw_only=True)
class Manifest:
    graphs: int
    nodes: int
    edges: int
    features: int
    classes: int | None = None
    targets: int | None = None  # in place of classes
    content: str  # its hash


def main(given: argparse.Namespace) -> None:
    data_dir = given.data_dir
    for spec in chosen_specs(given.datasets):
        if in_a_copy() and not data_dir.is_absolute():
            _copy_downloads(spec, data_dir)
        dataset, folder = fetch(spec, data_dir), raw_dir(spec, data_dir)
        counts = dataset.counts
        manifest = Manifest(**counts, content=dataset.fingerprint)
        save_record(folder / "manifest.json", "manifest", manifest)
        if spec.task == "node":
            del counts["graphs"]
        sizes = ", ".join(f"{count:,} {what}" for what, count in counts.items())
        print(f"{spec.name}: {sizes} -> {folder}")


def _copy_downloads(spec: DatasetSpec, data_dir: Path) -> None:
    """A temporary DVC experiment downloads into the real workspace, where later ones find it."""
    kept = workspace() / data_dir
    if spec.sources:
        fetch(spec, kept)
    if raw_dir(spec, kept).is_dir():
        shutil.copytree(raw_dir(spec, kept), raw_dir(spec, data_dir), dirs_exist_ok=True)
