"""The pairs that held-out links are compared with: random ones, and hard ones."""

import numpy as np

from stillgraph.data.link_division import (
    RECOMMENDATIONS,
    STATIC,
    STREAM,
    Division,
    Pairs,
    meet_again,
)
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
    if division.kind == STATIC:
        return division.asked(LinkPrediction.non_links(links, count, rng), part)
    if division.kind == RECOMMENDATIONS:
        return division.asked(_with_other_items(links, cases, count, rng), part)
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
    if division.kind == STREAM:
        known = division.links.among(division.rows.train)
        return "plausible", _plausible_events(division.links, known, cases, rng)
    return "plausible", _plausible_links(division.links, seen, cases, rng)


def _with_other_items(
    links: Links, cases: Pairs, count: int, rng: np.random.Generator
) -> np.ndarray:
    """The cases in turn, each with its own user, since who is active says nothing about items.

    Any other open pair stands in for a user who has had nearly all the items.
    """
    ends, wrong = cases.ends[:, np.resize(rng.permutation(len(cases)), count)], np.arange(count)
    item_end = 1 - links.side_of(ends[0])  # an undirected link may start at its item
    for _ in range(_DRAWS):
        ends[item_end[wrong], wrong] = rng.choice(links.targets(0), len(wrong))
        wrong = wrong[~links.is_open(ends[:, wrong])]
    others = LinkPrediction.non_links(links, len(wrong), rng)
    return np.hstack([np.delete(ends, wrong, axis=1), others])


def _historical(links: Links, events: Pairs, rng: np.random.Generator) -> Pairs:
    """As in DyGLib: pairs that met before an event's batch, and do not meet during it."""
    times, first = links.rows.times, links.first_times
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


def _plausible_links(whole: Links, known: Links, cases: Pairs, rng: np.random.Generator) -> Pairs:
    """A link's source with a node that it has no link to, and that is near it or popular."""
    ends, wrong = cases.ends.copy(), np.ones(len(cases), bool)
    for draw in range(_DRAWS):
        ends[1, wrong] = _near_or_popular(known, ends[0, wrong], draw, rng)
        wrong[wrong] = ~whole.allows(ends[:, wrong]) | whole.contains(ends[:, wrong])
    return Pairs(ends, cases.times).only(~wrong)


def _plausible_events(whole: Links, known: Links, events: Pairs, rng: np.random.Generator) -> Pairs:
    """An event's source with another node, which is an earlier partner if the event's is one."""
    ends, times, meetings = events.ends.copy(), events.times, Meetings(whole)
    assert times is not None
    repeated, wrong = whole.met_before(ends, times), np.ones(len(events), bool)
    for draw in range(_DRAWS):
        new, again = wrong & ~repeated, wrong & repeated
        ends[1, new] = _near_or_popular(known, ends[0, new], draw, rng)
        ends[1, again] = _step(known, ends[0, again], rng)
        unlike = whole.met_before(ends, times) != repeated
        wrong = ~whole.allows(ends) | meetings.at(ends, times) | unlike
    return Pairs(ends, times).only(~wrong)


def _near_or_popular(
    known: Links, nodes: np.ndarray, draw: int, rng: np.random.Generator
) -> np.ndarray:
    """In the first draws the end of a random walk, which favours hubs, and later any link's end."""
    for _ in range(2 if known.sides is None else 3):
        nodes = _step(known, nodes, rng)
    return nodes if draw < _DRAWS // 4 else rng.choice(known.either_way.indices, len(nodes))


def _step(known: Links, nodes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random neighbour of each node, or the node itself if it has none."""
    matrix, degrees = known.either_way, known.degrees[nodes]
    steps = matrix.indptr[nodes] + (rng.random(len(nodes)) * degrees).astype(int)
    return np.where(degrees > 0, matrix.indices[steps.clip(max=matrix.nnz - 1)], nodes)
