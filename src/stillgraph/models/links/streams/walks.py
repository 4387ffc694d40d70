"""Short walks along the contacts from before a time. Only a node's latest ones are followed, so
a hub costs no more than any busy node."""

import numpy as np

from stillgraph.compiling import compiled
from stillgraph.encoders.history.archive import Archive, span

WEIGHTS = ("plain", "shared", "recent")
FAN = 24  # contacts that a walk of three steps may take at its first and its second step

# An archive's `arrays`, the nodes at the other end of its stream's events, and of its added ones.
# The added ones are the latest.
_Contacts = tuple[tuple[np.ndarray, ...], np.ndarray, np.ndarray]


def latest_contacts(
    contacts: Archive, nodes: np.ndarray, cutoffs: np.ndarray, most: int
) -> np.ndarray:
    """[nodes, most] other ends, the latest first. A short row ends in -1."""
    found = np.full((len(nodes), most), -1)
    _latest_of_each(_unpacked(contacts), nodes.astype(np.int64), cutoffs, found)
    return found


def walks_between(
    contacts: Archive, count: int, pairs: np.ndarray, cutoffs: np.ndarray, reach: int, scale: float
) -> np.ndarray:
    """[pairs, 2, weights]: the sums over the walks of two steps, and of three, among `count` nodes.

    A walk uses the latest `reach` contacts of its two ends, and does not return to its source. It
    weighs 1, or 1 / the contacts of its second node, or 1 / (1 + age / scale) for each step.
    """
    order = np.lexsort((pairs[0], cutoffs))
    sums = np.zeros((len(order), 2, len(WEIGHTS)))
    asked = pairs[0, order], pairs[1, order], cutoffs[order]
    _between(_unpacked(contacts), *asked, reach, scale, np.zeros((count, 2, len(WEIGHTS))), sums)
    found = np.empty(sums.shape, np.float32)
    found[order] = sums
    return found


def most_reached(
    contacts: Archive,
    count: int,
    sources: np.ndarray,
    cutoffs: np.ndarray,
    steps: int,
    most: int,
    fan: int,
) -> np.ndarray:
    """[sources, most] of `count` nodes, at which the most walks end. A short row ends in -1.

    Each step goes on from the best `fan` nodes, along the latest `fan` contacts of each.
    """
    found = np.full((len(sources), most), -1)
    _reached(_unpacked(contacts), sources, cutoffs, steps, fan, np.zeros(count), found)
    return found


def _unpacked(contacts: Archive) -> _Contacts:
    return contacts.arrays, contacts.stream.events, contacts.events


@compiled
def _latest(
    contacts: _Contacts, node: int, cutoff: float, others: np.ndarray, times: np.ndarray
) -> int:
    """Fill `others` and `times` with the node's latest contacts, the latest first. Returns how
    many it has in all."""
    (stream_times, starts, added_times, owners), stream_others, added_others = contacts
    start, end, added_start, added_end = span(
        stream_times, starts, added_times, owners, node, cutoff
    )
    added = min(added_end - added_start, len(others))
    for back in range(added):
        place = added_end - 1 - back
        others[back], times[back] = added_others[place], added_times[place]
    for back in range(added, min(added + end - start, len(others))):
        place, own = np.uint64(end - 1 - back + added), np.uint64(back)  # no check for negatives
        others[own], times[own] = stream_others[place], stream_times[place]
    return end - start + added_end - added_start


@compiled
def _latest_of_each(
    contacts: _Contacts, nodes: np.ndarray, cutoffs: np.ndarray, found: np.ndarray
) -> None:
    times = np.empty(found.shape[1])
    for row in range(len(nodes)):
        _latest(contacts, nodes[row], cutoffs[row], found[row], times)


@compiled
def _between(
    contacts: _Contacts,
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
    others, times = np.empty(reach, np.int64), np.empty(reach)
    for query in range(len(sources)):
        source, target, cutoff = sources[query], targets[query], cutoffs[query]
        if not query or source != sources[query - 1] or cutoff != cutoffs[query - 1]:
            for place in range(count):
                for steps in range(2):
                    for weight in range(3):
                        spread[touched[place], steps, weight] = 0
            count = _spread(contacts, source, cutoff, reach, scale, spread, touched)
        for last in range(min(reach, _latest(contacts, target, cutoff, others, times)) - 1, -1, -1):
            node = others[last]
            if not spread[node, 0, 0] and not spread[node, 1, 0]:
                continue
            fresh = scale / (scale + (cutoff - times[last]))
            for steps in range(2):
                sums[query, steps, 0] += spread[node, steps, 0]
                sums[query, steps, 1] += spread[node, steps, 1]
                sums[query, steps, 2] += spread[node, steps, 2] * fresh


@compiled
def _spread(
    contacts: _Contacts,
    source: int,
    cutoff: float,
    reach: int,
    scale: float,
    spread: np.ndarray,
    touched: np.ndarray,
) -> int:
    """Returns how many nodes it has listed in `touched`."""
    nears, near_times = np.empty(reach, np.int64), np.empty(reach)
    fars, far_times = np.empty(FAN, np.int64), np.empty(FAN)
    (times, starts, added_times, owners), count = contacts[0], 0
    for first in range(
        min(reach, _latest(contacts, source, cutoff, nears, near_times)) - 1, -1, -1
    ):
        near, fresh = nears[first], scale / (scale + (cutoff - near_times[first]))
        start, end, added_start, added_end = span(times, starts, added_times, owners, near, cutoff)
        share = 1 / (end - start + added_end - added_start)
        spread[near, 0, 0] += 1
        spread[near, 0, 1] += share
        spread[near, 0, 2] += fresh
        touched[count] = near
        count += 1
        if first >= FAN:
            continue
        for second in range(min(FAN, _latest(contacts, near, cutoff, fars, far_times)) - 1, -1, -1):
            far = fars[second]
            if far != source:
                spread[far, 1, 0] += 1
                spread[far, 1, 1] += share
                spread[far, 1, 2] += fresh * scale / (scale + (cutoff - far_times[second]))
                touched[count] = far
                count += 1
    return count


@compiled
def _reached(
    contacts: _Contacts,
    sources: np.ndarray,
    cutoffs: np.ndarray,
    steps: int,
    fan: int,
    totals: np.ndarray,
    found: np.ndarray,
) -> None:
    room = max(fan, found.shape[1])
    best, weights = np.empty(room + 1, np.int64), np.empty(room + 1)
    touched, others, times = np.empty(fan * fan, np.int64), np.empty(fan, np.int64), np.empty(fan)
    for row in range(len(sources)):
        best[0], weights[0], kept = sources[row], 1.0, 1
        for _ in range(steps):
            count = 0
            for place in range(min(kept, fan)):
                degree = _latest(contacts, best[place], cutoffs[row], others, times)
                weight = weights[place] * (1 + 1 / (1 + degree))  # hubs lose ties
                for contact in range(min(degree, fan)):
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
