"""The arguments of the commands that set up a project and look after it."""

from argparse import ArgumentParser
from pathlib import Path

from stillgraph.choices import PORT
from stillgraph.cli.parsers.flags import add_experiment


def init(parser: ArgumentParser) -> None:
    parser.description = (
        "Start a project: a DVC pipeline, configs, example ideas and container recipes. No file "
        "of yours is replaced."
    )
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=Path(),
        help="the project's folder (default: the current one)",
    )


def stage(parser: ArgumentParser) -> None:
    parser.description = "Run a step that only dvc.yaml needs."
    parser.add_argument(
        "step",
        choices=("fingerprints", "sweep", "summary"),
        help="`fingerprints` writes what the other stages depend on, `summary` reports on the "
        "results that params.yaml lists, and `sweep` has arguments and a help of its own",
    )
    parser.add_argument("folder", type=Path, help="where to write")
    parser.add_argument(
        "--pipeline",
        type=Path,
        default=Path("dvc.yaml"),
        metavar="FILE",
        help="the pipeline, with its params.yaml beside it (default: %(default)s)",
    )


def sync(parser: ArgumentParser) -> None:
    parser.description = "Send MLflow what it missed, and close the runs of jobs that were killed."
    parser.add_argument(
        "--all", action="store_true", help="also send the records that were meant for another store"
    )


def ui(parser: ArgumentParser) -> None:
    parser.description = "Start the MLflow UI on loopback, and link to the run table."
    parser.add_argument(
        "--port", type=int, default=PORT, help="the port to listen on (default: %(default)s)"
    )
    add_experiment(parser, "to link to")
