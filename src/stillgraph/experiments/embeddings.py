"""The latest embeddings of this process, kept for the next trial or the evaluation."""

import numpy as np
import torch
from sklearn.base import clone

from stillgraph.data.dataset import Dataset
from stillgraph.encoders import Encoder

_MOST, _MOST_BYTES = 4, 2**29

# Data and thread count, an unfitted copy of the encoder, and its features. The newest is last.
_kept: list[tuple[tuple[str, int], Encoder, np.ndarray]] = []


def forget_embeddings() -> None:
    _kept.clear()


def embed(encoder: Encoder, dataset: Dataset) -> np.ndarray:
    """A fitted, seeded encoder's features, which the caller must not change.

    A sweep over `units` of a block reservoir cuts down or extends an earlier embedding, and so
    computes each block once.
    """
    key = (dataset.fingerprint, torch.get_num_threads())
    head = max(
        (
            kept[:, :shared]
            for found, other, kept in _kept
            if found == key and (shared := _shared(encoder, other))
        ),
        key=lambda columns: columns.shape[1],
        default=np.empty((1, 0), np.float32),
    )
    if head.shape[1] == encoder._width():
        return head
    while len(_kept) >= _MOST or sum(entry[2].nbytes for entry in _kept) > _MOST_BYTES:
        del _kept[0]
    if head.size:
        features = encoder._transform_after(dataset.inputs, head)
    else:
        features = encoder.transform(dataset.inputs)
    _kept.append((key, clone(encoder), features))
    return features


def _shared(encoder: Encoder, other: Encoder) -> int:
    if type(encoder) is not type(other):
        return 0
    same = encoder.get_params() == other.get_params()
    return encoder._width() if same else encoder._shared_columns(other)
