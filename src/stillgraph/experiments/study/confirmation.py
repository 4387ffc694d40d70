"""Search narrow, confirm wide: a study's best trials run again with more units."""

import numpy as np
import optuna

from stillgraph.experiments.trial import TrialRecord


def nominees(records: dict[int, TrialRecord], best: int, protocol: str) -> list[list[int]]:
    """For each split, the trials whose wide runs it may choose from.

    Under `strict` a split nominates by its own validation rows alone, so up to `best` times as many
    trials as there are splits run wide.
    """
    numbers = sorted(records)
    scores = np.array([np.max(records[number].val, axis=1) for number in numbers]).T
    if protocol == "shared":
        scores[:] = scores.mean(axis=0)
    return [[numbers[i] for i in np.argsort(-row, kind="stable")[:best]] for row in scores]


def stored_outcomes(study: optuna.Study) -> dict[int, TrialRecord | str]:
    """They are the study's attributes and not its trials, which would steer the sampler."""
    return {
        int(key.partition("/")[2]): value if isinstance(value, str) else TrialRecord(**value)
        for key, value in study.user_attrs.items()
        if key.startswith("confirmed/")
    }


def store_outcome(study: optuna.Study, number: int, outcome: TrialRecord | str) -> None:
    value = outcome if isinstance(outcome, str) else vars(outcome)
    study.set_user_attr(f"confirmed/{number}", value)
