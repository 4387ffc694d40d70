"""What the trees learn from: the latest meetings, and pairs that did not meet at those times."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stillgraph.models.links.streams.shortlist import Shortlister
from stillgraph.models.links.streams.timeline import Timeline

_MOST_MEETINGS = 25_000
_SHORTLIST = 24  # targets, from which a hard one is drawn
_RANDOM = 3  # targets for each meeting
# What a rival weighs, beside 1 for a meeting. Nearly all targets of a real question are easy ones,
# and with more weight on the hard ones the trees would rank a stale partner below a stranger.
_EASY, _HARD, _OWN = 2.0, 0.35, 0.1

Rivals = Iterator[tuple[np.ndarray, np.ndarray, float]]  # pairs, their times, and their weight


@dataclass(frozen=True)
class Examples:
    pairs: np.ndarray  # [2, examples]
    times: np.ndarray
    met: np.ndarray
    weights: np.ndarray


def draw_examples(
    timeline: Timeline, shortlister: Shortlister, rng: np.random.Generator
) -> Examples:
    """In the order of time, since pairs of one source and one time share their walks."""
    rows = timeline.meetings[-_MOST_MEETINGS:]
    pairs, times = timeline.pairs[:, rows], timeline.times[rows]
    if timeline.symmetric:
        pairs = np.where(rng.random(len(rows)) < 0.5, pairs, pairs[::-1])
    denied = np.flatnonzero(timeline.interactions.denied & (timeline.times >= times[0]))
    denied = denied[-_MOST_MEETINGS:]
    parts = [(pairs, times, 1.0), (timeline.pairs[:, denied], timeline.times[denied], 1.0)]
    for rivals, cutoffs, weight in _rivals(timeline, shortlister, pairs, times, rng):
        kept = shortlister.is_open(rivals, cutoffs) & ~timeline.moments.at(rivals, cutoffs)
        parts.append((rivals[:, kept], cutoffs[kept], weight))
    pairs = np.hstack([own for own, _, _ in parts])
    times = np.concatenate([own for _, own, _ in parts])
    weights = np.concatenate([np.full(len(own), weight) for _, own, weight in parts])
    order = np.argsort(times, kind="stable")
    return Examples(pairs[:, order], times[order], order < len(rows), weights[order])


def _rivals(
    timeline: Timeline,
    shortlister: Shortlister,
    pairs: np.ndarray,
    times: np.ndarray,
    rng: np.random.Generator,
) -> Rivals:
    sources, targets = pairs
    for _ in range(_RANDOM):
        yield np.array([sources, rng.choice(shortlister.targets(0), len(times))]), times, _EASY
    for rows, ends in shortlister(sources, times, _SHORTLIST, alike=False):
        kept = rng.random(len(rows)) < 1 / _SHORTLIST
        yield np.array([sources[rows], ends])[:, kept], times[rows[kept]], _HARD
    if shortlister.repeats:
        yield from _earlier(timeline, sources, times, rng)
    else:  # the trees must still learn whether a source is active
        yield np.array([rng.choice(shortlister.targets(1), len(times)), targets]), times, _HARD


def _earlier(
    timeline: Timeline, sources: np.ndarray, times: np.ndarray, rng: np.random.Generator
) -> Rivals:
    """One of the source's own partners, and a pair of any source."""
    partners = timeline.successors
    counts = partners.counts(sources, times)
    known = np.flatnonzero(counts)
    drawn = partners.stream.starts[sources[known]] + rng.integers(counts[known])
    yield np.array([sources[known], partners.stream.events[drawn]]), times[known], _OWN
    counts = timeline.times[timeline.first_meetings].searchsorted(times)
    known = np.flatnonzero(counts)
    drawn = timeline.first_meetings[rng.integers(counts[known])]
    yield timeline.pairs[:, drawn], times[known], _HARD
