"""From a schema to a labelled database, for a fit or in the way of an earlier one."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from stillgraph.data.dataset import Dataset
from stillgraph.data.own.database.columns import check_flagged, with_fields
from stillgraph.data.own.database.entities import read_entities
from stillgraph.data.own.database.implied import with_implied_tables
from stillgraph.data.own.database.opening import DatabaseSchema
from stillgraph.data.own.database.structure import check_backdated, check_undated, learn_structure
from stillgraph.data.own.database.target import with_target, without_other_tasks
from stillgraph.data.own.database.timing import (
    at_resolution,
    note_rest_of_day,
    with_resolution,
    with_units,
)
from stillgraph.data.own.database_layout import ROW, DatabaseLayout
from stillgraph.data.own.durations import duration, horizon_of
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.kinds import Role
from stillgraph.data.own.options import LABELS, Options
from stillgraph.data.own.parts import SplitBy, dividing_columns, with_default_columns
from stillgraph.data.own.roles import NoLabels, label_columns
from stillgraph.data.own.table import Table, listing
from stillgraph.data.own.targets import read_outputs
from stillgraph.data.own.vectors import with_vectors_spread
from stillgraph.errors import StillgraphError
from stillgraph.graph.database import Database, Entities
from stillgraph.tasks import TASKS

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DatabaseReading:
    dataset: Dataset  # its `whole` is the database
    encoding: Encoding
    table: Table  # the one that is predicted
    by: SplitBy  # with the columns that were found by default


def read_database(
    schema: DatabaseSchema, options: Options, by: SplitBy, to_fit: bool
) -> DatabaseReading:
    tables = {name: schema.open(name, options) for name in schema.forms}
    options = with_target(schema, tables, options)
    tables, target = without_other_tasks(schema, tables, options), str(options.table)
    tables = {name: _spread(schema, name, table, options) for name, table in tables.items()}
    check_flagged(tables, options)
    table = tables[target]
    if not len(table):
        raise StillgraphError(f"{table.source} has no rows; give one for each thing to predict")
    columns = label_columns(table, options, None)
    if not columns:
        raise NoLabels(
            f"name the column of labels under `label`; {table.source} has {listing(table.names)}"
        )
    label = tuple(table.names[column] for column in columns)
    options = replace(options, label=label if label[1:] else label[0])
    by = _with_default_columns(schema, tables, options, by)
    if by.column is not None and by.kind != "time":
        options = options.ignoring(dividing_columns(table, table.names[table.require(by.column)]))

    layout, roles = _learn_layout(schema, tables, options, by.time_column, columns)
    entities = read_entities(tables, layout)
    check_backdated(schema, tables, layout, entities)
    layout = with_resolution(layout, entities)
    names, labels = read_outputs(table, columns, options, None, to_fit)
    outputs = () if options.problem == "classification" else tuple(names)
    encoding = Encoding(
        ROW,
        options,
        columns=(),
        weighted=any(role.role == "weight" for role in roles),
        names=outputs,
        ends=tuple(role.column for role in roles if role.role in ("source", "target")),
        roles=tuple(roles),
        classes=() if outputs else tuple(names),
        database=layout,
    )
    dataset = _labelled(entities, labels, encoding, layout)
    note_rest_of_day(cast(Database, dataset.whole))
    return DatabaseReading(dataset, encoding, table, by)


def read_database_like(schema: DatabaseSchema, like: Encoding) -> DatabaseReading:
    """Only the schema's files count. The roles of their columns are those of the earlier fit."""
    if (layout := like.database) is None or layout.of_edge_files != schema.of_edge_files:
        raise StillgraphError(
            f"the model was not fitted on tables like those of {schema.source}; give it the kind "
            "of files that it was fitted on"
        )
    tables = spread_like(schema.open_like(layout, like.options), layout, like.options)
    table = tables[layout.target]
    labels = labels_like(table, like, like.classes or like.names)
    entities = read_entities(tables, layout)
    return DatabaseReading(_labelled(entities, labels, like, layout), like, table, SplitBy())


def spread_like(
    tables: Mapping[str, Table], layout: DatabaseLayout, options: Options
) -> dict[str, Table]:
    """With only those vectors spread whose entries are fields or labels."""
    spread = {}
    for name, table in tables.items():
        used = [*layout.table(name).single_columns, *options.label_names]
        vectors = {column.rpartition(" ")[0] for column in used}
        spread[name] = with_vectors_spread(table, set(table.names) - vectors)
    return spread


def labels_like(table: Table, like: Encoding, names: Sequence[str]) -> np.ndarray:
    """In the order of these classes or outputs. The table need not have any."""
    classes = like.options.problem == "classification"
    if not (columns := label_columns(table, like.options, like)):
        return np.full(len(table), -1) if classes else np.full((len(table), len(names)), np.nan)
    found, labels = read_outputs(table, columns, like.options, tuple(names), to_fit=False)
    if not classes:
        return labels
    if new := [name for name in found if name not in names]:
        log.warning("%s: the model does not know the class(es) %s", table.source, listing(new))
    return np.r_[pd.Index(names, object).get_indexer(pd.Index(found, object)), -1][labels]


def _spread(schema: DatabaseSchema, name: str, table: Table, options: Options) -> Table:
    form = schema.forms[name]
    kept = [*form.linking_columns, *form.ignore, *schema.referring_columns(name)]
    kept += [column for column, role in options.declared if role != "number"]
    kept += [column for role in ("category", "tags", "text") for column in form.having(role)]
    if options.problem != "regression":  # such a cell may list a row's labels by number
        kept += options.label_names or LABELS
    return with_vectors_spread(table, kept)


def _with_default_columns(
    schema: DatabaseSchema, tables: Mapping[str, Table], options: Options, by: SplitBy
) -> SplitBy:
    target = str(options.table)
    form, own = schema.forms[target], learn_structure(schema, tables, options, None).table(target)
    taken = [*form.linking_columns, *form.columns, *form.outcomes, *options.outcomes, own.key or ""]
    taken += [*options.label_names, *(name for name, role in options.declared if role != "ignore")]
    timed = own.is_dated or form.time is not None
    return with_default_columns(tables[target], by, taken, [*form.ignore, *options.ignore], timed)


def _learn_layout(
    schema: DatabaseSchema,
    tables: Mapping[str, Table],
    options: Options,
    time: str | None,
    labels: list[int],
) -> tuple[DatabaseLayout, list[Role]]:
    layout = with_units(learn_structure(schema, tables, options, time), tables)
    check_undated(schema, tables, layout)
    layout = with_implied_tables(layout, schema, tables, options)
    if not layout.table(layout.target).is_dated:
        options.refuse_durations()
    learnt, roles = [], []
    for own in layout.tables:
        predicted = labels if own.name == layout.target else []
        full, found = with_fields(own, tables[own.name], schema.forms[own.name], options, predicted)
        learnt.append(full)
        roles += found
    return replace(layout, tables=tuple(learnt)), roles


def _labelled(
    entities: Mapping[str, Entities], labels: np.ndarray, encoding: Encoding, layout: DatabaseLayout
) -> Dataset:
    options, names = encoding.options, encoding.classes or encoding.names
    per_day = 1 if layout.dates else None
    database = Database.of(
        at_resolution(entities, layout),
        layout.target,
        labels=TASKS[options.problem](len(names)).targets(labels),
        label_names=names,
        dates=layout.dates,
        delay=duration("--delay", options.delay, per_day),
        horizon=horizon_of(options.horizon, per_day),
    )
    return Dataset(database, labels, None, options.problem, names)
