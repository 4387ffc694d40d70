"""Optuna studies in storage: their names, their trials' records, and the best trials' wide runs."""

import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from stillgraph.errors import StillgraphError
from stillgraph.evaluation.trial_records import TrialRecord
from stillgraph.experiments import provenance
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.study._compat import reopened, suggest
from stillgraph.experiments.study.advisory import AdvisoryLock
from stillgraph.experiments.study.storage import claimed
from stillgraph.files import FORMATS, Json
from stillgraph.tasks.metric import Direction

log = logging.getLogger(__name__)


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


@dataclass(frozen=True)
class HeldStudy:
    study: optuna.Study
    lock: AdvisoryLock | None
    driver: str  # what this process wrote to the study's attribute of that name

    def check_lock(self) -> None:
        """Call it before writing. A lost lock is taken again, unless another driver has got in."""
        if self.lock is None or self.lock.is_held():
            return
        if not self.lock.acquire() or self.study.user_attrs["driver"] != self.driver:
            raise StillgraphError(
                f"the lock on the study {self.study.study_name} was lost with its connection, and "
                "another process has taken the study up; let that finish, or run this again"
            )
        log.warning("The study's lock was lost with its connection, and has been taken again")


@contextmanager
def open_study(name: str, storage: str | None, direction: Direction) -> Iterator[HeldStudy]:
    """Create or load a study, and keep other drivers off it."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with claimed(storage, name) as claim:
        study = optuna.create_study(
            study_name=name, storage=claim.storage, direction=direction, load_if_exists=True
        )
        if "id" not in study.user_attrs:
            study.set_user_attr("format", f"stillgraph-study/{FORMATS['study']}")
            study.set_user_attr("id", uuid.uuid4().hex)
        held = HeldStudy(study, claim.lock, uuid.uuid4().hex)
        if held.lock is not None:
            study.set_user_attr("driver", held.driver)
        yield held


def sampled(
    study: optuna.Study, space: dict[str, BaseDistribution], killed: FrozenTrial | None
) -> optuna.Trial:
    """A new trial with its values, or the one that a kill left running, with the same values."""
    if killed is None:
        trial = study.ask()
    else:
        study.sampler.before_trial(study, killed)  # where the grid sampler gives it its point
        trial = reopened(study, killed)
    for key, distribution in space.items():
        drawn = killed and key in killed.params and not distribution.single()
        if killed and drawn and key not in trial.relative_params:
            # Repeat the draw, so that the later values get the random numbers that they would have.
            study.sampler.sample_independent(study, killed, key, distribution)
        suggest(trial, key, distribution)
    return trial


def finish_trial(study: optuna.Study, trial: optuna.Trial, outcome: TrialRecord | str) -> None:
    """Store a trial's record, or with a string, why it failed."""
    try:
        if isinstance(outcome, str):
            trial.set_user_attr("error", outcome)
            study.tell(trial, state=TrialState.FAIL)
        else:
            trial.set_user_attr("record", vars(outcome))
            if outcome.pruned:
                trial.report(float(outcome), len(outcome.val))
                study.tell(trial, state=TrialState.PRUNED)
            else:
                study.tell(trial, float(outcome))
    except RuntimeError as error:
        # After its last point the grid sampler stops the study, which only `optimize` allows.
        if "Study.stop" not in str(error):
            raise


def outcome_of(trial: FrozenTrial) -> TrialRecord | str:
    if trial.state in (TrialState.COMPLETE, TrialState.PRUNED):
        return TrialRecord(**trial.user_attrs["record"])
    return trial.user_attrs.get("error", "no cause was recorded")


def first_with_its_point(trials: list[FrozenTrial]) -> dict[int, int]:
    """For each trial, the earliest with the same values. Their wide run has that one's number."""
    earliest: dict[str, int] = {}
    return {t.number: earliest.setdefault(repr(sorted(t.params.items())), t.number) for t in trials}


def wide_outcomes(study: optuna.Study) -> dict[int, TrialRecord | str]:
    """They are the study's attributes and not its trials, which would steer the sampler."""
    return {
        int(key.partition("/")[2]): value if isinstance(value, str) else TrialRecord(**value)
        for key, value in study.user_attrs.items()
        if key.startswith("confirmed/")
    }


def store_wide_outcome(study: optuna.Study, number: int, outcome: TrialRecord | str) -> None:
    value = outcome if isinstance(outcome, str) else vars(outcome)
    study.set_user_attr(f"confirmed/{number}", value)
