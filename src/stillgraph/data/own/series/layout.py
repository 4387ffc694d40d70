"""Which columns of a table of series hold what."""

import logging
from dataclasses import dataclass, field, replace

import numpy as np

from stillgraph.data.own.encoding import Encoding, columns_for
from stillgraph.data.own.kinds import Role, feature_roles, is_unnamed
from stillgraph.data.own.numbers import is_numeric
from stillgraph.data.own.options import NODE_IDS, Options
from stillgraph.data.own.table import Table, is_run, key, keys, listing
from stillgraph.data.own.times import date_columns, time_columns
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.clock import Clock
from stillgraph.graph.series import SERIES

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SeriesLayout:
    """With an `Encoding`, all that reading a later table like the first takes.

    The encoding's labels are the channels, and a wide table has none. Its columns are the static
    ones. A long table with no column of ids is one node's.
    """

    time: str
    clock: Clock = field(default_factory=Clock)
    horizon: int = 1
    covariates: tuple[str, ...] = ()
    edge_time: str | None = None

    @classmethod
    def from_json(cls, stored: Json) -> "SeriesLayout":
        own: Json = {"clock": Clock(**stored["clock"]), "covariates": tuple(stored["covariates"])}
        return cls(**stored | own)


def time_column(table: Table, given: str | None, options: Options) -> int:
    if given is not None:
        return table.require(given)
    others = {key(name) for name in (options.id or "id", *options.label_names, *options.ignore)}
    for found in (date_columns(table), time_columns(table)):
        if len(free := [i for i in found if not keys(table.names[i]) & others]) == 1:
            return free[0]
    raise StillgraphError(
        f"{table.source}: cannot tell which of {listing(table.names)} holds the times; name it "
        "with --time-column"
    )


def with_id_column(table: Table, options: Options, taken: set[int]) -> Options:
    """For a long table whose times repeat."""
    found = table.find(options.id, NODE_IDS)
    if found is None:
        free = _free_columns(table, options, taken)
        found = next((i for i in free if not table.is_plain(i)), free[0] if free else None)
        if found is None:
            return options
        log.warning("%s: took the column %r for the node ids", table.source, table.names[found])
    return replace(options, id=table.names[found])


def node_columns(table: Table, options: Options, taken: set[int]) -> list[int]:
    """Those of a wide table."""
    found = _free_columns(table, options, taken)
    if worded := [table.names[i] for i in found if not is_numeric(table, i)]:
        raise StillgraphError(
            f"{table.source}: with no --label each column is a node's series, but {worded[0]!r} "
            "holds no numbers; name the values of a long table with --label, or use --ignore"
        )
    if not found:
        raise StillgraphError(f"{table.source} has only times; add a column for each node")
    for column in found:
        table.require(table.names[column])  # two of one name are refused
    return found


def _free_columns(table: Table, options: Options, taken: set[int]) -> list[int]:
    ignored = set(map(key, options.ignore))
    return [
        column
        for column, name in enumerate(table.names)
        if column not in taken and not keys(name) & ignored
        if not is_unnamed(name) and not (name == "index" and is_run(table, column))
    ]


def long_encoding(
    table: Table, options: Options, taken: set[int], nodes: np.ndarray
) -> tuple[Encoding, tuple[str, ...]]:
    """With the names of the covariates: the columns of numbers that change within a node."""
    static, covariates, roles = {}, [], []
    for column, role in feature_roles(table, taken, options).items():
        if role.role != "ignore" and not changes_within(table, column, nodes).any():
            static[column] = role
        elif role.role in ("number", "boolean"):
            covariates.append(role.column)
        else:
            reason = role.reason if role.role == "ignore" else "it changes, and holds no numbers"
            role = Role(role.column, "ignore", reason=reason)
            if reason:
                log.warning("%s: left out %r, since %s", table.source, role.column, reason)
        roles.append(role)
    columns = columns_for(
        static_table(table, list(static), nodes), dict(enumerate(static.values()))
    )
    names = options.label_names
    return Encoding(SERIES, options, columns, False, names, roles=tuple(roles)), tuple(covariates)


def changes_within(table: Table, column: int, nodes: np.ndarray) -> np.ndarray:
    """Whether each row has another value than the first that its node has. Blanks do not count."""
    values, codes = table.distinct(column)
    return (values != "")[codes] & (codes != codes[_first_rows(table, column, nodes)][nodes])


def static_table(table: Table, columns: list[int], nodes: np.ndarray) -> Table:
    """A row for each node, with its first value in each of these columns."""
    cells = [table.texts(i)[_first_rows(table, i, nodes)] for i in columns]
    names = [table.names[i] for i in columns]
    cells = cells or [np.arange(nodes.max() + 1)]
    return Table(table.source, names or [""], cells, decimal_comma=table.decimal_comma)


def _first_rows(table: Table, column: int, nodes: np.ndarray) -> np.ndarray:
    values, codes = table.distinct(column)
    order = np.argsort((values == "")[codes], kind="stable")
    return order[np.unique(nodes[order], return_index=True)[1]]
