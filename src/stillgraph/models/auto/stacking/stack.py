"""A fitted second stage: its scores on any graph, and its arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from stillgraph.encoders.arrays import Arrays, prefixed, under
from stillgraph.encoders.views.grams import Grams
from stillgraph.encoders.views.view import views_of
from stillgraph.files import Json
from stillgraph.models.auto.stacking.aggregates import aggregates, own_columns, table_columns
from stillgraph.models.auto.stacking.evidence import Evidence
from stillgraph.models.base import ALL, Rows
from stillgraph.models.boosted import Boosted


@dataclass(frozen=True)
class Versions:
    """The training labels in folds. Version k is all that can be known without fold k's labels."""

    labels: np.ndarray  # [nodes, outputs], standardised; NaN but in the training rows
    fold: np.ndarray  # [nodes]; -1 but in the training rows
    offsets: np.ndarray  # [folds, nodes, outputs]: each version's kernel scores, less the whole's

    def moved(self, rows: np.ndarray, nodes: int) -> "Versions":
        """For another graph, where fitted node i is `rows[i]`, or is absent if that is -1."""
        labels, fold = np.full((nodes, self.labels.shape[1]), np.nan), np.full(nodes, -1)
        offsets = np.zeros((len(self.offsets), *labels.shape), np.float32)
        kept, rows = rows >= 0, rows[rows >= 0]
        labels[rows], fold[rows] = self.labels[kept], self.fold[kept]
        offsets[:, rows] = self.offsets[:, kept]
        return Versions(labels, fold, offsets)

    def only(self, rows: np.ndarray) -> "Versions":
        return Versions(self.labels[rows], self.fold[rows], self.offsets[:, rows])

    def merged(self, tables: Iterable[np.ndarray]) -> np.ndarray:
        """A training row's own version, and for every other row the mean of all versions."""
        total = np.zeros(self.labels.shape)
        for number, table in enumerate(tables):
            weights = np.where(self.fold < 0, 1 / len(self.offsets), self.fold == number)
            total += weights[:, None] * table
        return total


@dataclass(frozen=True)
class Design:
    """How the targets are standardised, and what the trees may read."""

    problem: str
    means: list[float]
    units: list[float]  # 1 unless the problem is regression
    edges: bool
    labels: bool


@dataclass(frozen=True, eq=False)
class Stage:
    """The parts' scores on one graph. All are standardised, as `first` is."""

    grams: Grams
    design: Design
    versions: Versions
    first: np.ndarray  # [nodes, outputs], the kernel model's scores
    own: Sequence[Boosted] = ()  # for each fold, the trees on a node's own columns, if they serve
    wanted: Rows = field(default_factory=lambda: ALL)  # the trees give all other nodes 0

    @property
    def folds(self) -> range:
        return range(len(self.versions.offsets))

    def kernel(self, fold: int) -> np.ndarray:
        return self.first + self.versions.offsets[fold]

    def propagation(self, fold: int | None) -> np.ndarray:
        """Without this fold's labels, or for None with all of them."""
        return self._evidence(fold).propagated()

    def self_training(self, fold: int | None) -> np.ndarray:
        scores = self.first if fold is None else self.kernel(fold)
        points = self.grams.points(views_of("node")["wide"]).values
        return self._evidence(fold).self_trained(scores, np.asarray(points))

    def own_trees(self, fold: int | None) -> np.ndarray:
        if fold is None:
            return self.versions.merged(self._own_scores)
        return self._own_scores[fold]

    def label_columns(self, fold: int, scores: np.ndarray) -> np.ndarray:
        """What the trees read besides `plain_columns`, given this version's latest scores."""
        columns = [self.own_trees(fold)[:, self._distinct]] if self.own else []
        if self.design.labels:
            columns.append(self._for_trees[fold].columns(scores[:, self._distinct]))
        return np.hstack([np.empty((len(scores), 0)), *columns], dtype=np.float32)

    @property
    def plain_columns(self) -> np.ndarray:
        return self.grams.context.shared(aggregates if self.design.edges else own_columns)

    def trees(self, boosted: Boosted, label_columns: np.ndarray) -> np.ndarray:
        return self._predicted(boosted, self.plain_columns, label_columns)

    @property
    def offset(self) -> np.ndarray:
        """Turns standardised labels into the trees' targets, which for classes are 0 or 1."""
        return np.multiply(self.design.means, self.design.problem != "regression")

    @property
    def _distinct(self) -> slice:
        """The first of two classes only mirrors the second."""
        two = self.design.problem == "classification" and len(self.design.means) == 2
        return slice(int(two), None)

    @cached_property
    def _own_scores(self) -> list[np.ndarray]:
        x = self.grams.context.shared(table_columns)
        return [self._predicted(boosted, x) for boosted in self.own]

    def _predicted(self, boosted: Boosted, *tables: np.ndarray) -> np.ndarray:
        x, scores = np.hstack([table[self.wanted] for table in tables]), np.zeros(self.first.shape)
        scores[self.wanted] = boosted.predict(x) - self.offset
        return scores

    @cached_property
    def _for_trees(self) -> list[Evidence]:
        return [self._evidence(fold, self._distinct) for fold in self.folds]

    def _evidence(self, fold: int | None, outputs: slice = slice(None)) -> Evidence:
        labels, shares = self.versions.labels[:, outputs], self.design.problem != "regression"
        labels = np.where((self.versions.fold == fold)[:, None], np.nan, labels)
        return Evidence(self.grams.context, f"fold_{fold}", labels, self.offset[outputs], shares)


