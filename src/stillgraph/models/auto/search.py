"""Choose a mixture's weights and prior shift for one split."""

import numpy as np

from stillgraph.data.splits import Split
from stillgraph.files import Json
from stillgraph.models.auto.grams import Grams
from stillgraph.models.auto.mixture import Mixture
from stillgraph.readout.mixing import HeldOutError, greedy
from stillgraph.resources import require_memory
from stillgraph.tasks import Task

_ROUNDS = 8


def choose_mixture(
    mixture: Mixture, grams: Grams, targets: np.ndarray, split: Split, task: Task
) -> Json:
    """`weights` and `prior_shift`, from the targets of the training and validation rows alone."""
    rng = np.random.default_rng(0)
    most, shuffled = mixture.search_rows, rng.permutation(split.train)
    spare = np.r_[rng.permutation(split.val), shuffled[most:]]  # surplus training rows validate too
    train, val = np.sort(shuffled[:most]), np.sort(spare[:most])
    rows, terms = np.r_[train, val], mixture.candidate_terms(grams.context)
    work = f"mixing {len(terms)} kernels on {len(rows):,} rows"
    require_memory(4 * (len(terms) + 4) * len(rows) * len(train), work, "lower search_rows")
    kernels = {term.name: kernel for term, kernel in grams.each(terms, rows, train)}
    error_of = HeldOutError(targets[rows], len(train), task.loss)
    weights = greedy(kernels, error_of, 1 if mixture.leaves_out("mixing") else _ROUNDS)
    errors = {
        shift: error_of(np.sum([w * kernels[name] for name, w in weights.items()], 0), shift)
        for shift in ((0.0,) if mixture.leaves_out("prior_shift") else task.prior_shifts)
    }
    return {"weights": weights, "prior_shift": min(errors, key=errors.__getitem__)}
