"""`stillgraph predict`"""

import argparse
import warnings
from pathlib import Path

import pandas as pd

from stillgraph.cli.inputs import add_files
from stillgraph.data.own.options import Options
from stillgraph.data.own.reading import read
from stillgraph.data.own.writing import prediction_table, write_table
from stillgraph.errors import StillgraphError
from stillgraph.estimators.loading import load
from stillgraph.estimators.unused import unused_labels


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "stillgraph predict",
        description="Predict for every node, or every graph, with a saved model.",
    )
    parser.add_argument("model", type=Path, help="the folder that `stillgraph fit` wrote")
    add_files(parser)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("predictions.csv"),
        help="a .csv, .tsv or .parquet file (default: predictions.csv)",
    )
    parser.add_argument("--embeddings", type=Path, metavar="PATH", help="also write the embeddings")
    given = parser.parse_args(arguments)
    _check_outputs(given)
    model = load(given.model)
    if model.encoding_ is None:
        raise StillgraphError(
            f"{given.model} was fitted on arrays, so it knows no columns; predict in Python, or "
            "fit on what read_graph gives"
        )
    reading = read(given.edges, given.nodes, given.graphs, Options(), model.encoding_)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        scores = model._scores(reading.inputs())
    for warning in caught:
        print(f"Note: {warning.message}")
    if unused := unused_labels(model, reading):
        print(
            f"Note: predict does not learn from labels, so it ignored {unused}; to use them, run "
            "`stillgraph fit` on these files"
        )
    digits = 15 if model._task.problem == "regression" else 7  # a target may have a large offset
    write_table(prediction_table(reading.ids, model._task, model._names, scores), given.out, digits)
    print(f"{len(scores):,} predictions -> {given.out}")
    if given.embeddings:
        table = pd.DataFrame(model.encoder_.transform(reading.dataset.inputs)).add_prefix("h")
        write_table(pd.concat([pd.DataFrame({"id": reading.ids}), table], axis=1), given.embeddings)
        print(f"{table.shape[1]:,} columns of embeddings -> {given.embeddings}")


def _check_outputs(given: argparse.Namespace) -> None:
    taken = [path.resolve() for path in (given.edges, *(given.nodes or ()), given.graphs) if path]
    for path in filter(None, (given.out, given.embeddings)):
        if path.suffix.lower() not in (".csv", ".tsv", ".parquet"):
            raise StillgraphError(f"{path} must end in .csv, .tsv or .parquet")
        if path.resolve() in taken:
            raise StillgraphError(f"{path} is an input or another output; choose another name")
        taken.append(path.resolve())
