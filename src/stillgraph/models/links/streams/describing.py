"""What the trees know of a pair at a time. All of it comes from strictly earlier events."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from stillgraph.encoders.history.states import Reading
from stillgraph.graph.appended import appended
from stillgraph.models.links.content import Content
from stillgraph.models.links.streams.clock import Clock
from stillgraph.models.links.streams.likeness import Likeness
from stillgraph.models.links.streams.timeline import Timeline
from stillgraph.models.links.streams.values import Value
from stillgraph.models.links.streams.walks import WEIGHTS, walks_between
from stillgraph.models.links.tally import Tally

Columns = Iterator[tuple[str, np.ndarray]]

PARTNERS, MEETINGS = 512, 32  # how many of a node's latest ones a walk may start or end with
_ROLES = "sent", "received"
_BLOCK = 2**16  # pairs that are described at once
_NEVER = 1e30  # stands for what no event has set, since the trees take no NaN


class StreamDescription:
    def __init__(
        self,
        timeline: Timeline,
        clock: Clock,
        values: tuple[Value, ...],
        content: Content,
        earlier: "StreamDescription | None" = None,
    ) -> None:
        """An `earlier` description is that of the timeline's earlier one."""
        self.timeline, self.clock, self.now = timeline, clock, clock.now(timeline)
        self.likeness: Likeness | None = None
        if content.basis.shape[1]:
            self.likeness = Likeness(timeline, content, earlier.likeness if earlier else None)
        self._one_side = timeline.links.sides is None
        table = np.empty((len(timeline.times), len(values)), np.float32)
        for column, value in enumerate(values):
            table[:, column] = value.of(timeline.interactions)
        self._table: np.ndarray = appended(earlier._table, table) if earlier else table
        tallied = {
            "pairs": (timeline.of_pairs, clock.scales, self._table),
            "sent": (timeline.sent, clock.scales, self._table),
            "received": (timeline.received, clock.scales, self._table),
            "partners": (timeline.partners, clock.scales[-4:], None),
            "chosen": (timeline.chosen, np.array([clock.recent]), None),
        }
        self._tallies: dict[str, Tally] = {
            name: Tally(*own, earlier._tallies[name] if earlier else None)
            for name, own in tallied.items()
        }

    def __call__(self, pairs: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        """[pairs, columns]."""
        table = np.array([values for _, values in self.columns(pairs, cutoffs)], np.float32)
        return np.fmin(table, _NEVER).clip(-_NEVER).T.copy()

    def columns(self, pairs: np.ndarray, cutoffs: np.ndarray) -> Columns:
        """With NaN for what no event has set."""
        found = dict(_named("pair's", self._of_pair(pairs, cutoffs)))
        if self._one_side and not self.timeline.symmetric:
            found.update(_named("reverse's", self._of_pair(pairs[::-1], cutoffs)))
        for end, nodes in zip(("source", "target"), pairs, strict=True):
            found.update(_named(f"{end}'s", self._of_end(end, nodes, cutoffs)))
        yield from found.items()
        yield from self._ratios(found)
        yield from self._walks(pairs, cutoffs)
        if self.likeness:
            yield from self.likeness.columns(pairs, cutoffs)

    def recent_popularity(self, nodes: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        return self._tallies["chosen"].read(nodes, cutoffs).counts[:, 0]

    def _of_pair(self, pairs: np.ndarray, cutoffs: np.ndarray) -> Columns:
        read = self._tallies["pairs"].read(self.timeline.numbers(pairs), cutoffs)
        latest = read.latest
        yield from _states(read, cutoffs)
        yield from ((f"last value {i}", own) for i, own in enumerate(read.last.T))
        spans = np.where(latest > read.first, latest - read.first, np.nan)
        yield "gaps overdue", (cutoffs - latest) * (read.counts[:, -1] - 1) / spans
        for name, nodes in zip(_ROLES, pairs, strict=True):
            own = self._tallies[name].archive
            since = own.counts(nodes, cutoffs) - own.counts(nodes, latest)
            yield f"events {name} since", np.where(np.isnan(latest), np.nan, since)

    def _of_end(self, end: str, nodes: np.ndarray, cutoffs: np.ndarray) -> Columns:
        if len(nodes) >= self.timeline.links.nodes and (cutoffs == self.now).all():
            columns: Columns = ((name, own[nodes]) for name, own in self._of_all_nodes.items())
        elif (cutoffs == cutoffs[:1]).all():  # as for a source's list
            distinct, places = np.unique(nodes, return_inverse=True)
            found = self._of_nodes(distinct, cutoffs[: len(distinct)])
            columns = ((name, own[places]) for name, own in found)
        else:
            columns = self._of_nodes(nodes, cutoffs)
        both = self._one_side and not self.timeline.symmetric
        other_role = "received" if end == "source" else "sent"
        return (own for own in columns if both or not own[0].startswith(other_role))

    @cached_property
    def _of_all_nodes(self) -> dict[str, np.ndarray]:
        """As of now, for the questions that are about more nodes than there are."""
        nodes = np.arange(self.timeline.links.nodes)
        return dict(self._of_nodes(nodes, np.full(len(nodes), self.now)))

    def _of_nodes(self, nodes: np.ndarray, cutoffs: np.ndarray) -> Columns:
        for name in _ROLES:
            yield from _named(name, _states(self._tallies[name].read(nodes, cutoffs), cutoffs))
        partners = self._tallies["partners"].read(nodes, cutoffs)
        yield from _named("partners", _states(partners, cutoffs))
        met, whole = self.timeline.met, self.timeline.whole
        meetings, latest = met.counts(nodes, cutoffs), met.latest_times(nodes, cutoffs)
        yield "meetings for each partner", meetings / partners.counts[:, -1].clip(1)
        yield "time since the latest meeting", cutoffs - latest
        everyone = np.zeros(len(nodes), np.int64)
        since = whole.counts(everyone, cutoffs) - whole.counts(everyone, latest)
        yield "events of others since", np.where(meetings > 0, since, np.nan)

    def _ratios(self, found: dict[str, np.ndarray]) -> Columns:
        """The pair's share in its nodes' events, which the trees could not work out."""
        for scale in range(len(self.clock.scales))[::-2]:
            count = found[f"pair's count {scale}"]
            for whose in ("source's sent", "target's received"):
                yield f"share {scale} of {whose}", count / (found[f"{whose} count {scale}"] + 0.01)

        if "reverse's count 0" in found:
            since = [found[f"{whose} time since the latest"] for whose in ("pair's", "reverse's")]
            yield "time since either way", np.fmin(*since)
            yield "time since the pair less its reverse", np.subtract(*since)

    def _walks(self, pairs: np.ndarray, cutoffs: np.ndarray) -> Columns:
        timeline, count = self.timeline, self.timeline.links.nodes
        for name, contacts, reach in (
            ("partners", timeline.partners, PARTNERS),
            ("meetings", timeline.met, MEETINGS),
        ):
            sums = walks_between(contacts, count, pairs, cutoffs, reach, self.clock.recent)
            for steps in (2, 3) if self._one_side else (3,):
                for weight, own in zip(WEIGHTS, sums[:, steps - 2].T, strict=True):
                    yield f"{weight} walks of {steps} steps along {name}", own
            source, target = (contacts.counts(nodes, cutoffs).clip(1, reach) for nodes in pairs)
            yield f"density of walks along {name}", sums[:, 1, 1] / (source * target)


def pair_blocks(count: int) -> Iterator[slice]:
    return (slice(first, first + _BLOCK) for first in range(0, count, _BLOCK))


def _named(prefix: str, columns: Columns) -> Columns:
    return ((f"{prefix} {name}", values) for name, values in columns)


def _states(read: Reading, cutoffs: np.ndarray) -> Columns:
    yield from ((f"count {scale}", own) for scale, own in enumerate(read.counts.T))
    yield "time since the latest", cutoffs - read.latest
    yield "time since the first", cutoffs - read.first
    for value, means in enumerate(read.means.transpose(1, 0, 2)):
        yield f"recent mean {value}", means[:, -4]
        yield f"mean {value}", means[:, -1]
