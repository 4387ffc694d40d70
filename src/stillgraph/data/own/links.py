"""A table of edges: which of its columns hold the ends, the weight, the label and the graph."""

import logging
import re
from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from stillgraph.data.own.edge_labels import are_links, label_column
from stillgraph.data.own.kinds import is_unnamed
from stillgraph.data.own.layout import Expected, Row
from stillgraph.data.own.numbers import is_dates, is_numeric, numbers
from stillgraph.data.own.options import SOURCES, TARGETS, WEIGHTS, Options
from stillgraph.data.own.roles import graph_column
from stillgraph.data.own.spelling import meaning, respelt
from stillgraph.data.own.table import Table, is_run, key, keys, listing, on_threads
from stillgraph.errors import StillgraphError
from stillgraph.tasks.links import LINKS

log = logging.getLogger(__name__)

_EDGE_IDS = ("id", "edgeid", "eid", "edge", "index", "row", "rowid", "linkid", "relid")
_OF_TRIPLES = (("head", "tail"), ("subject", "object"), ("h", "t"), ("s", "o"))
_RELATIONS = {"relation", "relationship", "relationtype", "predicate", "rel", "edgetype"}
_FEW_RELATIONS = 20


def expected_edges(options: Options, is_id: Callable[[str], bool] | None) -> Expected:
    def is_header(row: Row) -> bool:
        names = set().union(*(keys(cell.strip()) for cell in row))
        wanted = ((options.source, SOURCES), (options.target, TARGETS))
        named = all(names & ({key(given)} if given else set(usual)) for given, usual in wanted)
        named = named or any(names >= set(pair) for pair in _OF_TRIPLES[:2])
        named = named or "".join(row).lower() in ("hrt", "htr", "spo")
        return named and not (is_id and all(is_id(cell.strip()) for cell in row[:2]))

    def is_data(rows: list[Row]) -> bool:
        digits = [all(meaning(cell.strip()).isdigit() for cell in row[:2]) for row in rows]
        if is_id is not None:
            numbering = rows[0] == list(map(str, range(len(rows[0]))))  # as pandas names columns
            known = any(is_id(cell.strip()) for cell in rows[0][:2])
            return known or (digits[0] and len(rows[0]) > 1 and not (numbering and not digits[-1]))
        return digits[0] or not digits[-1]

    return Expected(is_header, is_data)


