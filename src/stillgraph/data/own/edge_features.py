"""The edge table's other columns as features: each node gets summaries of its edges' values."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stillgraph.data.own.edge_rows import EdgeRows
from stillgraph.data.own.encoding import Column, Encoding, learn_column, note_missing, standardised
from stillgraph.data.own.kinds import Role, declared_roles, edge_role
from stillgraph.data.own.links import EdgeColumns
from stillgraph.data.own.options import Options
from stillgraph.data.own.roles import listed_roles
from stillgraph.data.own.table import listing
from stillgraph.graph.hashing import mix
from stillgraph.graph.structure import Graph, digest

log = logging.getLogger(__name__)

_MOST_CATEGORIES = 30  # each gives up to six features


@dataclass(frozen=True)
class EdgeFeatures:
    columns: tuple[Column, ...]
    summaries: tuple[Column, ...]
    values: np.ndarray  # [nodes, summaries] in float32
    rows: EdgeRows
    roles: list[Role]


def edge_features(
    links: EdgeColumns,
    pairs: np.ndarray,
    nodes: int,
    options: Options,
    like: Encoding | None,
    typed: bool,
) -> EdgeFeatures:
    """`pairs` holds each row's two nodes. With `like`, its columns and scaling hold.

    With `typed`, categories will also be the edges' types, so they are of use without a summary.
    """
    settled = {} if like else _settle(links, options)
    learnt = (learn_column(links.table, *pair, _MOST_CATEGORIES) for pair in settled.items())
    columns = like.edge_columns if like else tuple(filter(None, learnt))
    if like:
        links.note_unused({links.table.require(column.name) for column in columns}, options)
    rows = edge_rows(links, pairs, columns, options.undirected or links.table.undirected)
    found = summarised(rows, columns, nodes)
    summaries = like.summaries if like else _informative(found)
    if like is None:
        kept = [
            i
            for i, column in enumerate(columns)
            if (typed and column.categories) or _gives_any(column, summaries, links)
        ]
        columns, rows = tuple(columns[i] for i in kept), replace(rows, values=rows.values[kept])
        if summaries:
            names = listing([column.name for column in columns])
            log.warning(
                "%s: the edge column(s) %s give each node %d feature(s)",
                *(links.table.source, names, len(summaries)),
            )
    values = scaled_summaries(found, summaries, nodes)
    return EdgeFeatures(columns, summaries, values, rows, edge_roles(links, columns, settled))


def edge_rows(
    links: EdgeColumns, pairs: np.ndarray, columns: tuple[Column, ...], undirected: bool
) -> EdgeRows:
    """Without the rows that have an end of -1."""
    rows, ends = links.listed(pairs, undirected)
    values, missing = np.empty((len(columns), len(rows))), {}
    for i, column in enumerate(columns):
        number = links.table.require(column.name)
        own = (column.places if column.categories else column.values)(links.table, number)
        if gaps := int((own < 0 if column.categories else np.isnan(own)).sum()):
            missing[column.name] = gaps
        values[i] = own[rows]
    note_missing(links.table, missing, "the summaries of edge columns skip them")
    weights = links.weights()
    return EdgeRows(ends, None if weights is None else weights[rows], values, undirected)


def summarised(rows: EdgeRows, columns: tuple[Column, ...], nodes: int) -> dict[str, np.ndarray]:
    """Every summary of these columns by its name, before it is scaled."""
    if not columns:
        return {}
    ends, values = rows.mirrored()
    return {
        f"{column.name}: {name}, {direction}": summary
        for column, own in zip(columns, values, strict=True)
        for direction, owners in zip(("out", "in"), ends, strict=True)
        for name, summary in _summaries(column, own, owners, nodes)
    }


def scaled_summaries(
    found: dict[str, np.ndarray], summaries: tuple[Column, ...], nodes: int
) -> np.ndarray:
    features = np.empty((nodes, len(summaries)), np.float32)
    for i, kept in enumerate(summaries):
        features[:, i] = kept.scaled(found[kept.name])
    return features


def edge_types(rows: EdgeRows, columns: tuple[Column, ...], graph: Graph) -> np.ndarray | None:
    """A hash of the categories of each of the graph's edges, which may merge several rows."""
    if not any(categorical := [bool(column.categories) for column in columns]):
        return None
    ends, values = rows.mirrored()
    hashes = np.zeros(ends.shape[1], np.uint64)
    for places in values[categorical]:
        hashes = mix(hashes + (places + 1).astype(np.uint64))
    cells = pd.DataFrame({"edge": [graph.nodes, 1] @ ends, "hash": hashes.view(np.int64)})
    merged = cells.drop_duplicates().groupby("edge")["hash"].sum()
    return merged.reindex([graph.nodes, 1] @ graph.edges, fill_value=0).to_numpy(copy=True)


def edge_roles(
    links: EdgeColumns, columns: tuple[Column, ...], settled: dict[int, Role]
) -> list[Role]:
    source, target = links.ends
    fixed = {source: "source", target: "target", links.weight: "weight", links.graph: "graph"}
    if len(links.both_ways()):
        fixed[links.table.find(None, ["type"])] = "direction"
    return listed_roles("edges", links.table, fixed, columns, settled)


def _settle(links: EdgeColumns, options: Options) -> dict[int, Role]:
    """The roles of the columns that may give features."""
    table, declared = links.table, declared_roles(links.table, options)
    chosen = links.feature_columns(options)
    if not options.edge_features:  # a declared role beats a name such as `key`
        fixed = (*links.ends, links.weight, links.graph)
        wanted = (i for i, role in declared.items() if role in ("category", "number"))
        chosen = sorted({*chosen, *(i for i in wanted if i not in fixed)})
    links.note_unused(set(chosen), options)
    return {number: edge_role(table, number, declared.get(number)) for number in chosen}


def _summaries(
    column: Column, values: np.ndarray, owners: np.ndarray, nodes: int
) -> Iterator[tuple[str, np.ndarray]]:
    """Each has a value for each node, or NaN where the node has no such edge."""
    known = values >= 0 if column.categories else ~np.isnan(values)
    values, owners = values[known], owners[known]
    counts = np.bincount(owners, minlength=nodes)
    yield "log count", np.log1p(counts)
    for place, category in enumerate(column.categories):
        own = np.bincount(owners[values == place], minlength=nodes)
        yield f"has {category}", (own > 0).astype(np.float64)
        yield f"log count of {category}", np.log1p(own)
        yield f"share of {category}", own / np.where(counts, counts, np.nan)
    if not column.categories:
        order = np.argsort(values)  # so that the order of the rows changes no bit of a mean
        table = pd.Series(values[order]).groupby(owners[order]).agg(["mean", "min", "max"])
        yield from ((name, kept.to_numpy()) for name, kept in table.reindex(range(nodes)).items())


def _informative(found: dict[str, np.ndarray]) -> tuple[Column, ...]:
    """All but those that are constant or repeat another, as both directions may."""
    first: dict[str, str] = {}
    for name, values in found.items():
        if np.fmax.reduce(values) > np.fmin.reduce(values):
            first.setdefault(digest(np.nan_to_num(values, nan=-np.inf)), name)
    return tuple(standardised(name, found[name]) for name in first.values())


def _gives_any(column: Column, summaries: tuple[Column, ...], links: EdgeColumns) -> bool:
    if any(summary.name.startswith(f"{column.name}: ") for summary in summaries):
        return True
    log.warning("%s: left out %r, which tells no nodes apart", links.table.source, column.name)
    return False
