"""The inner loops of boosting, which Numba compiles. They release the interpreter's lock."""

from collections.abc import Callable

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing.templates import Signature
from numba.extending import intrinsic

from stillgraph.compiling import compiled

MOST_BINS = 256
# The fields of a node, in a table of whole numbers and in one of floats.
COLUMN, BIN, FIRST_CHILD, DEPTH, _START, _END = range(PLACES := 6)
VALUE, _GRADIENT, _HESSIAN, _GAIN, _LEFT_GRADIENT, _LEFT_HESSIAN = range(SUMS := 6)

_LEAST_HESSIAN = 1e-3  # of a child


@intrinsic
def _add_row(
    _: object, totals: types.Array, places: types.UniTuple, table: types.Array, row: types.Integer
) -> tuple[Signature, Callable]:
    """totals[place] += table[row] for each of the places, in one vector instruction each. Both
    tables are C-ordered, with four float64 in a row."""

    def emit(context: BaseContext, code: ir.IRBuilder, call: Signature, given: list) -> None:
        pointer = ir.VectorType(ir.DoubleType(), 4).as_pointer()
        to, source = (
            code.bitcast(context.make_array(call.args[i])(context, code, given[i]).data, pointer)
            for i in (0, 2)
        )
        added = code.load(code.gep(source, [given[3]]), align=8)
        for i in range(len(places)):
            address = code.gep(to, [code.extract_value(given[1], i)])
            code.store(code.fadd(code.load(address, align=8), added), address, align=8)

    return types.void(totals, places, table, types.intp), emit


@compiled
def find_bins(columns: np.ndarray, thresholds: np.ndarray, bins: np.ndarray) -> None:
    """Count the thresholds below each value. A column's are padded with infinity to `MOST_BINS`."""
    for column in range(len(columns)):
        for row in range(columns.shape[1]):
            value, below = columns[column, row], 0
            for power in range(7, -1, -1):
                below += (thresholds[column, below + (1 << power) - 1] < value) << power
            bins[column, row] = below


@compiled
def find_leaves(
    x: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    depth: int,
    nodes: np.ndarray,
) -> None:
    """Move `nodes`, which is [rows, trees], from the roots of `Trees` to its leaves."""
    for row in range(len(x)):
        for _ in range(depth):
            for tree in range(nodes.shape[1]):
                node = np.uint64(nodes[row, tree])  # unsigned indices need no check for a sign
                right = x[row, np.uint64(column[node])] > threshold[node]
                nodes[row, tree] = children[node, np.uint64(right)]


