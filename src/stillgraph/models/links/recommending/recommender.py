"""The ranker for users and items whose pairs do not meet again."""

from dataclasses import dataclass
from typing import Self, cast

import numpy as np
import scipy.sparse as sp

from stillgraph.data.link_division import RECOMMENDATIONS
from stillgraph.data.link_size import check_size
from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.files import Json
from stillgraph.graph.links import Links
from stillgraph.models.links.base import MODEL, PairRanker, Scorer
from stillgraph.models.links.boosting import boosted_trees
from stillgraph.models.links.content import Content
from stillgraph.models.links.recommending.ease import Ease
from stillgraph.models.links.recommending.evidence import Evidence
from stillgraph.models.links.recommending.item_models import ItemModels
from stillgraph.models.links.recommending.lessons import Examples, Lesson
from stillgraph.models.links.recommending.log import Log, Numbering
from stillgraph.models.links.recommending.popularity import Clock
from stillgraph.models.links.recommending.scorer import Recommendations
from stillgraph.models.links.recommending.tastes import Vectors, content_of
from stillgraph.readout.trees import Trees

_ASKED = 4500  # users that the trees learn from, over all lessons
_SHARES_SEEN = 0.8, 0.65, 0.5  # of a user's rows, in each lesson; few users get them all


@dataclass(frozen=True, eq=False)
class Recommender(PairRanker):
    kind = "recommender"
    systems = (MODEL, "popularity", "item_cosines", "ease")
    reads_times = True

    items: np.ndarray  # their nodes in the fitted graph
    nodes: int  # of the fitted graph
    user_content: Content
    item_content: Content
    clock: Clock
    models: ItemModels
    trees: Trees

    @classmethod
    def fit(cls, links: Links, rounds: int, rng: np.random.Generator) -> Self:
        check_size(links, RECOMMENDATIONS)
        numbering = Numbering.of(links)
        log = Log.of(links, numbering)
        contents = [content_of(links, own, rng) for own in (numbering.users, numbering.items)]
        vectors, clock = Vectors.of(links, numbering, *contents), Clock.of(log)
        penalty, examples = _examples(log, vectors, clock, rng)
        models = ItemModels.fit(log, log, vectors, next(Ease.path(log.taken(), [penalty])))
        trees = _trees(examples, rounds, rng)
        return cls(numbering.items, links.nodes, contents[0], contents[1], clock, models, trees)

    def on(self, links: Links, places: np.ndarray | None = None) -> Recommendations:
        check_size(links, RECOMMENDATIONS)
        if places is None:
            places = np.where(np.arange(links.nodes) < self.nodes, np.arange(links.nodes), -1)
        numbering = Numbering.of(links).after(self.items, places)
        log = Log.of(links, numbering)
        vectors = Vectors.of(links, numbering, self.user_content, self.item_content)
        absent = ~np.isin(numbering.items, links.targets(0))
        barred = _barred(links, numbering, log)
        evidence = Evidence(self.models, self.clock, log, vectors, absent, barred)
        return Recommendations(links, numbering, evidence, self.trees)

    def on_longer(self, scorer: Scorer, links: Links) -> Recommendations | None:
        earlier = cast(Recommendations, scorer)
        numbering, evidence = earlier.numbering.followed_by(links), earlier.evidence
        if (more := evidence.log.unrepeated(Log.of(links, numbering))) is None:
            return None
        vectors = evidence.vectors.followed_by(
            links, numbering, self.user_content, self.item_content
        )
        return Recommendations(links, numbering, evidence.followed_by(more, vectors), self.trees)

    def state(self) -> tuple[Json, Arrays]:
        arrays = {"items": self.items} | prefixed("models", self.models.arrays())
        for name in ("user_content", "item_content", "clock", "trees"):
            arrays |= prefixed(name, vars(getattr(self, name)))
        return {"fitted_nodes": self.nodes}, arrays

    @classmethod
    def restored(cls, encoder: None, content: Json, arrays: Arrays) -> Self:
        return cls(
            arrays["items"],
            content["fitted_nodes"],
            Content(**under("user_content", arrays)),
            Content(**under("item_content", arrays)),
            Clock(**under("clock", arrays)),
            ItemModels.restored(under("models", arrays)),
            Trees(**under("trees", arrays)),
        )


def _barred(links: Links, numbering: Numbering, log: Log) -> sp.csr_array:
    """The known non-links that the log lacks. Those that it has are closed from their time on."""
    barred = sp.csr_array(log.shape, dtype=bool)
    if links.non_links is None:
        return barred
    pairs, denied = numbering.numbers(links.non_links), log.only(log.denied)
    logged = np.isin(
        [log.shape[1], 1] @ pairs, [log.shape[1], 1] @ np.array([denied.users, denied.items])
    )
    pairs = pairs[:, (pairs[0] >= 0) & ~logged]
    return sp.csr_array((np.ones(pairs.shape[1], bool), tuple(pairs)), log.shape)


def _examples(
    log: Log, vectors: Vectors, clock: Clock, rng: np.random.Generator
) -> tuple[float, Examples]:
    """EASE's penalty, which the first lesson chooses, and the rows of all lessons."""
    parts, penalty, wanted = [], None, _ASKED
    absent, barred = np.zeros(log.shape[1], bool), sp.csr_array(log.shape, dtype=bool)
    for share in _SHARES_SEEN:
        lesson = Lesson.of(log, wanted, share, vectors.items.shape[1] > 0, rng)
        if penalty is None:
            penalty, ease = lesson.best_ease()
        else:
            ease = next(Ease.path(lesson.seen.taken(), [penalty]))
        models = ItemModels.fit(lesson.seen, log, vectors, ease)
        evidence = Evidence(models, clock, lesson.seen, vectors, absent, barred)
        parts.append(lesson.examples(evidence, rng))
        if (wanted := wanted - len(lesson.users)) < _ASKED // 2:
            break
    assert penalty is not None
    x, y, weights = map(np.concatenate, zip(*parts, strict=True))
    return penalty, (x, y, weights)


def _trees(examples: Examples, rounds: int, rng: np.random.Generator) -> Trees:
    x, y, weights = examples
    # One row counts faintly as right and as wrong, since a tiny log may lack either class.
    rows = np.vstack([x, x[:1], x[:1]]), np.r_[y, False, True], np.r_[weights, 0.01, 0.01]
    return boosted_trees(
        rows,
        rounds,
        rng,
        learning_rate=0.06,
        min_samples_leaf=int(np.clip(len(y) // 500, 5, 200)),
        l2_regularization=20,
        max_features=0.25,
    )
