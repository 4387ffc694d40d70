"""From a node table's columns to features, in a way that can be stored and repeated."""

import logging
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from stillgraph.data.own.database_layout import DatabaseLayout
from stillgraph.data.own.kinds import Role, booleans
from stillgraph.data.own.link_layout import LinkLayout
from stillgraph.data.own.numbers import days, numbers
from stillgraph.data.own.options import Options
from stillgraph.data.own.spelling import as_categories, one_spelling
from stillgraph.data.own.table import (
    Table,
    check_cells,
    is_numbers,
    key,
    listing,
    natural,
    note_lookalikes,
)
from stillgraph.data.own.tags import tag_flags, tag_sets
from stillgraph.data.own.words import tf_idf, vocabulary
from stillgraph.files import Json
from stillgraph.graph.structure import Graph
from stillgraph.resources import require_memory

log = logging.getLogger(__name__)

MOST_CATEGORIES = 1000
_FEW_ROWS = 100
_REMEDY = "correct it, or name the column under `categorical` (--categorical) or `ignore`"
_SPARSE = ("words", "tags")  # the kinds of column that come last
_ROLES = {"words": "text", "tags": "tags", "dates": "date", "boolean": "boolean"}  # by the kind


@dataclass(frozen=True)
class Column:
    """One-hot over `categories`, or with none, (value or `fill` - `shift`) / `scale`.

    A column of the kind `words` is TF-IDF over its `categories`, with these `weights`. One of
    the kind `tags` has a 1 for each of the `categories` that a row lists.
    """

    name: str
    categories: tuple[str, ...] = ()
    fill: float = 0.0
    shift: float = 0.0
    scale: float = 1.0
    # `rounded` numbers become float32 as they are read. That would blur `exact` ones, such as
    # timestamps, which are centred first. `dates` count in days.
    kind: str = "rounded"
    weights: tuple[float, ...] = ()
    any_script: bool = field(default=False, repr=False)  # whether `words_of` found its words

    @classmethod
    def from_json(cls, stored: Json) -> "Column":
        column = cls(**stored)
        return replace(column, categories=tuple(column.categories), weights=tuple(column.weights))

    @property
    def width(self) -> int:
        return len(self.categories) or 1

    @property
    def role(self) -> str:
        return _ROLES.get(self.kind, "category" if self.categories else "number")

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return (np.where(np.isnan(values), self.fill, values) - self.shift) / self.scale

    def places(self, table: Table, number: int) -> np.ndarray:
        """Each row's place among the categories, or -1."""
        values, codes = table.distinct(number)
        places = {category: i for i, category in enumerate(self.categories)}
        found = np.array([places.get(value, -1) for value in as_categories(values, places)], int)
        unknown, filled = ((found < 0) & (values != ""))[codes], (values != "")[codes]
        if 2 * unknown.sum() > filled.sum():
            log.warning(
                "%s: most values of %r are unknown to the model, such as %r",
                *(table.source, self.name, values[codes[unknown.argmax()]]),
            )
        return found[codes]

    def values(self, table: Table, number: int) -> np.ndarray:
        if self.kind == "dates":
            return days(table, number)
        if (flags := booleans(table, number, alone=True)) is not None:
            return flags
        dtype = np.float64 if self.kind == "exact" else np.float32
        return numbers(table, number, dtype=dtype).astype(np.float64)


