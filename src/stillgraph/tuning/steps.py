"""The steps of `stillgraph fit`: search, test the best model once, and refit it on every label."""

import logging
from dataclasses import replace
from time import monotonic
from typing import cast

import numpy as np
from sklearn.base import clone

from stillgraph.data.own.holdout import Holdout
from stillgraph.data.own.reading import Reading
from stillgraph.data.splits import Split
from stillgraph.drift.sensitivity import carries_over, sensitivity_of
from stillgraph.encoders.history.encoder import History
from stillgraph.errors import StillgraphError
from stillgraph.evaluation.assessment import assess_in_full
from stillgraph.evaluation.selecting import Labelled
from stillgraph.evaluation.trial import visible_labels
from stillgraph.explain.overall import overall_reasons
from stillgraph.explain.sources import overall_sources
from stillgraph.files import Json
from stillgraph.graph.database import Database, Described
from stillgraph.graph.structure import Graph
from stillgraph.models.catalog import model_for
from stillgraph.models.history.describing import Description
from stillgraph.persistence.label_models import LabelModel
from stillgraph.tuning import planning
from stillgraph.tuning.final import Origin, fit_model, following_drift, output_names
from stillgraph.tuning.searching import Found, SearchOptions, search

log = logging.getLogger(__name__)

_SHARE_FOR_REASONS, _LEAST_SECONDS = 0.09, 1.0  # of the time that the fit itself took
_EXPLAINED_ROWS = 2000  # about this many test rows are kept for the reasons


def fit_and_test(holdout: Holdout, options: SearchOptions) -> LabelModel:
    """The best model, refitted on every labelled row, with its evaluation.

    The test rows choose nothing: the search gets a reading without their labels.
    """
    started, large = monotonic(), holdout.whole.dataset.whole.nodes >= planning.HOPS_FROM
    level = logging.INFO if large else logging.DEBUG
    holdout = replace(holdout, whole=_sorted(holdout.whole))
    holdout = _with_history_labels(holdout)
    tested, history = _described(holdout, _searched(holdout), options.budget)
    options = replace(options, inductive=options.inductive or history is not None)
    split = Split(tested.split.train, tested.split.val, groups=tested.groups)
    seen = _with_labels_of(split, tested.whole)
    found = search(seen, options, split)
    rows = f"{len(holdout.split.test):,}"
    log.log(level, "Testing on %s rows, after %.0f s", rows, monotonic() - started)
    evaluation, test_scores = _tested(found, seen, holdout, tested, history, options, started)
    del tested, seen
    found = replace(
        found, first_scores=np.empty(0), blind_scores=np.empty(0)
    )  # gigabytes, if large
    log.log(level, "Refitting on every label, after %.0f s", monotonic() - started)
    model = _refit(found, holdout, options, history if large else None)
    _check_reach(model.carries_over, model.sensitivity, options)
    seconds = monotonic() - started
    model = replace(model, evaluation=evaluation | {"trials": found.trials, "seconds": seconds})
    return following_drift(model, holdout, test_scores)


def _with_history_labels(holdout: Holdout) -> Holdout:
    """A database holds its labels as history, with the classes in the dataset's order."""
    dataset = holdout.whole.dataset
    if not isinstance(dataset.whole, Database):
        return holdout
    database = dataset.whole.with_labels(dataset.task.targets(dataset.labels), dataset.names)
    return replace(holdout, whole=replace(holdout.whole, dataset=replace(dataset, whole=database)))


def _searched(holdout: Holdout) -> Split:
    """A database's dated test rows may be millions, so they are described later, in blocks."""
    whole, split = holdout.whole.dataset.whole, holdout.split
    dated = isinstance(whole, Database) and whole.times is not None
    return replace(split, test=split.test[:0]) if dated else split


def _described(
    holdout: Holdout, split: Split, budget: float, history: History | None = None
) -> tuple[Holdout, History | None]:
    """A database becomes a graph of the split's rows, each described by what it can see."""
    dataset = holdout.whole.dataset
    if not isinstance(database := dataset.whole, Database):
        return holdout, None
    split = replace(split, groups=holdout.groups)
    found = Description.of(database, database.labels, split, dataset.task, budget, history)
    dataset = replace(dataset, whole=found.graph, labels=dataset.labels[found.graph.rows])
    whole = replace(holdout.whole, dataset=dataset)
    return replace(
        holdout, whole=whole, split=found.split, groups=found.split.groups
    ), found.history


