"""The arguments of `fetch` and `split`."""

from argparse import ArgumentParser
from pathlib import Path

from stillgraph.choices import SPLITS
from stillgraph.cli.parsers.flags import add_data_dir
from stillgraph.data.conf_folder import dataset_names, own_dataset_names


def fetch(parser: ArgumentParser) -> None:
    parser.description = "Download datasets from upstream or STILLGRAPH_MIRROR, and check them."
    _add_datasets(parser)


def split(parser: ArgumentParser) -> None:
    parser.description = "Store datasets' splits, and check that no parts overlap."
    _add_datasets(parser)
    parser.add_argument(
        "--splits", choices=SPLITS, help="which splits (default: those that the dataset names)"
    )
    parser.add_argument("--n-splits", type=int, metavar="N", help="how many splits (default: 10)")
    parser.add_argument(
        "--split-seed", type=int, metavar="SEED", help="the seed of drawn splits (default: 0)"
    )


def _add_datasets(parser: ArgumentParser) -> None:
    parser.fromfile_prefix_chars = "@"
    names = ", ".join(dataset_names() + own_dataset_names()).replace("%", "%%")
    parser.add_argument(
        "datasets",
        nargs="*",
        metavar="DATASET",
        help=f"any of {names}; dataset=a,b and dataset.KEY=VALUE work too, and @FILE gives an "
        "argument on each line (default: all packaged ones)",
    )
    add_data_dir(parser, "data")
    parser.set_defaults(data_dir=Path("data"))
