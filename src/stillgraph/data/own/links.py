"""A table of edges, resolved against the nodes."""

import logging
from collections.abc import Callable, Container

import numpy as np
import pandas as pd

from stillgraph.data.own.delimited import Expected, Row
from stillgraph.data.own.numbers import numbers
from stillgraph.data.own.options import SOURCES, TARGETS, WEIGHTS, Options
from stillgraph.data.own.roles import graph_column
from stillgraph.data.own.table import Table, key, listing
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)


def expected_edges(options: Options, ids: Container[str] | None) -> Expected:
    def is_header(row: Row) -> bool:
        names = set(map(key, row))
        wanted = ((options.source, SOURCES), (options.target, TARGETS))
        named = all(names & ({key(given)} if given else set(usual)) for given, usual in wanted)
        return named and not (ids and all(cell.strip() in ids for cell in row[:2]))

    def is_data(rows: list[Row]) -> bool:
        if ids is not None:
            return any(cell.strip() in ids for cell in rows[0][:2])
        digits = [all(cell.strip().isdigit() for cell in row[:2]) for row in rows]
        return digits[0] or not digits[-1]

    return Expected(is_header, is_data)


class EdgeColumns:
    """Which columns hold the ends, the weight and the graph."""

    def __init__(self, table: Table, options: Options, graphs: bool) -> None:
        self.table = table
        source, target = table.find(options.source, SOURCES), table.find(options.target, TARGETS)
        self.weight = table.find(options.weight, WEIGHTS)
        self.graph = graph_column(table, options) if graphs else None
        bare = table.names[0] == "column 1"
        if source is None or target is None:
            free = [
                i
                for i, name in enumerate(table.names)
                if name and i not in (self.weight, self.graph)
            ]
            if len(free) < 2 or source is not None or target is not None:
                raise StillgraphError(
                    f"{table.source} needs a column of sources and one of targets, but has "
                    f"{listing(table.names)}; name them under `source` and `target`"
                )
            source, target = free[:2]
            if not bare:
                log.warning(
                    "%s: edges run from %r to %r", table.source, *(table.names[i] for i in free[:2])
                )
        if bare and self.weight is None and len(table.names) == 3:
            self.weight = 2
            log.warning("%s: took the third column for weights", table.source)
        self.ends = (source, target)
        used = (*self.ends, self.weight, self.graph)
        if unused := [name for i, name in enumerate(table.names) if i not in used]:
            log.warning("%s: the column(s) %s are not used", table.source, listing(unused))

    def ids(self) -> np.ndarray:
        """The nodes that the edges name, in order of appearance."""
        return pd.unique(np.column_stack([self.table.texts(end) for end in self.ends]).ravel())

    def resolve(
        self, nodes: pd.Index, origin: str, scoped: Callable[..., np.ndarray]
    ) -> np.ndarray:
        """[2, edges] of row numbers. `scoped` joins graph ids and node ids as in `nodes`."""
        table = self.table
        graphs = None if self.graph is None else table.texts(self.graph)
        names = [table.texts(end) for end in self.ends]
        edges = np.array([nodes.get_indexer(pd.Index(scoped(graphs, n), object)) for n in names])
        if len(unknown := np.argwhere(edges.T < 0)):
            row, end = unknown[0]
            within = "" if graphs is None else f" of graph {graphs[row]!r}"
            raise table.error(
                row,
                f"the node {names[end][row]!r}{within} is not in {origin}; add it there, or remove "
                f"the edge ({len(set(unknown[:, 0]))} edge(s) name unknown nodes)",
            )
        return edges.astype(np.int64)

    def weights(self) -> np.ndarray | None:
        if self.weight is None:
            return None
        weights = numbers(self.table, self.weight)
        if not (weights >= 0).all():
            cause = "the weight is missing or negative; give a number, zero or more"
            raise self.table.error((weights >= 0).argmin(), cause)
        return weights.astype(np.float64)
