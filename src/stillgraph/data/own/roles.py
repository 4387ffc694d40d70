"""Which columns of the node and graph tables hold ids, labels and features."""

import logging
import re
from dataclasses import dataclass, replace

import numpy as np

from stillgraph.data.own.encoding import Column, Encoding, columns_for
from stillgraph.data.own.kinds import Role, feature_roles, is_unnamed
from stillgraph.data.own.layout import Expected
from stillgraph.data.own.options import GRAPH_IDS, LABELS, NODE_IDS, Options
from stillgraph.data.own.table import Table, Tables, key, keys, listing
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)


class NoLabels(StillgraphError):
    """No column is declared or named as the labels."""


@dataclass(frozen=True)
class Roles:
    id: int
    graph: int | None  # in the node table, for a graph task
    label: tuple[Table, list[int]] | None
    features: tuple[Column, ...]
    options: Options  # with what was guessed, so that later files need no guessing
    settled: dict[int, Role]  # of the node table's other columns


def expected_nodes(options: Options) -> Expected:
    given = [name for name in (options.id, *options.label_names, options.graph_id) if name]
    names = {*NODE_IDS, *GRAPH_IDS, "label", *map(key, given)}
    bare = bool(re.fullmatch(r"column \d+", options.id or ""))  # only such a table has that name
    return Expected(lambda row: any(keys(cell.strip()) & names for cell in row), lambda _: bare)


def assign_roles(tables: Tables, task: str, options: Options, like: Encoding | None) -> Roles:
    nodes, graph = tables.nodes, None
    options = replace(options, id=tables.id or options.id)
    if task == "graph" and (graph := graph_column(nodes, options)) is None:
        raise StillgraphError(
            f"{nodes.source} has no column {options.graph_id or 'graph_id'!r} to say which graph "
            f"each node is in; name one of {listing(nodes.names)} under `graph_id`"
        )
    label, labelled = None, nodes if task == "node" else tables.graphs
    if labelled is not None and (found := label_columns(labelled, options, like)):
        names = tuple(labelled.names[column] for column in found)
        label, options = (labelled, found), replace(options, label=names if names[1:] else names[0])
    own, taken = id_column(nodes, options), {graph, *(label[1] if label and task == "node" else ())}
    if own in taken:
        raise StillgraphError(f"{nodes.source} has no column of node ids; add one named id")
    if nodes.find(options.id, NODE_IDS) is None:
        log.warning("%s: took the column %r for the node ids", nodes.source, nodes.names[own])
        options = replace(options, id=nodes.names[own] or None)

    used = {number for number in (own, *taken) if number is not None}
    if like is None:
        _check_declared(tables, options)
        settled = feature_roles(nodes, used, options)
        features, owner = columns_for(nodes, settled), graph_column(nodes, options)
        if owner is not None and any(column.name == nodes.names[owner] for column in features):
            log.warning(
                "%s: %r is a feature of the nodes of one graph; to predict whole graphs, give a "
                "table of their labels under `graphs`",
                *(nodes.source, nodes.names[owner]),
            )
        return Roles(own, graph, label, features, options, settled)
    note_unused(nodes, used | {nodes.require(column.name) for column in like.columns}, options)
    return Roles(own, graph, label, like.columns, options, {})


def id_column(nodes: Table, options: Options) -> int:
    found = nodes.find(options.id, NODE_IDS)
    second = graph_column(nodes, options) == 0 and len(nodes.names) > 1
    return int(second) if found is None else found


def graph_column(table: Table, options: Options) -> int | None:
    return table.find(None, [key(options.graph_id)] if options.graph_id else GRAPH_IDS)


def note_unused(table: Table, used: set[int], options: Options) -> None:
    ignored = set(map(key, options.ignore))
    others = [name for i, name in enumerate(table.names) if i not in used and not is_unnamed(name)]
    if names := [name for name in others if not keys(name) & ignored]:
        log.warning("%s: the column(s) %s are not used", table.source, listing(names))


def label_columns(table: Table, options: Options, like: Encoding | None) -> list[int]:
    if like:  # later files need no labels
        found = [table.find(None, [key(name)]) for name in options.label_names]
        return [] if None in found else [table.require(name) for name in options.label_names]
    usual = LABELS if table.find(None, ["x"]) is not None else (*LABELS, "y")  # or a coordinate
    if options.problem == "classification":
        column = table.find(next(iter(options.label_names), None), usual)
        if column is None:
            return _last_column(table, options)
        other = table.find(None, usual[1:])
        if not options.label_names and other is not None and _holds_names(table, column, other):
            log.warning("%s: took %r for the labels", table.source, table.names[other])
            return [other]  # as in Gephi and yEd, whose labels are display names
        other = table.find(None, ["class"]) if "class" not in map(key, options.ignore) else None
        if not options.label_names and other is not None and other != column:
            raise StillgraphError(
                f"{table.source}: both {table.names[column]!r} and {table.names[other]!r} may hold "
                "the labels; name one with --label, and if the other gives it away, with --ignore"
            )
        return [column]
    if not options.label_names:
        named = next(filter(None, (columns_named(table, name) for name in usual)), None)
        return named or _last_column(table, options)
    columns = []
    for name in options.label_names:
        columns += columns_named(table, name) or [table.require(n.strip()) for n in name.split(",")]
    return list(dict.fromkeys(columns))


def _holds_names(table: Table, column: int, other: int) -> bool:
    """Whether every row has a value of its own in `column`, though not in `other`."""
    return len(table.distinct(column)[0]) == len(table) > len(table.distinct(other)[0])


def _last_column(table: Table, options: Options) -> list[int]:
    """With no header, the label comes last. Fractions are no classes, so they stay features."""
    values = table.floats(len(table.names) - 1)
    fractions = values is not None and bool((np.nan_to_num(values) % 1).any())
    if not table.bare or len(table.names) < 2 or (fractions and options.problem != "regression"):
        return []
    log.warning("%s: took the last column for the labels", table.source)
    return [len(table.names) - 1]


def columns_named(table: Table, name: str) -> list[int]:
    """The column of that name, or else the parts of such a vector: `y 0`, `y 1` and so on."""
    if table.find(None, [key(name)]) is not None:
        return [table.require(name)]
    part = re.compile(rf"{re.escape(name)} \d+")
    return [number for number, found in enumerate(table.names) if part.fullmatch(found)]


def _check_declared(tables: Tables, options: Options) -> None:
    others = [table for table in (tables.edges, tables.graphs) if table is not None]
    for name, role in options.declared:
        elsewhere = any(table.find(None, [key(name)]) is not None for table in others)
        if not elsewhere or role in ("text", "tags"):
            tables.nodes.require(name)


def listed_roles(
    part: str,
    table: Table,
    fixed: dict[int | None, str],
    features: tuple[Column, ...],
    settled: dict[int, Role],
) -> list[Role]:
    """The role of every named column of a table, with those that are `fixed` first."""
    roles = [Role(table.names[i], role, part) for i, role in fixed.items() if i is not None]
    used = {column.name: column.role for column in features}
    for number, name in enumerate(table.names):
        if number not in fixed:
            reason = settled[number].reason if number in settled else ""
            roles.append(Role(name, used.get(name, "ignore"), part, reason))
    return [role for role in roles if not is_unnamed(role.column)]
