"""The numbers that an interaction adds to the states: its denial, its rating and its columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

import numpy as np

from stillgraph.graph.database import Field
from stillgraph.graph.interactions import Interactions

_MOST_VALUES = 16


@dataclass(frozen=True)
class Value:
    kind: str  # "denied", "rating" or "field"
    name: str = ""  # of the field
    member: str | None = None  # a category, tag or word of the field

    def of(self, interactions: Interactions) -> np.ndarray:
        """NaN where it is not known."""
        unknown = np.full(len(interactions), np.nan)
        if self.kind == "denied":
            return interactions.denied
        if self.kind == "rating":
            return unknown if interactions.ratings is None else interactions.ratings
        field = next((own for own in interactions.fields if own.name == self.name), None)
        if field is None:
            return unknown
        if self.member is not None:
            return field.values @ (np.array(field.names, object) == self.member).astype(np.float32)
        if field.kind == "date" and interactions.dates:  # a later stream has only later dates
            return field.values - interactions.times
        return field.values


def chosen_values(interactions: Interactions) -> tuple[Value, ...]:
    """Those that vary. The fields take turns, each with its commonest members first."""
    in_turn = chain.from_iterable(zip_longest(*map(_of_field, interactions.fields)))
    offered = chain([Value("denied"), Value("rating")], filter(None, in_turn))
    varying = (value for value in offered if _varies(value.of(interactions)))
    return tuple(islice(varying, _MOST_VALUES))


def _of_field(field: Field) -> Iterator[Value]:
    if isinstance(field.values, np.ndarray):
        yield Value("field", field.name)
        return
    counts = np.bincount(field.values.indices, minlength=len(field.names))
    for place in np.lexsort((np.array(field.names, str), -counts))[:_MOST_VALUES]:
        yield Value("field", field.name, str(field.names[place]))


def _varies(values: np.ndarray) -> bool:
    return len(np.unique(values)) > 1