@dataclass(frozen=True)
class Stack:
    """The final scores are `kernel_share` times the kernel model's, plus `rest`."""

    design: Design
    blend: dict[str, float]  # each other part's share
    shift: float  # of each class's share of the labels, taken off its final score
    rounds: list[list[Boosted]]  # each round's trees, for each fold
    versions: Versions
    state: Arrays  # what the context measured for this stage
    rest: np.ndarray  # on the fitted graph
    own: Sequence[Boosted] = ()  # as in `Stage`

    @property
    def kernel_share(self) -> float:
        return 1 - sum(self.blend.values())

    def fitted(self, first: np.ndarray) -> np.ndarray:
        """The final scores on the fitted graph, from the kernel model's."""
        return self.kernel_share * first + self.rest

    def only(self, rows: np.ndarray) -> "Stack":
        """With the labels of just these fitted nodes."""
        return replace(self, versions=self.versions.only(rows), rest=self.rest[rows])

    def scores(
        self, grams: Grams, first: np.ndarray, rows: np.ndarray, wanted: Rows = ALL
    ) -> np.ndarray:
        """Of the `wanted` nodes of another graph, from the kernel model's scores of all. Fitted
        node i is its `rows[i]`."""
        grams.context.state |= self.state
        standard = (first - self.design.means) / self.design.units
        stage = Stage(grams, self.design, self.versions.moved(rows, len(first)), standard, self.own)
        if len(self.rounds) <= 1:  # a further round would read the neighbours' scores
            stage = replace(stage, wanted=wanted)
        tables = [stage.kernel(fold) for fold in stage.folds]
        for models in self.rounds:
            tables = [
                stage.trees(models[fold], stage.label_columns(fold, tables[fold]))
                for fold in stage.folds
            ]
        return self.on(stage, stage.versions.merged(tables)).fitted(first)[wanted]

    def on(self, stage: Stage, trees: np.ndarray) -> "Stack":
        """With the `rest` of this stage's graph, where the last round's scores are `trees`."""
        rest = np.zeros_like(stage.first, np.float64)
        for part, share in sorted(self.blend.items()):
            rest += share * (trees if part == "trees" else getattr(stage, part)(None))
        means = (1 - self.kernel_share - self.shift) * np.array(self.design.means)
        return replace(self, rest=rest * self.design.units + means)

    def stored(self) -> tuple[Json, Arrays]:
        arrays = prefixed("versions", vars(self.versions)) | prefixed("state", self.state)
        for number, models in [*enumerate(self.rounds), ("own", self.own)]:
            for fold, boosted in enumerate(models):
                arrays |= boosted.arrays(f"{number}.{fold}")
        parts = [[len(boosted.parts) for boosted in models] for models in self.rounds]
        content = {"design": vars(self.design), "blend": self.blend, "shift": self.shift}
        content["own"] = [len(boosted.parts) for boosted in self.own]
        return content | {"parts": parts}, arrays | {"rest": self.rest}

    @classmethod
    def restore(cls, content: Json, arrays: Arrays) -> "Stack":
        boosted = partial(Boosted.restore, arrays)
        rounds = [
            [boosted(f"{number}.{fold}", parts) for fold, parts in enumerate(counts)]
            for number, counts in enumerate(content["parts"])
        ]
        versions, state = Versions(**under("versions", arrays)), under("state", arrays)
        design, chosen = Design(**content["design"]), (content["blend"], content["shift"])
        own = [boosted(f"own.{fold}", parts) for fold, parts in enumerate(content["own"])]
        return cls(design, *chosen, rounds, versions, state, arrays["rest"], own)