def _tested(
    found: Found,
    seen: Reading,
    holdout: Holdout,
    searched: Holdout,
    history: History | None,
    options: SearchOptions,
    started: float,
) -> tuple[Json, np.ndarray]:
    """The evaluation and the test rows' scores. `searched` has a database's rows as described."""
    predictor, first, dataset = found.predictor, found.first_scores, seen.dataset
    sensitivity = sensitivity_of(predictor, dataset.inputs, first, dataset.labelled, dataset.task)
    stable = carries_over(predictor, sensitivity, seen.encoding.task)
    _check_reach(stable, sensitivity, options)
    every, dataset, test = (
        predictor.finish_fitted(first),
        searched.whole.dataset,
        searched.split.test,
    )
    scores, blind_scores = every[test], found.blind_scores[test]
    if history is not None:
        rows = cast(Described, dataset.whole).rows
        used = replace(
            holdout.split, train=rows[searched.split.train], val=rows[searched.split.val]
        )
        holdout = replace(holdout, split=used)
        if not len(test):
            scores, blind_scores, sample = _scored_in_blocks(found, history, holdout)
            labels = holdout.whole.dataset.labels[sample.rows]
            dataset, test = replace(dataset, whole=sample, labels=labels), np.arange(sample.nodes)
    scored = (found.outputs, scores, blind_scores)
    evaluation = assess_in_full(*scored, holdout, options.metric, options.seed)
    seconds = max(_LEAST_SECONDS, _SHARE_FOR_REASONS * (monotonic() - started))
    if history is None:
        explained = (dataset, seen.encoding, every, test)
        evaluation["reasons"] = overall_reasons(predictor, *explained, stable, seconds)
    else:
        described = (dataset, seen.encoding, test)
        evaluation["reasons"] = overall_sources(predictor, history, *described, seconds)
    return evaluation, scores


def _scored_in_blocks(
    found: Found, history: History, holdout: Holdout
) -> tuple[np.ndarray, np.ndarray, Described]:
    """The model's and the blind model's scores of the test rows, and a sample of those rows."""
    assert found.blind is not None
    test, scores, blind_scores, x, rows = holdout.split.test, [], [], [], []
    step = 1 + len(test) // _EXPLAINED_ROWS
    for block in history.blocks(cast(Database, holdout.whole.dataset.whole), test):
        scores.append(found.predictor.scores(block))
        blind_scores.append(found.blind.scores(block.alone()))
        x.append(block.x[::step].copy())
        rows.append(block.rows[::step])
    sample = replace(block, x=np.vstack(x), rows=np.concatenate(rows))
    return np.vstack(scores), np.vstack(blind_scores), sample


def _refit(
    found: Found, holdout: Holdout, options: SearchOptions, history: History | None
) -> LabelModel:
    """A database's features are chosen anew, unless a `history` gives them."""
    origin, every = Origin.of(holdout.whole), Split(holdout.whole.dataset.labelled)
    holdout, history = _described(holdout, every, options.budget, history)
    dataset, outputs = holdout.whole.dataset, found.outputs
    origin = replace(origin, history=history)
    inputs, labels, train = dataset.inputs, dataset.labels, dataset.labelled
    groups = holdout.groups
    if not isinstance(inputs, Graph):  # a graph without a label has no part in the fit
        inputs, labels = [inputs[row] for row in train], labels[train]
        origin = replace(origin, ids=[holdout.whole.ids[row] for row in train])
        groups = None if groups is None else groups[train]
        train = np.arange(len(train))
    encoder, penalty = clone(found.predictor.encoder), found.predictor.penalty
    per_sample = isinstance(inputs, Graph)
    model = model_for(encoder, (penalty,), options.metric, per_sample=per_sample)
    if found.views and found.views.context.given is inputs:
        model = replace(model, views=found.views)  # type: ignore[call-arg]
    # Random folds would make a model too sure of itself on later rows and on other groups, and
    # they cost a streamed readout as much as its fit.
    costly = found.predictor.streams or found.again is not None
    if holdout.description["by"] not in ("time", "group") and not costly:
        outputs = replace(outputs, calibration=None)
    settings = options.settings | {"encoder": encoder, "penalties": penalty}
    data = Labelled(inputs, labels, outputs.task)
    split = Split(train, groups=groups)
    return fit_model(found.again or model, data, split, outputs, settings, origin, found.validation)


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


def _with_labels_of(split: Split, reading: Reading) -> Reading:
    dataset = reading.dataset
    labels = visible_labels(dataset.labels, [split], dataset.task)
    return replace(reading, dataset=replace(dataset, labels=labels))
