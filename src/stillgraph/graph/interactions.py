"""The rows of an edge table as they came, with their repeats, times, ratings and columns."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from stillgraph.graph.database import Field
from stillgraph.graph.structure import digest


@dataclass(frozen=True, eq=False)
class Interactions:
    """In a bipartite graph, each runs from side 0 to side 1. None is a loop."""

    pairs: np.ndarray  # [2, rows]
    denied: np.ndarray  # [rows], whether it is a dislike or a known non-link
    times: np.ndarray | None = None  # float64, with no gap
    dates: bool = False  # whether the times count days since 1970
    ratings: np.ndarray | None = None  # as given, with NaN for a gap
    fields: tuple[Field, ...] = ()  # the other columns, such as an amount or a type
    weights: np.ndarray | None = None  # what each adds to the weight of its link

    def __len__(self) -> int:
        return self.pairs.shape[1]

    def only(self, kept: np.ndarray) -> Self:
        """These rows, given by their numbers or as a mask."""
        return replace(
            self,
            pairs=self.pairs[:, kept],
            denied=self.denied[kept],
            times=None if self.times is None else self.times[kept],
            ratings=None if self.ratings is None else self.ratings[kept],
            fields=tuple(replace(field, values=field.values[kept]) for field in self.fields),
            weights=None if self.weights is None else self.weights[kept],
        )

    def aligned(self, more: "Interactions") -> Self:
        """The rows of `more`, with these columns. A field that it lacks is blank."""
        later, blank = {field.name: field for field in more.fields}, np.full(len(more), np.nan)
        fields = (later.get(own.name) or replace(own, values=blank) for own in self.fields)
        return replace(
            self, **{name: getattr(more, name) for name in self._columns}, fields=tuple(fields)
        )

    def followed_by(self, more: "Interactions") -> Self:
        """The rows of both, with these columns."""
        more = self.aligned(more)
        columns: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(more, name)], axis=-1)
            for name in self._columns
        }
        fields = (
            own.followed_by(later) for own, later in zip(self.fields, more.fields, strict=True)
        )
        return replace(self, **columns, fields=tuple(field.joined() for field in fields))

    @property
    def _columns(self) -> list[str]:
        names = "pairs", "denied", "times", "ratings", "weights"
        return [name for name in names if getattr(self, name) is not None]

    @property
    def fingerprint(self) -> str:
        parts = [own for own in (self.times, self.ratings, self.weights) if own is not None]
        for field in self.fields:
            x, names = field.values, np.array("\n".join([field.name, *field.names]).encode())
            parts += [names, x] if isinstance(x, np.ndarray) else [names, x.indptr, x.indices]
        return digest(self.pairs, self.denied, *parts)
