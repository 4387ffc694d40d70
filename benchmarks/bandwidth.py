"""How fast the fused iteration moves bytes, beside a plain copy on as many threads."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from stillgraph.encoders.fused import FusedIteration
from stillgraph.encoders.reservoirs import BLOCK_UNITS

_PASSES = 20


def copy(seed: int, megabytes: int = 1024) -> dict[str, Any]:
    """A byte counts once as it is read, and once as it is written."""
    threads = torch.get_num_threads()
    source, target = np.full((2, threads, megabytes * 2**20 // threads), seed + 1, np.uint8)
    with ThreadPoolExecutor(threads) as pool:
        started = time.perf_counter()
        for _ in range(_PASSES):
            list(pool.map(np.copyto, target, source))
    return _rate(started, _PASSES * 2 * source.nbytes)


def iteration(seed: int, nodes: int = 10**6) -> dict[str, Any]:
    """A chaotic block, which never stops early, on ten random edges a node. A step reads a state,
    an index and a weight for each edge, and for each node reads its drive and writes its state."""
    rng = np.random.default_rng(seed)
    ends = rng.integers(nodes, size=(2, 10 * nodes))
    matrix = sp.csr_array((np.ones(10 * nodes, np.float32), tuple(ends)), (nodes, nodes))
    drive = rng.standard_normal((nodes, BLOCK_UNITS), np.float32)
    weights = rng.standard_normal((BLOCK_UNITS, BLOCK_UNITS), np.float32)
    iterate, row = FusedIteration(matrix, None, torch.get_num_threads()), 4 * BLOCK_UNITS
    iterate(drive, weights, 2)  # compiles it
    started = time.perf_counter()
    iterate(drive, weights, _PASSES + 1)
    return _rate(started, _PASSES * (matrix.nnz * (row + 8) + nodes * 2 * row))


def _rate(started: float, moved: int) -> dict[str, Any]:
    seconds = time.perf_counter() - started
    return {"laps": {"move": seconds}, "rate": moved / seconds}
