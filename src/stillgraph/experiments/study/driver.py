"""Drive a study's trials through a launcher, and store and record each."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import optuna
from optuna.trial import FrozenTrial

from stillgraph.errors import StillgraphError
from stillgraph.evaluation.trial_records import Choice, TrialRecord, choose, nominees
from stillgraph.experiments.progress import Progress
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.study import studies
from stillgraph.experiments.study.assignment import Assignment
from stillgraph.experiments.study.pruning import MedianPruning
from stillgraph.experiments.study.sampling import Sampling
from stillgraph.experiments.study.space import Confirm, Space
from stillgraph.experiments.tracking.tracker import OpenRun, Tracker
from stillgraph.files import Json

log = logging.getLogger(__name__)

Outcomes = dict[int, TrialRecord | str]  # by trial, its record or why it failed


@dataclass(frozen=True)
class Driver:
    held: studies.HeldStudy
    space: Space
    sampling: Sampling
    # Takes each job's overrides and assignment, and the first job's number.
    launch: Callable[[list[list[str]], list[Assignment], int], Iterator[TrialRecord | str]]
    tracker: Tracker
    parent: OpenRun
    n_trials: int
    n_jobs: int
    max_failure_rate: float

    def choose(self) -> list[Choice]:
        """Run whatever is left, and pick each split's model."""
        records = _good(self._run_trials())
        if self.space.confirm:
            choices = self._confirm(self.space.confirm, records)
        else:
            choices = choose(records)
        self._mark_winners(choices)
        return choices

    @property
    def _splits(self) -> int:
        return len(self.tracker.settings.benchmark().splits)

    def _run_trials(self) -> Outcomes:
        study, tracker, confirm = self.held.study, self.tracker, self.space.confirm
        stored = study.get_trials(deepcopy=False)[: self.n_trials]
        outcomes = {t.number: studies.outcome_of(t) for t in stored if t.state.is_finished()}
        points = {number: stored[number].params for number in outcomes}
        log.info("%s: %d trials, %d already done", study.study_name, self.n_trials, len(outcomes))
        for n in sorted(outcomes.keys() - tracker.logged_trials(self.parent)):
            tracker.log_trial(self.parent, n, self._name(stored[n]), outcomes[n], new=False)

        width = tracker.settings.width
        wide = [confirm.units] * confirm.best if confirm else []
        refits = [max([width, *wide])] * _refits(tracker.settings)
        progress = Progress([width] * (self.n_trials - len(outcomes)) + wide + refits)
        while pending := [n for n in range(self.n_trials) if n not in outcomes]:
            self._check_failures(outcomes)
            # A split's own trials wait for the scores of all blind ones.
            shared = [n for n in pending if self._owner(n) is None]
            batch = (shared or pending)[: self.n_jobs]
            self.held.check_lock()
            trials = self._sampled(batch, stored, points, outcomes)
            assignments = [self._assignment(number, outcomes) for number in batch]
            returned = self._launch([trial.params for trial in trials], assignments, batch[0])
            for outcome, trial in zip(returned, trials, strict=True):
                outcomes[trial.number], name = outcome, self._name(trial)
                studies.finish_trial(study, trial, outcome)
                tracker.log_trial(self.parent, trial.number, name, outcome, new=True)
                once = _mixing_seconds(outcome) if batch == pending else 0
                left = progress.finish([width] * len(batch), once) if trial is trials[-1] else ""
                verdict = _verdict(outcome) + left
                log.info("[%d/%d] %s: %s", len(outcomes), self.n_trials, name, verdict)
        self._check_failures(outcomes)
        return outcomes

    def _sampled(
        self,
        batch: list[int],
        stored: list[FrozenTrial],
        points: dict[int, Json],
        outcomes: Outcomes,
    ) -> list[optuna.Trial]:
        """The batch's trials with their values, which are added to `points`."""
        study, trials = self.held.study, []
        direction = self.tracker.settings.metric.direction
        study.sampler = self.sampling.sampler(batch[0])
        for number in batch:
            if self.sampling.blind is not None:
                split = self._owner(number)
                history = [
                    (points[n], _score(outcomes.get(n), split))
                    for n in sorted(points)
                    if self._owner(n) in (None, split)
                ]
                study.sampler = self.sampling.proposal(number, history, direction)
            killed = stored[number] if number < len(stored) else None
            trials.append(studies.sampled(study, self.space.distributions, killed))
            points[number] = trials[-1].params
        return trials

    def _assignment(self, number: int, outcomes: Outcomes) -> Assignment:
        settings, owner = self.tracker.settings, self._owner(number)
        splits = None if owner is None else [owner]
        earlier = [
            [c for s, c in zip(record.solved, record.curves, strict=True) if owner in (None, s)]
            for record in outcomes.values()
            if not isinstance(record, str) and record.curves
        ]
        if not earlier or not settings["search"]["prune"]:
            return Assignment(splits)
        protocol = settings["search"]["protocol"]
        return Assignment(splits, MedianPruning(earlier, settings.metric.name, protocol))

    def _confirm(self, confirm: Confirm, records: dict[int, TrialRecord]) -> list[Choice]:
        """Run each nominated point wide, once, and only for the splits that nominated it."""
        study, tracker, units = self.held.study, self.tracker, confirm.units
        among = nominees(records, confirm.best, tracker.settings["search"]["protocol"])
        trials, outcomes = study.get_trials(deepcopy=False), studies.wide_outcomes(study)
        first = studies.first_with_its_point(trials[: self.n_trials])
        wanted: dict[int, set[int]] = {}
        for split, nominated in enumerate(among):
            for number in nominated:
                wanted.setdefault(first[number], set()).add(split)
        names = {n: self._wide_name(trials[n]) for n in wanted}
        pending = [n for n in sorted(wanted) if not _covers(outcomes.get(n), wanted[n])]
        logged = tracker.logged_trials(self.parent, "confirmation")
        for n in sorted(wanted.keys() - pending - logged):
            tracker.log_trial(self.parent, n, names[n], outcomes[n], "confirmation", new=False)

        progress = Progress([units] * (len(pending) + _refits(tracker.settings)))
        done = len(wanted) - len(pending)
        for start in range(0, len(pending), self.n_jobs):
            batch = pending[start : start + self.n_jobs]
            points = [trials[n].params | {"model.units": units} for n in batch]
            assignments = [
                Assignment(sorted(wanted[n]) if len(wanted[n]) < self._splits else None)
                for n in batch
            ]
            returned = self._launch(points, assignments, self.n_trials + done)
            for outcome, n in zip(returned, batch, strict=True):
                new = n not in outcomes
                outcomes[n], done = outcome, done + 1
                studies.store_wide_outcome(study, n, outcome)
                tracker.log_trial(self.parent, n, names[n], outcome, "confirmation", new=new)
                left = progress.finish([units] * len(batch)) if n == batch[-1] else ""
                log.info(
                    "[wide %d/%d] %s: %s", done, len(wanted), names[n], _verdict(outcome) + left
                )
        good = _good({n: outcomes[first[n]] for nominated in among for n in nominated})
        for nominated in among:
            if not good.keys() & nominated:
                raise StillgraphError(
                    f"the best trials failed at {units} units: {outcomes[first[nominated[0]]]}"
                )
        return choose(good, [[n for n in nominated if n in good] for nominated in among])

    def _mark_winners(self, choices: list[Choice]) -> None:
        """Tag the chosen trials and their wide runs, and untag those that a resume has beaten."""
        study, tracker = self.held.study, self.tracker
        trials, wide = study.get_trials(deepcopy=False), studies.wide_outcomes(study)
        first, chosen = studies.first_with_its_point(trials), [c.trial for c in choices]
        marked = sorted({*study.user_attrs.get("marked", ()), *chosen})
        study.set_user_attr("marked", marked)
        for n in marked:
            splits = [split for split, winner in enumerate(chosen) if winner == n]
            name, outcome = self._name(trials[n]), studies.outcome_of(trials[n])
            tracker.log_trial(self.parent, n, name, outcome, new=False, won=splits)
        for n in sorted({first[n] for n in marked} & wide.keys()):
            splits = [split for split, winner in enumerate(chosen) if first[winner] == n]
            name = self._wide_name(trials[n])
            tracker.log_trial(self.parent, n, name, wide[n], "confirmation", new=False, won=splits)

    def _launch(
        self, points: list[Json], assignments: list[Assignment], first: int
    ) -> Iterator[TrialRecord | str]:
        jobs = [self.space.overrides(point) for point in points]
        for outcome in self.launch(jobs, assignments, first):
            self.held.check_lock()  # the caller is about to store the outcome
            yield outcome

    def _check_failures(self, outcomes: Outcomes) -> None:
        causes = [outcome for outcome in outcomes.values() if isinstance(outcome, str)]
        shared = min(self.n_trials, self.sampling.blind or self.n_trials)
        hopeless = all(isinstance(outcomes.get(number), str) for number in range(shared))
        if hopeless or len(causes) > self.max_failure_rate * self.n_trials:
            raise StillgraphError(f"{len(causes)} of {self.n_trials} trials failed: {causes[-1]}")

    def _owner(self, number: int) -> int | None:
        return self.sampling.owner(number, self._splits)

    def _name(self, trial: optuna.Trial | FrozenTrial) -> str:
        owner = self._owner(trial.number)
        return _point_name(trial) + ("" if owner is None else f" (split {owner})")

    def _wide_name(self, trial: FrozenTrial) -> str:
        assert self.space.confirm is not None
        return f"{_point_name(trial)}, at {self.space.confirm.units} units"


