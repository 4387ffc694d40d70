"""Which table is predicted, and which others hold other tasks."""

import logging
from collections.abc import Mapping
from dataclasses import replace

from stillgraph.data.own.database.opening import DatabaseSchema
from stillgraph.data.own.options import LABELS, Options
from stillgraph.data.own.parts import columns_of_parts
from stillgraph.data.own.roles import NoLabels, columns_named
from stillgraph.data.own.schema_file import TableForm
from stillgraph.data.own.table import Table, listing
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)


def with_target(schema: DatabaseSchema, tables: Mapping[str, Table], options: Options) -> Options:
    """With the `table` that is predicted, and any `label` that the schema gives it."""
    target = options.table or _only_labelled(schema, tables, options)
    if target not in tables:
        raise StillgraphError(
            f"{schema.source} has no table {target!r}; give --table one of {listing(list(tables))}"
        )
    declared = schema.forms[target].having("label")
    label = Options.of({"label": options.label or declared, "problem": options.problem}).label
    return replace(options, table=target, label=label)


def without_other_tasks(
    schema: DatabaseSchema, tables: Mapping[str, Table], options: Options
) -> dict[str, Table]:
    """Another task's labels tell what followed its rows' times, so they are no history."""
    kept = {}
    for name, table in tables.items():
        form = schema.forms[name]
        apart = name != options.table and not schema.referring_columns(name)
        labelled = form.having("label") or _has_label(table, form, options)
        if apart and labelled and columns_of_parts(table, form.linking_columns):
            log.warning("%s: left out, since its labels and split are another task's", table.source)
        else:
            kept[name] = table
    return kept


def _only_labelled(schema: DatabaseSchema, tables: Mapping[str, Table], options: Options) -> str:
    forms = schema.forms
    found = [] if options.label else [name for name in tables if forms[name].having("label")]
    found = found or [name for name in tables if _has_label(tables[name], forms[name], options)]
    if len(found) > 1:
        raise StillgraphError(
            f"the tables {listing(found)} all have the labels' column; name the one to predict "
            "with --table"
        )
    if not found and options.label:
        raise StillgraphError(
            f"no table of {schema.source} has a column {options.label_names[0]!r}; correct --label"
        )
    if not found:
        raise NoLabels(f"name the column of labels under `label`, as {schema.source} has none")
    return found[0]


def _has_label(table: Table, form: TableForm, options: Options) -> bool:
    names = [part.strip() for name in options.label_names[:1] for part in (name, *name.split(","))]
    found = (column for name in names or LABELS for column in columns_named(table, name))
    return any(table.names[column] not in form.refers for column in found)
