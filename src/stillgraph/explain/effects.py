"""How far each column, word and neighbour moves each row's scores."""

import numpy as np
import scipy.sparse as sp

from stillgraph.explain.response import Response
from stillgraph.explain.scoring import Scorer
from stillgraph.graph.structure import Graph


class Effects:
    """A column is measured by one run of the model, in which every node has its typical value.

    If there are more than `most_measured`, the linear response says which matter most, and stands
    in for the others. For an erratic model it stands in for all.
    """

    def __init__(self, scorer: Scorer, response: Response, most_measured: int) -> None:
        columns = response.columns
        self.columns, self.response = columns, response
        self._of_nodes, self._deviations = isinstance(columns.inputs, Graph), columns.as_read
        self._pooled = self.response.pooling @ self._deviations
        self.measured: dict[int, np.ndarray] = {}
        self._shares: dict[int, np.ndarray] = {}
        numbers, most = np.arange(len(columns.sources)), 0 if scorer.erratic else most_measured
        if len(numbers) > most:
            self.slopes = response.slopes({})
            numbers = np.argsort(-self._importance(scorer.scores), kind="stable")[:most]
        if not most:
            return
        self.measured = {i: scorer.effect(columns.without(i)) for i in map(int, numbers)}
        # The shares split an effect between a node and its neighbours. Words are replaced singly.
        plain = [i for i in self.measured if response.means and not columns.sources[i].is_text]
        self.slopes = response.slopes({i: self.measured[i] for i in plain})
        self._shares = dict(zip(plain, self.slopes.own_shares, strict=True))
        changed = (abs(self._deviations) @ columns.membership).tocsc()
        self._atypical = {i: changed[:, [i]].toarray()[:, 0] > 0 for i in plain}

    def of_columns(self, rows: np.ndarray, output: int) -> tuple[np.ndarray, np.ndarray]:
        """[rows, columns]: the effects of the row's own values, and of the other nodes' values.

        For nodes, each is taken relative to its mean over the graph.
        """
        own = self._linear(self.response.pooling, self.slopes.own[:, output], rows)
        others = np.zeros_like(own)
        for mean, slopes in zip(self.response.means, self.slopes.near, strict=True):
            others += self._linear(mean, slopes[:, output], rows)
        for number, effect in self.measured.items():
            whole = effect[rows, output] - self._of_nodes * effect[:, output].mean()
            if number in self._shares:
                slope, intercept = self._shares[number][:, output]
                more = intercept + slope * (effect[:, output] - effect[:, output].mean())
                more *= self._atypical[number]
                own[:, number] += more[rows] - more.mean()
            # What the response misses is shared out in proportion to what it finds.
            mine, theirs = np.abs(own[:, number]) + 1e-30, np.abs(others[:, number])
            missed = whole - own[:, number] - others[:, number]
            own[:, number] += missed * (mine / (mine + theirs))
            others[:, number] = whole - own[:, number]
        alone = ~np.any([np.diff(mean.indptr)[rows] for mean in self.response.means], axis=0)
        alone = np.broadcast_to(alone, len(rows))
        own[alone], others[alone] = (own + others)[alone], 0
        return own, others

    def of_features(self, rows: np.ndarray, output: int) -> sp.csr_array:
        """[rows, features]: the linear effect of each of the row's own features, such as a word."""
        return sp.csr_array(self._pooled[rows] * self.slopes.own[:, output])

    def of_neighbours(self, rows: np.ndarray, output: int) -> sp.csr_array:
        """[rows, nodes]: the linear effect of each neighbour's features and training label."""
        found, slopes = sp.csr_array((len(rows), self._deviations.shape[0])), self.slopes
        for mean, near, labels in zip(self.response.means, slopes.near, slopes.labels, strict=True):
            messages = self._deviations @ near[:, output] + self.response.labels @ labels[:, output]
            found = found + mean[rows] * (messages - messages.mean())
        return sp.csr_array(found)

    def _linear(self, mean: sp.csr_array, slopes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        weights = sp.csr_array(self.columns.membership * slopes[:, None])
        effects = (mean[rows] @ self._deviations @ weights).toarray()
        return effects - self._of_nodes * (mean.mean(axis=0) @ self._deviations @ weights)

    def _importance(self, scores: np.ndarray) -> np.ndarray:
        """Of each column, by the response alone."""
        rows = next(self.columns.chunks(np.random.default_rng(0).permutation(len(scores))))
        sizes = [
            np.abs(np.add(*self.of_columns(rows, output))).mean(axis=0) / (spread or 1)
            for output, spread in enumerate(scores.std(axis=0))
        ]
        return np.sum(sizes, axis=0)
