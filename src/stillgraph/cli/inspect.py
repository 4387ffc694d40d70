"""`stillgraph inspect`"""

import argparse
import io
import sys
from dataclasses import fields
from pathlib import Path

from stillgraph.cli.graph_files import graph_files, listed
from stillgraph.cli.inputs import completed, fit_options
from stillgraph.data.own.describing import schema_text
from stillgraph.data.own.options import Options
from stillgraph.data.own.parts import SplitBy
from stillgraph.data.own.proposing.files import table_files
from stillgraph.data.own.proposing.printing import proposal_text
from stillgraph.data.own.proposing.proposal import propose
from stillgraph.data.own.reading import read
from stillgraph.data.own.rereading import without_notes
from stillgraph.data.own.roles import NoLabels
from stillgraph.data.own.series.holdout import NO_SCHEMA
from stillgraph.data.own.sqlite import is_sqlite
from stillgraph.data.own.table import listing
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.tasks.forecast import FORECAST
from stillgraph.tasks.links import LINKS
from stillgraph.tuning.job import read_job

# The flags that only a graph's files have.
_OF_GRAPHS = (
    "edges", "nodes", "graphs", "smiles", "source", "target", "weight", "graph_id",
    "edge_features", "edge_time_column", "undirected", "unlisted", "bipartite",
)  # fmt: skip


def main(arguments: argparse.Namespace) -> None:
    given = completed(arguments)
    if given.problem == FORECAST:
        raise StillgraphError(NO_SCHEMA)
    if absent := [path for path in given.paths if not path.exists()]:
        raise StillgraphError(f"{absent[0]} does not exist; check the path")
    if not all(isinstance(own, Path | None) for own in (given.edges, *(given.nodes or ()))):
        raise StillgraphError(
            "that is already the schema of a database; for a new one, give its files or folder"
        )
    text = _database_schema(given) or _graph_schema(given)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    print(text, end="")


def _database_schema(given: argparse.Namespace) -> str | None:
    """None if the paths are rather the files of a graph."""
    certain = given.table is not None or any(map(is_sqlite, given.paths))
    flags = [name for name in _OF_GRAPHS if getattr(given, name) not in (None, False, [])]
    if flags and certain and given.paths:
        flag = f"--{flags[0].replace('_', '-')}"
        raise StillgraphError(
            f"{flag} is for a graph's files, and not for a database; leave it out"
        )
    if flags or (given.problem == LINKS and not certain):
        return None
    options, by = Options.of(_flags_of(Options, given)), SplitBy(**_flags_of(SplitBy, given))
    graph = None if certain else graph_files(given)
    if graph and not graph.are_part_of_a_database(given.paths, options.encoding):
        return None
    files, others = table_files(given.paths)
    drafts = propose(files, options, by) if files else []
    if not drafts or not (certain or any(draft.refers or draft.within for draft in drafts)):
        return None
    _note_passed_over(others, "name any table among them beside the folder")
    return proposal_text(drafts, options, by)


def _flags_of(kind: type, given: argparse.Namespace) -> Json:
    flags = fit_options(given)
    return {field.name: flags[field.name] for field in fields(kind) if field.name in flags}


def _graph_schema(given: argparse.Namespace) -> str:
    if (found := graph_files(given)) is None:
        names = listing([path.name for path in listed(given.paths)]) or "nothing"
        raise StillgraphError(
            f"cannot tell the one file of edges, or tables that refer to each other, from {names}; "
            "give --edges and --nodes, for molecules --graphs and --smiles, or for a database "
            "--table"
        )
    _note_passed_over(found.unused, "give any nodes with --nodes")
    sources, options = (found.edges, found.nodes or None, found.graphs), fit_options(given)
    try:
        job = read_job(*sources, options)
        encoding, split, sides = job.encoding, job.split, job.sides
    except NoLabels as error:
        print(f"Note: {error}. In the schema, give a column the role `label`.", file=sys.stderr)
        with without_notes():
            encoding = read(*sources, Options.of(_flags_of(Options, given))).encoding
        split, sides = {}, {}
    whole = [path for path in (found.edges, found.graphs) if path is not None]
    files = {"graphs": whole[-1:]} if encoding.task == "graph" else {}
    if not encoding.options.smiles:
        # A whole dataset holds its own nodes, and other tables of nodes are joined to them.
        files |= {side: [Path(name)] for side, name in sides.items()} or {
            "nodes": found.nodes or whole[:1]
        }
        files["edges"] = whole[:1]
    return schema_text(encoding, files, split, options)


def _note_passed_over(paths: list[Path], remedy: str) -> None:
    if paths:
        names = listing([path.name for path in paths])
        print(f"Note: passed over {names}; {remedy}", file=sys.stderr)
