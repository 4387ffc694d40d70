"""Divide the rows of a graph's links: at random, by time, or by time for each source."""

from collections.abc import Sequence

import numpy as np

from stillgraph.data.splits import Split, at_random
from stillgraph.graph.links import Links


def split_of(parts: np.ndarray) -> Split:
    """From each row's 0, 1 or 2. A row with another number is in no part."""
    return Split(*(np.flatnonzero(parts == part) for part in range(3)))


def random_splits(links: Links, percents: Sequence[int], count: int, seed: int) -> list[Split]:
    """A link gives its reverse away, so the rows of both are in one part."""
    start, end = links.pairs
    reverse = links.numbers(links.pairs[::-1])
    once, denied = np.flatnonzero((start < end) | (reverse < 0)), np.flatnonzero(links.rows.denied)
    splits, drawn = [], (percents, count, seed)
    for of_links, of_denied in zip(at_random(once, *drawn), at_random(denied, *drawn), strict=True):
        parts = np.zeros(len(links) + 1, np.int8)  # the last stands for no link
        for part, numbers in enumerate(of_links.parts.values()):
            parts[numbers] = parts[reverse[numbers]] = part
        parts = parts[links.link_of_row]
        for part, rows in enumerate(of_denied.parts.values()):
            parts[rows] = part
        splits.append(split_of(parts))
    return splits


def split_by_time(links: Links, percents: Sequence[int]) -> Split:
    """The parts take their shares of the links' rows in order. Equal times stay together."""
    rows = links.rows
    assert rows.times is not None
    distinct, counts = np.unique(rows.times[~rows.denied], return_counts=True)
    reached = 100 * counts.cumsum()[: max(1, len(counts) - 1)] / counts.sum()
    last = distinct[[np.abs(reached - end).argmin() for end in np.cumsum(percents)[:2]]]
    return split_of(last.searchsorted(rows.times))


def split_per_source(links: Links, percents: Sequence[int]) -> Split:
    """The parts take their shares of each source's rows, by time and then as they are listed."""
    sources, times = links.rows.pairs[0], links.rows.times
    assert times is not None
    order, counts = np.lexsort((times, sources)), np.bincount(sources)
    later = counts.cumsum().repeat(counts) - np.arange(1, len(order) + 1)  # rows of its source
    parts = np.zeros(len(order), np.int8)
    for share in (percents[2], percents[1] + percents[2]):
        held = np.minimum((counts * share + 50) // 100, counts - 1)
        parts[order] += later < held.repeat(counts)
    return split_of(parts)
