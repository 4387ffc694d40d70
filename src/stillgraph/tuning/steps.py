"""The steps of `stillgraph fit`: search, test the best model once, and refit it on every label."""

import logging
from dataclasses import replace
from time import monotonic

import numpy as np

from stillgraph.data.own.holdout import Holdout
from stillgraph.data.own.reading import Reading
from stillgraph.data.splits import Split
from stillgraph.estimators.loading import AnyEstimator
from stillgraph.evaluation.assessment import assess
from stillgraph.evaluation.trial import visible_labels
from stillgraph.explain.overall import overall_reasons
from stillgraph.tuning.planning import HOPS_FROM
from stillgraph.tuning.searching import SearchOptions, refit, scores_on, search

log = logging.getLogger(__name__)

_SHARE_FOR_REASONS, _LEAST_SECONDS = 0.09, 1.0  # of the time that the fit itself took


class Tuner:
    """The test rows choose nothing: the search gets a reading without their labels."""

    def __init__(self, holdout: Holdout, goal: SearchOptions) -> None:
        if holdout.later is not None and not goal.inductive:
            log.info("The graph grows after the cut-off, so only models that carry over are tried")
            goal = replace(goal, inductive=True)
        self.holdout, self.goal, self.started = holdout, goal, monotonic()

    def fit(self) -> AnyEstimator:
        """The best model, refitted on every labelled row, with its `evaluation_`."""
        whole, past = self.holdout.whole, self.holdout.past
        holdout = replace(self.holdout, whole=_sorted(whole), past=past and _sorted(past))
        split = Split(holdout.split.train, holdout.split.val)
        found = search(_with_labels_of(split, holdout.past or holdout.whole), self.goal, split)
        best, trials = found.best, found.trials
        scores = scores_on(best, holdout.later.inputs) if holdout.later else found.scores
        self._announce(f"Testing on {len(holdout.split.test):,} rows")
        evaluation = assess(best, scores, found.blind_scores, holdout, self.goal.seed)
        allowed = max(_LEAST_SECONDS, _SHARE_FOR_REASONS * (monotonic() - self.started))
        evaluation["reasons"] = overall_reasons(
            best, holdout.tested_on.inputs, scores, holdout.split.test, allowed
        )
        del found, scores  # on a large graph they take gigabytes
        self._announce("Refitting on every label")
        model = refit(best, holdout.whole, self.goal)
        if holdout.description["by"] in ("time", "group"):
            # The refit calibrates on random folds, which would make it too sure of itself.
            model._calibration = best._calibration
        seconds = monotonic() - self.started
        model.evaluation_ = evaluation | {"trials": trials, "seconds": seconds}
        return model

    def _announce(self, step: str) -> None:
        if self.holdout.whole.dataset.whole.nodes >= HOPS_FROM:
            log.info("%s, after %.0f s", step, monotonic() - self.started)


def _sorted(reading: Reading) -> Reading:
    """With its classes numbered as the refit will number them, which puts "10" before "9"."""
    dataset = reading.dataset
    if dataset.problem != "classification":
        return reading
    names, codes = np.unique(dataset.names, return_inverse=True)
    labels = np.where(dataset.labels < 0, -1, codes[dataset.labels])
    return replace(reading, dataset=replace(dataset, labels=labels, names=tuple(names.tolist())))


def _with_labels_of(split: Split, reading: Reading) -> Reading:
    dataset = reading.dataset
    labels = visible_labels(dataset.labels, [split], dataset.task)
    return replace(reading, dataset=replace(dataset, labels=labels))
