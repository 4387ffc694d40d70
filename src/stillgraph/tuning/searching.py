"""Search for the best estimator on one split, within a time budget. No test label gets here."""

import logging
from dataclasses import dataclass, replace
from time import monotonic
from typing import cast
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.base import clone

from stillgraph.data.own.reading import Reading
from stillgraph.data.splits import Split
from stillgraph.encoders import Encoder, Network
from stillgraph.encoders.hop_means import HopMeans
from stillgraph.encoders.views.grams import Grams
from stillgraph.encoders.views.view import by_view, families
from stillgraph.errors import StillgraphError
from stillgraph.estimators.held_out import held_out_scores
from stillgraph.estimators.loading import AnyEstimator, estimator_for
from stillgraph.estimators.nodes import NodeEstimator
from stillgraph.estimators.problems import Classifier
from stillgraph.estimators.selected import _output_names
from stillgraph.evaluation.trial import run_trial
from stillgraph.evaluation.validation import Labelled, Validated
from stillgraph.graph.structure import Graph, Inputs
from stillgraph.models.auto.model import Auto
from stillgraph.models.auto.reuse import lending
from stillgraph.models.auto.stacking.evidence import forget_labels
from stillgraph.models.base import Fitted
from stillgraph.models.untrained import Encoded
from stillgraph.readout.base import check_penalties
from stillgraph.tuning.large import HopSearch, refit_hops
from stillgraph.tuning.planning import CONFIRMED, can_mix, plan, plan_auto, plan_hops

log = logging.getLogger(__name__)

MODELS = ("auto", "gesn", "ugcn")
_ONE_FOLD_ABOVE = 5000  # rows: a fifth of these validates well enough
_VALIDATED = ("val_score_", "val_accuracy_", "parts_", "_calibration")
_ENOUGH_VAL = 50  # rows, to choose among all of auto's parts with no help from the training rows

# The views that each estimator of `auto` chose, from its search until its refit.
_chosen_views: WeakKeyDictionary[AnyEstimator, Grams] = WeakKeyDictionary()


@dataclass(frozen=True)
class SearchOptions:
    budget: float = 60.0
    metric: str = "accuracy"
    class_weight: str | None = None
    inductive: bool = False
    seed: int = 0
    model: str = "auto"
    threshold: str | None = None


@dataclass(frozen=True)
class Found:
    """What a search found. Both models are fitted on the training and validation rows together."""

    best: AnyEstimator
    scores: np.ndarray  # the best model's, [rows, outputs], of all rows
    blind_scores: np.ndarray  # likewise, of the best model that ignores the edges
    trials: int


def search(reading: Reading, goal: SearchOptions, split: Split) -> Found:
    """Choose on the validation rows, or if there are none, on folds of the training rows.

    The reading has labels only in those rows, and every class is among the training rows.
    Validation rows are given when random folds would flatter, as they do with groups or times.
    """
    if goal.model == "auto":
        found = _auto(reading, goal, split)
    else:
        searcher = _Searcher(reading, goal, split)
        best, blind = searcher.networks()
        blind_scores = searcher.scores(blind)
        found = Found(*searcher.fitted(best), blind_scores, searcher.trials)
    _check_reach(found.best, goal)
    return found


def refit(best: AnyEstimator, reading: Reading, goal: SearchOptions) -> AnyEstimator:
    """A new estimator with the settings of `best`, fitted on every label of the reading."""
    if isinstance(best, NodeEstimator) and isinstance(best.encoder, HopMeans):
        return refit_hops(best, reading)
    views = _chosen_views.pop(best, None)
    if views and views.context.given is not reading.dataset.inputs:  # the graph has grown since
        views = None
    with lending(views):
        model = clone(best).fit(reading.inputs())
    _check_reach(model, goal)
    model.val_score_, model.val_accuracy_ = best.val_score_, best.val_accuracy_
    model.parts_ = best.parts_
    return model


def scores_on(best: AnyEstimator, later: Inputs) -> np.ndarray:
    """The scores of the same rows once they have more edges. Nothing is fitted again."""
    return best._unguarded_scores(later)


