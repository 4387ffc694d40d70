"""The flags that several commands share."""

from argparse import ArgumentParser
from pathlib import Path


def add_out_folder(parser: ArgumentParser, content: str, default: str) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path(default),
        metavar="FOLDER",
        help=f"where to write {content} (default: {default})",
    )


def add_data_dir(parser: ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--data-dir",
        type=Path,
        metavar="FOLDER",
        help=f"where datasets and their splits are kept (default: {default})",
    )


def add_experiment(parser: ArgumentParser, purpose: str) -> None:
    parser.add_argument(
        "--experiment",
        default="stillgraph",
        metavar="NAME",
        help=f"the MLflow experiment {purpose} (default: %(default)s)",
    )


def add_import_flag(parser: ArgumentParser) -> None:
    """With it, the user names code that a stored config or a saved model may run."""
    parser.add_argument(
        "--import",
        dest="imports",
        action="append",
        default=[],
        metavar="PATH",
        help="a loader, encoder, network or function of your own, such as mine.Hops, which may "
        "then be imported and run; repeat the flag for each",
    )


def add_upload_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--upload-model",
        action="store_true",
        help="also send the model, which holds your rows, to a remote MLflow store",
    )
