"""A study's trials and wide runs in MLflow: one run for each, whichever worker ran it."""

from collections.abc import Sequence

from optuna.trial import FrozenTrial

from stillgraph.evaluation.trial_records import Choice, TrialRecord
from stillgraph.experiments.study import studies
from stillgraph.experiments.study.schedule import Schedule
from stillgraph.experiments.study.space import Confirm
from stillgraph.experiments.study.studies import TRIAL, WIDE, SharedStudy
from stillgraph.experiments.tracking.tracker import OpenRun, Tracker


class Recorder:
    def __init__(
        self,
        shared: SharedStudy,
        schedule: Schedule,
        confirm: Confirm | None,
        tracker: Tracker,
        parent: OpenRun,
    ) -> None:
        self._shared, self._schedule, self._confirm = shared, schedule, confirm
        self._tracker, self._parent = tracker, parent
        self._posted: dict[str, set[int]] = {TRIAL: set(), WIDE: set()}

    def name(self, kind: str, trial: FrozenTrial) -> str:
        if kind == WIDE:
            assert self._confirm is not None
            return f"{_point_name(trial)}, at {self._confirm.units} units"
        owner = self._schedule.owner(trial.number)
        return _point_name(trial) + ("" if owner is None else f" (split {owner})")

    def post(
        self,
        kind: str,
        trial: FrozenTrial,
        outcome: TrialRecord | str,
        *,
        new: bool = False,
        won: Sequence[int] | None = None,
    ) -> None:
        """Only a worker that holds the task may make its run. One that is not `new` may exist."""
        name = self.name(kind, trial)
        self._tracker.log_trial(self._parent, trial.number, name, outcome, kind, new=new, won=won)
        self._posted[kind].add(trial.number)

    def complete(self, n_trials: int, choices: list[Choice]) -> None:
        """Call it before the study's run ends. Only the first worker to do so has work to do."""
        if (
            self._tracker.is_finished(self._parent.entry.identity)
            and self._tracker.outbox.reachable
        ):
            return
        self._post_missing(n_trials)
        self._mark_winners(choices)

    def _post_missing(self, n_trials: int) -> None:
        """A worker may have died between storing an outcome and recording it."""
        trials = self._shared.trials()
        narrow = {trial.number: studies.outcome_of(trial) for trial in trials[:n_trials]}
        wide = studies.wide_outcomes(self._shared.study)
        for kind, outcomes in ((TRIAL, narrow), (WIDE, wide)):
            logged = self._tracker.logged_trials(self._parent, kind) | self._posted[kind]
            for number in sorted(outcomes.keys() - logged):
                with self._shared.claims.holding(studies.task(kind, number)):
                    self.post(kind, trials[number], outcomes[number])

    def _mark_winners(self, choices: list[Choice]) -> None:
        """Tag the chosen trials and their wide runs, and untag those that a resume has beaten."""
        study, trials = self._shared.study, self._shared.trials()
        first, chosen = studies.first_with_its_point(trials), [c.trial for c in choices]
        marked = sorted({*study.user_attrs.get("marked", ()), *chosen})
        study.set_user_attr("marked", marked)
        for n in marked:
            splits = [split for split, winner in enumerate(chosen) if winner == n]
            self.post(TRIAL, trials[n], studies.outcome_of(trials[n]), won=splits)
        wide = studies.wide_outcomes(study)
        for n in sorted({first[n] for n in marked} & wide.keys()):
            splits = [split for split, winner in enumerate(chosen) if first[winner] == n]
            self.post(WIDE, trials[n], wide[n], won=splits)


def _point_name(trial: FrozenTrial) -> str:
    values = [
        f"{key.partition('.')[2]}={f'{value:.3g}' if isinstance(value, float) else value}"
        for key, value in trial.params.items()
    ]
    return " ".join([f"trial {trial.number:02d}", *values])
