"""The arguments that `fit` and `predict` share."""

import argparse
from pathlib import Path


def add_files(parser: argparse.ArgumentParser) -> None:
    files = parser.add_argument_group("files (tables are CSV, TSV or Parquet)")
    files.add_argument(
        "--edges",
        "--data",
        type=Path,
        required=True,
        metavar="PATH",
        help="the edge table; or a whole dataset, as an NPZ file or a TU folder",
    )
    files.add_argument("--nodes", type=Path, metavar="PATH", help="the node table")
    files.add_argument(
        "--graphs",
        type=Path,
        metavar="PATH",
        help="a table of graph labels, to predict for whole graphs",
    )
