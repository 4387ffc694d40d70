"""Predictions and embeddings, as tables with the user's own ids."""

import logging
import re
from pathlib import Path

import pandas as pd

from stillgraph.files import atomic

log = logging.getLogger(__name__)

# A spreadsheet runs a cell that starts like a formula, unless all of it is a number such as -5, a
# name such as @alice, or signs alone.
_FORMULA = re.compile(r"\s*[=+@-]")
_HARMLESS = re.compile(r"\s*([+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|@[\w.@ -]*|[+/-]+)")


def write_table(table: pd.DataFrame, path: Path, digits: int = 7) -> None:
    """As Parquet, TSV or else CSV, by the name's ending."""
    suffix = path.suffix.lower()
    with atomic(path) as scratch:
        if suffix in (".parquet", ".pq"):
            table.to_parquet(scratch, index=False)
            return
        table = table.copy()
        for name in table.select_dtypes(exclude="number"):
            texts = table[name].astype(str)
            if (risky := texts.map(_is_formula, na_action="ignore").eq(True)).any():
                table[name] = texts.mask(risky, "'" + texts)
                log.warning(
                    "%s: put ' before %d value(s) that a spreadsheet would run; Parquet keeps "
                    "them as they are",
                    *(path, risky.sum()),
                )
        separator = "\t" if suffix == ".tsv" else ","
        table.to_csv(
            scratch, sep=separator, index=False, float_format=f"%.{digits}g", lineterminator="\n"
        )


def _is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _HARMLESS.fullmatch(text)