@dataclass(frozen=True, repr=False)
class Encoding:
    """All that reading a second graph like the first takes."""

    task: str
    options: Options
    columns: tuple[Column, ...]
    weighted: bool
    names: tuple[str, ...] = ()  # of the outputs of a regression or multilabel problem
    edge_columns: tuple[Column, ...] = ()  # those of the edge table that are summarised
    summaries: tuple[Column, ...] = ()  # the features that they give each node
    ends: tuple[str, ...] = field(default=(), compare=False)  # the source's and target's columns
    roles: tuple[Role, ...] = field(default=(), compare=False)  # of every column of the tables
    classes: tuple[str, ...] = field(default=(), compare=False)  # as the fitted table spelt them
    database: DatabaseLayout | None = None  # if the task is "row"; it stands in for the columns
    times: tuple[str, ...] = ()  # the columns that date whole graphs and their edges
    links: LinkLayout | None = None  # if the task is "link"

    def __repr__(self) -> str:
        if self.database is not None:
            return f"Encoding({len(self.database.tables)} tables)"
        return f"Encoding({len(self.columns)} columns)"

    @classmethod
    def from_json(cls, stored: Json) -> "Encoding":
        columns, edge_columns, summaries = (
            tuple(map(Column.from_json, stored.get(name, ())))
            for name in ("columns", "edge_columns", "summaries")
        )
        options, names = Options.of(stored["options"]), tuple(stored.get("names", ()))
        layout = stored.get("database")
        of_edges = (edge_columns, summaries, tuple(stored.get("ends", ())))
        return cls(
            *(stored["task"], options, columns, stored["weighted"], names, *of_edges),
            roles=tuple(Role(**role) for role in stored.get("roles", ())),
            classes=tuple(stored.get("classes", ())),
            database=DatabaseLayout.from_json(layout) if layout else None,
            times=tuple(stored.get("times", ())),
            links=LinkLayout.from_json(stored["links"]) if stored.get("links") else None,
        )

    def for_text_in(self, encoding: str | None) -> "Encoding":
        """For later files that may be saved in another encoding than the fitted ones."""
        return replace(self, options=replace(self.options, encoding=encoding or Options.encoding))

    def gives_the_features_of(self, other: "Encoding") -> bool:
        return self is other or self._essence == other._essence

    @cached_property
    def _essence(self) -> str:
        """Kept, since each of many graphs is compared."""
        columns = (*self.columns, *self.edge_columns, *self.summaries)
        alike = (replace(column, name=key(column.name)) for column in columns)
        return repr((self.weighted, self.options.undirected, self.database, *alike))

    @cached_property
    def without_text_or_edge_columns(self) -> "Encoding":
        """What the first release made of the same tables."""
        plain = tuple(column for column in self.columns if column.kind not in _SPARSE)
        return replace(self, columns=plain, edge_columns=(), summaries=())

    def columns_of_side(self, side: int) -> tuple[Column, ...]:
        """Where sources and targets have tables of their own, one side's, by their names."""
        prefix = f"{side}:"
        own = (column for column in self.columns if column.name.startswith(prefix))
        return tuple(replace(column, name=column.name.removeprefix(prefix)) for column in own)

    def of_node_columns(self, graph: Graph) -> Graph:
        """The graph with only the features of these `columns`, which are its leading ones."""
        if not self.columns:
            return graph.with_features(np.ones((graph.nodes, 1), np.float32))
        return graph.with_features(graph.x[:, : sum(c.width for c in self.columns)].copy())


def columns_for(table: Table, roles: dict[int, Role]) -> tuple[Column, ...]:
    """A `Column` for each of these that can serve as a feature."""
    columns = (learn_column(table, number, role) for number, role in roles.items())
    return tuple(sorted(filter(None, columns), key=lambda column: column.kind in _SPARSE))


def learn_column(
    table: Table, number: int, role: Role, most: int = MOST_CATEGORIES
) -> Column | None:
    """None if it is no feature. It has at most `most` categories."""
    name = table.names[number]
    if role.role == "ignore":
        return _left_out(table, name, role.reason) if role.reason else None
    table.require(name)  # it must be found again at predict time
    if role.role == "text":
        return _words(table, number)
    if role.role == "date":
        return replace(standardised(name, days(table, number)), kind="dates")
    if role.role == "boolean":
        return replace(standardised(name, Column(name).values(table, number)), kind="boolean")
    if role.role == "number":
        return _numeric(name, numbers(table, number, _REMEDY, np.float64))
    if role.role == "tags":
        lists, codes = tag_sets(table, number)
        counts = Counter(tag for code in codes for tag in lists[code] or ())
    else:
        spelt = one_spelling(set(table.distinct(number)[0]) - {""})
        counts = Counter(map(spelt.__getitem__, filter(None, table.texts(number))))
        note_lookalikes(table, number, sorted(counts, key=natural))
    if not (categories := sorted(counts, key=natural)):
        return _left_out(table, name, "it is empty")
    if len(categories) > most:
        log.warning(
            "%s: %r has %s categories; the commonest %s are used, and the others count as none",
            *(table.source, name, f"{len(categories):,}", f"{most:,}"),
        )
        categories = sorted(sorted(categories, key=lambda c: -counts[c])[:most], key=natural)
    return Column(name, tuple(categories), kind="tags" if role.role == "tags" else Column.kind)


def _words(table: Table, number: int) -> Column | None:
    name = table.names[number]
    if not (found := vocabulary(table.texts(number))):
        return _left_out(table, name, "its texts have no word in common")
    log.warning("%s: read %r as free text, with %s words", table.source, name, f"{len(found):,}")
    return Column(name, tuple(found), kind="words", weights=tuple(found.values()), any_script=True)


