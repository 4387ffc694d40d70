"""How far columns, words and neighbours move a few nodes' scores, each measured on its ball."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from stillgraph.explain.balls import Balls, Trial
from stillgraph.explain.response import Response

# For each node, the most of each kind that are measured.
_MOST = {"own": 32, "others": 8, "word": 8, "neighbour": 6}


@dataclass(frozen=True)
class _Cause:
    """Some members of a ball get the typical values of some features."""

    ball: int
    kind: str
    number: int  # of the column, of the word's feature, or of the neighbour in the graph
    members: np.ndarray
    features: np.ndarray


class BallEffects:
    """As `Effects`, for the balls' centres. The `guess` says which causes are worth measuring, and
    all others get 0. `explained` is [balls, outputs]."""

    def __init__(self, balls: Balls, guess: Response, explained: np.ndarray) -> None:
        self.columns, self._balls, self._guess = guess.columns, balls, guess
        self._slopes = guess.slopes({})
        self._words = np.zeros(self.columns.x.shape[1], bool)
        for source in self.columns.sources:
            self._words[source.features] = source.is_text
        spread = guess.scores.std(axis=0)
        weights = explained / np.where(spread > 0, spread, 1)
        causes = [cause for ball, own in enumerate(weights) for cause in self._causes(ball, own)]
        scores = balls.scores(self._trials(causes))
        owners = np.array([cause.ball for cause in causes], int)
        self._effects = scores[owners] - scores[len(explained) :]
        self._nodes = balls.centres[owners]
        self._kinds = np.array([cause.kind for cause in causes], object)
        self._numbers = np.array([cause.number for cause in causes], int)

    def of_columns(self, rows: np.ndarray, output: int) -> tuple[np.ndarray, np.ndarray]:
        """[rows, columns]: the effects of the row's own values, and of its neighbours' values."""
        width = len(self.columns.sources)
        own, others = (self._table(kind, width, rows, output) for kind in ("own", "others"))
        return own.toarray(), others.toarray()

    def of_features(self, rows: np.ndarray, output: int) -> sp.csr_array:
        """[rows, features]: the effect of each word, and a guess for each other feature."""
        guessed = self.columns.as_read[rows] * (self._slopes.own[:, output] * ~self._words)
        return sp.csr_array(guessed + self._table("word", len(self._words), rows, output))

    def of_neighbours(self, rows: np.ndarray, output: int) -> sp.csr_array:
        """[rows, nodes]: the effect of each neighbour's features and training label."""
        return self._table("neighbour", self._balls.graph.nodes, rows, output)

    def _table(self, kind: str, width: int, rows: np.ndarray, output: int) -> sp.csr_array:
        own = self._kinds == kind
        cells = self._effects[own, output], (self._nodes[own], self._numbers[own])
        return sp.csr_array(cells, (self._balls.graph.nodes, width))[rows]

    def _causes(self, ball: int, weights: np.ndarray) -> Iterator[_Cause]:
        """Those with the largest guessed effects, among all that change anything."""
        nodes, columns, slopes = self._balls.members[ball], self.columns, self._slopes
        deviations = columns.as_read[nodes].toarray()
        own, others = deviations[0, :, None] * slopes.own, np.zeros_like(slopes.own)
        messages = np.zeros((len(nodes), len(weights)))
        for mean, near, labels in zip(self._guess.means, slopes.near, slopes.labels, strict=True):
            shares = mean[nodes[:1]][:, nodes].toarray().T
            others += deviations.T @ shares * near
            messages += shares * (deviations @ near + self._guess.labels[nodes] @ labels)

        def best(kind: str, guessed: np.ndarray, possible: np.ndarray) -> np.ndarray:
            sizes, places = np.abs(guessed * weights).max(axis=1), np.flatnonzero(possible)
            return places[np.argsort(-sizes[places], kind="stable")[: _MOST[kind]]]

        centre, neighbours = np.array([0]), self._balls.neighbours(ball)
        atypical, by_column = self._balls.features(ball) != columns.typical, columns.membership.T
        for kind, members, guessed in (("own", centre, own), ("others", neighbours, others)):
            for number in best(kind, by_column @ guessed, by_column @ atypical[members].any(0)):
                yield _Cause(ball, kind, number, members, columns.sources[number].features)
        for feature in best("word", own, atypical[0] & self._words):
            yield _Cause(ball, "word", feature, centre, np.array([feature]))
        every = np.flatnonzero(columns.membership.sum(axis=1))
        for member in neighbours[best("neighbour", messages[neighbours], neighbours > 0)]:
            yield _Cause(ball, "neighbour", nodes[member], np.array([member]), every)

    def _trials(self, causes: list[_Cause]) -> Iterator[Trial]:
        """Each ball as it is, and then one for each cause."""
        for ball in range(len(self._balls.members)):
            yield Trial(ball, self._balls.features(ball))
        for cause in causes:
            x = self._balls.features(cause.ball)
            x[np.ix_(cause.members, cause.features)] = self.columns.typical[cause.features]
            yield Trial(cause.ball, x, cause.members[0] if cause.kind == "neighbour" else None)
