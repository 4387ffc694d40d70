"""The role of every column of a schema's table, from the flags, the schema and its values."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import replace

from stillgraph.data.own.database.fields import field_role, learn_field
from stillgraph.data.own.database_layout import TableLayout
from stillgraph.data.own.kinds import Role, declared_roles, is_unnamed
from stillgraph.data.own.options import Options
from stillgraph.data.own.parts import columns_of_parts
from stillgraph.data.own.roles import columns_named
from stillgraph.data.own.schema_file import TableForm
from stillgraph.data.own.table import Table, listing
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)

# The roles in a schema that a field has under another name, or by its values.
_AS_FIELD = {"weight": "number", "vector": "number", "label": None, "direction": "ignore"}
_OF_GRAPHS = ("source", "target", "smiles")


def with_fields(
    own: TableLayout, table: Table, form: TableForm, options: Options, labels: Collection[int]
) -> tuple[TableLayout, list[Role]]:
    """Also gives the role of each column. `labels` are the columns that are predicted."""
    fixed = {
        table.require(column): form.columns.get(column, "reference") for column, _ in own.refers
    }
    fixed |= {} if own.key is None else {table.require(own.key): "key"}
    fixed |= {} if own.time is None else {table.require(own.time): "ignore"}
    if both := [table.names[column] for column in labels if column in fixed]:
        raise StillgraphError(
            f"{table.source}: {both[0]!r} is its key, its time or a reference, so it cannot also "
            "serve --label; copy it under another name if you need both"
        )
    fixed |= dict.fromkeys(labels, "label")
    declared = _declared(table, form, options)
    # A label that is not the one predicted is known no earlier than that one.
    outcomes = {column for name in options.outcomes for column in columns_named(table, name)}
    outcomes |= {i for name in [*form.outcomes, *form.having("label")] for i in _named(table, name)}
    parts = columns_of_parts(table, [table.names[column] for column in fixed])

    roles = [Role(table.names[column], role) for column, role in fixed.items()]
    fields = []
    for column, name in enumerate(table.names):
        if column in fixed or is_unnamed(name):
            continue
        if column in parts and declared.get(column) != "ignore":
            role = Role(name, "ignore", reason="it marks a split")
        else:
            role = field_role(table, column, declared.get(column))
        if role.role != "ignore":
            fields.append(learn_field(table, table.require(name), role.role, column in outcomes))
        roles.append(replace(role, role="weight") if form.columns.get(name) == "weight" else role)
    _note_left_out(table, roles)
    return replace(own, fields=tuple(fields)), [replace(role, table=own.name) for role in roles]


def check_flagged(tables: Mapping[str, Table], options: Options) -> None:
    """A flag that lists columns reaches every table, and some table must have each of them."""
    for name in [*(name for name, _ in options.declared), *options.outcomes]:
        if not any(columns_named(table, name) for table in tables.values()):
            raise StillgraphError(
                f"none of the tables {listing(list(tables))} has a column {name!r}; correct it"
            )


def _declared(table: Table, form: TableForm, options: Options) -> dict[int, str | None]:
    """A flag beats the schema."""
    roles: dict[int, str | None] = {table.require(name): "category" for name in form.refers}
    for name, role in form.columns.items():
        if role in _OF_GRAPHS and name not in form.refers:
            raise StillgraphError(
                f"{table.source}: among tables that refer to each other, {name!r} cannot be the "
                f"{role}; name it under `refers`, or give it another role"
            )
        if name not in form.refers:
            roles |= dict.fromkeys(_named(table, name), _AS_FIELD.get(role, role))
    roles |= {column: "ignore" for name in form.ignore for column in _named(table, name)}
    return roles | declared_roles(table, options)


def _named(table: Table, name: str) -> list[int]:
    return columns_named(table, name) or [table.require(name)]


def _note_left_out(table: Table, roles: list[Role]) -> None:
    names: dict[str, list[str]] = {}
    for role in roles:
        if role.reason:
            names.setdefault(role.reason, []).append(role.column)
    if names:
        notes = "; ".join(f"{listing(own)} ({reason})" for reason, own in names.items())
        log.warning("%s: left out %s", table.source, notes)