def _left_out(table: Table, name: str, reason: str) -> Column | None:
    log.warning("%s: left out %r, since %s", table.source, name, reason)
    return None


def encode(table: Table, columns: tuple[Column, ...]) -> np.ndarray:
    """[rows, features] in float32. With no column, every node gets the one feature 1."""
    total = sum(widths := [column.width for column in columns])
    check_cells(f"{table.source}, once its categories are expanded,", len(table) * total)
    require_memory(8 * len(table) * total, f"encoding {table.source}", "use fewer columns")
    features, filled = np.zeros((total, len(table)), np.float32), {}
    starts = np.cumsum([0, *widths]).tolist()
    done = _encode_complete_numbers(table, columns, starts, features)
    for place, (column, start) in enumerate(zip(columns, starts, strict=False)):
        if place in done:
            continue
        number = table.require(column.name)
        if column.kind == "words":
            found = tf_idf(
                table.texts(number), column.categories, column.weights, column.any_script
            ).tocoo()
            features[start + found.col, found.row] = found.data
            missing = np.bincount(found.row, minlength=len(table)) == 0
        elif column.kind == "tags":
            flags = tag_flags(*tag_sets(table, number, column.categories), column.categories)
            features[start : start + column.width] = flags.T == 1
            missing = np.isnan(flags[:, 0])
        elif column.categories:
            missing = (places := column.places(table, number)) < 0
            features[start + places[~missing], ~missing] = 1
        else:
            missing = np.isnan(parsed := column.values(table, number))
            features[start] = column.scaled(parsed)
        if missing.any():
            filled[column.name] = int(missing.sum())
    note_missing(
        table, filled, "a number takes its column's mean, and a category or text counts as none"
    )
    return np.ascontiguousarray(features.T) if columns else np.ones((len(table), 1), np.float32)


def _encode_complete_numbers(
    table: Table, columns: tuple[Column, ...], starts: list[int], features: np.ndarray
) -> set[int]:
    """A request has few rows, and may have thousands of columns. Those of plain numbers with no
    gap are scaled in one step. Returns their places."""
    if len(table) > _FEW_ROWS:
        return set()
    cells = {
        place: table.columns[table.require(column.name)]
        for place, column in enumerate(columns)
        if column.kind == "rounded" and not column.categories
    }
    places = np.array([place for place, own in cells.items() if is_numbers(own)], int)
    parsed = np.array([cells[place] for place in places], np.float64)
    with np.errstate(over="ignore"):
        values = parsed.astype(np.float32).reshape(len(places), len(table))
    complete = np.isfinite(values).all(axis=1)
    places = places[complete]
    shifts = np.array([column.shift for column in columns])[places, None]
    scales = np.array([column.scale for column in columns])[places, None]
    features[np.take(starts, places)] = (values[complete] - shifts) / scales
    return set(places.tolist())


def note_missing(table: Table, counts: dict[str, int], effect: str) -> None:
    if counts:
        log.warning(
            "%s: %d value(s) in %s are missing or new; %s",
            *(table.source, sum(counts.values()), listing(list(counts)), effect),
        )


def _numeric(name: str, exact: np.ndarray) -> Column:
    known = _known(exact)
    rounded = known.astype(np.float32)
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    # The standard deviation is at least `least`, and float32 keeps seven digits.
    least = (high - low) / np.sqrt(2 * len(known) + 1)
    at_risk = 0 < 1e-4 * least < 1e-7 * max(-low, high)
    if at_risk and np.abs(rounded - known).max() > 1e-4 * known.std():
        return replace(standardised(name, known), kind="exact")
    return standardised(name, rounded)


def _known(values: np.ndarray) -> np.ndarray:
    return values[~missing] if (missing := np.isnan(values)).any() else values


def standardised(name: str, parsed: np.ndarray) -> Column:
    values = np.sort(_known(parsed)).astype(np.float64)  # so that row order changes no bit
    if not len(values):
        return Column(name)
    mean = float(values.mean())
    # Standardising flags and counts would fill in their zeros, and blow up the rare ones.
    flags = values[0] >= 0 and values[-1] <= 1 and np.isin(values, (0, 1)).all()
    if flags or 2 * np.count_nonzero(values) < len(values):
        return Column(name, fill=mean, scale=float(np.abs(values).max()) or 1.0)
    return Column(name, (), mean, mean, float(values.std()) if values[0] < values[-1] else 1.0)
