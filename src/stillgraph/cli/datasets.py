"""The arguments that `fetch` and `split` share."""

import argparse
from pathlib import Path

from stillgraph.data.benchmarks.catalog import DatasetSpec, dataset_names, find_spec


def dataset_parser(command: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"stillgraph {command}", description=description)
    parser.add_argument(
        "datasets",
        nargs="*",
        metavar="DATASET",
        help=f"any of {', '.join(dataset_names())}; dataset=a,b works too (default: all)",
    )
    parser.add_argument("--data-dir", type=Path, default=Path("data"), help="default: data")
    return parser


def chosen_specs(words: list[str], **changes: object) -> list[DatasetSpec]:
    names = [name for word in words for name in word.removeprefix("dataset=").split(",")]
    given = {key: value for key, value in changes.items() if value is not None}
    return [find_spec(name, **given) for name in names or dataset_names()]
