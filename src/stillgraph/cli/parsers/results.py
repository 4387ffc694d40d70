"""The arguments of the commands that read the results of runs and studies."""

from argparse import ArgumentParser
from pathlib import Path

from stillgraph.cli.parsers.flags import (
    add_data_dir,
    add_experiment,
    add_import_flag,
    add_out_folder,
    add_upload_flag,
)


def evaluate(parser: ArgumentParser) -> None:
    parser.description = "Score the models that a search selected on test."
    parser.fromfile_prefix_chars = "@"
    parser.add_argument("search", type=Path, help="the search's folder, with its selection.json")
    parser.add_argument(
        "--out", type=Path, metavar="FOLDER", help="where to write (default: the search's folder)"
    )
    add_data_dir(parser, "the study's own")
    add_import_flag(parser)


def compare(parser: ArgumentParser) -> None:
    parser.description = "Test the differences between results on the same data and splits."
    parser.add_argument(
        "sources",
        nargs="*",
        metavar="FOLDER_OR_RUN_ID",
        help="a folder with results in or below it, or an MLflow run (default: results, outputs)",
    )
    add_out_folder(parser, "the tables and figures", "comparison")
    parser.add_argument(
        "--reference", metavar="MODEL", help="pair this model with each other, and no other pairs"
    )
    _add_names(parser)


def export(parser: ArgumentParser) -> None:
    parser.description = "Save the model that a study selected for one split."
    parser.add_argument(
        "folder", type=Path, help="the folder of a `search`, an `evaluate` or a `run`"
    )
    parser.add_argument(
        "--split",
        type=int,
        default=0,
        help="the split whose model is saved, counted from 0 (default: %(default)s)",
    )
    add_out_folder(parser, "the model", "model")
    parser.add_argument(
        "--register", metavar="NAME", help="upload the model to MLflow's registry, under this name"
    )
    add_upload_flag(parser)
    parser.add_argument(
        "--experiment",
        metavar="NAME",
        help="the MLflow experiment that records the export (default: the study's own)",
    )
    add_data_dir(parser, "the study's own")
    add_import_flag(parser)


def verify(parser: ArgumentParser) -> None:
    parser.description = "Compute every test score again from the stored predictions."
    parser.add_argument(
        "results", nargs="+", type=Path, metavar="RESULTS", help="folders to look for results in"
    )
    parser.add_argument(
        "--against",
        metavar="REFERENCE",
        help="also compare with `published`, a CSV file like the report's accuracy.csv, or "
        "another folder of results",
    )
    parser.add_argument(
        "--tolerance",
        type=float,
        metavar="T",
        help="the largest difference allowed, in points for a metric in percent (default: half "
        "the reference's deviation over splits, and at least 1 point, or 2 %% of other metrics)",
    )
    parser.add_argument(
        "--record", type=Path, metavar="CSV", help="add the verified results to this reference"
    )
    add_data_dir(parser, "each result's own")
    add_import_flag(parser)


def rerun(parser: ArgumentParser) -> None:
    parser.description = (
        "Repeat a recorded run from its stored config. Fails if the metrics differ."
    )
    parser.add_argument(
        "run_id", metavar="RUN_ID", help="the id of a run, a study or a trial in MLflow"
    )
    parser.add_argument(
        "--out", type=Path, metavar="FOLDER", help="where to write (default: outputs/rerun_<time>)"
    )
    add_data_dir(parser, "the recorded one")
    add_import_flag(parser)


def report(parser: ArgumentParser) -> None:
    parser.description = "Write an HTML report with its tables and figures, and log it."
    parser.add_argument(
        "folders",
        nargs="*",
        type=Path,
        metavar="FOLDER",
        help="where to look for results (default: results, outputs)",
    )
    add_out_folder(parser, "the report", "report")
    add_experiment(parser, "that records the report")
    parser.add_argument(
        "--params",
        type=Path,
        metavar="FILE",
        help="keep only the studies that this params.yaml lists",
    )
    parser.add_argument(
        "--from-mlflow", action="store_true", help="read the experiment's results, and no folder"
    )
    _add_names(parser)


def _add_names(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--names",
        type=Path,
        metavar="FILE",
        help="a YAML file, such as params.yaml, whose `names:` say what to print for models, "
        "designs, poolings, measures, metrics and datasets",
    )
