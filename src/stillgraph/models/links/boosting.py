"""The boosted trees that every ranker fits."""

import numpy as np

from stillgraph.readout.trees import Trees


def boosted_trees(
    rows: tuple[np.ndarray, np.ndarray, np.ndarray | None],
    rounds: int,
    rng: np.random.Generator,
    *,
    learning_rate: float,
    min_samples_leaf: int,
    l2_regularization: float,
    max_features: float,
) -> Trees:
    """`rows` are the pairs' descriptions, whether each is a link, and any weights."""
    from stillgraph.readout.boosting.booster import Booster  # Numba is slow to import

    booster = Booster(
        "log_loss",
        learning_rate=learning_rate,
        max_iter=rounds,
        max_depth=5,
        min_samples_leaf=min_samples_leaf,
        l2_regularization=l2_regularization,
        max_features=max_features,
        random_state=int(rng.integers(2**31)),
    )
    return booster.fit(rows)
