"""Choose a mixture's weights and prior shift for one split."""

import numpy as np

from stillgraph.data.splits import Split
from stillgraph.encoders.mixture import Mixture
from stillgraph.encoders.views.grams import Grams
from stillgraph.files import Json
from stillgraph.models.auto.criterion import Criterion, least_gain
from stillgraph.models.auto.prior import first_term
from stillgraph.readout.mixing import HeldOutError, greedy
from stillgraph.resources import require_memory

_ROUNDS = 8


def choose_mixture(
    mixture: Mixture, grams: Grams, targets: np.ndarray, split: Split, criterion: Criterion
) -> Json:
    """`weights` and `prior_shift`, from the targets of the training and validation rows alone."""
    rng = np.random.default_rng(0)
    most, shuffled = mixture.search_rows, rng.permutation(split.train)
    surplus = shuffled[:0] if criterion.only_val else shuffled[most:]  # these validate too
    spare = np.r_[rng.permutation(split.val), surplus]
    train, val = np.sort(shuffled[:most]), np.sort(spare[:most])
    rows, terms = np.r_[train, val], mixture.candidate_terms(grams.context)
    work = f"mixing {len(terms)} kernels on {len(rows):,} rows"
    require_memory(4 * (len(terms) + 4) * len(rows) * len(train), work, "lower search_rows")
    kernels = {term.name: kernel for term, kernel in grams.each(terms, rows, train)}
    judged = slice(len(train) if criterion.only_val else 0, None)
    error_of = HeldOutError(targets[rows], len(train), lambda s, t: criterion(s[judged], t[judged]))
    rounds = 1 if mixture.leaves_out("mixing") else _ROUNDS
    margin, prior = least_gain(len(rows[judged])), first_term(grams.context)
    weights, shift = greedy(kernels, error_of, rounds, margin, prior), 0.0
    if any(shifts := criterion.task.prior_shifts) and not mixture.leaves_out("prior_shift"):
        scores = error_of.scores(np.sum([w * kernels[name] for name, w in weights.items()], 0))
        truth, means = targets[rows][judged], targets[train].mean(axis=0, dtype=np.float32)
        if criterion.shifts_by_metric:
            shift = criterion.best_shift(scores[judged], truth)
        else:
            losses = [criterion.task.loss(scores[judged] - s * means, truth) for s in shifts]
            shift = shifts[int(np.argmin(losses))]
    return {"weights": weights, "prior_shift": shift}
