"""Data frames, Parquet, JSON Lines and workbooks, as tables."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.dataset

from stillgraph.data.own.content import zip_members
from stillgraph.data.own.table import MOST_DECLARED, Cells, Table, check_cells, key
from stillgraph.errors import StillgraphError
from stillgraph.resources import GIB, free_memory, require_memory

_PARQUET = (".parquet", ".pq")
_BATCH_ROWS = 4096
# What a node, an edge and one value of their tables take while they are read, in bytes.
_NODE, _EDGE, _VALUE = 100, 35, 12


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in _PARQUET or bool(path.is_dir() and _parquet_files(path))


def require_room(nodes: list[Path], edges: list[Path]) -> None:
    """Refuse Parquet files that are sure not to fit, from their footers alone."""
    shapes = [[parquet_shape(path) for path in paths] for paths in (nodes, edges)]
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
    """A file, or a folder of them. Subfolders such as year=2024 give a column."""
    with _opened(path) as dataset:
        schema = dataset.schema
        check_cells(str(path), dataset.count_rows() * len(schema))
        # Each batch would repeat a categorical column's dictionary, so those are read whole.
        coded = [field.name for field in schema if pyarrow.types.is_dictionary(field.type)]
        plain = dataset.scanner([n for n in schema.names if n not in coded], batch_size=_BATCH_ROWS)
        # Lists and long texts are measured as they come. Asking the metadata for their sizes
        # would abort the process if it is damaged.
        batches, size, most = [], 0, free_memory() // 3
        for batch in plain.to_batches():
            if (size := size + batch.nbytes) > most:
                raise StillgraphError(
                    f"{path} unpacks to over {most / GIB:,.1f} GiB, which is a third of the free "
                    "memory; use fewer rows or columns, or a machine with more memory"
                )
            batches.append(batch)
        parts = [pyarrow.Table.from_batches(batches, plain.projected_schema)]
        parts += [dataset.to_table(coded)] if coded else []
        columns = {name: part[name] for part in parts for name in part.column_names}
        # Arrow's own pool would keep the columns' memory long after the table is gone.
        frame = pyarrow.table(columns, schema=schema).to_pandas(
            integer_object_nulls=True, memory_pool=pyarrow.system_memory_pool()
        )
    del parts, columns, batches
    pyarrow.default_memory_pool().release_unused()
    return from_frame(frame, str(path))


def _parquet_files(folder: Path) -> list[str]:
    """Without the hidden files and folders that Spark and macOS leave."""
    found = [file for file in sorted(folder.rglob("*")) if file.suffix.lower() in _PARQUET]
    shown = [file for file in found if not re.search(r"(^|/)[._]", str(file.relative_to(folder)))]
    return [str(file) for file in shown if file.is_file()]


@contextmanager
def _opened(path: Path) -> Iterator[pyarrow.dataset.Dataset]:
    files = _parquet_files(path) if path.is_dir() else [str(path)]
    options = {"format": "parquet", "partitioning": "hive", "partition_base_dir": str(path)}
    try:
        found = pyarrow.dataset.dataset(files, **options)
        schemas = [file.physical_schema for file in found.get_fragments()]
        schema = pyarrow.unify_schemas(schemas, promote_options="permissive")
        for name in found.schema.names:
            if name not in schema.names:
                schema = schema.append(pyarrow.field(name, pyarrow.string()))
        yield pyarrow.dataset.dataset(files, schema, **options)
    except (StillgraphError, MemoryError):
        raise
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, TypeError, SyntaxError):
        unlike = ", or its files' columns differ in type" * path.is_dir()
        raise StillgraphError(
            f"{path} is damaged, or is not Parquet{unlike}; export it again"
        ) from None


def parquet_shape(path: Path) -> tuple[int, int]:
    with _opened(path) as dataset:
        return dataset.count_rows(), len(dataset.schema)


def from_json_lines(text: str, source: str) -> Table | None:
    """None if the text is no JSON."""
    if not re.match(r'\s*(\{\s*["}]|\[\s*[\[{])', text):
        return None
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    lone = len(lines) == 1 and not re.search(r"\.(jsonl|ndjson)\b", source)
    records = []
    for number, line in lines.items():
        with suppress(ValueError, RecursionError):
            if not lone and isinstance(record := json.loads(line), dict):
                records.append(record)
                continue
        raise StillgraphError(
            f"{source} holds JSON, which is not read unless each line is an object for one node "
            f"or edge, and line {number} is not; save it as JSON Lines or as a table"
        )
    check_cells(source, len(records) * len(set().union(*records)), MOST_DECLARED)
    table = from_frame(pd.DataFrame(records, dtype=object), source)
    return replace(table, lines=np.array(list(lines)))


def sheets_as_text(path: Path, named: str | None = None) -> dict[str, str]:
    """The workbook's visible sheets that are not empty, as CSV; or only those `named` so."""
    import openpyxl  # slow to import

    zip_members(path)  # which limits its size
    sheets = {}
    try:
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            for sheet in book.worksheets:
                if named not in (None, key(sheet.title)):
                    continue
                sheet.reset_dimensions()  # some programs declare them wrongly
                rows, width = list[tuple[object, ...]](), 0
                for row in sheet.values if sheet.sheet_state == "visible" else ():
                    rows.append(row)
                    width = max(width, len(row))
                    check_cells(str(path), len(rows) * width, MOST_DECLARED // 4)
                frame = pd.DataFrame(rows, dtype=object)
                if (last := frame.last_valid_index()) is not None:
                    sheets[sheet.title] = frame.loc[:last].to_csv(
                        header=False, index=False, quoting=csv.QUOTE_ALL, lineterminator="\n"
                    )
    except (StillgraphError, MemoryError):
        raise
    except Exception:  # openpyxl lets errors of every kind through
        raise StillgraphError(f"{path} is damaged, or is no workbook; save it again") from None
    return sheets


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
    if kind.kind == "M" and len(column):  # a Python object for each would be slow
        moments = pyarrow.array(column.array)
        with suppress(pyarrow.ArrowInvalid):  # it has fractions of a second
            moments = moments.cast(pyarrow.timestamp("s", moments.type.tz))
        return pyarrow.chunked_array([moments.cast(pyarrow.large_string())]).fill_null("")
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
