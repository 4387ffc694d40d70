"""Data frames and Parquet files, as tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from stillgraph.data.own.table import Cells, Table, check_cells
from stillgraph.errors import StillgraphError
from stillgraph.resources import GIB, free_memory, require_memory

_BATCH_ROWS = 4096
# What a node, an edge and one value of their tables take at the peak of `fit`, in bytes.
_NODE, _EDGE, _VALUE = 200, 60, 12


def require_room(nodes: list[Path], edges: list[Path]) -> None:
    """Refuse Parquet files that are sure not to fit, from their footers alone."""
    shapes = [[_shape(path) for path in paths] for paths in (nodes, edges)]
    node_count, edge_count = (max((rows for rows, _ in own), default=0) for own in shapes)
    values = sum(rows * columns for own in shapes for rows, columns in own)
    counted = [f"{n:,} {name}" for n, name in ((node_count, "nodes"), (edge_count, "edges")) if n]
    if counted:
        require_memory(
            _NODE * node_count + _EDGE * edge_count + _VALUE * values,
            f"a graph of {' and '.join(counted)}, with {values:,} values in its tables,",
            "use fewer rows or columns, or a machine with more memory",
        )


def from_parquet(path: Path) -> Table:
    with _opened(path) as file:
        check_cells(str(path), file.metadata.num_rows * file.metadata.num_columns)
        # Lists and long texts are measured as they come. Asking the metadata for their sizes
        # would abort the process if it is damaged.
        batches, size, most = [], 0, free_memory() // 3
        for batch in file.iter_batches(_BATCH_ROWS):
            if (size := size + batch.nbytes) > most:
                raise StillgraphError(
                    f"{path} unpacks to over {most / GIB:,.1f} GiB, which is a third of the free "
                    "memory; use fewer rows or columns, or a machine with more memory"
                )
            batches.append(batch)
        table = pyarrow.Table.from_batches(batches, file.schema_arrow)
        frame = table.to_pandas(integer_object_nulls=True)
    del table, batches
    pyarrow.default_memory_pool().release_unused()
    return from_frame(frame, str(path))


@contextmanager
def _opened(path: Path) -> Iterator[pyarrow.parquet.ParquetFile]:
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            yield file
    except StillgraphError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, TypeError, SyntaxError):
        raise StillgraphError(f"{path} is damaged, or is not Parquet; export it again") from None


def _shape(path: Path) -> tuple[int, int]:
    with _opened(path) as file:
        return file.metadata.num_rows, file.metadata.num_columns


def from_frame(frame: pd.DataFrame, source: str) -> Table:
    check_cells(source, frame.size)
    series = [*_index_columns(frame), *frame.items()]
    if not series:
        raise StillgraphError(f"{source} has no columns")
    names = [str(name).strip() for name, _ in series]
    declared = [isinstance(column.dtype, pd.CategoricalDtype) for _, column in series]
    categorical = frozenset(name for name, flag in zip(names, declared, strict=True) if flag)
    return Table(source, names, [_cells(column) for _, column in series], categorical=categorical)


def _cells(column: pd.Series | pd.Index) -> Cells:
    kind = column.dtype
    if isinstance(kind, pd.StringDtype) and kind.storage == "pyarrow" and len(column):
        return pyarrow.chunked_array(pyarrow.array(column.array)).fill_null("")
    return column.to_numpy(None if isinstance(kind, np.dtype) and kind.kind in "iuf" else object)


def _index_columns(frame: pd.DataFrame) -> list[tuple[object, pd.Index]]:
    """The index's levels, unless they only number the rows or repeat a column."""
    found: list[tuple[object, pd.Index]] = []
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is None:
            numbering = values.equals(pd.RangeIndex(len(frame))) or not values.is_unique
            if not (numbering and values.dtype.kind in "iu"):
                found.append(("", values))
        elif name not in frame.columns:
            found.append((name, values))
        elif not np.array_equal(values, frame[name]):
            found.append((f"{name} index", values))
    return found
