"""The inner loops of recommending, which Numba compiles."""

import numpy as np

from stillgraph.compiling import compiled


@compiled
def add_gram(starts: np.ndarray, columns: np.ndarray, gram: np.ndarray) -> None:
    """Add the upper triangle of XᵀX, for rows of ones whose columns are in order."""
    for first in range(0, len(gram), 256):  # a band at a time, which stays in the cache
        for row in range(len(starts) - 1):
            own = columns[starts[row] : starts[row + 1]]
            for i in range(len(own)):
                if own[i] >= first + 256:
                    break
                if own[i] >= first:
                    sums = gram[own[i]]
                    for column in own[i:]:
                        sums[np.uint32(column)] += np.float32(1)


@compiled
def add_rows(
    queries: np.ndarray, rows: np.ndarray, weights: np.ndarray, table: np.ndarray, sums: np.ndarray
) -> None:
    """sums[w, query] += weights[w, entry] * table[row] for each entry whose row is not -1."""
    for entry in range(len(rows)):
        for way in range(len(weights)):
            weight = weights[way, entry]
            if rows[entry] >= 0 and weight != 0:
                own, added = sums[way, queries[entry]], table[rows[entry]]
                for column in range(len(added)):
                    own[column] += weight * added[column]


@compiled
def add_sparse_rows(
    queries: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    sums: np.ndarray,
) -> None:
    """As `add_rows`, for a table whose row r has `values[r]` in `columns[r]`, if it has a row r."""
    for entry in range(len(rows)):
        for way in range(len(weights)):
            weight, row = weights[way, entry], rows[entry]
            if row < len(values) and weight != 0:
                own, where, added = sums[way, queries[entry]], columns[row], values[row]
                for i in range(len(added)):
                    own[np.uint32(where[i])] += weight * added[i]


@compiled
def offer(values: np.ndarray, names: np.ndarray, value: float, name: int) -> None:
    """Put a value in place of the least one of a heap, which is its first."""
    place, child = 0, 1
    while child < len(values):
        if child + 1 < len(values) and values[child + 1] < values[child]:
            child += 1
        if values[child] >= value:
            break
        values[place], names[place] = values[child], names[child]
        place, child = child, 2 * child + 1
    values[place], names[place] = value, name


@compiled
def find_neighbours(
    by_item: tuple[np.ndarray, np.ndarray],
    spans: tuple[np.ndarray, np.ndarray],
    items: np.ndarray,
    steps: tuple[np.ndarray, np.ndarray],
    in_sequence: bool,
    shrinkage: float,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    """Fill `columns` and `values`, which hold zeros, with each item's strongest neighbours.

    `by_item` has the starts and the rows of each item. A row meets the rows of its span. A meeting
    counts one, or `in_sequence` less for a row that is further away, and half unless it is later.
    """
    (starts, rows), (firsts, ends), (places, ties) = by_item, spans, steps
    roots = np.sqrt(starts[1:] - starts[:-1]).astype(np.float32)
    sums, met = np.zeros(len(roots), np.float32), np.empty(len(roots) + 1, np.uint32)
    for item in range(len(roots)):
        count = 0
        for row in rows[starts[item] : starts[item + 1]]:
            for other in range(np.uint64(firsts[row]), np.uint64(ends[row])):
                weight, neighbour = np.float32(1), np.uint32(items[other])
                if in_sequence:
                    ahead = places[other] - places[row]
                    distance = abs(ahead) + (ties[row] + ties[other]) / 4
                    weight = np.float32((4 if ahead > 0 else 2) / (4 + distance))
                met[count] = neighbour
                count += sums[neighbour] == 0
                sums[neighbour] += weight
        best, names = values[item], columns[item]
        for found in met[:count]:
            size = roots[item] * roots[found] + np.float32(shrinkage)
            if sums[found] > best[0] * size and found != item:
                offer(best, names, sums[found] / size, np.int64(found))
            sums[found] = 0


@compiled
def choose_items(merits: np.ndarray, quotas: np.ndarray, closed: np.ndarray) -> np.ndarray:
    """[queries, length], padded with -1. Each of the merits, [merits, queries, items], in turn adds
    its best open items, until the list is as long as its quota. Only the last takes a merit of 0.
    """
    chosen = np.full((len(closed), quotas[-1]), -1, np.int32)
    for query in range(len(closed)):
        count, gone = 0, closed[query].copy()
        for turn in range(len(quotas)):
            if count == quotas[turn]:
                continue
            own, floor = merits[turn, query], np.float32(-1 if turn == len(quotas) - 1 else 0)
            best = np.full(quotas[turn] - count, floor, np.float32)
            names = np.full(len(best), -1, np.int32)
            for item in range(len(own)):
                if own[item] > floor and not gone[item]:
                    offer(best, names, own[item], item)
                    floor = best[0]
            for name in names:
                if name >= 0:
                    chosen[query, count], gone[name] = name, True
                    count += 1
    return chosen


@compiled
def offer_users(merits: np.ndarray, first: int, best: np.ndarray, names: np.ndarray) -> None:
    """Offer the users from `first` on, [users, items], to each item's heap of its best ones."""
    for item in range(len(best)):
        for user in range(len(merits)):
            if merits[user, item] > best[item, 0]:
                offer(best[item], names[item], merits[user, item], first + user)
