"""The model `auto`: each split chooses its own mixture of kernels, and for nodes its own blend."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
from sklearn.base import clone

from stillgraph.data.splits import Split, folds_of
from stillgraph.encoders.mixture import Mixture
from stillgraph.encoders.views.grams import Grams
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.structure import Inputs
from stillgraph.models.auto.criterion import Criterion
from stillgraph.models.auto.kernel import Kernel, OnLandmarks, kernel_readout
from stillgraph.models.auto.reuse import Kept, Scored, kept_for
from stillgraph.models.auto.search import choose_mixture
from stillgraph.models.auto.stacking.fitting import fit_stack
from stillgraph.models.auto.stacking.predictor import TwoStages
from stillgraph.models.auto.stacking.stack import Stack
from stillgraph.models.base import Fit, Fitted, HeldOut, Predictor, Stopwatch
from stillgraph.models.linear import Encoded
from stillgraph.models.untrained import Untrained
from stillgraph.readout.kernel import KernelRidge
from stillgraph.readout.ridge import Ridge, RidgePath
from stillgraph.resources import require_memory
from stillgraph.tasks import Task

_CHUNK_ROWS = 4096


@dataclass(frozen=True)
class Mixed(OnLandmarks):
    """The kernel's features for one split, and all else that `auto` fitted for that split."""

    tunes_itself = True
    stack: Stack | None = None  # if a second stage was tried
    held_out: HeldOut | None = None  # likewise
    exact: RidgePath | None = None
    shifts_scores: bool = False

    def completed(self, predictor: Predictor) -> Predictor:
        first = cast(Kernel, predictor)
        if self.exact is not None:
            first = replace(first, path=self.exact.only(self.exact.penalties.index(first.penalty)))
        return TwoStages.of(first, self.stack) if self.stack and self.stack.blend else first


