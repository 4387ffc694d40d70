"""The flags that name a user's files and columns, and say how the rows are split."""

import argparse
from pathlib import Path

from stillgraph.choices import PROBLEMS, UNLISTED


def add_files(parser: argparse.ArgumentParser) -> None:
    files = parser.add_argument_group(
        "files (tables are CSV, TSV or Parquet, and may be compressed)"
    )
    files.add_argument(
        "--edges",
        "--data",
        type=Path,
        metavar="PATH",
        help="the edges, as a table, an adjacency list or matrix, or Matrix Market; "
        "or a whole dataset, as GraphML, GML, GEXF, NPZ or TU files",
    )
    files.add_argument(
        "--nodes",
        type=Path,
        action="append",
        metavar="PATH",
        help="the node table; repeat the flag to join several by their ids",
    )
    files.add_argument(
        "--graphs",
        type=Path,
        metavar="PATH",
        help="a table of graph labels, to predict for whole graphs; or of molecules, which may be "
        "a .smi or SDF file",
    )
    files.add_argument(
        "--schema",
        type=Path,
        metavar="PATH",
        help="a YAML file that names the files and their columns' roles, as `inspect` prints it",
    )
    files.add_argument(
        "--encoding",
        metavar="NAME",
        help="the encoding of text files that have no byte-order mark, such as cp1252 (default: "
        "utf-8)",
    )


def add_columns(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--problem",
        choices=PROBLEMS,
        help="one class for each row (default), numbers, several labels of 0 and 1, new edges, or "
        "the next values of a series",
    )

    columns = parser.add_argument_group("columns")
    columns.add_argument(
        "--label",
        nargs="+",
        action="append",
        default=[],
        metavar="COLUMN",
        help="what to predict, blank where unknown (default: label or class); regression and "
        "multilabel take several columns",
    )
    for flag, meaning in {
        "--id": "the node ids (default: id, or else the first column)",
        "--source": "where each edge starts (default: source, from, ...)",
        "--target": "where each edge ends (default: target, to, ...)",
        "--weight": "the edge weights (default: weight, if there is one), or none",
        "--graph-id": "each node's graph (default: graph_id or graph)",
        "--smiles": "the SMILES strings in --graphs, which then needs no --edges or --nodes",
    }.items():
        columns.add_argument(flag, metavar="COLUMN", help=meaning)
    for flag, meaning in {
        "--ignore": "node or edge columns that are no features",
        "--categorical": "node or edge columns that are codes, not numbers",
        "--numeric": "node or edge columns that are numbers or dates, whatever their names",
        "--tags": "node columns that list tags (default: lists, and texts such as a;b)",
        "--text": "node columns of free text (default: those with sentences that seldom repeat)",
        "--edge-features": "the edge columns to use (default: all), or none",
        "--outcomes": "columns that are known only after their row's time, so only as history",
    }.items():
        several = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}
        columns.add_argument(flag, help=meaning, **several)  # type: ignore[arg-type]
    columns.add_argument(
        "--table",
        metavar="NAME",
        help="the schema's table to predict (default: the one that has the labels)",
    )
    columns.add_argument(
        "--unlabelled",
        metavar="TEXT",
        help="a label that means none, such as NA; '' if all are classes",
    )
    columns.add_argument(
        "--unlisted",
        choices=UNLISTED,
        help="what to do with nodes that only the edges name (default: refuse)",
    )
    columns.add_argument("--undirected", action="store_true", help="every edge runs both ways")
    columns.add_argument(
        "--bipartite",
        action=argparse.BooleanOptionalAction,
        help="for links: whether sources and targets are two kinds of node, such as users and "
        "items, each with ids of its own (default: guessed)",
    )


def add_split(parser: argparse.ArgumentParser) -> None:
    split = parser.add_argument_group(
        "split (default: by a column of parts, or of times; or else at random, with copies and "
        "scaffolds kept together)"
    )
    for flag, meaning in {
        "--split-column": "the column that says train, val or test for each row (for links, for "
        "each edge); val is optional",
        "--time-column": "the rows' dates or numbers, or none; each row sees only its past, and "
        "the latest rows are tested unless another flag divides them",
        "--group-column": "rows with the same value stay in the same part",
        "--edge-time-column": "with --time-column, the edges' times (default: found by name or "
        "as the only dates), or none",
    }.items():
        split.add_argument(flag, metavar="COLUMN", help=meaning)
    split.add_argument(
        "--random-split", action="store_true", help="split at random, whatever the columns say"
    )
    split.add_argument(
        "--split-per-source",
        action="store_true",
        help="for links with times: test on each source's latest fifth, and not after one cut-off",
    )
    for flag, meaning in {
        "--delay": "how long after its time a row is scored, such as 7d (s, min, h, d or w)",
        "--horizon": "how long after that its label is known, such as 30d; for a forecast, how far "
        "ahead, in steps (default: 1) or such as 24h",
    }.items():
        split.add_argument(flag, metavar="DURATION", help=meaning)
