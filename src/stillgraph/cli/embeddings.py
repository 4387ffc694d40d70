"""`stillgraph predict --embeddings`"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from stillgraph.data.own.writing import write_blocks

_BLOCK_VALUES = 2**22  # of the scores or embeddings that are written at a time


def blocks(shape: tuple[int, ...]) -> list[slice]:
    step = max(1, _BLOCK_VALUES // max(1, shape[1]))
    return [slice(start, start + step) for start in range(0, shape[0], step)]


def numbered_features(features: np.ndarray, places: np.ndarray) -> pd.DataFrame:
    """`places` holds each line's row of features, or -1 if it could not be read."""
    return pd.DataFrame(np.where(places[:, None] < 0, np.nan, features[places])).add_prefix("h")


def write_embeddings(
    features_of: Callable[[np.ndarray], pd.DataFrame], rows: np.ndarray, ids: np.ndarray, path: Path
) -> None:
    """A line for each of the `ids`, with the features of its entry of `rows`."""

    def block(lines: slice) -> pd.DataFrame:
        names = pd.DataFrame({"id": ids[lines].tolist()})
        return pd.concat([names, features_of(rows[lines])], axis=1)

    width = features_of(rows[:1]).shape[1]
    write_blocks(map(block, blocks((len(ids), width))), path)
    print(f"{width:,} columns of embeddings -> {path}")
