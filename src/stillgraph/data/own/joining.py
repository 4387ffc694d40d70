"""Tables of nodes: whether one has a header, which column holds its ids, and joining several."""

import logging
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from stillgraph.data.own.options import NODE_IDS, Options
from stillgraph.data.own.roles import graph_column, id_column
from stillgraph.data.own.spelling import meaning, respelt
from stillgraph.data.own.table import Table, listing, picked
from stillgraph.data.own.table import key as key_of
from stillgraph.errors import StillgraphError

log = logging.getLogger(__name__)


def with_header_settled(table: Table, used: Collection[str]) -> Table:
    """A first row with no known name is data if it looks like the rows below it.

    `used` holds the `meaning` of each id that the other files refer to.
    """
    if table.header_line is None:
        return table
    whole, names = table.with_header_as_row(), table.names
    numeric = [i for i in range(len(names)) if len(table) and table.floats(i) is not None]
    numbering = names[1:] in ([str(i + start) for i in range(len(names) - 1)] for start in (0, 1))
    if any(whole.floats(i) is None for i in numeric) or names[0] == "":
        return table  # a name stands above numbers
    ids = set(map(meaning, table.texts(0)))
    if meaning(names[0]) in ids:
        return table  # as when pandas numbers the columns
    alike = 0 in numeric and not (numbering and len(names) > 2)
    repeats = len(names) > 1 and len(names) - 1 not in numeric and names[-1] in table.texts(-1)
    if meaning(names[0]) in used or alike or repeats:
        log.warning("%s has no header, so its columns are 'column 1' and so on", table.source)
        return whole
    return table


def fitting_id_column(nodes: Table, options: Options, ends: np.ndarray) -> int | None:
    """The guessed column of ids, unless it is another that has every id in the edges' `ends`.

    None if the table has no such column, and the edges refer to its rows by their numbers.
    """
    guess = id_column(nodes, options)
    if options.id is not None or not len(ends):
        return guess
    # A saved row index has no name, and may fit the edges by chance.
    index = not nodes.names[guess] or nodes.names[guess].startswith("Unnamed: ")
    if not index and _holds(nodes, guess, ends):
        return guess
    labels = {nodes.find(None, [key_of(name)]) for name in options.label_names}
    others = [i for i in range(len(nodes.names)) if i != guess and i not in labels]
    if (
        other := next((i for i in others if _holds(nodes, i, ends, unique=True)), None)
    ) is not None:
        return other
    # A frame's default index is no column. A first column of repeats or of fractions holds no ids.
    numbers, guessed = nodes.floats(guess), nodes.find(None, NODE_IDS) is None
    fractions = numbers is not None and (np.nan_to_num(numbers) % 1).any()
    no_ids = guessed and (fractions or len(nodes.distinct(guess)[0]) < len(nodes) / 2)
    by_row = no_ids and set(map(meaning, ends)) <= set(map(str, range(len(nodes))))
    return None if by_row and graph_column(nodes, options) is None else guess


def joined(tables: list[Table], first_id: int, options: Options) -> Table:
    """A row for each id that any table has, in order of appearance."""
    if len(tables) == 1:
        return tables[0]
    scoped = all(graph_column(table, options) is not None for table in tables)
    keys: list[pd.Index] = []
    names, parts = list[str](), []
    for table in tables:
        named = table.find(None, [key_of(tables[0].names[first_id])]) if not table.bare else None
        own = first_id if not keys else id_column(table, replace(options, id=None))
        own = named if keys and named is not None else own
        roles = [own, *([graph_column(table, options) or 0] if scoped else [])]
        key = table.texts(own) if not keys else respelt(table.texts(own), tables[0].texts(first_id))
        key = table.texts(roles[1]) + "\x1f" + key if scoped else key
        if (repeated := pd.Index(key).duplicated()).any():
            cause = f"the id {table.texts(own)[repeated.argmax()]!r} is repeated; give it one row"
            raise table.error(repeated.argmax(), cause)
        if keys and not keys[0].isin(key).any():
            raise StillgraphError(
                f"{table.source} and {tables[0].source} share no id; start each with the same ids, "
                "in a column named id"
            )
        numbers = [i for i in range(len(table.names)) if not keys or i not in roles]
        keys.append(pd.Index(key, object))
        parts += [(len(keys) - 1, table.columns[i]) for i in numbers]
        names += [
            f"column {len(names) + k}" if table.bare else table.names[i]
            for k, i in enumerate(numbers, 1)
        ]
    if repeats := [name for name in dict.fromkeys(names) if name and names.count(name) > 1]:
        raise StillgraphError(
            f"several node tables have the column(s) {listing(repeats)}; keep one"
        )
    every = keys[0].append(keys[1:]).unique()
    rows = [key.get_indexer(every) for key in keys]
    columns = [picked(cells, rows[number]) for number, cells in parts]
    split = [key.rpartition("\x1f") for key in every]
    columns[first_id] = ids = np.array([key[2] for key in split], object)
    if scoped:
        columns[graph_column(tables[0], options) or 0] = np.array([key[0] for key in split], object)
    return Table(
        " and ".join(table.source for table in tables),
        names,
        columns,
        ids,
        any(table.decimal_comma for table in tables),
        bare=tables[-1].bare,
        categorical=frozenset().union(*(table.categorical for table in tables)),
    )


def _holds(table: Table, column: int, ids: np.ndarray, unique: bool = False) -> bool:
    numbers = table.floats(column)
    if unique and numbers is not None and (numbers != numbers.round()).any():
        return False
    try:
        texts = table.texts(column)
    except StillgraphError:
        return False
    known = set(texts)
    return (not unique or len(known) == len(texts)) and known.issuperset(respelt(ids, known))
