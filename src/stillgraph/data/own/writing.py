"""Predictions and embeddings, as tables with the user's own ids."""

import glob
import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.parquet import ParquetWriter

from stillgraph.files import locked, remove_scratch
from stillgraph.outputs import prediction_file

log = logging.getLogger(__name__)

# A spreadsheet runs a cell that starts like a formula, unless all of it is a number such as -5, a
# name such as @alice, or signs alone.
_FORMULA = re.compile(r"\s*[=+@-]")
_SIGNED = r"^[^0-9A-Za-z]*[=+@-]"
_HARMLESS = re.compile(r"\s*([+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|@[\w.@ -]*|[+/-]+)")


def write_table(table: pd.DataFrame, path: Path, digits: int = 7) -> None:
    """As Parquet, TSV or else CSV, by the name's ending."""
    write_blocks([table], path, digits)


def write_blocks(blocks: Iterable[pd.DataFrame], path: Path, digits: int = 7) -> None:
    """`write_table` for a table that comes in at least one block of rows."""
    suffix = path.suffix.lower()
    with locked(path.with_name(f".{path.name}.lock")):
        remove_scratch(path.parent, glob.escape(path.name))
        with prediction_file(path) as scratch:
            if suffix in (".parquet", ".pq"):
                _write_parquet(iter(blocks), scratch)
            elif marked := _write_text(blocks, scratch, "\t" if suffix == ".tsv" else ",", digits):
                log.warning(
                    "%s: put ' before %d value(s) that a spreadsheet would run; Parquet keeps "
                    "them as they are",
                    *(path, marked),
                )


def _write_parquet(blocks: Iterator[pd.DataFrame], path: Path) -> None:
    first = pa.Table.from_pandas(next(blocks), preserve_index=False)
    repeating = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with ParquetWriter(path, first.schema, use_dictionary=repeating) as writer:
        writer.write_table(first)
        for block in blocks:
            writer.write_table(pa.Table.from_pandas(block, first.schema, preserve_index=False))


def _write_text(blocks: Iterable[pd.DataFrame], path: Path, separator: str, digits: int) -> int:
    """Returns how many values were marked as text."""
    form, marked = {"sep": separator, "float_format": f"%.{digits}g", "lineterminator": "\n"}, 0
    for number, block in enumerate(blocks):
        table = block.copy()
        for name in table.select_dtypes(exclude="number"):
            texts = table[name].astype(str)
            suspect = texts.str.contains(_SIGNED, na=False)  # much quicker than a call for each
            risky = suspect.copy()
            risky[suspect] = np.array([_is_formula(text) for text in texts[suspect]], bool)
            if risky.any():
                table[name], marked = texts.mask(risky, "'" + texts), marked + int(risky.sum())
        table.to_csv(path, mode="a", header=not number, index=False, **form)
    return marked


def _is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _HARMLESS.fullmatch(text)
