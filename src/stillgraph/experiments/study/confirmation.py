"""Search narrow, confirm wide: a study's best trials run again with more units."""

import optuna
from optuna.trial import FrozenTrial

from stillgraph.evaluation.trial_records import TrialRecord


def first_with_its_point(trials: list[FrozenTrial]) -> dict[int, int]:
    """For each trial, the earliest with the same values. Their wide run has that one's number."""
    earliest: dict[str, int] = {}
    return {t.number: earliest.setdefault(repr(sorted(t.params.items())), t.number) for t in trials}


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
