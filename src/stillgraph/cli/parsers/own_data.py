"""The arguments of `inspect`, `fit`, `refresh` and `predict`."""

from argparse import ArgumentParser
from pathlib import Path

from stillgraph.choices import BUDGET, MODELS, TOP
from stillgraph.cli.parsers.flags import (
    add_data_dir,
    add_experiment,
    add_import_flag,
    add_out_folder,
    add_upload_flag,
)
from stillgraph.cli.parsers.tables import add_columns, add_files, add_split


def inspect(parser: ArgumentParser) -> None:
    parser.description = (
        "Print the schema that `fit` would use. Save and edit it for `fit --schema`."
    )
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="tables that refer to each other, a SQLite database, files with names such as "
        "edges.csv and nodes.csv, a folder of any of these, or one whole dataset",
    )
    add_files(parser)
    add_columns(parser)
    add_split(parser)


def fit(parser: ArgumentParser) -> None:
    parser.description = "Choose, test and save a model for your own data."
    add_files(parser)
    add_out_folder(parser, "the model", "model")
    add_experiment(parser, "that records the fit")
    add_upload_flag(parser)
    add_columns(parser)
    add_split(parser)
    _add_search(parser)


def _add_search(parser: ArgumentParser) -> None:
    search = parser.add_argument_group("search")
    search.add_argument(
        "--model",
        choices=MODELS,
        default=MODELS[0],
        help="what to search: auto (default), or a paper's model, which is gesn for nodes, ugcn "
        "for graphs and dyngesn for series",
    )
    search.add_argument(
        "--budget",
        type=float,
        default=BUDGET,
        metavar="SECONDS",
        help="how long the search may take (default: %(default)g)",
    )
    search.add_argument(
        "--metric",
        help="what chooses the model: a name such as balanced_accuracy, macro_f1, roc_auc, "
        "average_precision, mae or r2, or a function such as ideas.mcc (default: accuracy, rmse "
        "or roc_auc, by the problem); for links, what is recorded as the test score, such as "
        "ndcg_at_10 (default) or recall_at_20",
    )
    search.add_argument(
        "--class-weight",
        choices=["balanced"],
        help="give each class the same weight, however rare it is",
    )
    search.add_argument(
        "--threshold",
        metavar="RULE",
        help="for two classes, when to predict the positive one: a metric to maximise such as f1, "
        "a target such as precision=0.9 or recall=0.8, or a probability",
    )
    search.add_argument(
        "--positive",
        metavar="CLASS",
        help="of two classes, the one that is sought (default: 1 or true, or else the rarer one)",
    )
    search.add_argument(
        "--inductive", action="store_true", help="try only models that carry over to new graphs"
    )
    search.add_argument(
        "--seed",
        type=int,
        default=0,
        help="the seed of the split and the weights (default: %(default)s)",
    )


def refresh(parser: ArgumentParser) -> None:
    parser.description = "Fit a saved model's settings again on all your rows, with no search."
    parser.add_argument("model", type=Path, help="the folder that `fit` or `refresh` wrote")
    add_files(parser)
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FOLDER",
        help="where to write the new model (default: in place of the old one)",
    )
    add_experiment(parser, "that records the fit")
    add_upload_flag(parser)
    add_import_flag(parser)


def predict(parser: ArgumentParser) -> None:
    parser.description = (
        "Predict for every node, graph or row, or recommend links, with a saved model."
    )
    parser.add_argument("model", type=Path, help="the folder that `fit` or `export` wrote")
    add_files(parser)
    parser.add_argument(
        "--dataset",
        metavar="NAME",
        help="for a model that knows no columns: a dataset, or a study's folder for its dataset",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("predictions.csv"),
        metavar="PATH",
        help="the .csv, .tsv or .parquet file to write (default: %(default)s)",
    )
    parser.add_argument(
        "--ids",
        nargs="+",
        action="extend",
        metavar="ID",
        help="give predictions, reasons and embeddings for these nodes, graphs or rows only",
    )
    parser.add_argument(
        "--coverage",
        type=float,
        metavar="SHARE",
        help="add sets of classes, or intervals, that hold the truth for this share, such as 0.9",
    )
    parser.add_argument(
        "--explain",
        type=Path,
        metavar="PATH",
        help="also write the columns, neighbours and training rows that moved each prediction most",
    )
    parser.add_argument("--embeddings", type=Path, metavar="PATH", help="also write the embeddings")
    add_import_flag(parser)
    parser.add_argument(
        "--allow-edited-source",
        action="store_true",
        help="predict although the source of your encoder or network has changed since the fit",
    )
    add_data_dir(parser, "data")
    parser.add_argument(
        "--undirected", action="store_true", help="every edge of an NPZ file runs both ways"
    )
    _add_link_flags(parser)


def _add_link_flags(parser: ArgumentParser) -> None:
    links = parser.add_argument_group("for a model of links")
    links.add_argument(
        "--top",
        type=int,
        metavar="K",
        help=f"how many new links to recommend for each node (default: {TOP})",
    )
    links.add_argument(
        "--sources",
        nargs="+",
        action="extend",
        metavar="ID",
        help="recommend links for these nodes only",
    )
    links.add_argument(
        "--pairs",
        type=Path,
        metavar="PATH",
        help="score this table's sources and targets instead, each as of any time that it has",
    )
