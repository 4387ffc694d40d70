"""The latest embeddings of this process, kept for the next trial or the evaluation."""

import numpy as np
import torch
from sklearn.base import clone

from stillgraph.encoders import Network
from stillgraph.graph.structure import Inputs

_MOST, _MOST_BYTES = 4, 2**29

# The input, the thread count, an unfitted copy of the encoder and its features; newest last.
_kept: list[tuple[Inputs, int, Network, np.ndarray]] = []


def forget_embeddings() -> None:
    _kept.clear()


def embed(encoder: Network, inputs: Inputs) -> np.ndarray:
    """A fitted, seeded encoder's features, which the caller must not change.

    A sweep over `units` of a block reservoir cuts down or extends an earlier embedding, and so
    computes each block once.
    """
    threads = torch.get_num_threads()
    head = max(
        (
            kept[:, :shared]
            for embedded, used, other, kept in _kept
            if embedded is inputs and used == threads and (shared := _shared(encoder, other))
        ),
        key=lambda columns: columns.shape[1],
        default=np.empty((1, 0), np.float32),
    )
    if head.shape[1] == encoder.output_width():
        return head
    while len(_kept) >= _MOST or sum(entry[-1].nbytes for entry in _kept) > _MOST_BYTES:
        del _kept[0]
    features = encoder.transform_after(inputs, head) if head.size else encoder.transform(inputs)
    _kept.append((inputs, threads, clone(encoder), features))
    return features


def _shared(encoder: Network, other: Network) -> int:
    if type(encoder) is not type(other):
        return 0
    same = encoder.get_params() == other.get_params()
    return encoder.output_width() if same else encoder.shared_columns(other)
