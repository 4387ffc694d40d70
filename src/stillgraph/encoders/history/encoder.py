"""The encoder of a database's rows."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import TypeAdapter

from stillgraph.encoders.arrays import Arrays
from stillgraph.encoders.base import BuiltinEncoder
from stillgraph.encoders.history.features import Feature, Summary, Value
from stillgraph.errors import StillgraphError
from stillgraph.graph.database import Database, Described
from stillgraph.graph.structure import Inputs, digest
from stillgraph.graph.validation import DataLike

_STORED = TypeAdapter(list[Feature])
_LARGEST = 1e6  # deviations
# Of the features: those that one walk through the events computes, and those of a block.
_WALK_CELLS, _BLOCK_CELLS = 2**28, 2**23


@dataclass(eq=False, repr=False)
class History(BuiltinEncoder):
    """Describes each predicted row of a database by what came before it."""

    def fit(self, data: DataLike, y: object = None) -> Self:
        database = as_database(data)
        self.learn(database, np.arange(database.nodes))
        return self

    def learn(self, database: Database, rows: np.ndarray) -> Described:
        """Keep the features that tell these training rows apart, and return them described."""
        from stillgraph.encoders.history import computing, proposing  # Numba is slow to import

        sight = computing.Sight(database)
        features = proposing.Proposer(sight, rows).features()
        table = computing.compute(sight, computing.Plan(sight, features), rows)
        first: dict[str, int] = {}
        for number, column in enumerate(table.T):
            known = column[np.isfinite(column)]
            if len(known) and known.max() > known.min():
                first.setdefault(digest(np.nan_to_num(column, nan=-np.inf)), number)
        kept = list(first.values())
        self.features_, table = [features[number] for number in kept], table.T[kept].T
        scales = list(map(_scales, self.features_, table.T))
        self.scales_ = np.array(scales, np.float32).reshape(-1, 3)
        self.n_features_in_ = database.features
        return self._described(database, rows, table)

    def only(self, numbers: Sequence[int] | np.ndarray) -> Self:
        """With these of its features, in this order."""
        other = copy.copy(self)
        other.features_ = [self.features_[number] for number in numbers]
        other.scales_ = self.scales_[numbers]
        return other

    def raw(self, database: Database, rows: np.ndarray) -> np.ndarray:
        """[rows, features], with NaN where there is nothing to tell."""
        from stillgraph.encoders.history import computing

        base = database.earlier or database
        plans = base.prepared if database.earlier else {}  # it is added to again and again
        if self not in plans:
            plans[self] = computing.Plan(computing.Sight(base), self.features_)
        return computing.compute(computing.Sight(database), plans[self], rows)

    def described(self, database: Database, rows: np.ndarray) -> Described:
        """The cost follows these rows' own histories, once the database's events are sorted."""
        return self._described(database, rows, self.raw(database, rows))

    def blocks(self, database: Database, rows: np.ndarray) -> Iterator[Described]:
        """The rows in their order, described in little memory however many they are."""
        width = max(1, len(self.features_))
        walked, size = _WALK_CELLS // width, _BLOCK_CELLS // width
        for first in range(0, len(rows), walked):
            some = rows[first : first + walked]
            table = self.raw(database, some)
            for start in range(0, len(some), size):
                block = slice(start, start + size)
                yield self._described(database, some[block], table[block].copy())
            del table

    @property
    def typical(self) -> np.ndarray:
        """The features of a row about which nothing is known."""
        fill, shift, scale = self.scales_.T
        return (fill - shift) / scale

    def names(self, database: Database, label: str | None = None) -> list[str]:
        """`label` is the column of the classes, if there are any."""
        from stillgraph.encoders.history import naming

        return list(map(naming.Wording(naming.Sight(database), label).name, self.features_))

    def sources(self, database: Database, label: str | None = None) -> list[str]:
        """For each feature, the `table.column` or the table that it is computed from."""
        from stillgraph.encoders.history import naming

        return list(map(naming.Wording(naming.Sight(database), label).source, self.features_))

    def state(self) -> Arrays:
        text = _STORED.dump_json(self.features_)
        return {"features": np.frombuffer(text, np.uint8), "scales": self.scales_}

    def load_state(self, arrays: Arrays) -> None:
        self.features_ = _STORED.validate_json(arrays["features"].tobytes())
        self.scales_, self.n_features_in_ = arrays["scales"], 1

    def _inputs(self, data: DataLike) -> Inputs:
        return as_database(data)

    def _transform(self, inputs: Inputs) -> np.ndarray:
        database = as_database(inputs)
        return self.described(database, np.arange(database.nodes)).x

    def _described(self, database: Database, rows: np.ndarray, table: np.ndarray) -> Described:
        fill, shift, scale = self.scales_.T
        np.copyto(table, fill, where=np.isnan(table))
        table -= shift
        table /= scale
        x = np.ascontiguousarray(table.clip(-_LARGEST, _LARGEST, out=table))
        x = x if x.shape[1] else np.ones((len(rows), 1), np.float32)
        own = np.flatnonzero([isinstance(one, Value) and not one.path for one in self.features_])
        return Described(x, database.edges, database=database, rows=rows, own=own)


def _scales(feature: Feature, values: np.ndarray) -> tuple[float, float, float]:
    """What fills a gap, and the shift and the scale. What never happened counts as long ago."""
    known = values[np.isfinite(values)].astype(np.float64)
    never = isinstance(feature, Summary) and feature.statistic == "since latest"
    fill = known.max() if never else np.median(known)
    if 4 * np.count_nonzero(known) < len(known):  # standardising would blow up rare words
        return fill, 0, max(known.std(), np.abs(known).max() / 4)
    return fill, known.mean(), known.std()


def as_database(data: object) -> Database:
    if not isinstance(data, Database):
        raise StillgraphError(
            "this model reads tables with their keys and times; read them with "
            "read_graph(..., like=model)"
        )
    return data
