"""Drive a study's trials through a launcher, and store and record each."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import optuna
from optuna.trial import FrozenTrial

from stillgraph.errors import StillgraphError
from stillgraph.evaluation.selection import Choice, TrialRecord, choose, nominees
from stillgraph.experiments.progress import Progress
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.study import confirmation, studies
from stillgraph.experiments.study.pruning import MedianPruning
from stillgraph.experiments.study.sampling import Sampling
from stillgraph.experiments.study.space import Confirm, Space
from stillgraph.experiments.tracking.tracker import OpenRun, Tracker
from stillgraph.files import Json

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Driver:
    held: studies.HeldStudy
    space: Space
    # Takes each job's overrides, the first job's number and how to prune. Yields a record, or why
    # the job failed.
    launch: Callable[[list[list[str]], int, MedianPruning | None], Iterator[TrialRecord | str]]
    tracker: Tracker
    parent: OpenRun
    n_trials: int
    n_jobs: int
    max_failure_rate: float

    def choose(self, sampling: Sampling) -> list[Choice]:
        """Run whatever is left, and pick each split's model."""
        records = self._run_trials(sampling)
        if self.space.confirm:
            return self._confirm(self.space.confirm, records)
        return choose(records)

    def _run_trials(self, sampling: Sampling) -> dict[int, TrialRecord]:
        study, tracker, confirm = self.held.study, self.tracker, self.space.confirm
        stored = study.get_trials(deepcopy=False)[: self.n_trials]
        outcomes = {t.number: studies.outcome_of(t) for t in stored if t.state.is_finished()}
        log.info("%s: %d trials, %d already done", study.study_name, self.n_trials, len(outcomes))
        for n in sorted(outcomes.keys() - tracker.logged_trials(self.parent)):
            tracker.log_trial(self.parent, n, _name(stored[n]), outcomes[n], new=False)

        width = tracker.settings.width
        wide = [confirm.units] * confirm.best if confirm else []
        refits = [max([width, *wide])] * _refits(tracker.settings)
        progress = Progress([width] * (self.n_trials - len(outcomes)) + wide + refits)
        while pending := [n for n in range(self.n_trials) if n not in outcomes]:
            self._check_failures(outcomes)
            batch = pending[: self.n_jobs]
            self.held.check_lock()
            study.sampler = sampling.sampler(batch[0])
            trials = [
                studies.sampled(
                    study, self.space.distributions, stored[n] if n < len(stored) else None
                )
                for n in batch
            ]
            returned = self._launch([trial.params for trial in trials], batch[0], outcomes)
            for outcome, trial in zip(returned, trials, strict=True):
                outcomes[trial.number], name = outcome, _name(trial)
                studies.finish_trial(study, trial, outcome)
                tracker.log_trial(self.parent, trial.number, name, outcome, new=True)
                once = _mixing_seconds(outcome) if batch == pending else 0
                left = progress.finish([width] * len(batch), once) if trial is trials[-1] else ""
                verdict = _verdict(outcome) + left
                log.info("[%d/%d] %s: %s", len(outcomes), self.n_trials, name, verdict)
        self._check_failures(outcomes)
        return _good(outcomes)

    def _confirm(self, confirm: Confirm, records: dict[int, TrialRecord]) -> list[Choice]:
        study, tracker, units = self.held.study, self.tracker, confirm.units
        among = nominees(records, confirm.best, tracker.settings["search"]["protocol"])
        numbers, trials = sorted(set().union(*among)), study.get_trials(deepcopy=False)
        outcomes = confirmation.stored_outcomes(study)
        names = {n: f"{_name(trials[n])}, at {units} units" for n in numbers}
        logged = tracker.logged_trials(self.parent, "confirmation")
        for n in sorted((outcomes.keys() & numbers) - logged):
            tracker.log_trial(self.parent, n, names[n], outcomes[n], "confirmation", new=False)

        pending = [number for number in numbers if number not in outcomes]
        progress = Progress([units] * (len(pending) + _refits(tracker.settings)))
        done = len(numbers) - len(pending)
        for start in range(0, len(pending), self.n_jobs):
            batch = pending[start : start + self.n_jobs]
            points = [trials[n].params | {"model.units": units} for n in batch]
            returned = self._launch(points, self.n_trials + done, {})
            for outcome, n in zip(returned, batch, strict=True):
                outcomes[n], done = outcome, done + 1
                confirmation.store_outcome(study, n, outcome)
                tracker.log_trial(self.parent, n, names[n], outcome, "confirmation", new=True)
                left = progress.finish([units] * len(batch)) if n == batch[-1] else ""
                log.info(
                    "[wide %d/%d] %s: %s", done, len(numbers), names[n], _verdict(outcome) + left
                )
        good = _good(outcomes)
        for nominated in among:
            if not good.keys() & nominated:
                raise StillgraphError(
                    f"the best trials failed at {units} units: {outcomes[nominated[0]]}"
                )
        return choose(good, [[n for n in nominated if n in good] for nominated in among])

    def _launch(
        self, points: list[Json], first: int, earlier: dict[int, TrialRecord | str]
    ) -> Iterator[TrialRecord | str]:
        settings, pruning = self.tracker.settings, None
        curves = [o.curves for o in earlier.values() if not isinstance(o, str) and o.curves]
        if curves and settings["search"]["prune"]:
            pruning = MedianPruning(curves, settings.metric.name, settings["search"]["protocol"])
        jobs = [self.space.overrides(point) for point in points]
        for outcome in self.launch(jobs, first, pruning):
            self.held.check_lock()  # the caller is about to store the outcome
            yield outcome

    def _check_failures(self, outcomes: dict[int, TrialRecord | str]) -> None:
        causes = [outcome for outcome in outcomes.values() if isinstance(outcome, str)]
        if len(causes) == self.n_trials or len(causes) > self.max_failure_rate * self.n_trials:
            raise StillgraphError(f"{len(causes)} of {self.n_trials} trials failed: {causes[-1]}")


def _good(outcomes: dict[int, TrialRecord | str]) -> dict[int, TrialRecord]:
    return {n: o for n, o in outcomes.items() if not isinstance(o, str) and not o.pruned}


def _refits(settings: Settings) -> int:
    """The evaluation's cost, roughly, in trials."""
    return settings["n_seeds"] if settings["search"]["evaluate"] else 0


def _mixing_seconds(outcome: TrialRecord | str) -> float:
    """A trial of `auto` spends these on choosing its weights, which its refits are given."""
    return 0 if isinstance(outcome, str) else outcome.seconds.get("mix", 0)


def _name(trial: optuna.Trial | FrozenTrial) -> str:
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
