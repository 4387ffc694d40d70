"""What the trees learn from: the latest meetings, and pairs that did not meet at those times."""

from collections.abc import Iterator

import numpy as np

from stillgraph.models.links.streams.shortlist import Shortlister
from stillgraph.models.links.streams.timeline import Timeline

_MOST_MEETINGS = 25_000
_SHORTLIST = 24  # targets, from which the hard ones are drawn
_RANDOM, _HARD = 2, 2  # targets for each meeting

Rivals = Iterator[tuple[np.ndarray, np.ndarray]]  # pairs, and the meetings that they stand against


def examples(
    timeline: Timeline, shortlister: Shortlister, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs, their times, and whether they met then."""
    rows = timeline.meetings[-_MOST_MEETINGS:]
    pairs, times = timeline.pairs[:, rows], timeline.times[rows]
    if timeline.symmetric:
        pairs = np.where(rng.random(len(rows)) < 0.5, pairs, pairs[::-1])
    drawn = [
        *_random(shortlister, pairs, rng),
        *_shortlisted(shortlister, pairs[0], times, rng),
        *_earlier(timeline, pairs[0], times, rng),
    ]
    rivals = np.hstack([own for own, _ in drawn])
    cutoffs = times[np.concatenate([against for _, against in drawn])]
    kept = shortlister.is_open(rivals, cutoffs) & ~_interact(timeline, rivals, cutoffs)
    denied = np.flatnonzero(timeline.interactions.denied & (timeline.times >= times[0]))
    denied = denied[-_MOST_MEETINGS:]
    pairs = np.hstack([pairs, rivals[:, kept], timeline.pairs[:, denied]])
    times = np.r_[times, cutoffs[kept], timeline.times[denied]]
    order = np.argsort(times, kind="stable")  # pairs of one source and time share their walks
    return pairs[:, order], times[order], order < len(rows)


def _random(shortlister: Shortlister, pairs: np.ndarray, rng: np.random.Generator) -> Rivals:
    """Other targets for the source, and another source for the target."""
    every = np.arange(pairs.shape[1])
    for _ in range(_RANDOM):
        yield np.array([pairs[0], rng.choice(shortlister.targets(0), len(every))]), every
    yield np.array([rng.choice(shortlister.targets(1), len(every)), pairs[1]]), every


def _shortlisted(
    shortlister: Shortlister, sources: np.ndarray, times: np.ndarray, rng: np.random.Generator
) -> Rivals:
    for rows, ends in shortlister(sources, times, _SHORTLIST, alike=False):
        kept = rng.random(len(rows)) < _HARD / _SHORTLIST
        yield np.array([sources[rows], ends])[:, kept], rows[kept]


def _earlier(
    timeline: Timeline, sources: np.ndarray, times: np.ndarray, rng: np.random.Generator
) -> Rivals:
    """One of the source's own partners, and a pair of any source."""
    partners = timeline.successors
    counts = partners.counts(sources, times)
    known = np.flatnonzero(counts)
    drawn = partners.stream.starts[sources[known]] + rng.integers(counts[known])
    yield np.array([sources[known], partners.others[drawn]]), known
    counts = timeline.times[timeline.first_meetings].searchsorted(times)
    known = np.flatnonzero(counts)
    yield timeline.pairs[:, timeline.first_meetings[rng.integers(counts[known])]], known


def _interact(timeline: Timeline, pairs: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Whether each pair has an event at exactly its time."""
    numbers, stream = timeline.numbers(pairs), timeline.of_pairs
    owners = numbers.clip(0)
    after = stream.ends(owners, np.nextafter(times, np.inf))
    return (numbers >= 0) & (after > stream.ends(owners, times))