def _good(outcomes: Outcomes) -> dict[int, TrialRecord]:
    return {n: o for n, o in outcomes.items() if not isinstance(o, str) and not o.pruned}


def _score(outcome: TrialRecord | str | None, split: int | None) -> float | None:
    """None stands for any trial that the split may not choose, so that it cannot tell why."""
    return (
        outcome.score_of(split) if isinstance(outcome, TrialRecord) and split is not None else None
    )


def _covers(outcome: TrialRecord | str | None, splits: set[int]) -> bool:
    """A wide run that failed is not tried again."""
    return isinstance(outcome, str) or (outcome is not None and splits <= set(outcome.solved))


def _refits(settings: Settings) -> int:
    """The evaluation's cost, roughly, in trials."""
    return settings["n_seeds"] if settings["search"]["evaluate"] else 0


def _mixing_seconds(outcome: TrialRecord | str) -> float:
    """A trial of `auto` spends these on choosing its weights, which its refits are given."""
    return 0 if isinstance(outcome, str) else outcome.seconds.get("mix", 0)


def _point_name(trial: optuna.Trial | FrozenTrial) -> str:
    values = [
        f"{key.partition('.')[2]}={f'{value:.3g}' if isinstance(value, float) else value}"
        for key, value in trial.params.items()
    ]
    return " ".join([f"trial {trial.number:02d}", *values])


def _verdict(outcome: TrialRecord | str) -> str:
    if isinstance(outcome, str):
        return f"failed: {outcome}"
    metric, seconds = outcome.objective, sum(outcome.seconds.values())
    name = "" if metric.name == "accuracy" else f"{metric.title} "
    pruned = f"pruned after {len(outcome.val)} split(s), at " * outcome.pruned
    return f"{pruned}validation {name}{metric.shown(float(outcome))}{metric.unit} ({seconds:.1f} s)"
