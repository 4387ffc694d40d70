"""From a node table's columns to features, in a way that can be stored and repeated."""

import logging
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from stillgraph.data.own.numbers import days, is_dates, is_numeric, numbers
from stillgraph.data.own.options import Options
from stillgraph.data.own.spelling import respelt
from stillgraph.data.own.table import Table, check_cells, key, listing, natural, note_lookalikes
from stillgraph.data.own.words import is_free_text, tf_idf, vocabulary
from stillgraph.files import Json
from stillgraph.graph.structure import Graph
from stillgraph.resources import require_memory

log = logging.getLogger(__name__)

MOST_CATEGORIES = 1000
_SPLIT_NAMES = ("split", "fold", "trainmask", "valmask", "testmask")
_SPLIT_WORDS = {"train", "val", "valid", "validation", "dev", "test", "none", "unlabelled"}
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|idx))$|[a-z]I[dD]$")
_OTHER_DATE = re.compile(r"\d{1,4}[/ -]\w{1,9}[/ -]\d{1,4}\b|[A-Z][a-z]{2,8}\.? \d\d?, \d{4}")
_AS_DATES = "if it holds dates, write them as in 2024-12-31"
_REMEDY = "correct it, or name the column under `categorical` or `ignore`"


@dataclass(frozen=True)
class Column:
    """One-hot over `categories`, or with none, (value or `fill` - `shift`) / `scale`.

    A column of the kind `words` is TF-IDF over its `categories`, with these `weights`.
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

    @classmethod
    def from_json(cls, stored: Json) -> "Column":
        column = cls(**stored)
        return replace(column, categories=tuple(column.categories), weights=tuple(column.weights))

    @property
    def width(self) -> int:
        return len(self.categories) or 1

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return (np.where(np.isnan(values), self.fill, values) - self.shift) / self.scale

    def places(self, table: Table, number: int) -> np.ndarray:
        """Each row's place among the categories, or -1."""
        values, codes = table.distinct(number)
        places = {category: i for i, category in enumerate(self.categories)}
        found = np.array([places.get(value, -1) for value in respelt(values, places)], int)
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

    def __repr__(self) -> str:
        return f"Encoding({len(self.columns)} columns)"

    @classmethod
    def from_json(cls, stored: Json) -> "Encoding":
        columns, edge_columns, summaries = (
            tuple(map(Column.from_json, stored.get(name, ())))
            for name in ("columns", "edge_columns", "summaries")
        )
        options, names = Options.of(stored["options"]), tuple(stored.get("names", ()))
        of_edges = (edge_columns, summaries, tuple(stored.get("ends", ())))
        return cls(stored["task"], options, columns, stored["weighted"], names, *of_edges)

    def gives_the_features_of(self, other: "Encoding") -> bool:
        return self is other or self._essence == other._essence

    @cached_property
    def _essence(self) -> str:
        """Kept, since each of many graphs is compared."""
        columns = (*self.columns, *self.edge_columns, *self.summaries)
        alike = (replace(column, name=key(column.name)) for column in columns)
        return repr((self.weighted, self.options.undirected, *alike))

    @cached_property
    def without_text_or_edge_columns(self) -> "Encoding":
        """What the first release made of the same tables."""
        plain = tuple(column for column in self.columns if column.kind != "words")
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


def learn_columns(table: Table, taken: set[int], options: Options) -> tuple[Column, ...]:
    """A `Column` for each of the table's that is not `taken` and can serve as a feature."""
    categorical, text = ({*map(table.require, n)} for n in (options.categorical, options.text))
    columns = [
        _words(table, number)
        if number in text
        else learn_column(table, number, number in categorical)
        for number in sorted(set(range(len(table.names))) - taken)
    ]
    return tuple(sorted(filter(None, columns), key=lambda column: column.kind == "words"))


def learn_column(
    table: Table, number: int, categorical: bool, most: int = MOST_CATEGORIES, words: bool = True
) -> Column | None:
    """None, with a note, if it is no feature. It has at most `most` categories."""
    name = table.names[number]
    table.require(name)  # it must be found again at predict time
    declared = categorical or name in table.categorical
    if not categorical and (reason := _why_no_feature(table, number)):
        return _left_out(table, number, f"which {reason}")
    if not declared and is_numeric(table, number):
        return _numeric(name, numbers(table, number, _REMEDY, np.float64))
    if not declared and is_dates(table, number):
        return replace(standardised(name, days(table, number)), kind="dates")
    counts = Counter(table.texts(number))
    del counts[""]
    categories = sorted(counts, key=natural)
    dated = not declared and all(map(_OTHER_DATE.match, categories))
    seldom = not categorical and len(categories) > max(20, counts.total() / 2)
    many = seldom or (len(categories) > most and not declared)
    if words and many and not dated and is_free_text(categories):
        return _words(table, number)
    if seldom:
        return _left_out(table, number, "whose texts seldom repeat" + dated * f"; {_AS_DATES}")
    note_lookalikes(table, number, categories)
    if dated:
        log.warning("%s: %r counts as categories; %s", table.source, name, _AS_DATES)
    if len(categories) > most:
        log.warning(
            "%s: %r has %s categories; the commonest %s are used, and the others count as none",
            *(table.source, name, f"{len(categories):,}", f"{most:,}"),
        )
        categories = sorted(sorted(categories, key=lambda c: -counts[c])[:most], key=natural)
    return Column(name, tuple(categories))


def _words(table: Table, number: int) -> Column | None:
    if not (found := vocabulary(table.texts(number))):
        return _left_out(table, number, "whose texts have no word in common")
    name = table.names[number]
    table.require(name)
    log.warning("%s: read %r as free text, with %s words", table.source, name, f"{len(found):,}")
    return Column(name, tuple(found), kind="words", weights=tuple(found.values()))


def _left_out(table: Table, number: int, reason: str) -> Column | None:
    log.warning("%s: left out %r, %s", table.source, table.names[number], reason)
    return None


def encode(table: Table, columns: tuple[Column, ...]) -> np.ndarray:
    """[rows, features] in float32. With no column, every node gets the one feature 1."""
    total = sum(widths := [column.width for column in columns])
    check_cells(f"{table.source}, once its categories are expanded,", len(table) * total)
    require_memory(8 * len(table) * total, f"encoding {table.source}", "use fewer columns")
    features, filled = np.zeros((total, len(table)), np.float32), {}
    for column, start in zip(columns, np.cumsum([0, *widths]), strict=False):
        number = table.require(column.name)
        if column.kind == "words":
            found = tf_idf(table.texts(number), column.categories, column.weights).tocoo()
            features[start + found.col, found.row] = found.data
            missing = np.bincount(found.row, minlength=len(table)) == 0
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


def note_missing(table: Table, counts: dict[str, int], effect: str) -> None:
    if counts:
        log.warning(
            "%s: %d value(s) in %s are missing or new; %s",
            *(table.source, sum(counts.values()), listing(list(counts)), effect),
        )


def _why_no_feature(table: Table, number: int) -> str | None:
    name, values = table.names[number], table.floats(number)
    if values is not None and np.isnan(values).all():
        return "is empty"
    if key(name) in _SPLIT_NAMES or name.upper().endswith(":IGNORE"):
        return "marks a split" if key(name) in _SPLIT_NAMES else "is marked to be ignored"
    if values is None:
        words = {value.lower() for value in table.distinct(number)[0]} - {""}
        return "marks a split" if {"train", "test"} <= words <= _SPLIT_WORDS else None
    if (
        _ID_NAME.search(name)
        and not (values % 1).any()
        and len(np.unique(values)) == len(values) > 2
    ):
        return "is another id"
    return None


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
