"""The pairs that held-out links are compared with: random ones, and hard ones."""

import numpy as np

from stillgraph.data.link_division import STREAM, Division, Pairs, meet_again
from stillgraph.graph.links import Links
from stillgraph.graph.meetings import Meetings
from stillgraph.tasks.links import LinkPrediction
from stillgraph.tasks.metrics.links import BATCH

_DRAWS = 20  # for a pair, before giving up on one that suits


def random_negatives(
    division: Division, part: str, cases: Pairs, count: int, rng: np.random.Generator
) -> Pairs:
    """In a stream, each event with another target. Otherwise `count` pairs with no link."""
    links = division.links
    if division.kind != STREAM:
        return division.asked(LinkPrediction.non_links(links, count, rng), part)
    ends, meetings = cases.ends.copy(), Meetings(links)
    assert cases.times is not None
    targets = np.unique(
        links.rows.pairs[1] if links.directed or links.sides is not None else links.pairs
    )
    wrong = np.ones(len(cases), bool)
    for _ in range(_DRAWS):
        ends[1, wrong] = rng.choice(targets, wrong.sum())
        wrong = links.rules_out(ends) | meetings.at(ends, cases.times)
    return Pairs(ends, cases.times)


def hard_negatives(
    division: Division, seen: Links, cases: Pairs, rng: np.random.Generator
) -> tuple[str, Pairs]:
    """What they are, and at most one for each case."""
    if division.kind == STREAM and meet_again(division.links, division.rows.train):
        return "historical", _historical(seen, cases, rng)
    known = division.links.among(division.rows.train) if division.kind == STREAM else seen
    return "plausible", _plausible(division.links, known, cases, rng)


def _historical(links: Links, events: Pairs, rng: np.random.Generator) -> Pairs:
    """As in DyGLib: pairs that met before an event's batch, and do not meet during it."""
    times, first = links.rows.times, Meetings(links).first
    assert times is not None
    assert events.times is not None
    by_time, by_first = times.argsort(kind="stable"), first.argsort(kind="stable")
    times, first, blocks = times[by_time], first[by_first], []
    for start in range(0, len(events), BATCH):
        own = events.times[start : start + BATCH]
        during = by_time[times.searchsorted(own[0]) : times.searchsorted(own[-1], "right")]
        meeting, earlier = links.link_of_row[during], first.searchsorted(own[0])
        drawn = by_first[rng.choice(earlier, min(earlier, len(own) + len(meeting)), replace=False)]
        drawn = drawn[~np.isin(drawn, meeting)][: len(own)]
        blocks.append(Pairs(links.pairs[:, drawn], own[: len(drawn)]))
    return Pairs.joined(blocks)


def _plausible(whole: Links, known: Links, cases: Pairs, rng: np.random.Generator) -> Pairs:
    """A case's source with a node that it has no link to, and that is near it or popular."""
    ends, matrix = cases.ends.copy(), known.either_way
    wrong = np.ones(len(cases), bool)
    for draw in range(_DRAWS):
        rows = np.flatnonzero(wrong)
        nodes = ends[0, rows]
        for _ in range(2 if whole.sides is None else 3):  # a random walk, which favours hubs
            degrees = known.degrees[nodes]
            steps = matrix.indptr[nodes] + (rng.random(len(rows)) * degrees).astype(int)
            nodes = np.where(degrees > 0, matrix.indices[steps.clip(max=matrix.nnz - 1)], nodes)
        ends[1, rows] = nodes if draw < _DRAWS // 4 else rng.choice(matrix.indices, len(rows))
        wrong[rows] = ~whole.allows(ends[:, rows]) | whole.contains(ends[:, rows])
    return Pairs(ends, cases.times).only(~wrong)
