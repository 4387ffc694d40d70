"""What the arguments that name a user's files and columns mean, together with a schema."""

import argparse
from dataclasses import fields
from pathlib import Path

from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.holdout import SplitBy
from stillgraph.data.own.options import Options
from stillgraph.data.own.schema import with_schema
from stillgraph.errors import StillgraphError
from stillgraph.files import Json

_FOR_A_MODEL = ("schema", "edges", "nodes", "graphs", "encoding")


def completed(arguments: argparse.Namespace) -> argparse.Namespace:
    """With what --schema says in place of the flags that are not given."""
    given = vars(arguments)
    if "label" not in given:  # the model knows the roles, and the schema need only agree
        merged = with_schema({name: given[name] for name in _FOR_A_MODEL}, fitted=True)
        return argparse.Namespace(**given | {name: merged[name] for name in _FOR_A_MODEL})
    flags = given["label"]
    merged = with_schema(given | {"label": [name for flag in flags for name in flag]})
    merged["problem"] = merged["problem"] or Options.problem
    if merged["problem"] == "classification" and len(flags) > 1:
        raise StillgraphError(
            "--label is repeated, but classification takes one column; give one, or set --problem "
            "to multilabel or regression"
        )
    return argparse.Namespace(**merged)


def for_model(given: argparse.Namespace, encoding: Encoding | None) -> argparse.Namespace:
    """With the schema's tables as a database, if the model read its own as one."""
    files = given.schema.files_for(encoding) if given.schema else {}
    return argparse.Namespace(**vars(given) | files)


def input_paths(given: argparse.Namespace) -> list[Path]:
    """Every file that the flags or their schema name."""
    named = [given.edges, *(given.nodes or ()), given.graphs]
    named += given.schema.database.paths if given.schema else []
    return [path for path in named if isinstance(path, Path)]


def fit_options(given: argparse.Namespace, *others: type) -> Json:
    """The flags that name columns and the split, and the fields of these other dataclasses."""
    names = [option.name for kind in (Options, SplitBy, *others) for option in fields(kind)]
    options = {
        name: value
        for name, value in vars(given).items()
        if name in (*names, "bipartite", "split_per_source", "schema")
    }
    return options | {"label": given.label or None}
