"""Run like pieces of work side by side, each on one thread."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch
from threadpoolctl import threadpool_limits

from stillgraph.resources import free_memory

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def threads_for(pieces: int) -> int:
    """As many as torch may use, which is what `limited_threads` and OpenMP's settings limit."""
    return max(1, min(torch.get_num_threads(), pieces))


def side_by_side(work: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
    """Each piece's result, in order. The work must release the interpreter's lock to gain."""
    if (threads := threads_for(len(pieces))) == 1:
        return list(map(work, pieces))
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(work, pieces))
    finally:
        pool.shutdown(cancel_futures=True)


def blas_side_by_side(
    work: Callable[[Piece], Result], pieces: Sequence[Piece], bytes_each: int
) -> list[Result]:
    """As `side_by_side`, for work in BLAS, whose own threads gain less on a factorisation. They
    keep the work if the pieces are too few for all threads, or too large to be held together."""
    threads = torch.get_num_threads()
    if not 1 < threads <= len(pieces) or 2 * threads * bytes_each > free_memory():
        return list(map(work, pieces))
    with threadpool_limits(1, "blas"):
        return side_by_side(work, pieces)
