"""The option that `report` and `compare` share."""

import argparse
from pathlib import Path


def add_names_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--names",
        type=Path,
        metavar="FILE",
        help="a YAML file, such as params.yaml, whose `names:` say what to print for models, "
        "designs, poolings, measures, metrics and datasets",
    )
