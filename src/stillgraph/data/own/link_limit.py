"""The most rows that a table of links may have."""

from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from stillgraph.data.own.frames import is_parquet, parquet_shape
from stillgraph.data.own.sources import Source
from stillgraph.errors import StillgraphError

MOST_ROWS = 20_000_000
_BLOCK = 2**24  # bytes


def check_file_size(edges: Source) -> None:
    """From a Parquet file's footer, or by counting lines, so that nothing is parsed."""
    if not isinstance(edges, str | Path) or not (path := Path(edges)).exists():
        return
    if is_parquet(path):
        check_rows(str(path), parquet_shape(path)[0])
        return
    lines = 0
    with suppress(OSError, pa.ArrowException), pa.input_stream(path) as file:  # its reader will say
        while block := file.read(_BLOCK):
            lines += block.count(b"\n")
            check_rows(str(path), lines - 1)


def check_rows(source: str, rows: int) -> None:
    if rows > MOST_ROWS:
        raise StillgraphError(
            f"{source} has more than {MOST_ROWS:,} rows, which is the limit for links; keep the "
            "latest rows, or those of a sample of the sources"
        )