def _check_reach(model: AnyEstimator, goal: SearchOptions) -> None:
    if goal.inductive and not model.carries_over_:
        raise StillgraphError(
            f"even at a radius below 1 the model is sensitive to rounding "
            f"({model.sensitivity_:.2g}), so it would not carry over; try --undirected"
        )


def _estimator(reading: Reading, goal: SearchOptions) -> AnyEstimator:
    dataset = reading.dataset
    estimator = estimator_for(reading.encoding.task, dataset.problem)(metric=goal.metric)
    for name in ("class_weight", "threshold"):
        if getattr(goal, name) is not None:
            estimator.set_params(**{name: getattr(goal, name)})
    estimator._set_outputs(dataset.problem, _output_names(dataset, reading))
    if isinstance(estimator, Classifier):
        estimator._check_threshold()
        estimator._warn_of_common_positives(dataset.labels[dataset.labelled])
    estimator.encoding_ = reading.encoding
    return estimator


def _edgeless(reading: Reading) -> Inputs:
    """The input without the features that summarise the edges' columns."""
    inputs, encoding = reading.dataset.inputs, reading.encoding
    if not encoding.summaries:
        return inputs
    strip = encoding.of_node_columns
    return strip(inputs) if isinstance(inputs, Graph) else list(map(strip, inputs))


def _auto(reading: Reading, goal: SearchOptions, split: Split) -> Found:
    """A small graph gets a mixture, and a very large one hop means. In between both are tried."""
    dataset, train = reading.dataset, len(split.train) + len(split.val)
    both = can_mix(dataset, goal.budget)
    if not (encoder := plan_hops(dataset, train, goal.budget * (0.25 if both else 1), goal.seed)):
        return _mix(reading, goal, split)
    hops = HopSearch(cast(NodeEstimator, _estimator(reading, goal)), dataset, split, goal.seed)
    tried = hops.best(encoder, dataset.whole)
    best, scores = hops.adopt(tried), tried.scores()
    del tried  # and its means
    if both:
        mixed, merit = _mix(reading, replace(goal, budget=0.75 * goal.budget), split), hops.merit
        if merit(mixed.best.val_score_) >= merit(best.val_score_):
            return replace(mixed, trials=mixed.trials + 1)
    blind = hops.best(clone(encoder).set_params(hops=0), cast(Graph, _edgeless(reading)))
    return Found(best, scores, blind.scores(), trials=2 + 2 * both)


def _mix(reading: Reading, goal: SearchOptions, split: Split) -> Found:
    estimator, dataset = _estimator(reading, goal), reading.dataset
    data, whole = (
        Labelled(dataset.inputs, dataset.labels, estimator._task),
        np.union1d(split.train, split.val),
    )
    mixture = plan_auto(dataset, len(whole), 5, goal.budget, goal.inductive, goal.seed)
    log.info("Mixing views, with networks of %d units", mixture.units)
    model = Auto(mixture, (1.0,), metric=goal.metric, only_val=len(split.val) >= _ENOUGH_VAL)
    views, edgeless = Grams(mixture.context(data.inputs)), _edgeless(reading)
    blind = replace(model, views=views if edgeless is data.inputs else None)
    blind_scores = _blind_scores(blind, replace(data, inputs=edgeless), split)

    model = replace(model, views=views)
    encoded = estimator._fit_model(model, data, split)
    chosen = clone(encoded.encoder)
    views.keep_only(by_view(chosen.weighted_terms()))
    if len(split.val):
        validated = {name: getattr(estimator, name) for name in _VALIDATED}
        model = replace(model, encoder=chosen, only_val=False)
        encoded = estimator._fit_model(model, data, Split(whole))
        for name, value in validated.items():
            setattr(estimator, name, value)
    forget_labels(views.context)
    _chosen_views[estimator] = views
    estimator.set_params(encoder=chosen, penalties=1.0)
    estimator._remember(encoded, data.inputs, data.labels, whole, reading.ids)
    scores = estimator._path.scores(encoded.features)[:, 0]
    scores = estimator._stack.fitted(scores) if estimator._stack else scores
    return Found(estimator, scores, blind_scores, trials=2)