@compiled
def grow_tree(
    bins: np.ndarray,
    bin_counts: np.ndarray,
    derivatives: np.ndarray,
    draws: np.ndarray,
    limits: tuple[int, int, float],
    places: np.ndarray,
    sums: np.ndarray,
    leaves: np.ndarray,
) -> tuple[int, int]:
    """Grow one tree, best split first. Returns how many nodes it has, and how many draws it used.

    `bins` is [columns, rows], with the training rows first, and `derivatives` holds their gradients
    and hessians, [2, training rows]. Each node that might be split takes the next row of `draws`,
    which lists the columns that it may use. `limits` are the most depth, the fewest rows in a leaf
    and the L2 penalty. The nodes go into `places` and `sums`, which hold zeros and have room for
    the largest tree that is allowed. `leaves` gets the leaf of every row.
    """
    most_depth, leaf_rows, l2 = limits
    train = derivatives.shape[1]
    rows, spare = np.empty(train, np.uint32), np.empty(train, np.uint32)
    ordered, histograms = np.empty((train, 4)), np.empty((4 * MOST_BINS, 4))
    for row in range(train):
        rows[row], ordered[row, 2], ordered[row, 3] = row, 1, 0
        sums[0, _GRADIENT] += derivatives[0, row]
        sums[0, _HESSIAN] += derivatives[1, row]
    places[0, _END], count, judged, drawn = train, 1, 0, 0

    while count < len(places):
        for node in range(judged, count):
            start, size = places[node, _START], places[node, _END] - places[node, _START]
            if size < 2 * leaf_rows or places[node, DEPTH] == most_depth:
                continue
            for i in range(size):
                row = rows[start + i]
                ordered[i, 0], ordered[i, 1] = derivatives[0, row], derivatives[1, row]
            own = rows[start : start + size]
            _best_split(
                *(bins, bin_counts, own, ordered, draws[drawn], histograms),
                *(leaf_rows, l2, places[node], sums[node]),
            )
            drawn += 1
        judged, parent = count, 0
        for node in range(count):
            parent = node if sums[node, _GAIN] > sums[parent, _GAIN] else parent
        if sums[parent, _GAIN] <= 0:
            break

        start, end = places[parent, _START], places[parent, _END]
        column, last, middle, moved = places[parent, COLUMN], places[parent, BIN], start, 0
        for i in range(start, end):  # with no branch, which could not be predicted
            row = rows[middle] = spare[moved] = rows[i]
            left = bins[column, row] <= last
            middle, moved = middle + left, moved + 1 - left
        for i in range(moved):
            rows[middle + i] = spare[i]
        gradient, hessian = sums[parent, _LEFT_GRADIENT], sums[parent, _LEFT_HESSIAN]
        for child in range(count, count + 2):
            places[child, _START], places[child, _END] = start, middle
            places[child, DEPTH] = places[parent, DEPTH] + 1
            sums[child, _GRADIENT], sums[child, _HESSIAN] = gradient, hessian
            sums[child, VALUE] = -gradient / (hessian + l2 + 1e-15)
            gradient, hessian = sums[parent, _GRADIENT] - gradient, sums[parent, _HESSIAN] - hessian
            start, middle = middle, end
        places[parent, FIRST_CHILD], sums[parent, _GAIN] = count, 0
        count += 2

    for node in range(count):
        if not places[node, FIRST_CHILD]:
            for i in range(places[node, _START], places[node, _END]):
                leaves[rows[i]] = node
    for held in range(train, len(leaves)):
        node = 0
        while places[node, FIRST_CHILD]:
            right = bins[places[node, COLUMN], held] > places[node, BIN]
            node = places[node, FIRST_CHILD] + right
        leaves[held] = node
    return count, drawn


@compiled
def _best_split(
    bins: np.ndarray,
    bin_counts: np.ndarray,
    rows: np.ndarray,
    ordered: np.ndarray,
    columns: np.ndarray,
    histograms: np.ndarray,
    leaf_rows: int,
    l2: float,
    place: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Note in the node's `place` and `sums` the first split that gains most, if any gains.

    `ordered` holds a gradient, a hessian, 1 and 0 for each of the node's `rows`. One pass over them
    fills the histograms of four columns, whose bins are interleaved in `histograms`.
    """
    gradient, hessian, best, last = sums[_GRADIENT], sums[_HESSIAN], 0.0, len(columns) - 1
    loss = gradient * sums[VALUE]
    for first in range(0, len(columns), 4):
        a, b = columns[first], columns[min(first + 1, last)]
        c, d = columns[min(first + 2, last)], columns[min(first + 3, last)]
        most = max(bin_counts[a], bin_counts[b], bin_counts[c], bin_counts[d])
        for i in range(4 * most):
            histograms[i, 0] = histograms[i, 1] = histograms[i, 2] = histograms[i, 3] = 0
        in_a, in_b, in_c, in_d = bins[a], bins[b], bins[c], bins[d]
        for i in range(len(rows)):
            row = rows[i]
            cells = 4 * in_a[row], 4 * in_b[row] + 1, 4 * in_c[row] + 2, 4 * in_d[row] + 3
            _add_row(histograms, cells, ordered, i)

        for offset in range(min(4, len(columns) - first)):
            column, g, h, count = columns[first + offset], 0.0, 0.0, 0.0
            for last_bin in range(bin_counts[column] - 1):
                j = np.uint64(4 * last_bin + offset)
                g, h, count = g + histograms[j, 0], h + histograms[j, 1], count + histograms[j, 2]
                other_g, other_h = gradient - g, hessian - h
                gain = loss + g * (g / (h + l2 + 1e-15))
                gain += other_g * (other_g / (other_h + l2 + 1e-15))
                large = min(count, len(rows) - count) >= leaf_rows
                if (gain > best) & large & (min(h, other_h) >= _LEAST_HESSIAN):
                    best, place[COLUMN], place[BIN] = gain, column, last_bin
                    sums[_GAIN], sums[_LEFT_GRADIENT], sums[_LEFT_HESSIAN] = gain, g, h
