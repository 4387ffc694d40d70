"""The latest embeddings of a dataset, kept for the next trial or the evaluation."""

import numpy as np
import torch
from sklearn.base import clone

from stillgraph.data.dataset import Memo
from stillgraph.encoders import Network
from stillgraph.graph.structure import Inputs

_MOST, _MOST_BYTES = 4, 2**29

# The input, the thread count, an unfitted copy of the encoder and its features.
_Embedding = tuple[Inputs, int, Network, np.ndarray]


def embed(encoder: Network, inputs: Inputs, memo: Memo | None) -> np.ndarray:
    """A fitted encoder's features, which the caller must not change.

    With a `memo`, a sweep over `units` of a block reservoir cuts down or extends an earlier
    embedding, and so computes each block once.
    """
    if memo is None:
        return encoder.transform(inputs)
    latest: list[_Embedding] = memo.setdefault("embeddings", [])  # the newest is last
    threads = torch.get_num_threads()
    head = max(
        (
            kept[:, :shared]
            for embedded, used, other, kept in latest
            if embedded is inputs and used == threads and (shared := _shared(encoder, other))
        ),
        key=lambda columns: columns.shape[1],
        default=np.empty((1, 0), np.float32),
    )
    if head.shape[1] == encoder.output_width():
        return head
    while len(latest) >= _MOST or sum(entry[-1].nbytes for entry in latest) > _MOST_BYTES:
        del latest[0]
    features = encoder.transform_after(inputs, head) if head.size else encoder.transform(inputs)
    latest.append((inputs, threads, clone(encoder), features))
    return features


def _shared(encoder: Network, other: Network) -> int:
    if type(encoder) is not type(other):
        return 0
    same = encoder.get_params() == other.get_params()
    return encoder.output_width() if same else encoder.shared_columns(other)
