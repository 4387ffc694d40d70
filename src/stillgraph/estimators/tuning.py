"""Search, test and refit an estimator on a partly labelled dataset, within a time budget."""

import logging
from dataclasses import dataclass, replace
from time import monotonic

import numpy as np
from sklearn.base import clone
from sklearn.metrics import precision_recall_fscore_support

from stillgraph.data.dataset import Dataset
from stillgraph.data.own.reading import Reading
from stillgraph.data.splits import Split
from stillgraph.encoders import Encoder, Network
from stillgraph.errors import StillgraphError
from stillgraph.estimators.loading import AnyEstimator, estimator_for
from stillgraph.estimators.planning import CONFIRMED, plan, plan_auto
from stillgraph.evaluation.validation import Labelled, Validated
from stillgraph.files import Json
from stillgraph.graph.structure import Graph, Inputs
from stillgraph.models.auto.view import families
from stillgraph.models.untrained import Encoded
from stillgraph.readout.base import check_penalties
from stillgraph.tasks import Classification, Task
from stillgraph.tasks.metric import metrics_for

log = logging.getLogger(__name__)

MODELS = ("auto", "gesn", "ugcn")
# Rows: a fifth of these validates well enough. The folds of `auto` choose at most the penalty.
_ONE_FOLD_ABOVE = {"auto": 1500, "gesn": 5000, "ugcn": 5000}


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
    encoder: Encoder  # not fitted, but with all that was chosen for it
    validated: Validated
    encoded: Encoded | None


class Tuner:
    """A fifth of the labelled rows is held out. It chooses nothing, and is scored once."""

    def __init__(self, reading: Reading, goal: Goal) -> None:
        self.reading, self.goal, self.started = reading, goal, monotonic()
        dataset, self.level = reading.dataset, reading.encoding.task
        task = dataset.task
        self.estimator = estimator_for(self.level, task.problem)(metric=goal.metric)
        if goal.class_weight is not None:
            task = Classification(task.outputs, goal.class_weight)
            self.estimator.set_params(class_weight=goal.class_weight)
        self.data, self.metric = (
            Labelled(dataset.inputs, dataset.labels, task),
            task.metric(goal.metric),
        )
        self.penalties = check_penalties(self.estimator.penalties)
        if goal.model == "auto":
            # Its weights hold a penalty that suits the problem's usual metric.
            usual = goal.metric == task.default_metric and goal.class_weight is None
            self.penalties = (1.0,) if usual else (4.0, 1.0, 0.25)
        elif (goal.model == "gesn") != (self.level == "node"):
            raise StillgraphError(f"--model {goal.model} cannot label {self.level}s; leave it out")
        self.rest, self.test = _held_out_fifth(dataset, goal.seed)
        folds = self.data.folds(self.rest, goal.seed)
        self.folds = folds[:1] if len(self.rest) > _ONE_FOLD_ABOVE[goal.model] else folds
        self.trials = 0

    def fit(self) -> AnyEstimator:
        """The best model, refitted on every labelled row, with its `evaluation_`."""
        best, blind = self._mix() if self.goal.model == "auto" else self._search()
        evaluation = self._evaluation(best, blind)
        model = self.estimator.set_params(encoder=best.encoder, penalties=best.validated.penalty)
        model.fit(self.reading.inputs())
        if self.goal.inductive and not model.carries_over_:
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
        blind = clone(mixture).set_params(without="+".join(families(self.level, using_edges=True)))
        return self._try(mixture, dataset.inputs, True), self._try(blind, self._edgeless(), True)

    def _search(self) -> tuple[_Trial, _Trial]:
        goal, sizes = self.goal, (len(self.folds[0].train), len(self.folds))
        planned = plan(self.reading.dataset, *sizes, goal.budget, goal.inductive, goal.seed)
        log.info(
            "Trying %d setting(s) at %d units, then the best at %d",
            *(len(planned.narrow), planned.narrow[0].get_params()["units"], planned.wide_units),
        )
        narrow = self._ranked(planned.narrow, until=0.6, keep=False)[:CONFIRMED]
        encoders = [clone(trial.encoder).set_params(units=planned.wide_units) for trial in narrow]
        best = self._ranked(encoders, until=0.8, keep=True)[0]
        blind = self._graph_agnostic(best.encoder)
        alike = self.level == "node" and not self.reading.encoding.summaries  # in their inputs
        if alike and self._merit(blind) > self._merit(best):
            best = blind
        return best, blind

    def _ranked(self, encoders: list[Network], until: float, keep: bool) -> list[_Trial]:
        trials: list[_Trial] = []
        for encoder in encoders:
            if trials and monotonic() - self.started > until * self.goal.budget:
                log.warning(
                    "The budget ran short, so %d setting(s) were not tried; another run may differ",
                    len(encoders) - len(trials),
                )
                break
            trials.append(self._try(encoder, self.reading.dataset.inputs, keep))
        return sorted(trials, key=lambda trial: -self._merit(trial))

    def _merit(self, trial: _Trial) -> float:
        return float(self.metric.merit(trial.validated.score))

    def _try(self, encoder: Encoder, inputs: Inputs, keep: bool) -> _Trial:
        self.trials += 1
        data, model = (
            replace(self.data, inputs=inputs),
            self.estimator._model(encoder, self.penalties),
        )
        encoded = data.encode(model, Split(self.rest))
        validated = data.validate(encoded, self.folds, self.metric)
        return _Trial(clone(encoded.encoder), validated, encoded if keep else None)

    def _graph_agnostic(self, encoder: Encoder) -> _Trial:
        """A model as wide that ignores the edges."""
        inputs = self._edgeless()
        if isinstance(inputs, Graph):
            return self._try(clone(encoder).set_params(reservoir="none"), inputs, keep=True)
        return self._try(
            encoder, [Graph(graph.x, graph.edges[:, :0]) for graph in inputs], keep=True
        )

    def _edgeless(self) -> Inputs:
        """The input without the features that summarise the edges' columns."""
        inputs, encoding = self.reading.dataset.inputs, self.reading.encoding
        if not encoding.summaries:
            return inputs
        strip = encoding.of_node_columns
        return strip(inputs) if isinstance(inputs, Graph) else list(map(strip, inputs))

    def _evaluation(self, best: _Trial, blind: _Trial) -> Json:
        task, labels = self.data.task, self.data.labels
        truth, metrics = labels[self.test], metrics_for(task.problem)
        scores = {
            "model": self._held_out(best),
            "graph_agnostic": self._held_out(blind),
            task.baseline: task.constant_scores(labels[self.rest], len(truth)),
        }
        evaluation = {
            "rows": {"search": len(self.rest), "test": len(self.test)},
            "trials": self.trials,
            "test": {
                system: {name: task.score(metric, truth, table) for name, metric in metrics.items()}
                for system, table in scores.items()
            },
        }
        if isinstance(task, Classification):
            return evaluation | {"by_class": _by_class(task, truth, scores["model"])}
        return evaluation | {"by_output": _by_output(task, truth, scores["model"])}

    def _held_out(self, trial: _Trial) -> np.ndarray:
        assert trial.encoded is not None
        path = self.data.fit_readout(trial.encoded, self.rest, trial.validated.penalty)
        return path.scores(trial.encoded.features, self.test)[:, 0]


