"""From a database's files and the user's flags to the tables of its schema."""

from pathlib import Path

from stillgraph.data.own.database.columns import check_flagged
from stillgraph.data.own.database.implied import implying_columns
from stillgraph.data.own.database.opening import DatabaseSchema
from stillgraph.data.own.database.target import with_target
from stillgraph.data.own.kinds import declared_roles, seldom_repeats
from stillgraph.data.own.options import Options
from stillgraph.data.own.parts import SplitBy
from stillgraph.data.own.proposing import names
from stillgraph.data.own.proposing.constraints import take_constraints
from stillgraph.data.own.proposing.dating import NO_TIME, propose_times
from stillgraph.data.own.proposing.draft import Draft
from stillgraph.data.own.proposing.files import open_drafts
from stillgraph.data.own.proposing.keys import propose_keys
from stillgraph.data.own.proposing.references import propose_references
from stillgraph.data.own.roles import NoLabels, columns_named, label_columns
from stillgraph.data.own.schema_file import TableForm
from stillgraph.data.own.sqlite import is_sqlite
from stillgraph.data.own.table import listing
from stillgraph.errors import StillgraphError


def propose(files: list[Path], options: Options, by: SplitBy) -> list[Draft]:
    """A flag beats a declared constraint, and that beats a guess."""
    drafts = open_drafts(files, options.encoding)
    _take_flags(drafts, options, by)
    for file in filter(is_sqlite, files):
        take_constraints([draft for draft in drafts if draft.file == file])
    propose_keys(drafts)
    propose_references(drafts)
    propose_times(drafts)
    tables = {draft.name: draft.table for draft in drafts}
    implying = implying_columns(tables, {draft.name: draft.free_columns() for draft in drafts})
    for draft in drafts:
        _mark_other_ids(draft, [column for name, column in implying if name == draft.name])
    return drafts


def _take_flags(drafts: list[Draft], options: Options, by: SplitBy) -> None:
    check_flagged({draft.name: draft.table for draft in drafts}, options)
    for draft in drafts:
        table = draft.table
        for column, role in declared_roles(table, options).items():
            if role == "ignore":
                draft.ignore.append(table.names[column])
            else:
                draft.columns[table.names[column]] = role
        draft.outcomes = [
            table.names[column]
            for name in options.outcomes
            for column in columns_named(table, name)
        ]
    if options.table or options.label or options.id or by.column or by.time_column:
        _take_flags_of_target(_target(drafts, options), options, by)


def _target(drafts: list[Draft], options: Options) -> Draft:
    forms = {draft.name: TableForm(file=draft.table) for draft in drafts}
    tables = {draft.name: draft.table for draft in drafts}
    try:
        name = with_target(DatabaseSchema("the database", forms), tables, options).table
    except NoLabels:
        raise StillgraphError(
            "the flags name columns of the table to predict; name it with --table"
        ) from None
    return next(draft for draft in drafts if draft.name == name)


def _take_flags_of_target(draft: Draft, options: Options, by: SplitBy) -> None:
    table = draft.table
    for column in label_columns(table, options, None):
        draft.columns[table.names[column]] = "label"
    if options.id:
        draft.key = table.names[table.require(options.id)]
    if time := by.time_column:
        draft.time = NO_TIME if table.is_none(time) else table.names[table.require(time)]
    for name in filter(None, [by.split_column, by.group_column]):
        table.require(name)


def _mark_other_ids(draft: Draft, implying: list[str]) -> None:
    """An id that refers to no table is no quantity, even if it is written as a number."""
    if implying:
        draft.comments.append(f"Each value of {listing(implying)} gets a history of its own.")
    free = [name for name in draft.free_columns() if name not in implying]
    unsettled = [name for name in draft.outcomes if name not in draft.columns]
    for name in filter(names.is_like_an_id, [*free, *unsettled]):
        column = draft.table.require(name)
        if not draft.table.is_plain(column) or draft.ids(name).isna().all():
            continue
        if draft.is_unique(name) or seldom_repeats(draft.table, column):
            draft.ignore.append(name)
        else:
            draft.columns[name] = "category"
