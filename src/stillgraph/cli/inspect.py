"""`stillgraph inspect`"""

import argparse
import io
import re
import sys
from pathlib import Path

from stillgraph.cli.inputs import add_columns, add_files, add_split, fit_options, parsed
from stillgraph.data.own.describing import schema_text
from stillgraph.data.own.options import Options
from stillgraph.data.own.reading import read
from stillgraph.data.own.rereading import without_notes
from stillgraph.data.own.roles import NoLabels
from stillgraph.data.own.table import listing
from stillgraph.errors import StillgraphError
from stillgraph.tuning.job import read_job

# The words in a file's name that say what it holds.
_WORDS = {
    "edges": r"edges?|edgelist|links?|rels|relationships|inter(actions)?|ratings|cites|adjlist|mtx",
    "graphs": r"graphs|molecules",
    "nodes": r"nodes?|vertices|features|labels|classes|content|users?|items?",
}


def main(arguments: list[str]) -> None:
    given = parsed(_parser(), arguments)
    _add_paths(given)
    options = fit_options(given)
    try:
        job = read_job(given.edges, given.nodes, given.graphs, options)
        encoding, split, sides = job.encoding, job.split, job.sides
    except NoLabels as error:
        print(f"Note: {error}. In the schema, give a column the role `label`.", file=sys.stderr)
        own = Options.of({k: v for k, v in options.items() if hasattr(Options, k)})
        with without_notes():
            encoding = read(given.edges, given.nodes, given.graphs, own).encoding
        split, sides = {}, {}
    files = {"graphs": [given.graphs or given.edges]} if encoding.task == "graph" else {}
    if not encoding.options.smiles:
        # A whole dataset holds its own nodes, and other tables of nodes are joined to them.
        files |= {side: [Path(name)] for side, name in sides.items()} or {
            "nodes": given.nodes or [given.edges]
        }
        files["edges"] = [given.edges]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    print(schema_text(encoding, files, split, options), end="")


def _add_paths(given: argparse.Namespace) -> None:
    """Give each path to the flag that its name suits. In a folder, other files are passed over."""
    paths, unnamed = given.paths, "nodes"
    if absent := [path for path in paths if not path.exists()]:
        raise StillgraphError(f"{absent[0]} does not exist; check the path")
    is_folder = len(paths) == 1 and paths[0].is_dir()
    if is_folder and not any(paths[0].rglob("*_A.txt")):  # a TU folder is one dataset
        paths, unnamed = sorted(paths[0].glob("[!.]*")), "unused"
    found: dict[str, list[Path]] = {part: [] for part in (*_WORDS, "unused")}
    if len(paths) == 1 and not (given.edges or given.graphs):
        found["graphs" if given.smiles else "edges"] = paths
    else:
        flagged = (given.edges, given.graphs, *(given.nodes or ()))
        for path in (path for path in paths if path not in flagged):
            found[_holds(path) or unnamed].append(path)
    edges = [given.edges] if given.edges else found["edges"]
    graphs = [given.graphs] if given.graphs else found["graphs"]
    if len(edges) > 1 or len(graphs) > 1 or not (edges or (graphs and not found["nodes"])):
        names = listing([path.name for path in paths]) or "nothing"
        raise StillgraphError(
            f"cannot tell the one file of edges from {names}; give --edges and --nodes, or for "
            "molecules --graphs and --smiles"
        )
    if unused := [path.name for path in found["unused"]]:
        print(f"Note: passed over {listing(unused)}; give any nodes with --nodes", file=sys.stderr)
    given.edges, given.graphs = next(iter(edges), None), next(iter(graphs), None)
    given.nodes = [*(given.nodes or ()), *found["nodes"]] or None


def _holds(path: Path) -> str | None:
    words = re.split(r"[\W_]+", path.name.lower())
    fitting = (part for part in _WORDS if any(re.fullmatch(_WORDS[part], word) for word in words))
    return next(fitting, None)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "stillgraph inspect",
        description="Print the schema that `fit` would use. Save and edit it for `fit --schema`.",
    )
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="files with names such as edges.csv and nodes.csv, their folder, or one whole dataset",
    )
    add_files(parser)
    add_columns(parser)
    add_split(parser)
    return parser
