"""The arguments that `fetch` and `split` share."""

import argparse
import re
from pathlib import Path

from stillgraph.data.benchmarks.catalog import (
    DatasetSpec,
    dataset_names,
    find_spec,
    own_dataset_names,
)
from stillgraph.data.conf_folder import merge, parse_yaml
from stillgraph.errors import StillgraphError
from stillgraph.files import Json


def dataset_parser(command: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"stillgraph {command}", description=description, fromfile_prefix_chars="@"
    )
    names = ", ".join(dataset_names() + own_dataset_names()).replace("%", "%%")
    parser.add_argument(
        "datasets",
        nargs="*",
        metavar="DATASET",
        help=f"any of {names}; dataset=a,b and dataset.KEY=VALUE work too, and @FILE "
        "gives an argument on each line "
        "(default: all packaged ones)",
    )
    parser.add_argument("--data-dir", type=Path, default=Path("data"), help="default: data")
    return parser


def chosen_specs(words: list[str], **changes: object) -> list[DatasetSpec]:
    """Words such as `dataset.loader=mine.load` change a key of every named dataset."""
    given: Json = {key: value for key, value in changes.items() if value is not None}
    names = []
    for word in words:
        if override := re.fullmatch(r"\+{0,2}dataset\.([\w.]+)=(.*)", word):
            first, *inner = override[1].split(".")
            value = parse_yaml(override[2], word)
            for key in reversed(inner):
                value = {key: value}
            given = merge(given, {first: value})
        else:
            names += word.removeprefix("dataset=").split(",")
    if words and not names:
        raise StillgraphError(f"no dataset is named for {words[0]}; add one, such as dataset=pyg")
    return [find_spec(name, **given) for name in names or dataset_names()]
