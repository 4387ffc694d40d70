"""Boosted trees that tell which pairs meet next."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from stillgraph.data.link_division import meet_again
from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.links import Links
from stillgraph.models.links.base import MODEL, PairRanker, Scorer
from stillgraph.models.links.content import Content
from stillgraph.models.links.streams.clock import Clock
from stillgraph.models.links.streams.describing import PARTNERS, StreamDescription
from stillgraph.models.links.streams.examples import draw_examples
from stillgraph.models.links.streams.shortlist import Shortlister
from stillgraph.models.links.streams.timeline import Timeline
from stillgraph.models.links.streams.values import Value, chosen_values
from stillgraph.models.links.streams.walks import walks_between
from stillgraph.readout.boosting.booster import Booster
from stillgraph.readout.trees import Trees

_BLOCK = 2**16  # pairs that are described at once


@dataclass(frozen=True, eq=False)
class StreamRanker(PairRanker):
    kind = "stream ranker"
    reads_times = True
    clock: Clock
    values: tuple[Value, ...]
    content: Content
    trees: Trees
    one_side: bool
    repeats: bool = False

    @property
    def systems(self) -> tuple[str, ...]:  # type: ignore[override]
        shared = (MODEL, "edgebank", "recent_popularity")
        return (*shared, "common_neighbours") if self.one_side else shared

    @classmethod
    def fit(cls, links: Links, rounds: int, rng: np.random.Generator) -> Self:
        timeline = Timeline(links)
        if not len(timeline.meetings):
            raise StillgraphError("there is no interaction to learn from; give some")
        repeats = bool(meet_again(links, None))
        clock, values = Clock.fit(timeline), chosen_values(timeline.interactions)
        content = Content.fit(links.x, rng)
        described = StreamDescription(timeline, clock, values, content)
        examples = draw_examples(timeline, Shortlister(described, repeats), rng)
        pairs, times, met = examples.pairs, examples.times, examples.met
        if met.all():
            raise StillgraphError(
                "every pair that could meet does so at once, which leaves nothing to learn; "
                "give more nodes or more times"
            )
        x = np.vstack([described(pairs[:, own], times[own]) for own in _blocks(len(met))])
        booster = Booster(
            "log_loss",
            learning_rate=0.1,
            max_iter=rounds,
            max_depth=5,
            min_samples_leaf=int(np.clip(len(met) // 200, 3, 60)),
            l2_regularization=20,
            max_features=0.15,
            random_state=int(rng.integers(2**31)),
        )
        trees = booster.fit((x, met, examples.weights))
        return cls(clock, values, content, trees, links.sides is None, repeats)

    def on(self, links: Links, places: np.ndarray | None = None) -> "StreamScorer":
        """It holds nothing about any one node, so it needs no `places`."""
        return StreamScorer(self, links)

    def state(self) -> tuple[Json, Arrays]:
        values = [asdict(value) for value in self.values]
        arrays = prefixed("clock", vars(self.clock)) | prefixed("content", vars(self.content))
        arrays |= prefixed("trees", vars(self.trees))
        return {"values": values, "one_side": self.one_side, "repeats": self.repeats}, arrays

    @classmethod
    def restored(cls, encoder: None, content: Json, arrays: Arrays) -> Self:
        return cls(
            Clock(**under("clock", arrays)),
            tuple(Value(**value) for value in content["values"]),
            Content(**under("content", arrays)),
            Trees(**under("trees", arrays)),
            content["one_side"],
            content["repeats"],
        )


class StreamScorer(Scorer):
    def __init__(self, ranker: StreamRanker, links: Links) -> None:
        self.links, self._ranker, self._timeline = links, ranker, Timeline(links)
        fitted = ranker.clock, ranker.values, ranker.content
        self._described = StreamDescription(self._timeline, *fitted)
        self._shortlister = Shortlister(self._described, ranker.repeats)

    def scores(self, pairs: np.ndarray, times: np.ndarray | None = None) -> np.ndarray:
        cutoffs = self._cutoffs(times, pairs.shape[1])
        found = np.empty((len(cutoffs), len(self._ranker.systems)))
        order = np.argsort(cutoffs, kind="stable")
        for block in _blocks(len(order)):
            own = order[block]
            found[own] = np.column_stack(list(self._of_systems(pairs[:, own], cutoffs[own])))
        return found

    def shortlists(
        self, sources: np.ndarray, length: int, times: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        return self._shortlister(
            sources.astype(np.int64), self._cutoffs(times, len(sources)), length
        )

    def _cutoffs(self, times: np.ndarray | None, count: int) -> np.ndarray:
        return np.full(count, self._described.now) if times is None else times.astype(np.float64)

    def _of_systems(self, pairs: np.ndarray, cutoffs: np.ndarray) -> Iterator[np.ndarray]:
        timeline, recent = self._timeline, self._ranker.clock.recent
        oriented = timeline.oriented(pairs)
        odds = self._log_odds(oriented, cutoffs)
        yield (odds + self._log_odds(oriented[::-1], cutoffs)) / 2 if timeline.symmetric else odds
        yield timeline.moments.before(pairs, cutoffs)
        yield timeline.chosen.stream.read(pairs[1], cutoffs, np.array([recent])).counts[:, 0]
        if self._ranker.one_side:
            yield walks_between(timeline.partners, oriented, cutoffs, PARTNERS, recent)[:, 0, 0]

    def _log_odds(self, pairs: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
        no, yes = self._ranker.trees.predict(self._described(pairs, cutoffs)).T
        return np.log(yes / no)


def _blocks(count: int) -> Iterator[slice]:
    return (slice(first, first + _BLOCK) for first in range(0, count, _BLOCK))