def _blind_scores(model: Auto, data: Labelled, split: Split) -> np.ndarray:
    """Of `auto` without any part that reads the edges."""
    mixture = model.encoder
    parts = families(mixture.task, using_edges=True) + ["aggregates"] * (mixture.task == "node")
    mixture = clone(mixture).set_params(without="+".join([mixture.without, *parts]))
    model = replace(model, views=model.views or Grams(mixture.context(data.inputs)))

    def fitted(model: Auto, split: Split) -> Fitted:
        return run_trial(model, data.inputs, data.labels, [split], data.task).fit.splits[0]

    found = fitted(replace(model, encoder=mixture), split)
    if len(split.val):
        model = replace(model, encoder=mixture.set_params(**found.chosen), only_val=False)
        found = fitted(model, Split(np.union1d(split.train, split.val)))
    return found.scores(np.arange(len(data.labels)))[:, 0]


@dataclass(frozen=True)
class _Trial:
    encoder: Encoder  # not fitted, but with all that was chosen for it
    validated: Validated
    encoded: Encoded | None


class _Searcher:
    def __init__(self, reading: Reading, goal: SearchOptions, split: Split) -> None:
        self.reading, self.goal, self.started = reading, goal, monotonic()
        dataset, self.level = reading.dataset, reading.encoding.task
        self.estimator = _estimator(reading, goal)
        task = self.estimator._task
        self.data = Labelled(dataset.inputs, dataset.labels, task)
        self.metric = task.metric(goal.metric)
        self.penalties = check_penalties(self.estimator.penalties)
        if (goal.model == "gesn") != (self.level == "node"):
            raise StillgraphError(f"--model {goal.model} cannot label {self.level}s; leave it out")
        self.split, self.rest = split, np.union1d(split.train, split.val)
        folds = [split] if len(split.val) else self.data.folds(self.rest, goal.seed)
        self.folds = folds[:1] if len(self.rest) > _ONE_FOLD_ABOVE else folds
        self.trials = 0

    def fitted(self, trial: _Trial) -> tuple[AnyEstimator, np.ndarray]:
        """The trial as an estimator, and its scores of all rows."""
        encoded, validated, model = self._encoded(trial), trial.validated, self.estimator
        model.set_params(encoder=trial.encoder, penalties=validated.penalty)
        model.evaluation_ = None
        model.encoder_, model.penalty_ = encoded.encoder, validated.penalty
        model.val_score_, model.val_accuracy_ = validated.score, validated.accuracy
        model._path = self.data.fit_readout(encoded, self.rest, validated.penalty)
        path = model._path
        if len(self.split.val):  # these rows must be new to the readout that scores them
            path = self.data.fit_readout(encoded, self.split.train, validated.penalty)
        model._calibrate(*held_out_scores(encoded, path, self.data, self.split))
        model._remember(encoded, self.data.inputs, self.data.labels, self.rest, self.reading.ids)
        return model, model._path.scores(encoded.features)[:, 0]

    def scores(self, trial: _Trial) -> np.ndarray:
        encoded = self._encoded(trial)
        path = self.data.fit_readout(encoded, self.rest, trial.validated.penalty)
        return path.scores(encoded.features)[:, 0]

    def _encoded(self, trial: _Trial) -> Encoded:
        """At the chosen penalty."""
        assert trial.encoded is not None
        return trial.encoded.with_penalty(trial.validated.penalty)

    def networks(self) -> tuple[_Trial, _Trial]:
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
        encoded = data.encode(model, self.split)
        validated = data.validate(encoded, self.folds, self.metric)
        return _Trial(clone(encoded.encoder), validated, encoded if keep else None)

    def _graph_agnostic(self, encoder: Encoder) -> _Trial:
        """A model as wide that ignores the edges."""
        inputs = _edgeless(self.reading)
        if isinstance(inputs, Graph):
            return self._try(clone(encoder).set_params(reservoir="none"), inputs, keep=True)
        return self._try(
            encoder, [Graph(graph.x, graph.edges[:, :0]) for graph in inputs], keep=True
        )
