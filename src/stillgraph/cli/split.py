"""`stillgraph split`"""

import argparse
from dataclasses import replace

from stillgraph.cli.datasets import chosen_specs
from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.data.benchmarks.store import prepare, splits_path
from stillgraph.tasks.links import LINKS


def specs_of(given: argparse.Namespace) -> list[DatasetSpec]:
    changes = {key: getattr(given, key) for key in ("splits", "n_splits", "split_seed")}
    return chosen_specs(given.datasets, **changes)


def main(given: argparse.Namespace) -> None:
    data_dir = given.data_dir
    for spec in specs_of(given):
        if spec.problem == LINKS:
            print(f"{spec.name}: its events are split by time in each run, so nothing is stored")
            continue
        benchmark = prepare(spec, data_dir)
        splits, spec = benchmark.splits, replace(spec, splits=benchmark.kind)
        sizes = "/".join(str(len(part)) for part in splits[0].parts.values())
        print(
            f"{spec.name}: {len(splits)} {spec.splits} splits, the first with {sizes} "
            f"train/val/test rows -> {splits_path(spec, data_dir)}"
        )
