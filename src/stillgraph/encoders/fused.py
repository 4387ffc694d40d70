"""A reservoir block's iteration on a large graph, as one compiled pass over memory for each step.

The plain path in `recurrence` computes the same up to rounding, and is this one's oracle.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

import numpy as np
import scipy.sparse as sp
from numpy.polynomial import Polynomial
from scipy.sparse.csgraph import reverse_cuthill_mckee

from stillgraph.compiling import compiled
from stillgraph.encoders._simd import add_scaled, load, prefetch, store, zeros
from stillgraph.encoders.reservoirs import BLOCK_UNITS

_NEAR, _FAR = 32, 128  # the fewest and the most edges between the request for a state and its use
_UNITS_A_REQUEST = 4
_TILE = 16  # rows whose tanh is taken together
_PIECES = 4  # for each thread, so that a slow thread holds up the others less
_CACHED_ROWS = 20_000  # 5 MB of states
_SETTLED = 1e-6  # a change of this share of a node's largest state is rounding
_SATURATED = np.float32(9)  # from here on, tanh is 1 in float32


def _tanh_fraction(depth: int) -> list[tuple[np.float32, ...]]:
    """P and Q, highest power first, with tanh x = x P(x²) / Q(x²), from Lambert's continued
    fraction x / (1 + x² / (3 + x² / (5 + ...)))."""
    p, q = Polynomial([0]), Polynomial([1])
    for odd in range(2 * depth - 1, 0, -2):
        p, q = q, odd * q + Polynomial([0, 1]) * p
    return [tuple(np.float32(c / q.coef[0]) for c in own.coef[::-1]) for own in (p, q)]


_ABOVE, _BELOW = _tanh_fraction(14)
# Numba's cache would miss a change to `_simd` or `BLOCK_UNITS`, which are in other files.
_compiled = partial(compiled, cache=False, fastmath={"contract"})


@_compiled
def tanh_in_place(values: np.ndarray) -> None:
    """Of a flat array, within a few units in the last place. Unlike the C library's, this tanh is
    vectorised."""
    one = np.float32(1)
    for i in range(len(values)):
        x = values[i]
        x = _SATURATED if x > _SATURATED else -_SATURATED if x < -_SATURATED else x  # keeps NaN
        above = below = np.float32(0)
        for power in range(len(_ABOVE)):
            above = above * (x * x) + _ABOVE[power]
        for power in range(len(_BELOW)):
            below = below * (x * x) + _BELOW[power]
        y = x * above / below
        values[i] = one if y > one else -one if y < -one else y


@_compiled
def _step(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    drive: np.ndarray,
    state: np.ndarray,
    out: np.ndarray,
    nodes: np.ndarray,
) -> None:
    """out = tanh(drive + A state weights) in the rows of these nodes, for A in CSR form.

    Later nodes' neighbours are requested during the product with the weights, which leaves the
    memory idle otherwise.
    """
    tile, last, asked = np.empty((_TILE, BLOCK_UNITS), np.float32), len(columns) - 1, 0
    for first in range(0, len(nodes), _TILE):
        count = min(_TILE, len(nodes) - first)
        for i in range(count):
            node, total = nodes[first + i], zeros()
            asked = max(asked, starts[node])
            for edge in range(starts[node], starts[node + 1]):
                if asked < edge + _NEAR:
                    prefetch(state, columns[min(asked, last)])
                    asked += 1
                total = add_scaled(total, values[edge], load(state, columns[edge]))
            store(tile, i, total)
            total, limit = load(drive, node), min(starts[node + 1] + _FAR, last)
            for part in range(0, BLOCK_UNITS, _UNITS_A_REQUEST):
                if asked < limit:
                    prefetch(state, columns[asked])
                    asked += 1
                for unit in range(part, part + _UNITS_A_REQUEST):
                    total = add_scaled(total, tile[i, unit], load(weights, unit))
            store(tile, i, total)
        tanh_in_place(tile.reshape(-1)[: count * BLOCK_UNITS])
        for i in range(count):
            store(out, nodes[first + i], load(tile, i))


class FusedIteration:
    """`read` holds the nodes that others read from, or is None for all of them."""

    def __init__(self, matrix: sp.csr_array, read: np.ndarray | None, threads: int) -> None:
        self._order = order = local_order(matrix)
        if order is not None:
            matrix = matrix[order][:, order]
            read = None if read is None else np.flatnonzero(np.isin(order, read))
        index = np.int32 if max(matrix.nnz, *matrix.shape) < 2**31 else np.int64
        starts, every = matrix.indptr.astype(index), np.arange(matrix.shape[0], dtype=index)
        self._matrix = starts, matrix.indices.astype(index), matrix.data.astype(np.float32)
        self._threads, self._read = threads, every if read is None else read.astype(index)
        self._earlier = _like_pieces(self._read, starts, _PIECES * threads)
        self._last = _like_pieces(every, starts, _PIECES * threads)
        self._buffers = _aligned_rows(len(every)), _aligned_rows(len(every))

    def __call__(self, drive: np.ndarray, weights: np.ndarray, iterations: int) -> np.ndarray:
        """Apply h <- tanh(drive + A h weights) from h = 0, two times or more, but stop once only
        rounding moves it. The next call overwrites the result."""
        (state, out), own = self._buffers, _aligned_rows(BLOCK_UNITS)
        drive = drive if self._order is None else drive[self._order]
        own[:], drive = weights, np.ascontiguousarray(drive, np.float32)
        state[:] = drive
        step = partial(_step, *self._matrix, own, drive)
        with ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(tanh_in_place, np.array_split(state.reshape(-1), self._threads)))
            for _ in range(iterations - 2):
                list(pool.map(partial(step, state, out), self._earlier))
                state, out = out, state
                if _settled(state, out, self._read):
                    break
            list(pool.map(partial(step, state, out), self._last))
        if self._order is None:
            return out
        state[self._order] = out
        return state


def local_order(matrix: sp.csr_array) -> np.ndarray | None:
    """An order of the nodes in which neighbours share the cache, as is possible in a road network.
    None if it is little better than the given one, as in a random graph."""
    order = reverse_cuthill_mckee(matrix, symmetric_mode=True)
    sample = np.arange(0, matrix.nnz, 1 + matrix.nnz // 10_000)
    ends = np.array([matrix.indptr.searchsorted(sample, "right") - 1, matrix.indices[sample]])
    before, after = (
        np.count_nonzero(np.ptp(own, axis=0) > _CACHED_ROWS)
        for own in (ends, order.argsort()[ends])
    )
    return order if before - after > len(sample) / 4 else None


def _settled(state: np.ndarray, before: np.ndarray, nodes: np.ndarray) -> bool:
    """Each node is judged on its own scale, since a faint state may yet grow. A sample is judged
    first, which nearly always suffices to say no."""
    for rows in (nodes[::1024], *np.array_split(nodes, 1 + len(nodes) // 4096)):
        now = state[rows]
        if (np.abs(now - before[rows]).max(axis=1) > _SETTLED * np.abs(now).max(axis=1)).any():
            return False
    return True


def _like_pieces(nodes: np.ndarray, starts: np.ndarray, count: int) -> list[np.ndarray]:
    """Runs of nodes that take about as long. A node's own work is that of eight edges."""
    work = np.cumsum(np.diff(starts)[nodes] + 8, dtype=np.int64)
    ends = work.searchsorted(np.linspace(0, work[-1] + 1, count + 1))
    return [nodes[first:end] for first, end in pairwise(ends)]


def _aligned_rows(count: int) -> np.ndarray:
    """A row that starts on a cache line takes four of them, and any other row five."""
    spare = np.empty(count * BLOCK_UNITS + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + count * BLOCK_UNITS].reshape(count, BLOCK_UNITS)
