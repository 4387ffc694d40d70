"""Boosted trees that tell which pairs meet next."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from stillgraph.data.link_division import meet_again
from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.links import Links
from stillgraph.models.links.base import MODEL, PairRanker, Scorer
from stillgraph.models.links.content import Content
from stillgraph.models.links.streams.clock import Clock
from stillgraph.models.links.streams.values import Value, chosen_values
from stillgraph.readout.trees import Trees

if TYPE_CHECKING:
    from stillgraph.models.links.streams.scorer import StreamScorer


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
        # Numba is slow to import
        from stillgraph.models.links.streams.describing import StreamDescription
        from stillgraph.models.links.streams.fitting import fit_trees
        from stillgraph.models.links.streams.timeline import Timeline

        timeline = Timeline(links)
        if not len(timeline.meetings):
            raise StillgraphError("there is no interaction to learn from; give some")
        repeats = bool(meet_again(links, None))
        clock, values = Clock.fit(timeline), chosen_values(timeline.interactions)
        content = Content.fit(links.x, rng)
        described = StreamDescription(timeline, clock, values, content)
        trees = fit_trees(described, repeats, rounds, rng)
        return cls(clock, values, content, trees, links.sides is None, repeats)

    def on(self, links: Links, places: np.ndarray | None = None) -> Scorer:
        """It holds nothing about any one node, so it needs no `places`."""
        return self._scorer(links, None)

    def on_longer(self, scorer: Scorer, links: Links) -> Scorer | None:
        earlier = cast("StreamScorer", scorer)
        if not earlier.described.timeline.is_followed_by(links):
            return None
        return self._scorer(links, earlier)

    def _scorer(self, links: Links, earlier: "StreamScorer | None") -> Scorer:
        from stillgraph.models.links.streams.describing import StreamDescription
        from stillgraph.models.links.streams.scorer import StreamScorer
        from stillgraph.models.links.streams.shortlist import Shortlister
        from stillgraph.models.links.streams.timeline import Timeline

        before = earlier.described if earlier else None
        timeline = Timeline(links, before.timeline if before else None)
        described = StreamDescription(timeline, self.clock, self.values, self.content, before)
        shortlister = Shortlister(described, self.repeats, earlier.shortlister if earlier else None)
        return StreamScorer(links, shortlister, self.trees, self.one_side)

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
