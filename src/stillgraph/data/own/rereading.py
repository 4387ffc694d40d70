"""Reading files for a model that a study fitted."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from stillgraph.data.own.encoding import Column
from stillgraph.data.own.options import Options
from stillgraph.data.own.reading import Reading, read
from stillgraph.data.own.tu import is_tu


def holds_arrays(path: Path) -> bool:
    """Whether it is an NPZ file or a TU dataset, whose features have an order and no names."""
    return path.suffix.lower() == ".npz" or is_tu(path)


def read_unscaled(path: Path, options: Options) -> Reading:
    """With the features as the file has them, and a TU dataset's node labels one-hot."""
    options = replace(options, edge_features=("none",))  # as the benchmarks are read
    first = read(path, None, None, options).encoding
    columns = tuple(Column(column.name, _all_kinds(column)) for column in first.columns)
    with without_notes():
        return read(path, None, None, options, replace(first, columns=columns))


@contextmanager
def without_notes() -> Iterator[None]:
    """For a later reading of the same files, which would repeat every note of the first."""
    log = logging.getLogger("stillgraph.data.own")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


def _all_kinds(column: Column) -> tuple[str, ...]:
    """The benchmarks have a column for each number from the least node label to the greatest."""
    numbers = [name.removeprefix("kind ") for name in column.categories]
    if not numbers or not all(number.removeprefix("-").isdecimal() for number in numbers):
        return column.categories
    kinds = list(map(int, numbers))
    return tuple(f"kind {kind}" for kind in range(min(kinds), max(kinds) + 1))
