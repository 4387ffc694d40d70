"""Search, test and refit a classifier on a partly labelled dataset, within a time budget."""

import logging
from dataclasses import dataclass
from time import monotonic
from typing import Any

import numpy as np
from sklearn.base import clone

from stillgraph.data.own.reading import Reading
from stillgraph.encoders import Encoder
from stillgraph.errors import StillgraphError
from stillgraph.estimators.base import encode
from stillgraph.estimators.graphs import GraphClassifier
from stillgraph.estimators.metrics import METRICS, by_class
from stillgraph.estimators.nodes import NodeClassifier
from stillgraph.estimators.planning import CONFIRMED, plan, plan_auto
from stillgraph.estimators.validation import Readout, Validated, dealt_folds
from stillgraph.graph.structure import Graph
from stillgraph.readout.ridge import check_penalties

log = logging.getLogger(__name__)

MODELS = ("auto", "gesn", "ugcn")
# Rows: a fifth of these validates well enough. The folds of `auto` choose at most the penalty.
_ONE_FOLD_ABOVE = {"auto": 1500, "gesn": 5000, "ugcn": 5000}
_USING_EDGES = {
    "node": "diffusion+hops+degrees+reservoirs",
    "graph": "subtrees+convolutions+reservoirs",
}


@dataclass(frozen=True)
class Goal:
    budget: float = 60.0
    metric: str = "accuracy"
    class_weight: str | None = None
    inductive: bool = False
    seed: int = 0
    model: str = "auto"


@dataclass(frozen=True)
class _Trial:
    encoder: Encoder
    validated: Validated
    features: np.ndarray | None


class Tuner:
    """A fifth of the labelled rows is held out. It chooses nothing, and is scored once."""

    def __init__(self, reading: Reading, goal: Goal) -> None:
        self.reading, self.goal, self.started = reading, goal, monotonic()
        self.codes, nodes = reading.dataset.labels, reading.encoding.task == "node"
        self.classifier: Any = NodeClassifier if nodes else GraphClassifier
        self.penalties = check_penalties(self.classifier().penalties)
        self.readout = Readout(len(reading.classes), nodes, goal.class_weight)
        if goal.model == "auto":
            # Its weights hold a penalty that suits the plain accuracy.
            plain = goal.metric == "accuracy" and goal.class_weight is None
            self.penalties = (1.0,) if plain else (4.0, 1.0, 0.25)
        elif (goal.model == "gesn") != nodes:
            raise StillgraphError(
                f"--model {goal.model} cannot label {reading.encoding.task}s; leave it out"
            )
        labelled = np.flatnonzero(self.codes >= 0)
        self.rest, self.test = dealt_folds(self.codes, labelled, goal.seed)[0]
        folds = dealt_folds(self.codes, self.rest, goal.seed)
        self.folds = folds[:1] if len(self.rest) > _ONE_FOLD_ABOVE[goal.model] else folds
        self.trials = 0

    def fit(self) -> NodeClassifier | GraphClassifier:
        """The best model, refitted on every labelled row, with its `evaluation_`."""
        goal = self.goal
        best, blind = self._mix() if goal.model == "auto" else self._search()
        options = {"metric": goal.metric, "class_weight": goal.class_weight}
        penalty = self.penalties[best.validated.index]
        evaluation = self._evaluation(best, blind)
        model = self.classifier(best.encoder, penalties=penalty, **options).fit(
            self.reading.inputs()
        )
        if goal.inductive and not model.carries_over_:
            raise StillgraphError(
                f"even at a radius below 1 the model is sensitive to rounding "
                f"({model.sensitivity_:.2g}), so it would not carry over; try --undirected"
            )
        model.val_score_, model.val_accuracy_ = best.validated.score, best.validated.accuracy
        model.evaluation_ = evaluation | {"seconds": monotonic() - self.started}
        return model

    def _mix(self) -> tuple[_Trial, _Trial]:
        """The best model, and the best that ignores the edges."""
        goal, dataset, sizes = self.goal, self.reading.dataset, (len(self.rest), len(self.folds))
        mixture = plan_auto(dataset, *sizes, goal.budget, goal.inductive, goal.seed)
        log.info("Mixing views, with networks of %d units", mixture.units)
        blind = clone(mixture).set_params(without=_USING_EDGES[mixture.task])
        return self._try(mixture, dataset.inputs, True), self._try(blind, dataset.inputs, True)

    def _search(self) -> tuple[_Trial, _Trial]:
        goal, sizes = self.goal, (len(self.folds[0][0]), len(self.folds))
        planned = plan(self.reading.dataset, *sizes, goal.budget, goal.inductive, goal.seed)
        log.info(
            "Trying %d setting(s) at %d units, then the best at %d",
            *(len(planned.narrow), planned.narrow[0].get_params()["units"], planned.wide_units),
        )
        narrow = self._ranked(planned.narrow, until=0.6, keep=False)[:CONFIRMED]
        encoders = [clone(trial.encoder).set_params(units=planned.wide_units) for trial in narrow]
        best = self._ranked(encoders, until=0.8, keep=True)[0]
        blind = self._graph_agnostic(best.encoder)
        if self.classifier is NodeClassifier and blind.validated.score > best.validated.score:
            best = blind
        return best, blind

    def _ranked(self, encoders: list[Encoder], until: float, keep: bool) -> list[_Trial]:
        trials: list[_Trial] = []
        for encoder in encoders:
            if trials and monotonic() - self.started > until * self.goal.budget:
                log.warning(
                    "The budget ran short, so %d setting(s) were not tried; another run may differ",
                    len(encoders) - len(trials),
                )
                break
            trials.append(self._try(encoder, self.reading.dataset.inputs, keep))
        return sorted(trials, key=lambda trial: -trial.validated.score)

    def _try(self, encoder: Encoder, inputs: Any, keep: bool) -> _Trial:
        self.trials += 1
        fitted = clone(encoder)
        features = encode(fitted, inputs, self.codes, self.rest, self.rest[:0])
        validated = self.readout.suiting(fitted).validate(
            features, self.codes, self.folds, self.penalties, self.goal.metric
        )
        return _Trial(clone(fitted), validated, features if keep else None)

    def _graph_agnostic(self, encoder: Encoder) -> _Trial:
        """A model as wide that ignores the edges."""
        inputs = self.reading.dataset.inputs
        if isinstance(inputs, Graph):
            return self._try(clone(encoder).set_params(reservoir="none"), inputs, keep=True)
        return self._try(
            encoder, [Graph(graph.x, graph.edges[:, :0]) for graph in inputs], keep=True
        )

    def _evaluation(self, best: _Trial, blind: _Trial) -> dict[str, Any]:
        truth, shares = (
            self.codes[self.test],
            np.bincount(self.codes[self.rest], minlength=self.readout.classes),
        )
        scores = {"model": self._held_out(best), "graph_agnostic": self._held_out(blind)}
        scores["majority"] = np.tile(shares, (len(truth), 1))
        return {
            "rows": {"search": len(self.rest), "test": len(self.test)},
            "trials": self.trials,
            "test": {
                name: {metric: score(truth, table) for metric, score in METRICS.items()}
                for name, table in scores.items()
            },
            "by_class": {name: v.tolist() for name, v in by_class(truth, scores["model"]).items()},
        }

    def _held_out(self, trial: _Trial) -> np.ndarray:
        assert trial.features is not None
        penalty = self.penalties[trial.validated.index]
        (path,) = self.readout.suiting(trial.encoder).paths(
            trial.features, self.codes, [self.rest], penalty
        )
        return self.readout.scores(path, trial.features[self.test])[:, 0]
