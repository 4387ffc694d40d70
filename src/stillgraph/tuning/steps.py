"""The steps of `stillgraph fit`: search, test the best model once, and refit it on every label."""

import logging
from dataclasses import replace
from time import monotonic

import numpy as np
from sklearn.base import clone

from stillgraph.data.own.holdout import Holdout
from stillgraph.data.own.reading import Reading
from stillgraph.drift.sensitivity import carries_over, sensitivity_of
from stillgraph.errors import StillgraphError
from stillgraph.evaluation.assessment import assess_in_full
from stillgraph.files import Json
from stillgraph.models.base import Predictor
from stillgraph.persistence.label_models import LabelModel
from stillgraph.tuning import planning
from stillgraph.tuning.final import (
    fit_model,
    following_drift,
    has_cheap_folds,
    model_like,
    output_names,
)
from stillgraph.tuning.rows import Rows, rows_of
from stillgraph.tuning.searching import Found, SearchOptions, search, search_like

log = logging.getLogger(__name__)

_SHARE_FOR_REASONS, _LEAST_SECONDS = 0.09, 1.0  # of the time that the fit itself took


def fit_and_test(
    holdout: Holdout, options: SearchOptions, chosen: Predictor | None = None
) -> LabelModel:
    """The best model, refitted on every labelled row, with its evaluation.

    The test rows choose nothing: the search gets a reading without their labels. The settings of a
    `chosen` predictor take the place of the search's plan, and then there may be no test rows.
    """
    started, large = monotonic(), holdout.whole.dataset.whole.nodes >= planning.HOPS_FROM
    level = logging.INFO if large else logging.DEBUG
    holdout = replace(holdout, whole=_sorted(holdout.whole))
    rows = rows_of(holdout, options.budget)
    options = replace(options, inductive=options.inductive or rows.inductive)
    seen, split = rows.searched()
    count = len(holdout.split.test)
    if chosen is None:
        found = search(seen, options, split)
    else:
        needs = {"to_calibrate": not _folds_calibrate(chosen, holdout), "to_test": count > 0}
        found = search_like(chosen, seen, options, split, **needs)
    evaluation: Json = {"problem": seen.dataset.problem}
    test_scores = np.empty(0)
    if count:
        log.log(level, "Testing on %s rows, after %.0f s", f"{count:,}", monotonic() - started)
        evaluation, test_scores = _tested(found, seen, rows, options, started)
    del seen
    # These take gigabytes on a large graph.
    found = replace(found, first_scores=np.empty(0), blind_scores=np.empty(0))
    log.log(level, "Refitting on every label, after %.0f s", monotonic() - started)
    model = _refit(found, rows, options)
    _check_reach(model.carries_over, model.sensitivity, options)
    seconds = monotonic() - started
    model = replace(model, evaluation=evaluation | {"trials": found.trials, "seconds": seconds})
    return following_drift(model, holdout, test_scores)


def _tested(
    found: Found, seen: Reading, rows: Rows, options: SearchOptions, started: float
) -> tuple[Json, np.ndarray]:
    """The evaluation and the test rows' scores."""
    predictor, first, dataset = found.predictor, found.first_scores, seen.dataset
    sensitivity = sensitivity_of(predictor, dataset.inputs, first, dataset.labelled, dataset.task)
    stable = carries_over(predictor, sensitivity, seen.encoding.task)
    _check_reach(stable, sensitivity, options)
    tested = rows.tested(found, seen, stable)
    scored = (found.outputs, tested.scores, tested.blind_scores)
    holdout = replace(rows.holdout, split=tested.split)
    evaluation = assess_in_full(*scored, holdout, options.metric, options.seed)
    seconds = max(_LEAST_SECONDS, _SHARE_FOR_REASONS * (monotonic() - started))
    return evaluation | {"reasons": tested.reasons(seconds)}, tested.scores


def _refit(found: Found, rows: Rows, options: SearchOptions) -> LabelModel:
    data, split, origin = rows.every()
    predictor, outputs = found.predictor, found.outputs
    model = model_like(predictor, data.inputs, options.budget, options.metric, options.seed)
    if found.views and found.views.context.given is data.inputs:
        model = replace(model, views=found.views)  # type: ignore[type-var]
    if _folds_calibrate(predictor, rows.holdout):
        outputs = replace(outputs, calibration=None)
    chosen = {"encoder": clone(predictor.encoder), "penalties": predictor.penalty}
    data, settings = replace(data, task=outputs.task), options.settings | chosen
    return fit_model(model, data, split, outputs, settings, origin, found.validation)


def _folds_calibrate(predictor: Predictor, holdout: Holdout) -> bool:
    """Whether the refit calibrates itself on random folds, and needs nothing from an earlier fit.

    Such folds would make a model too sure of itself on later rows and on other groups.
    """
    return has_cheap_folds(predictor) and holdout.description["by"] not in ("time", "group")


def _check_reach(carries_over: bool, sensitivity: float, options: SearchOptions) -> None:
    if options.inductive and not carries_over:
        raise StillgraphError(
            f"even at a radius below 1 the model is sensitive to rounding "
            f"({sensitivity:.2g}), so it would not carry over; try --undirected"
        )


def _sorted(reading: Reading) -> Reading:
    """With its classes in an estimator's order, which puts the text "10" before "9"."""
    dataset = reading.dataset
    if dataset.problem != "classification":
        return reading
    order = np.argsort(output_names(dataset, reading.encoding))
    labels = np.where(dataset.labels < 0, -1, order.argsort()[dataset.labels])
    names = tuple(dataset.names[code] for code in order)
    return replace(reading, dataset=replace(dataset, labels=labels, names=names))
