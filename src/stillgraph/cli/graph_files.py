"""Which of the paths that `inspect` is given are a graph's files."""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path

from stillgraph.data.own.frames import is_parquet
from stillgraph.data.own.options import Options
from stillgraph.data.own.parts import SplitBy
from stillgraph.data.own.proposing.files import table_files
from stillgraph.data.own.proposing.proposal import propose
from stillgraph.data.own.rereading import without_notes
from stillgraph.data.own.sqlite import is_sqlite
from stillgraph.errors import StillgraphError

# The words in a file's name that say what it holds.
_WORDS = {
    "edges": r"edges?|edgelist|links?|rels|relationships|inter(actions)?|ratings|cites|adjlist|mtx",
    "graphs": r"graphs|molecules",
    "nodes": r"nodes?|vertices|features|labels|classes|content|users?|items?",
}


@dataclass(frozen=True)
class GraphFiles:
    edges: Path | None
    nodes: list[Path]
    graphs: Path | None
    unused: list[Path]

    def are_part_of_a_database(self, paths: list[Path], encoding: str) -> bool:
        """Whether references among the paths reach other tables, or join two kinds of node.

        A file of ratings or links may be one table among many, unlike one that says `edges`.
        """
        if self.edges is None or "edge" in self.edges.name.lower():
            return False
        if not self.unused and len(self.nodes) < 2:
            return False
        try:
            with without_notes():
                drafts = propose(table_files(paths)[0], Options(encoding=encoding), SplitBy())
        except StillgraphError:  # a graph's files need not be tables
            return False
        inside = {draft.name for draft in drafts if draft.file in (self.edges, *self.nodes)}
        joined = [{draft.name, *draft.refers.values()} for draft in drafts if draft.refers]
        return self.edges in (draft.file for draft in drafts) and any(
            len(tables) > 2 or tables - inside for tables in joined
        )


def graph_files(given: argparse.Namespace) -> GraphFiles | None:
    """Each path goes to the flag that its name suits. In a folder, other files are passed over."""
    paths = listed(given.paths)
    unnamed = "nodes" if paths == given.paths else "unused"
    found: dict[str, list[Path]] = {part: [] for part in (*_WORDS, "unused")}
    if len(paths) == 1 and not (given.edges or given.graphs):
        if is_sqlite(paths[0]) or _is_plain_folder(paths[0]):
            return None
        found["graphs" if given.smiles else "edges"] = paths
    else:
        flagged = (given.edges, given.graphs, *(given.nodes or ()))
        for path in (path for path in paths if path not in flagged):
            found[_holds(path) or unnamed].append(path)
    edges = [given.edges] if given.edges else found["edges"]
    graphs = [given.graphs] if given.graphs else found["graphs"]
    if len(edges) > 1 or len(graphs) > 1 or not (edges or (graphs and not found["nodes"])):
        return None
    nodes = [*(given.nodes or ()), *found["nodes"]]
    return GraphFiles(next(iter(edges), None), nodes, next(iter(graphs), None), found["unused"])


def listed(paths: list[Path]) -> list[Path]:
    """A lone folder stands for what is in it, but a TU folder is one dataset."""
    is_folder = len(paths) == 1 and paths[0].is_dir() and not any(paths[0].rglob("*_A.txt"))
    return sorted(paths[0].glob("[!.]*")) if is_folder else paths


def _is_plain_folder(path: Path) -> bool:
    return path.is_dir() and not is_parquet(path) and not any(path.rglob("*_A.txt"))


def _holds(path: Path) -> str | None:
    words = re.split(r"[\W_]+", path.name.lower())
    fitting = (part for part in _WORDS if any(re.fullmatch(_WORDS[part], word) for word in words))
    return next(fitting, None)
