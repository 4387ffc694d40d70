"""Choose a mixture's weights, prior shift and landmarks for one split."""

import logging
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from stillgraph.data.splits import Split
from stillgraph.encoders.mixture import Mixture
from stillgraph.encoders.views.grams import Grams
from stillgraph.encoders.views.view import Term
from stillgraph.files import Json
from stillgraph.graph.database import Described
from stillgraph.models.auto import trials
from stillgraph.models.auto.criterion import Criterion
from stillgraph.models.auto.prior import first_term
from stillgraph.models.auto.sample import Sample
from stillgraph.readout.mixing import KernelSum

log = logging.getLogger(__name__)

_ROUNDS, _TRIAL_ROUNDS = 8, 4
_TRIAL_FROM = 600  # training rows; with fewer, a trial would cost as much as the search
_TRIAL_TRAIN, _TRIAL_VAL = 400, 1200
_LANDMARKS_FROM = 4096  # training rows; with fewer, the exact kernel is cheap
_LANDMARK_TRAIN, _LANDMARK_VAL, _LEAST_VAL = 4000, 2000, 500


def choose_mixture(
    mixture: Mixture, grams: Grams, targets: np.ndarray, split: Split, criterion: Criterion
) -> Json:
    """The settings, from the targets of the training and validation rows alone."""
    search, context = _Search(mixture, grams, targets, split, criterion), grams.context
    of_nodes = context.level == "node" and not isinstance(context.given, Described)
    terms, prior = mixture.candidate_terms(context), first_term(context)
    cheap = [term for term in terms if not trials.is_dear(term) or term.name == prior]
    if of_nodes and cheap and len(split.train) >= _TRIAL_FROM and not mixture.leaves_out("mixing"):
        return search.after_trials(cheap, [term for term in terms if term not in cheap], prior)
    return search.in_full(terms, prior)


@dataclass(frozen=True, eq=False)
class _Search:
    mixture: Mixture
    grams: Grams
    targets: np.ndarray
    split: Split
    criterion: Criterion

    def in_full(self, terms: list[Term], prior: str | None) -> Json:
        sample = self._sample(self.mixture.search_rows, self.mixture.search_rows)
        mixed = self._empty_sum(terms, sample)
        mixed.grow(1 if self.mixture.leaves_out("mixing") else _ROUNDS, prior)
        return self._settings(mixed, sample)

    def after_trials(self, cheap: list[Term], dear: list[Term], prior: str | None) -> Json:
        """A search on few rows goes first. The full one takes only the terms that it favours."""
        most = self.mixture.search_rows
        trial = self._sample(min(most, _TRIAL_TRAIN), min(most, _TRIAL_VAL))
        log.info(
            "Trying %d ways to compare nodes, on %s rows", len(cheap + dear), f"{len(trial.rows):,}"
        )
        kernels = trial.kernels(self.grams, cheap, once=True)
        first = trial.empty_sum(kernels)
        first.grow(_TRIAL_ROUNDS, prior)
        names = {prior, *first.weights, *trials.runners_up(first, kernels)}
        likely = [term for term in cheap if term.name in names]
        if bought := trials.worth_buying(first, dear, self.grams, trial):
            found = self.in_full(likely + bought, prior)  # the trial's weights do not suit them
            return found | {"landmarks": self._landmarks(found["weights"])}
        landmarks = self._landmarks(first.weights)
        if landmarks < self.mixture.landmarks:  # so smooth a kernel needs no more rows either
            return self._settings(first, trial) | {"landmarks": landmarks}
        sample = self._sample(most, most)
        mixed = self._empty_sum(likely, sample)
        mixed.refine(first.weights, _ROUNDS)
        return self._settings(mixed, sample)

    def _sample(self, most_train: int, most_val: int) -> Sample:
        return Sample.of(self.split, self.targets, self.criterion, most_train, most_val)

    def _empty_sum(self, terms: list[Term], sample: Sample) -> KernelSum:
        log.info("Weighing %d ways to compare, on %s rows", len(terms), f"{len(sample.rows):,}")
        return sample.empty_sum(sample.kernels(self.grams, terms))

    def _landmarks(self, weights: dict[str, float]) -> int:
        rows = len(self.split.train)
        sample = self._sample(min(_LANDMARK_TRAIN, 2 * rows // 3), _LANDMARK_VAL)
        if rows < _LANDMARKS_FROM or len(sample.val) < _LEAST_VAL:
            return self.mixture.landmarks
        weighted = clone(self.mixture).set_params(weights=weights)
        return trials.enough_landmarks(weighted, self.grams, sample)

    def _settings(self, mixed: KernelSum, sample: Sample) -> Json:
        shifts = any(self.criterion.task.prior_shifts)
        shifts = shifts and not self.mixture.leaves_out("prior_shift")
        shift = sample.prior_shift(mixed.matrix()) if shifts else 0.0
        return {"weights": mixed.weights, "prior_shift": shift}
