"""Choose among models, and among each one's penalties, on held-out rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from stillgraph.data.splits import Split, folds_of
from stillgraph.evaluation.trial import recorded_metrics, run_trial, visible_labels
from stillgraph.graph.structure import Inputs
from stillgraph.models.base import Fitted, HeldOut, Model, Predictor
from stillgraph.tasks import Task
from stillgraph.tasks.metric import Metric
from stillgraph.tasks.metric_check import check_metric

_ENOUGH_VAL = 500  # validation rows resemble new rows best, so this many are used alone
_ENOUGH_ROWS = 2000  # folds of the training rows are added until there are this many
_ENOUGH_OF_A_KIND = 30  # and until the rarest class or label has about this many


@dataclass(frozen=True)
class Labelled:
    """One input with its labels."""

    inputs: Inputs
    labels: np.ndarray
    task: Task

    def folds(
        self, rows: np.ndarray, seed: int = 0, groups: np.ndarray | None = None
    ) -> list[Split]:
        return folds_of(self.task, self.labels, rows, seed, groups)

    def fit(self, model: Model, splits: Sequence[Split]) -> list[Fitted]:
        return run_trial(model, self.inputs, self.labels, splits, self.task).fit.splits


@dataclass(frozen=True)
class Validation:
    score: float | None = None  # None if nothing was validated
    accuracy: float | None = None  # for classes
    parts: Mapping[str, float] = field(default_factory=dict)  # the score of each part alone

    @classmethod
    def of(cls, task: Task, scores: Sequence[float] | np.ndarray) -> "Validation":
        """From the values of `recorded_metrics`."""
        accuracy = float(scores[-1]) if task.problem == "classification" else None
        return cls(float(scores[0]), accuracy)


@dataclass(frozen=True, eq=False)
class Winner:
    """The best candidate at its best penalty. What it offers is computed when it is first read."""

    model: Model  # prepared, with that penalty alone
    data: Labelled
    split: Split
    metric: Metric
    on_folds: Validation
    at_hand: list[tuple[np.ndarray, Fitted]]  # fits that need not be repeated, by training rows
    ranking: Sequence[int] = ()  # the candidates' numbers, best first

    @property
    def merit(self) -> float:
        score = self.on_folds.score
        return -np.inf if score is None else float(self.metric.merit(score))

    @cached_property
    def predictor(self) -> Predictor:
        """Fitted on the training rows."""
        return self.model.completed(self.fit_on(self.split.train).predictor(0))

    def fit_on(self, train: np.ndarray) -> Fitted:
        """The first stage, on any labelled rows."""
        for rows, fitted in self.at_hand:
            if np.array_equal(rows, train):
                return fitted
        (fitted,) = self.data.fit(self.model, [Split(train)])
        self.at_hand.append((train, fitted))
        return fitted

    def first_scores(self, predictor: Predictor) -> np.ndarray:
        """Of all rows, from the first stage of one of this model's predictors."""
        return predictor.read(self.model.features_of(predictor, self.data.inputs))

    @cached_property
    def held_out(self) -> HeldOut:
        """Of the validation rows, and if those are few, of folds of the training rows too."""
        if self.model.held_out is not None:
            return self.model.held_out
        train, val = self.split.train, self.split.val
        folds = []
        if self.model.cheap and len(val) < _ENOUGH_VAL and len(train) > 1:
            folds = self.data.folds(train, groups=self.split.groups)
            counts = len(val) + np.cumsum([len(fold.val) for fold in folds])
            strata = self.data.task.strata(self.data.labels[train])
            rarest = np.unique(strata, return_counts=True)[1].min() / len(train)
            folds = folds[: counts.searchsorted(max(_ENOUGH_ROWS, _ENOUGH_OF_A_KIND / rarest)) + 1]
        pairs = zip(self.data.fit(self.model, folds) if folds else (), folds, strict=True)
        scores = [self.fit_on(train).scores(val), *(own.scores(fold.val) for own, fold in pairs)]
        rows = np.concatenate([val, *(fold.val for fold in folds)])
        return HeldOut(rows, np.vstack(scores)[:, 0])

    @cached_property
    def validation(self) -> Validation:
        """The score of `predictor`. The folds gave that of its first stage."""
        two_stages = self.model.held_out is not None and bool(self.predictor.blend)
        found = self.on_folds
        if two_stages or (found.score is None and self.model.tunes_itself):
            task, last = self.data.task, slice(-len(self.split.val) or None, None)
            labels, scores = self.data.labels[self.held_out.rows[last]], self.held_out.scores[last]
            metrics = recorded_metrics(task, self.metric)
            found = Validation.of(task, [task.score(one, labels, scores) for one in metrics])
        return replace(found, parts=self.model.held_out.parts if self.model.held_out else {})


def select(
    candidates: Iterable[Model],
    data: Labelled,
    split: Split,
    metric: Metric,
    folds: Sequence[Split] | None = None,
    also_on: np.ndarray | None = None,
) -> Winner:
    """The candidate and penalty with the best metric on all folds' validation rows together.

    The folds default to the split itself, or without validation rows, to folds of its training
    rows. Ties go to the earlier candidate. Each candidate is also fitted on the rows `also_on`,
    which costs a streamed readout little.
    """
    check_metric(data.task, metric, data.labels, split.train)
    best, merits = None, []
    for candidate in candidates:
        tried = _tried(candidate, data, split, metric, folds, also_on)
        merits.append(tried.merit)
        if best is None or tried.merit > best.merit:
            best = tried
        del tried, candidate  # so that only the best one's features stay in memory
    assert best is not None
    return replace(best, ranking=np.argsort(np.negative(merits), kind="stable").tolist())


def _tried(
    candidate: Model,
    data: Labelled,
    split: Split,
    metric: Metric,
    folds: Sequence[Split] | None,
    also_on: np.ndarray | None,
) -> Winner:
    task = data.task
    targets = task.targets(visible_labels(data.labels, [split], task))
    model = candidate.prepared(data.inputs, targets, split, task)
    del targets
    if folds is None and len(split.val):
        folds = [split]
    elif folds is None:
        folds = data.folds(split.train, groups=split.groups) if model.variants > 1 else []
    if not folds:
        return Winner(model, data, split, metric, Validation(), [])
    splits = [*folds, *([] if also_on is None else [Split(also_on)])]
    trial = run_trial(model, data.inputs, data.labels, splits, task)
    values = trial.pooled(recorded_metrics(task, metric))
    best = int(metric.best(values[0]))
    at_hand = [
        (own.train, fitted.only(best))
        for own, fitted in zip(splits, trial.fit.splits, strict=True)
        if own.train is split.train or own.train is also_on
    ]
    return Winner(
        model.only(best), data, split, metric, Validation.of(task, values[:, best]), at_hand
    )
