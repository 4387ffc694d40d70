"""What the trees know of a pair at a time. All of it comes from strictly earlier events."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from stillgraph.encoders.history.states import Reading, Stream
from stillgraph.models.links.content import Content
from stillgraph.models.links.streams.clock import Clock
from stillgraph.models.links.streams.likeness import Likeness
from stillgraph.models.links.streams.timeline import Timeline
from stillgraph.models.links.streams.values import Value
from stillgraph.models.links.streams.walks import WEIGHTS, walks_between

Columns = Iterator[tuple[str, np.ndarray]]

PARTNERS, MEETINGS = 512, 32  # how many of a node's latest ones a walk may start or end with
_NEVER = 1e30  # stands for what no event has set, since the trees take no NaN


class StreamDescription:
    def __init__(
        self, timeline: Timeline, clock: Clock, values: tuple[Value, ...], content: Content
    ) -> None:
        self.timeline, self.clock, self.now = timeline, clock, clock.now(timeline)
        self.likeness = Likeness(timeline, content) if content.basis.shape[1] else None
        self._one_side = timeline.links.sides is None
        table = np.empty((len(timeline.times), len(values)), np.float32)
        for column, value in enumerate(values):
            table[:, column] = value.of(timeline.interactions)
        self._of_pairs = table[timeline.of_pairs.events]
        roles = {"sent": timeline.sent, "received": timeline.received}
        self._roles = {name: (own.stream, table[own.rows]) for name, own in roles.items()}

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

    def _of_pair(self, pairs: np.ndarray, cutoffs: np.ndarray) -> Columns:
        timeline = self.timeline
        stream, numbers = timeline.of_pairs, timeline.numbers(pairs)
        read = stream.read(numbers, cutoffs, self.clock.scales, self._of_pairs)
        latest = _latest_times(stream, read)
        yield from _states(read, latest, cutoffs)
        yield from ((f"last value {i}", own) for i, own in enumerate(read.last.T))
        spans = np.where(latest > read.first, latest - read.first, np.nan)
        yield "gaps overdue", (cutoffs - latest) * (read.counts[:, -1] - 1) / spans
        for (name, (own, _)), nodes in zip(self._roles.items(), pairs, strict=True):
            since = own.ends(nodes, cutoffs) - own.ends(nodes, latest)
            yield f"events {name} since", np.where(read.latest < 0, np.nan, since)

    def _of_end(self, end: str, nodes: np.ndarray, cutoffs: np.ndarray) -> Columns:
        if (cutoffs == self.now).all():
            columns: Columns = ((name, own[nodes]) for name, own in self._of_all_nodes.items())
        else:
            columns = self._of_nodes(nodes, cutoffs)
        both = self._one_side and not self.timeline.symmetric
        other_role = "received" if end == "source" else "sent"
        return (own for own in columns if both or not own[0].startswith(other_role))

    @cached_property
    def _of_all_nodes(self) -> dict[str, np.ndarray]:
        """As of now, so that no later question has to go through the events of a hub again."""
        nodes = np.arange(self.timeline.links.nodes)
        return dict(self._of_nodes(nodes, np.full(len(nodes), self.now)))

    def _of_nodes(self, nodes: np.ndarray, cutoffs: np.ndarray) -> Columns:
        timeline, scales = self.timeline, self.clock.scales
        for name, (stream, values) in self._roles.items():
            read = stream.read(nodes, cutoffs, scales, values)
            yield from _named(name, _states(read, _latest_times(stream, read), cutoffs))
        partners = timeline.partners.stream
        read = partners.read(nodes, cutoffs, scales[-4:])
        yield from _named("partners", _states(read, _latest_times(partners, read), cutoffs))
        distinct, read = read.counts[:, -1], timeline.met.stream.read(nodes, cutoffs, scales[:0])
        meetings, latest = (
            timeline.met.counts(nodes, cutoffs),
            _latest_times(timeline.met.stream, read),
        )
        yield "meetings for each partner", meetings / distinct.clip(1)
        yield "time since the latest meeting", cutoffs - latest
        whole = np.zeros(len(nodes), np.int64)
        since = timeline.whole.ends(whole, cutoffs) - timeline.whole.ends(whole, latest)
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
        timeline = self.timeline
        for name, contacts, reach in (
            ("partners", timeline.partners, PARTNERS),
            ("meetings", timeline.met, MEETINGS),
        ):
            sums = walks_between(contacts, pairs, cutoffs, reach, self.clock.recent)
            for steps in (2, 3) if self._one_side else (3,):
                for weight, own in zip(WEIGHTS, sums[:, steps - 2].T, strict=True):
                    yield f"{weight} walks of {steps} steps along {name}", own
            source, target = (contacts.counts(nodes, cutoffs).clip(1, reach) for nodes in pairs)
            yield f"density of walks along {name}", sums[:, 1, 1] / (source * target)


def _named(prefix: str, columns: Columns) -> Columns:
    return ((f"{prefix} {name}", values) for name, values in columns)


def _latest_times(stream: Stream, read: Reading) -> np.ndarray:
    times = np.full(len(read.latest), np.nan)
    times[read.latest >= 0] = stream.times[read.latest[read.latest >= 0]]
    return times


def _states(read: Reading, latest: np.ndarray, cutoffs: np.ndarray) -> Columns:
    yield from ((f"count {scale}", own) for scale, own in enumerate(read.counts.T))
    yield "time since the latest", cutoffs - latest
    yield "time since the first", cutoffs - read.first
    for value, means in enumerate(read.means.transpose(1, 0, 2)):
        yield f"recent mean {value}", means[:, -4]
        yield f"mean {value}", means[:, -1]