def _held_out_fifth(dataset: Dataset, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rest, and a fifth that has a row of every class, unless that is its only one."""
    labels = dataset.labels
    rest, test = dataset.task.folds(labels, dataset.labelled, seed)[0]
    if isinstance(dataset.task, Classification):
        counts = np.bincount(labels[dataset.labelled])
        untested = np.setdiff1d(np.flatnonzero(counts > 1), labels[test])
        added = [rest[labels[rest] == code][0] for code in untested]
        test = np.r_[test[counts[labels[test]] > 1], added].astype(np.int64)
    return np.setdiff1d(dataset.labelled, test), test


def _by_class(task: Task, truth: np.ndarray, scores: np.ndarray) -> Json:
    columns = precision_recall_fscore_support(
        truth, task.decode(scores), labels=range(task.outputs), zero_division=0
    )
    precision, recall, f1, rows = (column.tolist() for column in columns)
    return {"precision": precision, "recall": recall, "f1": f1, "rows": list(map(int, rows))}


def _by_output(task: Task, truth: np.ndarray, scores: np.ndarray) -> Json:
    """Each metric of each output alone, or None where it is not defined; and the known rows."""
    single = replace(task, outputs=1)
    pairs = list(zip(np.hsplit(truth, task.outputs), np.hsplit(scores, task.outputs), strict=True))
    return {
        name: [
            single.score(metric, *pair) if single.can_score(metric, pair[0]) else None
            for pair in pairs
        ]
        for name, metric in metrics_for(task.problem).items()
    } | {"rows": (~np.isnan(truth)).sum(axis=0).tolist()}