@dataclass(frozen=True)
class Auto(Untrained):
    """`fit` is exact up to `landmarks` training rows. `prepared` uses Nyström's features."""

    encoder: Mixture
    metric: str | None = None  # what it optimises; by default the task's usual metric
    only_val: bool = False  # whether the training rows may not judge, as in a split by time
    views: Grams | None = None  # of the input, if the caller keeps them between fits
    exact: bool = False  # whether `prepared` too ends in the exact readout, where `fit` does

    @property
    def readout(self) -> Ridge:
        return kernel_readout(self.encoder, self.penalties)

    def prepared(self, inputs: Inputs, targets: np.ndarray, split: Split, task: Task) -> Mixed:
        grams = self.views or Grams(self.encoder.context(inputs))
        model = self._with_weights(grams, targets, split, task)
        mixed = Mixed.of(model.encoder, grams, split.train, model.readout)
        few = len(split.train) <= model.encoder.landmarks
        if self._stacks:
            _, stack, held_out = model._stacked(grams, targets, split, task, None if few else mixed)
            mixed = replace(mixed, stack=stack, held_out=held_out)
        exact = mixed.exact_path(targets) if few and self.exact else None
        return replace(mixed, exact=exact, shifts_scores=self._criterion(task).shifts_by_metric)

    def fit(self, inputs: Inputs, targets: np.ndarray, splits: Sequence[Split], task: Task) -> Fit:
        watch, kept, fitted = Stopwatch(), self._kept(inputs), []
        settings = self.penalties, self.metric, self.only_val, task

        def predictor(chosen: Json, split: Split, variant: int) -> Predictor:
            """A fit keeps only scores, since a study seldom needs more."""
            model = replace(self, encoder=clone(self.encoder).set_params(**chosen), exact=True)
            mixed = model.prepared(inputs, targets, split, task)
            (first,) = mixed.fit(inputs, targets, [split], task).splits
            return mixed.completed(first.predictor(variant))

        for split in splits:
            key = kept.key(self.encoder, settings, targets, split) if self.encoder.weights else ""
            if (scored := kept.fits.get(key)) is None:
                mixture, scored = self._scored(kept.grams, targets, split, task, watch)
                kept.add(kept.key(mixture, settings, targets, split), scored)
            scores, chosen = scored
            fitted.append(Fitted(scores.__getitem__, partial(predictor, chosen, split), chosen))
        return Fit(fitted, dict.fromkeys(("embed", "mix", "readout"), 0.0) | watch.seconds)

    @property
    def _stacks(self) -> bool:
        """Weights that were given without a blend mean the kernel model alone."""
        mixture = self.encoder
        wanted = mixture.blend or (mixture.blend is None and not mixture.weights)
        return bool(wanted) and mixture.task == "node" and not mixture.leaves_out("stacking")

    def _criterion(self, task: Task) -> Criterion:
        return Criterion(task, task.metric(self.metric or task.default_metric), self.only_val)

    def _kept(self, inputs: Inputs) -> Kept:
        if self.views:
            return Kept(self.views)
        context = self.encoder.context(inputs)
        return kept_for(context, {} if self.memo is None else self.memo)

    def _scored(
        self, grams: Grams, targets: np.ndarray, split: Split, task: Task, watch: Stopwatch
    ) -> tuple[Mixture, Scored]:
        """The mixture with all that this split chose for it, and its scores."""
        given = self.encoder.weighted_terms() if self.encoder.weights else None
        for term in given or self.encoder.candidate_terms(grams.context):
            if given or not term.view.seeded:  # the search decides which of those to compute
                grams.spread(term)
        watch.lap("embed")
        model = self._with_weights(grams, targets, split, task)
        watch.lap("mix")
        exact = len(split.train) <= model.encoder.landmarks
        encoded = (
            None if exact else OnLandmarks.of(model.encoder, grams, split.train, model.readout)
        )
        keys = ["weights", "prior_shift", "landmarks"]
        if self._stacks:
            scores, stack, _ = model._stacked(grams, targets, split, task, encoded)
            scores = stack.kernel_share * scores + stack.rest[:, None]
            keys += ["blend", "rounds"]
        else:
            (scores,) = model._scores(grams, targets, [split.train], task, encoded)
        watch.lap("readout")
        return model.encoder, (scores, {key: getattr(model.encoder, key) for key in keys})

    def _with_weights(self, grams: Grams, targets: np.ndarray, split: Split, task: Task) -> "Auto":
        mixture = clone(self.encoder)
        if mixture.prior_shift and not any(task.prior_shifts):
            raise StillgraphError(f"prior_shift is for classes; leave it at 0 for {task.problem}")
        if not mixture.weights:
            criterion = self._criterion(task)
            if split.is_grouped:  # leaving out one row would leave its copy
                criterion = replace(criterion, only_val=True)
                if not len(split.val):
                    fold = folds_of(task, task.labels(targets), split.train, groups=split.groups)[0]
                    split = replace(split, train=fold.train, val=fold.val)
            mixture.set_params(**choose_mixture(mixture, grams, targets, split, criterion))
        return replace(self, encoder=mixture)

    def _stacked(
        self, grams: Grams, targets: np.ndarray, split: Split, task: Task, encoded: Encoded | None
    ) -> tuple[np.ndarray, Stack, HeldOut]:
        """The kernel model's scores and the second stage, whose choices go to the encoder."""
        whole = []

        def first(trains: Sequence[np.ndarray]) -> list[np.ndarray]:
            tables = self._scores(grams, targets, trains, task, encoded)
            whole.append(tables[0])
            return [table[:, len(self.penalties) // 2] for table in tables]

        criterion = self._criterion(task)
        stack, held_out = fit_stack(self.encoder, grams, first, targets, split, criterion)
        self.encoder.set_params(blend=stack.blend, rounds=len(stack.rounds))
        return whole[0], stack, held_out

    def _scores(
        self,
        grams: Grams,
        targets: np.ndarray,
        trains: Sequence[np.ndarray],
        task: Task,
        encoded: Encoded | None,
    ) -> list[np.ndarray]:
        """[rows, penalties, outputs] for each set of training rows; the first holds all others.

        They are exact unless `encoded` gives Nyström's features.
        """
        rows, train = np.arange(len(targets)), trains[0]
        if encoded is not None:
            fit = encoded.fit(grams.context.inputs, targets, list(map(Split, trains)), task)
            return [fitted.scores(rows) for fitted in fit.splits]
        require_memory(20 * len(train) ** 2, f"a kernel on {len(train):,} rows", "lower landmarks")
        weights, readout, order = self.encoder.weighted_terms(), self.readout, train.argsort()
        gram = grams.among(weights, train)
        paths = KernelRidge(readout.penalties, readout.prior_shift).fit(
            gram,
            targets[train],
            [order[train.searchsorted(own, sorter=order)] for own in trains],
            [task.sample_weight(targets[own]) for own in trains],
        )
        scores = np.empty((len(paths), len(rows), *paths[0].intercept.shape))
        scores[:, train], others = [path.scores(gram) for path in paths], np.setdiff1d(rows, train)
        for start in range(0, len(others), _CHUNK_ROWS):
            chunk = others[start : start + _CHUNK_ROWS]
            kernel = grams.mixed(weights, chunk, train)
            scores[:, chunk] = [path.scores(kernel) for path in paths]
        return list(scores)
