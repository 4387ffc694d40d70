"""Answers about links: each source's likeliest targets, or the scores of given pairs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from stillgraph.checks import check_integer
from stillgraph.choices import TOP
from stillgraph.data.link_dataset import LinkInput
from stillgraph.data.own.encoding import Column
from stillgraph.data.own.link_layout import LinkLayout
from stillgraph.data.own.link_queries import PairTimes, pair_times
from stillgraph.data.own.link_reading import read_links
from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.options import Options
from stillgraph.data.own.resolving import filled
from stillgraph.data.own.table import Table, key, listing
from stillgraph.errors import StillgraphError
from stillgraph.graph.validation import GraphLike
from stillgraph.models.links.base import Scorer
from stillgraph.persistence.link_model import LinkModel
from stillgraph.persistence.signature import request_encoding, side_columns
from stillgraph.serving.additions import NO_GRAPH, Index, NewEdges, NewNodes, new_nodes
from stillgraph.serving.link_tables import pair_table, top_table
from stillgraph.serving.longer_links import LongerLinks
from stillgraph.serving.request import Request, by_name, with_fitted_ends


@dataclass(frozen=True, eq=False)
class _Nodes:
    ids: np.ndarray  # as the user spells them
    sides: list[Index]  # one for all nodes, or one for the sources and one for the targets


@dataclass(frozen=True, eq=False)
class _Asked:
    """The graph that a request is about."""

    scorer: Scorer
    nodes: _Nodes
    sources: np.ndarray | None = None  # the rows to recommend for by default; None is all


class LinkAnswers:
    keys = ("sources", "top", "pairs", "new_nodes", "new_edges", "nodes", "edges")

    def __init__(self, model: LinkModel) -> None:
        self.model, form = model, model.request
        assert form is not None
        encoding = request_encoding(model.encoding, model.level, form["width"], form["weighted"])
        if encoding.links is None and model.interactions is not None:  # it was fitted on arrays
            layout = LinkLayout("time" if model.timed else None, model.interactions.dates)
            encoding = replace(encoding, links=layout)
        self.encoding, self._sides = by_name(encoding), side_columns(encoding)

    def to_data(self, data: GraphLike, params: Mapping[str, Any]) -> pd.DataFrame:
        given = LinkInput.of(data)
        ids = np.array(given.ids or range(given.graph.nodes), object)
        return top_table(self.model, self.model.scorer(data), ids, _top(params), None)

    def to_request(self, request: Request) -> pd.DataFrame:
        if request.has("pairs") and request.has("top", "sources"):
            raise StillgraphError("`pairs` are scored as they are; leave out `top` and `sources`")
        top, names = _top(request.given), request.ids("sources")
        asked = self._whole(request) if request.is_whole() else self._enlarged(request)
        ids, sides = asked.nodes.ids, asked.nodes.sides
        nouns = [name for name, _ in self._sides] if len(self._sides) > 1 else ["node"] * 2
        if request.has("pairs"):
            named, times = self._pairs(request)
            ends = zip((sides[0], sides[-1]), named, nouns, strict=True)
            pairs = np.array([index.require(own, noun) for index, own, noun in ends])
            table = pair_table(self.model, asked.scorer, ids, pairs, times)
            # JSON has no infinity, which is the score of a pair that cannot be linked.
            possible = np.isfinite(table.score)
            return (
                table
                if possible.all()
                else table.astype({"score": object}).assign(
                    score=lambda own: own.score.where(possible, None)
                )
            )
        rows = asked.sources if names is None else sides[0].require(names, nouns[0])
        if rows is not None and not len(rows):
            cause = "asks for nothing"
            if names is None and len(ids) > len(self._fitted.ids):
                cause = "adds only items, and items get no lists"
            raise StillgraphError(f"the request {cause}; send `sources` or `pairs`")
        return top_table(self.model, asked.scorer, ids, top, rows)

    def _pairs(self, request: Request) -> tuple[list[np.ndarray], PairTimes | None]:
        if (table := request.table("pairs")) is None:
            raise StillgraphError("`pairs` has no rows; give one for each pair to score")
        options = Options(source=self.encoding.options.source, target=self.encoding.options.target)
        ends = EdgeColumns(with_fitted_ends(table, self.encoding), options, False).ends
        return [filled(table, end) for end in ends], pair_times(table, ends, self.encoding.links)

    def _whole(self, request: Request) -> _Asked:
        if not request.has("edges"):
            raise StillgraphError("a whole graph needs `edges`; or send `new_nodes` in its place")
        tables = [table for table in self._node_tables(request, "nodes") if table is not None]
        edges = request.edges("edges", self.encoding)
        reading = read_links(edges, tables, Options(), self.encoding)
        nodes = _Nodes(reading.ids, self._indexed(reading.ids, reading.separate))
        return _Asked(self.model.scorer(reading.inputs()), nodes)

    @cached_property
    def _fitted(self) -> _Nodes:
        if (kept := self.model.stored_graph) is None:
            raise StillgraphError(NO_GRAPH)
        sides = self.model.declared_sides
        ids = self.model.ids or list(map(str, range(kept.compact_x.shape[0])))
        if separate := len(self._sides) > 1:  # the model knows these nodes as "side:id"
            assert sides is not None
            ids = [
                name[len(self._sides[side][0]) + 1 :] for name, side in zip(ids, sides, strict=True)
            ]
        spelt = np.array(ids, object)
        return _Nodes(spelt, self._indexed(spelt, sides if separate else None))

    @cached_property
    def _fitted_scorer(self) -> Scorer:
        model, kept = self.model, self.model.stored_graph
        assert kept is not None
        edges = {"edge_index": kept.rows.ends, "edge_weight": kept.rows.weights}
        nodes = {"x": kept.features(), "node_id": model.ids, "bipartite": model.declared_sides}
        return model.scorer(SimpleNamespace(**nodes, **edges, interactions=model.interactions))

    def _enlarged(self, request: Request) -> _Asked:
        fitted, model = self._fitted, self.model
        if not request.has("new_nodes", "new_edges"):
            return _Asked(self._fitted_scorer, fitted, np.arange(0))
        edges = NewEdges(request.edges("new_edges", self.encoding), self.encoding)
        new = self._new_nodes(request, edges)
        longer = self._longer(new, edges)
        scorer = None if model.interactions is None else longer.after(self._fitted_scorer)
        scorer = scorer or model.scorer(longer.whole(model.ids or fitted.ids.tolist()))
        ids = np.r_[fitted.ids, np.array([name for side in new for name in side.ids], object)]
        own = len(fitted.ids) + np.arange(len(new[0].ids))
        own = own if model.declared_sides is None else own[scorer.links.side_of(own) == 0]
        sources = own if len(own) else pd.unique(longer.edges.ends[0])
        return _Asked(scorer, _Nodes(ids, [side.index for side in new]), sources)

    def _longer(self, new: list[NewNodes], edges: NewEdges) -> LongerLinks:
        names, sides, x = new[0].ids, None, new[0].x
        if len(new) > 1:
            widths = [sum(column.width for column in columns) for _, columns in self._sides]
            blocks = [side.x[:, :width] for side, width in zip(new, widths, strict=True)]
            x = block_diag(*blocks) if any(widths) else np.vstack([side.x for side in new])
            sides = np.repeat([0, 1], [len(side.ids) for side in new])
            names = [f"{self._sides[s][0]}:{name}" for s in (0, 1) for name in new[s].ids]
        indexes, rows = (new[0].index, new[-1].index), self.model.interactions
        added = edges.rows(*indexes, self.encoding.options.undirected)
        if rows is not None:
            rows = edges.interactions(*indexes) if edges.ends.size else rows.only(np.arange(0))
        return LongerLinks(self.model, names, x.astype(np.float32), sides, added, rows)

    def _new_nodes(self, request: Request, edges: NewEdges) -> list[NewNodes]:
        """Where nodes have no features, an edge is enough to make one."""
        found, first = [], len(self._fitted.ids)
        for side, table in enumerate(self._node_tables(request, "new_nodes")):
            name, columns = self._sides[side]
            options = replace(self.encoding.options, id=name)
            options = options if columns else replace(options, unlisted="keep")
            named = pd.unique(edges.ends[side] if len(self._sides) > 1 else edges.ends.T.ravel())
            found.append(new_nodes(table, columns, options, self._fitted.sides[side], first, named))
            first += len(found[-1].ids)
        return found

    def _node_tables(self, request: Request, name: str) -> list[Table | None]:
        """One for each side. A row belongs to the side whose column holds its id."""
        table = request.table(name, [column for _, own in self._sides for column in own])
        if table is None or len(self._sides) == 1:
            return [table] * len(self._sides)
        places = [table.find(None, [key(side)]) for side, _ in self._sides]
        member = np.array(
            [np.zeros(len(table), bool) if i is None else table.texts(i) != "" for i in places]
        )
        if (unclear := member.sum(axis=0) != 1).any():
            sides = listing([side for side, _ in self._sides])
            raise table.error(unclear.argmax(), f"give the id under exactly one of {sides}")
        return [_part(table, rows, own) for rows, (_, own) in zip(member, self._sides, strict=True)]

    def _indexed(self, ids: np.ndarray, separate: np.ndarray | None) -> list[Index]:
        every = np.arange(len(ids))
        parts = [every] if separate is None else [every[separate == side] for side in (0, 1)]
        return [Index(ids[rows].tolist(), rows.tolist()) for rows in parts]


def _top(given: Mapping[str, Any]) -> int:
    top = TOP if given.get("top") is None else given["top"]
    check_integer("top", top)
    return top


def _part(table: Table, member: np.ndarray, columns: tuple[Column, ...]) -> Table | None:
    """These rows, without the blank columns that only the other side's rows have."""
    if not member.any():
        return None
    rows = np.flatnonzero(member)
    part, own = replace(table.with_rows(rows), lines=rows + 1), {key(c.name) for c in columns}
    kept = [
        i
        for i, name in enumerate(part.names)
        if key(name) in own or not pd.isna(part.columns[i]).all()
    ]
    names, cells = [part.names[i] for i in kept], [part.columns[i] for i in kept]
    return replace(part, names=names, columns=cells)
