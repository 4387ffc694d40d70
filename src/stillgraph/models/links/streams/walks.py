"""Short walks along the contacts from before a time. Only a node's latest ones are followed, so
a hub costs no more than any busy node."""

import numpy as np

from stillgraph.compiling import compiled
from stillgraph.encoders.history.states import end_before
from stillgraph.models.links.streams.timeline import Contacts

WEIGHTS = ("plain", "shared", "recent")
FAN = 24  # contacts that a walk of three steps may take at its first and its second step


def walks_between(
    contacts: Contacts, pairs: np.ndarray, cutoffs: np.ndarray, reach: int, scale: float
) -> np.ndarray:
    """[pairs, 2, weights]: the sums over the walks of two steps, and of three.

    A walk uses the latest `reach` contacts of its two ends, and does not return to its source. It
    weighs 1, or 1 / the contacts of its second node, or 1 / (1 + age / scale) for each step.
    """
    order, stream = np.lexsort((pairs[0], cutoffs)), contacts.stream
    sums = np.zeros((len(order), 2, len(WEIGHTS)))
    asked = pairs[0, order], pairs[1, order], cutoffs[order]
    spread = np.zeros((len(stream.starts) - 1, 2, len(WEIGHTS)))
    _between(stream.times, stream.starts, contacts.others, *asked, reach, scale, spread, sums)
    found = np.empty(sums.shape, np.float32)
    found[order] = sums
    return found


def most_reached(
    contacts: Contacts, sources: np.ndarray, cutoffs: np.ndarray, steps: int, most: int, fan: int
) -> np.ndarray:
    """[sources, most]: the nodes at which the most walks end. A short row ends in -1.

    Each step goes on from the best `fan` nodes, along the latest `fan` contacts of each.
    """
    stream, found = contacts.stream, np.full((len(sources), most), -1)
    given = stream.times, stream.starts, contacts.others
    _reached(*given, sources, cutoffs, steps, fan, np.zeros(len(stream.starts) - 1), found)
    return found


@compiled
def _between(
    times: np.ndarray,
    starts: np.ndarray,
    others: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    cutoffs: np.ndarray,
    reach: int,
    scale: float,
    spread: np.ndarray,
    sums: np.ndarray,
) -> None:
    """`spread` holds the walks of one step and of two from a source, for all its pairs in a row."""
    touched, count = np.empty(reach + FAN * FAN, np.int64), 0
    for query in range(len(sources)):
        source, target, cutoff = sources[query], targets[query], cutoffs[query]
        if not query or source != sources[query - 1] or cutoff != cutoffs[query - 1]:
            for place in range(count):
                for steps in range(2):
                    for weight in range(3):
                        spread[touched[place], steps, weight] = 0
            count = _spread(times, starts, others, source, cutoff, reach, scale, spread, touched)
        end = end_before(times, starts, target, cutoff)
        for last in range(max(starts[target], end - reach), end):
            node, fresh = others[last], scale / (scale + (cutoff - times[last]))
            for steps in range(2):
                sums[query, steps, 0] += spread[node, steps, 0]
                sums[query, steps, 1] += spread[node, steps, 1]
                sums[query, steps, 2] += spread[node, steps, 2] * fresh


@compiled
def _spread(
    times: np.ndarray,
    starts: np.ndarray,
    others: np.ndarray,
    source: int,
    cutoff: float,
    reach: int,
    scale: float,
    spread: np.ndarray,
    touched: np.ndarray,
) -> int:
    """Returns how many nodes it has listed in `touched`."""
    count, end = 0, end_before(times, starts, source, cutoff)
    for first in range(max(starts[source], end - reach), end):
        near, fresh = others[first], scale / (scale + (cutoff - times[first]))
        near_end = end_before(times, starts, near, cutoff)
        share = 1 / (near_end - starts[near])
        spread[near, 0, 0] += 1
        spread[near, 0, 1] += share
        spread[near, 0, 2] += fresh
        touched[count] = near
        count += 1
        if first < end - FAN:
            continue
        for second in range(max(starts[near], near_end - FAN), near_end):
            far = others[second]
            if far != source:
                spread[far, 1, 0] += 1
                spread[far, 1, 1] += share
                spread[far, 1, 2] += fresh * scale / (scale + (cutoff - times[second]))
                touched[count] = far
                count += 1
    return count


@compiled
def _reached(
    times: np.ndarray,
    starts: np.ndarray,
    others: np.ndarray,
    sources: np.ndarray,
    cutoffs: np.ndarray,
    steps: int,
    fan: int,
    totals: np.ndarray,
    found: np.ndarray,
) -> None:
    room = max(fan, found.shape[1])
    best, weights = np.empty(room + 1, np.int64), np.empty(room + 1)
    touched = np.empty(fan * fan, np.int64)
    for row in range(len(sources)):
        best[0], weights[0], kept = sources[row], 1.0, 1
        for _ in range(steps):
            count = 0
            for place in range(min(kept, fan)):
                node = best[place]
                end = end_before(times, starts, node, cutoffs[row])
                weight = weights[place] * (1 + 1 / (1 + end - starts[node]))  # hubs lose ties
                for contact in range(end - 1, max(starts[node], end - fan) - 1, -1):
                    other = others[contact]
                    if other != sources[row]:
                        if not totals[other]:
                            touched[count] = other
                            count += 1
                        totals[other] += weight
            kept = 0
            for place in range(count):  # an insertion sort, in which earlier nodes win ties
                node, rank = touched[place], kept
                while rank and weights[rank - 1] < totals[node]:
                    best[rank], weights[rank] = best[rank - 1], weights[rank - 1]
                    rank -= 1
                best[rank], weights[rank] = node, totals[node]
                kept, totals[node] = min(kept + 1, room), 0
        for place in range(min(kept, found.shape[1])):
            found[row, place] = best[place]
