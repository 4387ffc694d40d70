"""From a node table's columns to features, in a way that can be stored and repeated."""

import logging
import re
from dataclasses import asdict, dataclass, replace

import numpy as np

from stillgraph.data.own.numbers import days, is_dates, is_numeric, numbers
from stillgraph.data.own.options import Options
from stillgraph.data.own.spelling import respelt
from stillgraph.data.own.table import Table, check_cells, key, listing, natural, note_lookalikes
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.resources import require_memory

log = logging.getLogger(__name__)

MOST_CATEGORIES = 1000
_SPLIT_NAMES = ("split", "fold", "trainmask", "valmask", "testmask")
_SPLIT_WORDS = {"train", "val", "valid", "validation", "dev", "test", "none", "unlabelled"}
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|idx))$|[a-z]I[dD]$")
_OTHER_DATE = re.compile(r"\d{1,4}[/ -]\w{1,9}[/ -]\d{1,4}\b|[A-Z][a-z]{2,8}\.? \d\d?, \d{4}")
_REMEDY = "correct it, or name the column under `categorical` or `ignore`"


@dataclass(frozen=True)
class Column:
    """One-hot over `categories`, or with none, (value or `fill` - `shift`) / `scale`."""

    name: str
    categories: tuple[str, ...] = ()
    fill: float = 0.0
    shift: float = 0.0
    scale: float = 1.0
    # `rounded` numbers become float32 as they are read. That would blur `exact` ones, such as
    # timestamps, which are centred first. `dates` count in days.
    kind: str = "rounded"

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

    def __repr__(self) -> str:
        return f"Encoding({len(self.columns)} columns)"

    @classmethod
    def from_json(cls, stored: Json) -> "Encoding":
        columns = [Column(**c | {"categories": tuple(c["categories"])}) for c in stored["columns"]]
        options, names = Options.of(stored["options"]), tuple(stored.get("names", ()))
        return cls(stored["task"], options, tuple(columns), stored["weighted"], names)

    def gives_the_features_of(self, other: "Encoding") -> bool:
        def essence(encoding: Encoding) -> list[object]:
            columns = [asdict(column) | {"name": key(column.name)} for column in encoding.columns]
            return [encoding.weighted, encoding.options.undirected, *columns]

        return self is other or essence(self) == essence(other)


def learn_columns(table: Table, taken: set[int], options: Options) -> tuple[Column, ...]:
    """A `Column` for each of the table's that is not `taken` and can serve as a feature."""
    categorical, columns = {table.require(name) for name in options.categorical}, []
    for number in sorted(set(range(len(table.names))) - taken):
        name = table.names[number]
        table.require(name)  # it must be found again at predict time
        declared = number in categorical or name in table.categorical
        if number not in categorical and (reason := _why_no_feature(table, number)):
            log.warning("%s: left out %r, which %s", table.source, name, reason)
            continue
        if not declared and is_numeric(table, number):
            columns.append(_numeric(name, numbers(table, number, _REMEDY, np.float64)))
            continue
        if not declared and is_dates(table, number):
            columns.append(replace(_scaled(name, days(table, number)), kind="dates"))
            continue
        values = table.texts(number)
        categories = sorted(set(values) - {""}, key=natural)
        if number not in categorical and len(categories) > max(20, (values != "").sum() / 2):
            log.warning("%s: left out %r, whose texts seldom repeat", table.source, name)
        elif len(categories) > MOST_CATEGORIES:
            raise StillgraphError(
                f"{table.source}: {name!r} has {len(categories):,} categories, and the limit is "
                f"{MOST_CATEGORIES:,}; merge some, or name the column under `ignore`"
            )
        else:
            note_lookalikes(table, number, categories)
            if not declared and all(map(_OTHER_DATE.match, categories)):
                log.warning(
                    "%s: %r counts as categories; if it holds dates, write them as in 2024-12-31",
                    *(table.source, name),
                )
            columns.append(Column(name, tuple(categories)))
    return tuple(columns)


def encode(table: Table, columns: tuple[Column, ...]) -> np.ndarray:
    """[rows, features] in float32. With no column, every node gets the one feature 1."""
    widths = [len(column.categories) or 1 for column in columns]
    check_cells(f"{table.source}, once its categories are expanded,", len(table) * sum(widths))
    require_memory(8 * len(table) * sum(widths), f"encoding {table.source}", "use fewer columns")
    features, filled = np.zeros((sum(widths), len(table)), np.float32), {}
    for column, start in zip(columns, np.cumsum([0, *widths]), strict=False):
        number = table.require(column.name)
        if column.categories:
            values, codes = table.distinct(number)
            places = {category: i for i, category in enumerate(column.categories)}
            found = np.array([places.get(value, -1) for value in respelt(values, places)])[codes]
            missing = found < 0
            features[start + found[~missing], ~missing] = 1
        else:
            parsed = column.values(table, number)
            missing = np.isnan(parsed)
            features[start] = (np.where(missing, column.fill, parsed) - column.shift) / column.scale
        if missing.any():
            filled[column.name] = int(missing.sum())
    if filled:
        log.warning(
            "%s: %d value(s) in %s are missing or new; a number takes its column's mean, and a "
            "category counts as none",
            *(table.source, sum(filled.values()), listing(list(filled))),
        )
    return np.ascontiguousarray(features.T) if columns else np.ones((len(table), 1), np.float32)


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
        return replace(_scaled(name, known), kind="exact")
    return _scaled(name, rounded)


def _known(values: np.ndarray) -> np.ndarray:
    return values[~missing] if (missing := np.isnan(values)).any() else values


def _scaled(name: str, parsed: np.ndarray) -> Column:
    values = np.sort(_known(parsed)).astype(np.float64)  # so that row order changes no bit
    if not len(values):
        return Column(name)
    mean = float(values.mean())
    # Standardising flags and counts would fill in their zeros, and blow up the rare ones.
    flags = values[0] >= 0 and values[-1] <= 1 and np.isin(values, (0, 1)).all()
    if flags or 2 * np.count_nonzero(values) < len(values):
        return Column(name, fill=mean, scale=float(np.abs(values).max()) or 1.0)
    return Column(name, (), mean, mean, float(values.std()) if values[0] < values[-1] else 1.0)