class EdgeColumns:
    """`ids` are those of the node table, if there is one. They help to find unnamed ends."""

    def __init__(
        self, table: Table, options: Options, graphs: bool, ids: Collection[str] | None = None
    ) -> None:
        self.table, self._ids, self._notes = table, ids, list[str]()
        if options.target and table.find(None, [key(options.target)]) is None:
            raise StillgraphError(
                f"{table.source} has no column {options.target!r}; its columns are "
                f"{listing(table.names)}. `target` is an edge's end, and `label` what is predicted"
            )
        source, target = table.find(options.source, SOURCES), table.find(options.target, TARGETS)
        unweighted = options.weight == "none" and table.find(None, ["none"]) is None
        self.weight = None if unweighted else table.find(options.weight, WEIGHTS)
        self.graph = graph_column(table, options) if graphs else None
        if source is None and target is None:
            source, target = self._unnamed_ends(options)
        if source is None or target is None or source == target:
            raise self._no_ends()
        self.ends = (source, target)
        third = table.bare and len(table.names) == 3 and self.ends == (0, 1)
        if third and self.weight is None and not unweighted and is_numeric(table, 2):
            self.weight = 2
            self._notes.append("took the third column for weights")
        self._kind = table.find(None, ["type"])  # Gephi says there whether an edge is directed
        if self._kind is not None and not self._kinds() <= {"directed", "undirected", "mutual"}:
            self._kind = None
        # For links, a row may name a pair that has none.
        self._of_links = options.problem == LINKS
        self.label = label_column(table, options, self._roles) if self._of_links else None

    @property
    def end_names(self) -> tuple[str, ...]:
        return tuple(self.table.names[end] for end in self.ends)

    def log_notes(self) -> None:
        for note in self._notes:
            log.warning("%s: %s", self.table.source, note)

    def feature_columns(self, options: Options) -> list[int]:
        """Those that `edge_features` names, or else all that have no other role."""
        table = self.table
        if options.edge_features == ("none",) and table.find(None, ["none"]) is None:
            return []
        if options.edge_features:
            return list(dict.fromkeys(map(table.require, options.edge_features)))
        if table.bare:  # a column with no name may be anything
            return []
        skipped = {*_EDGE_IDS, "key", *WEIGHTS}
        return [i for i in self.unused(options) if not keys(table.names[i]) & skipped]

    def unused(self, options: Options) -> list[int]:
        """The columns that have a name and no role, and are not ignored."""
        used, ignored = {*self._roles, self.label}, set(map(key, options.ignore))
        return [
            number
            for number, name in enumerate(self.table.names)
            if number not in used and not is_unnamed(name) and not keys(name) & ignored
        ]

    def note_unused(self, features: set[int], options: Options) -> None:
        table = self.table
        if unused := [table.names[i] for i in self.unused(options) if i not in features]:
            hint = "; name any weight under `weight`" if self.weight is None else ""
            hint = "; to use one, name it under `edge_features`" if options.weight else hint
            log.warning(
                "%s: the edge column(s) %s are not used%s", table.source, listing(unused), hint
            )

    def listed(
        self, pairs: np.ndarray, undirected: bool, *, mirrored: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each edge's row and its [2, edges] ends, without those that have an end of -1.

        A row that is declared to be undirected gives two edges. If the whole table is
        `undirected`, every row gives two when `mirrored`, and otherwise one.
        """
        back = np.arange(pairs.shape[1] * mirrored) if undirected else self.both_ways()
        back = back[pairs[0, back] != pairs[1, back]]
        if not len(back) and pairs.min(initial=0) >= 0:
            return np.arange(pairs.shape[1]), pairs
        rows, ends = np.r_[np.arange(pairs.shape[1]), back], np.hstack([pairs, pairs[::-1, back]])
        kept = (ends >= 0).all(axis=0)
        return rows[kept], ends[:, kept]

    @property
    def _roles(self) -> set[int | None]:
        return {*self.ends, self.weight, self.graph, self._kind}

    def ids(self) -> np.ndarray:
        """The nodes that the edges name, in order of appearance."""
        (sources, first), (targets, second) = on_threads(self.table.distinct, self.ends)
        order = pd.unique(np.column_stack([first, second + len(sources)]).ravel())
        return pd.unique(np.r_[sources, targets][order])

    def both_ways(self) -> np.ndarray:
        """The rows whose edge is declared to be undirected."""
        if self._kind is None:
            return np.arange(0)
        values, codes = self.table.distinct(self._kind)
        return np.flatnonzero(np.array([v.lower() != "directed" for v in values], bool)[codes])

    def weights(self) -> np.ndarray | None:
        """For links, a known non-link has the weight 0, as has any dislike."""
        weights = None if self.weight is None else self._given_weights(self.weight)
        if self.label is None or (linked := are_links(self.table, self.label)).all():
            return weights
        return linked * (1.0 if weights is None else weights)

    def _given_weights(self, column: int) -> np.ndarray:
        remedy = "give a number, or set `weight` to none if these are no weights"
        if self._of_links:
            weights = numbers(self.table, column, remedy).clip(0)
        else:
            remedy += "; for signs or ratings, also name the column under `edge_features`"
            weights = numbers(self.table, column, remedy)
        if not (weights >= 0).all():
            cause = f"the weight is missing or negative; {remedy}"
            raise self.table.error((weights >= 0).argmin(), cause)
        return weights.astype(np.float64)

    def better_ends(self) -> str:
        """A remedy for edges that name unknown nodes, if other columns name only known ones."""
        fitting = [self.table.names[i] for i in range(len(self.table.names)) if self._fits(i)]
        if len(fitting) < 2:
            return ""
        return f"The columns {listing(fitting)} fit the nodes; name two under `source` and `target`"

    def _unnamed_ends(self, options: Options) -> tuple[int, int]:
        """Where the header has no `source` and `target`."""
        table, free = self.table, []
        for head, tail in _OF_TRIPLES:
            source, target = (table.find(None, [name, f"{name}id"]) for name in (head, tail))
            if source is not None and target is not None:
                return source, target
        others = {*_RELATIONS, "label", "split", *map(key, options.label_names)}
        for number, name in enumerate(table.names):
            no_end = is_unnamed(name) or (len(table.names) > 2 and key(name) in others)
            if number not in (self.weight, self.graph) and not no_end:
                free.append(number)
        if len(free) < 2:
            raise self._no_ends()
        ends = free[:2]
        if len(free) > 2:
            fitting = [i for i in free if self._fits(i)]
            if not table.bare and self._numbers_the_edges(*free[:3]):
                ends = free[1:3]
            elif len(fitting) >= 2 and fitting[:2] != ends and not self._mostly_fit(ends):
                ends = fitting[:2]
            elif table.bare and self.weight is None and self._numbers_the_edges(*free[:3]):
                raise StillgraphError(
                    f"the first column of {table.source} counts the rows, so it may be an edge's "
                    "id or its source; give `source` and `target`, as in 'column 2' and 'column 3'"
                )
            elif min(map(self._share_known, ends)) <= 0.5 and self._are_triples(*free[:3]):
                ends = [free[0], free[2]]
        if not table.bare or ends != [0, 1]:
            self._notes.append(
                "edges run from {!r} to {!r}".format(*(table.names[i] for i in ends))
            )
        return ends[0], ends[1]

    def _are_triples(self, head: int, middle: int, tail: int) -> bool:
        """Whether the middle column names a relation between the other two, and no node."""
        table = self.table
        if re.search(r"\.sif(\.\w+)?$", table.source.lower()):
            return True
        heads, relations = (set(table.distinct(column)[0]) for column in (head, middle))
        if not table.bare and len(relations) > _FEW_RELATIONS:
            return False
        tails = set(table.distinct(tail)[0])
        if len(tails) <= len(relations) or is_dates(table, tail):
            return False
        as_target, as_tail = (len(heads & own) / len(heads | own) for own in (relations, tails))
        if is_numeric(table, tail) and not as_tail > max(1 / 3, 2 * as_target):
            return False  # weights or times, although some may equal an id
        if not as_target and as_tail:
            return True
        if as_target and as_tail <= 2 * as_target:
            return False
        source, *targets = (table.names[column] for column in (head, middle, tail))
        raise StillgraphError(
            f"{table.source} may hold triples, whose second column names a relation; if so, give "
            f"--source {source!r} --target {targets[1]!r}, and otherwise --source {source!r} "
            f"--target {targets[0]!r}"
        )

    def _numbers_the_edges(self, first: int, second: int, third: int) -> bool:
        table = self.table
        counted = len(table.distinct(first)[0]) == len(table)
        if counted and key(table.names[first]) in _EDGE_IDS:
            return self._ids is None or self._fits(third) or not self._fits(first)
        # In a tree, each node is the source of one edge. Weights take fewer values than nodes do.
        values = [set(table.distinct(column)[0]) for column in (second, third)]
        shared = (
            self._fits(third)
            if self._ids is not None
            else 2 * len(values[0] & values[1]) > len(values[1])
        )
        varied = len(values[1]) > max(10, len(values[0]) / 2)
        return is_run(table, first) and shared and varied

    def _fits(self, column: int) -> bool:
        return self._ids is not None and self._share_known(column) == 1

    def _mostly_fit(self, columns: list[int]) -> bool:
        """Then a few nodes are missing from their table, and the columns are the right ones."""
        return not is_run(self.table, columns[0]) and min(map(self._share_known, columns)) > 0.5

    def _share_known(self, column: int) -> float:
        try:
            values = self.table.distinct(column)[0]
        except StillgraphError:  # nested values
            return 0
        known = set(() if self._ids is None else self._ids)
        return sum(value in known for value in respelt(values, known)) / max(1, len(values))

    def _kinds(self) -> set[str]:
        assert self._kind is not None
        return {value.lower() for value in self.table.distinct(self._kind)[0]}

    def _no_ends(self) -> StillgraphError:
        return StillgraphError(
            f"{self.table.source} needs a column of sources and one of targets, but has "
            f"{listing(self.table.names)}; name them under `source` and `target`"
        )
