"""Data frames and Parquet files, as tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.parquet

from stillgraph.data.own.content import MOST_BYTES
from stillgraph.data.own.table import Table, check_cells
from stillgraph.errors import StillgraphError

_BATCH_ROWS = 4096


def from_parquet(path: Path) -> Table:
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            check_cells(str(path), file.metadata.num_rows * file.metadata.num_columns)
            # Lists and long texts are measured as they come. Asking the metadata for their sizes
            # would abort the process if it is damaged.
            batches, size = [], 0
            for batch in file.iter_batches(_BATCH_ROWS):
                if (size := size + batch.nbytes) > MOST_BYTES:
                    raise StillgraphError(f"{path} unpacks to over {MOST_BYTES:,} bytes; split it")
                batches.append(batch)
            table = pyarrow.Table.from_batches(batches, file.schema_arrow)
            frame = table.to_pandas(integer_object_nulls=True)
    except StillgraphError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, TypeError, SyntaxError):
        raise StillgraphError(f"{path} is damaged, or is not Parquet; export it again") from None
    return from_frame(frame, str(path))


def from_frame(frame: pd.DataFrame, source: str) -> Table:
    check_cells(source, frame.size)
    series = [*_index_columns(frame), *frame.items()]
    if not series:
        raise StillgraphError(f"{source} has no columns")
    names = [str(name).strip() for name, _ in series]
    columns = [
        column.to_numpy(
            None if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf" else object
        )
        for _, column in series
    ]
    declared = [isinstance(column.dtype, pd.CategoricalDtype) for _, column in series]
    categorical = frozenset(name for name, flag in zip(names, declared, strict=True) if flag)
    return Table(source, names, columns, categorical=categorical)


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
