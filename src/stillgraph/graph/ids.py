"""Ids are text. Those that a table stores as integers become text only when they are read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np

_BLOCK = 2**16


@dataclass(frozen=True, eq=False)
class IntegerIds(Sequence[str]):
    """Equal to the list of the same texts, in a ninth of its memory."""

    numbers: np.ndarray

    def __len__(self) -> int:
        return len(self.numbers)

    @overload
    def __getitem__(self, rows: int) -> str: ...

    @overload
    def __getitem__(self, rows: slice) -> "IntegerIds": ...

    def __getitem__(self, rows: int | slice) -> "str | IntegerIds":
        found = self.numbers[rows]
        return IntegerIds(found) if isinstance(rows, slice) else str(found)

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), _BLOCK):
            yield from map(str, self.numbers[start : start + _BLOCK].tolist())

    def __eq__(self, other: object) -> bool:
        if isinstance(other, IntegerIds):
            return np.array_equal(self.numbers, other.numbers)
        return list(self) == other
