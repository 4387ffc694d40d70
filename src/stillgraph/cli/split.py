"""`stillgraph split`"""

from dataclasses import replace
from pathlib import Path

from stillgraph.cli.datasets import chosen_specs, dataset_parser
from stillgraph.data.benchmarks.catalog import SPLITS, DatasetSpec
from stillgraph.data.benchmarks.store import prepare, splits_path
from stillgraph.tasks.links import LINKS


def parse(arguments: list[str]) -> tuple[list[DatasetSpec], Path]:
    """The datasets, and the folder that holds them."""
    parser = dataset_parser("split", "Store datasets' splits, and check that no parts overlap.")
    parser.add_argument(
        "--splits",
        choices=SPLITS,
        help="default: those that the dataset's file names",
    )
    parser.add_argument("--n-splits", type=int, help="how many splits (default: 10)")
    parser.add_argument("--split-seed", type=int, help="of drawn splits (default: 0)")
    options = parser.parse_intermixed_args(arguments)
    changes = {key: getattr(options, key) for key in ("splits", "n_splits", "split_seed")}
    return chosen_specs(options.datasets, **changes), options.data_dir


def main(arguments: list[str]) -> None:
    specs, data_dir = parse(arguments)
    for spec in specs:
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
