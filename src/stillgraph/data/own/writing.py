"""Predictions and embeddings, as tables with the user's own ids."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stillgraph.files import atomic

log = logging.getLogger(__name__)

# What a spreadsheet would run. Names such as @alice or -5 stay as they are.
_FORMULA = re.compile(r"=|[+@-].*[(|!]", re.DOTALL)


def prediction_table(ids: Any, classes: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    table = {"id": list(ids), "prediction": classes[scores.argmax(axis=1)]}
    return pd.DataFrame(table | {f"score_{name}": scores[:, i] for i, name in enumerate(classes)})


def write_table(table: pd.DataFrame, path: Path) -> None:
    """As Parquet, TSV or else CSV, by the name's ending."""
    suffix = path.suffix.lower()
    with atomic(path) as scratch:
        if suffix in (".parquet", ".pq"):
            table.to_parquet(scratch, index=False)
            return
        table = table.copy()
        for name in {"id", "prediction"} & set(table.columns):
            texts = table[name].astype(str)
            if (risky := texts.map(lambda text: bool(_FORMULA.match(text)))).any():
                table[name] = texts.mask(risky, "'" + texts)
                log.warning(
                    "%s: put ' before %d value(s) that a spreadsheet would run; Parquet keeps "
                    "them as they are",
                    *(path, risky.sum()),
                )
        separator = "\t" if suffix == ".tsv" else ","
        table.to_csv(scratch, sep=separator, index=False, float_format="%.7g", lineterminator="\n")
