"""Optuna studies in storage: their names, their trials' records, and the best trials' wide runs."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import optuna
from optuna.distributions import BaseDistribution
from optuna.exceptions import UpdateFinishedTrialError
from optuna.trial import FrozenTrial, TrialState

from stillgraph.evaluation.trial_records import TrialRecord
from stillgraph.experiments import provenance
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.study._compat import reopened
from stillgraph.experiments.study.claims import Claims, claiming
from stillgraph.experiments.study.storage import open_storage
from stillgraph.files import FORMATS, Json
from stillgraph.tasks.metric import Direction

Outcomes = dict[int, TrialRecord | str]  # by trial, its record or why it failed
TRIAL, WIDE = "trial", "confirmation"  # the kinds of tasks, and of their MLflow runs


def study_name(settings: Settings, prefix: str | None, identity: Json) -> str:
    """A name that changes with all that a trial's score depends on, so no stale trial is reused."""
    content = {
        **{key: settings[key] for key in ("model", "readout", "seed", "device", "metric")},
        "positive": settings.benchmark().dataset.positive,
        "protocol": settings["search"]["protocol"],
        "data": settings.benchmark().fingerprint,
        "code": settings.code_fingerprint,
        "versions": provenance.computing_versions(),
        **identity,
    }
    sha = provenance.hashed(content)
    title = prefix or settings.title.replace(" ", "-")
    return f"{title[:480]}-{sha[:12]}"  # Optuna's tables hold 512 characters


def task(kind: str, number: int) -> str:
    return f"{kind}/{number}"


@dataclass(frozen=True)
class SharedStudy:
    """A study, as one of its workers has it."""

    study: optuna.Study
    claims: Claims

    def trials(self) -> list[FrozenTrial]:
        return self.study.get_trials(deepcopy=False)

    def add(self, number: int, point: Json, space: dict[str, BaseDistribution]) -> None:
        """Add the trial, unless it is there. It is one write, so a kill leaves all or nothing."""
        params = {key: point[key] for key in space}
        trial = optuna.create_trial(state=TrialState.RUNNING, params=params, distributions=space)
        if len(self.trials()) == number:
            self.study.add_trial(trial)

    def finish(self, trial: FrozenTrial, outcome: TrialRecord | str) -> bool:
        """Returns False if another worker took this one for dead, and finished the trial first."""
        try:
            finish_trial(self.study, reopened(self.study, trial), outcome)
        except UpdateFinishedTrialError:
            return False
        return True


@contextmanager
def open_study(name: str, address: str | None, direction: Direction) -> Iterator[SharedStudy]:
    """Create or load a study, and join its workers."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with open_storage(address) as storage:
        study = optuna.create_study(
            study_name=name, storage=storage, direction=direction, load_if_exists=True
        )
        with claiming(study) as claims:
            with claims.holding("id"):
                if "id" not in study.user_attrs:
                    study.set_user_attr("format", f"stillgraph-study/{FORMATS['study']}")
                    study.set_user_attr("id", uuid.uuid4().hex)
            yield SharedStudy(study, claims)


def finish_trial(study: optuna.Study, trial: optuna.Trial, outcome: TrialRecord | str) -> None:
    """Store a trial's record, or with a string, why it failed."""
    if isinstance(outcome, str):
        trial.set_user_attr("error", outcome)
        study.tell(trial, state=TrialState.FAIL, skip_if_finished=True)
        return
    trial.set_user_attr("record", vars(outcome))
    if outcome.pruned:
        trial.report(float(outcome), len(outcome.val))
        study.tell(trial, state=TrialState.PRUNED, skip_if_finished=True)
    else:
        study.tell(trial, float(outcome), skip_if_finished=True)


def outcome_of(trial: FrozenTrial) -> TrialRecord | str:
    if trial.state in (TrialState.COMPLETE, TrialState.PRUNED):
        return TrialRecord(**trial.user_attrs["record"])
    return trial.user_attrs.get("error", "no cause was recorded")


def first_with_its_point(trials: list[FrozenTrial]) -> dict[int, int]:
    """For each trial, the earliest with the same values. Their wide run has that one's number."""
    earliest: dict[str, int] = {}
    return {t.number: earliest.setdefault(repr(sorted(t.params.items())), t.number) for t in trials}


def wide_outcomes(study: optuna.Study) -> Outcomes:
    """They are the study's attributes and not its trials, which would steer the sampler."""
    return {
        int(key.partition("/")[2]): value if isinstance(value, str) else TrialRecord(**value)
        for key, value in study.user_attrs.items()
        if key.startswith("confirmed/")
    }


def store_wide_outcome(study: optuna.Study, number: int, outcome: TrialRecord | str) -> None:
    value = outcome if isinstance(outcome, str) else vars(outcome)
    study.set_user_attr(f"confirmed/{number}", value)
