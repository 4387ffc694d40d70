"""Run this worker's share of a study's trials and wide runs, until all of them are stored."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from optuna.trial import FrozenTrial

from stillgraph.errors import StillgraphError
from stillgraph.evaluation.trial_records import Choice, TrialRecord, choose, nominees
from stillgraph.experiments.progress import Progress
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.study import studies
from stillgraph.experiments.study.assignment import Assignment
from stillgraph.experiments.study.points import Points
from stillgraph.experiments.study.pruning import MedianPruning
from stillgraph.experiments.study.recording import Recorder
from stillgraph.experiments.study.schedule import Schedule
from stillgraph.experiments.study.space import Confirm, Space
from stillgraph.experiments.study.studies import TRIAL, WIDE, Outcomes, SharedStudy, task

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Driver:
    shared: SharedStudy
    settings: Settings
    space: Space
    schedule: Schedule
    points: Points
    recorder: Recorder
    # Takes each job's overrides and assignment, and the first job's number.
    launch: Callable[[list[list[str]], list[Assignment], int], Iterator[TrialRecord | str]]
    at_once: int  # how many jobs `launch` runs side by side
    n_trials: int
    max_failure_rate: float

    def choose(self) -> list[Choice]:
        """Run whatever is left, and pick each split's model."""
        records = _good(self._run_trials())
        return self._confirm(self.space.confirm, records) if self.space.confirm else choose(records)

    def _run_trials(self) -> Outcomes:
        outcomes: Outcomes = {}
        self._read_trials(outcomes)
        name, counted = self.shared.study.study_name, len(outcomes)
        log.info("%s: %d trials, %d already done", name, self.n_trials, counted)
        width, confirm = self.settings.width, self.space.confirm
        wide = [confirm.units] * confirm.best if confirm else []
        refits = [max([width, *wide])] * _refits(self.settings)
        progress = Progress([width] * (self.n_trials - counted) + wide + refits)
        while len(outcomes) < self.n_trials:
            self._check_failures(outcomes)
            if not (batch := self._take_trials(outcomes)):
                self.shared.claims.pause()
                continue
            jobs = [self.space.overrides(trial.params) for trial in batch]
            assignments = [self._assignment(trial.number, outcomes) for trial in batch]
            returned = self.launch(jobs, assignments, batch[0].number)
            for outcome, trial in zip(returned, batch, strict=True):
                if self.shared.finish(trial, outcome):
                    self.recorder.post(TRIAL, trial, outcome, new=True)
                self._read_trials(outcomes)
                left = ""
                if trial is batch[-1]:  # the other workers' trials count towards the pace
                    once = _mixing_seconds(outcome) if len(outcomes) == self.n_trials else 0
                    left = progress.finish([width] * (len(outcomes) - counted), once)
                    counted = len(outcomes)
                name, verdict = self.recorder.name(TRIAL, trial), _verdict(outcome) + left
                log.info("[%d/%d] %s: %s", len(outcomes), self.n_trials, name, verdict)
            self.shared.claims.release(*(task(TRIAL, trial.number) for trial in batch))
        self._check_failures(outcomes)
        return outcomes

    def _read_trials(self, outcomes: Outcomes) -> list[FrozenTrial]:
        """The stored trials. Those that have finished are added to `outcomes`."""
        stored = self.shared.trials()[: self.n_trials]
        for trial in stored:
            if trial.state.is_finished() and trial.number not in outcomes:
                outcomes[trial.number] = studies.outcome_of(trial)
        return stored

    def _take_trials(self, outcomes: Outcomes) -> list[FrozenTrial]:
        """Claim the first trials that can run: any that a dead worker left, and then new ones.

        Optuna numbers trials as they are added, so only the holder of the next number adds one.
        """
        claims, batch = self.shared.claims, list[FrozenTrial]()
        taken, stored = claims.taken(), self._read_trials(outcomes)
        for number in range(self.n_trials):
            if len(batch) == self.at_once or number > len(stored):
                break
            if number in outcomes or task(TRIAL, number) in taken:
                continue
            ready = all(n in outcomes for n in self.schedule.needs(number))
            if not ready or not claims.take(task(TRIAL, number)):
                continue
            if number == len(stored):
                point = self.points.after([trial.params for trial in stored], outcomes)
                self.shared.add(number, point, self.space.distributions)
            stored = self._read_trials(outcomes)
            if number in outcomes:
                claims.release(task(TRIAL, number))
            else:
                batch.append(stored[number])
        return batch

    def _assignment(self, number: int, outcomes: Outcomes) -> Assignment:
        owner = self.schedule.owner(number)
        splits = None if owner is None else [owner]
        if not self.schedule.prunes:
            return Assignment(splits)
        earlier = [
            [c for s, c in zip(record.solved, record.curves, strict=True) if owner in (None, s)]
            for record in (outcomes[n] for n in self.schedule.needs(number))
            if not isinstance(record, str) and record.curves
        ]
        protocol = self.settings["search"]["protocol"]
        return Assignment(splits, MedianPruning(earlier, self.settings.metric.name, protocol))

    def _confirm(self, confirm: Confirm, records: dict[int, TrialRecord]) -> list[Choice]:
        """Run each nominated point wide, once, and only for the splits that nominated it."""
        among = nominees(records, confirm.best, self.settings["search"]["protocol"])
        first = studies.first_with_its_point(self.shared.trials())
        wanted: dict[int, set[int]] = {}
        for split, nominated in enumerate(among):
            for number in nominated:
                wanted.setdefault(first[number], set()).add(split)
        self._run_wide(wanted, confirm.units)
        outcomes = studies.wide_outcomes(self.shared.study)
        good = _good({n: outcomes[first[n]] for nominated in among for n in nominated})
        for nominated in among:
            if not good.keys() & nominated:
                cause = outcomes[first[nominated[0]]]
                raise StillgraphError(f"the best trials failed at {confirm.units} units: {cause}")
        return choose(good, [[n for n in nominated if n in good] for nominated in among])

    def _run_wide(self, wanted: dict[int, set[int]], units: int) -> None:
        study, trials = self.shared.study, self.shared.trials()
        counted = len(self._wide_pending(wanted))
        progress = Progress([units] * (counted + _refits(self.settings)))
        while self._wide_pending(wanted):
            if not (batch := self._take_wide(wanted)):
                self.shared.claims.pause()
                continue
            jobs = [self.space.overrides(trials[n].params | {"model.units": units}) for n in batch]
            assignments = [
                Assignment(sorted(wanted[n]) if len(wanted[n]) < self.schedule.splits else None)
                for n in batch
            ]
            first_job = self.n_trials + sorted(wanted).index(batch[0])
            for outcome, n in zip(self.launch(jobs, assignments, first_job), batch, strict=True):
                new = n not in studies.wide_outcomes(study)
                studies.store_wide_outcome(study, n, outcome)
                self.recorder.post(WIDE, trials[n], outcome, new=new)
                pending, left = len(self._wide_pending(wanted)), ""
                if n == batch[-1]:
                    left = progress.finish([units] * (counted - pending))
                    counted = pending
                name, verdict = self.recorder.name(WIDE, trials[n]), _verdict(outcome) + left
                log.info("[wide %d/%d] %s: %s", len(wanted) - pending, len(wanted), name, verdict)
            self.shared.claims.release(*(task(WIDE, n) for n in batch))

    def _wide_pending(self, wanted: dict[int, set[int]]) -> list[int]:
        outcomes = studies.wide_outcomes(self.shared.study)
        return [n for n in sorted(wanted) if not _covers(outcomes.get(n), wanted[n])]

    def _take_wide(self, wanted: dict[int, set[int]]) -> list[int]:
        claims, batch = self.shared.claims, list[int]()
        taken = claims.taken()
        for number in self._wide_pending(wanted):
            if len(batch) == self.at_once:
                break
            if task(WIDE, number) in taken or not claims.take(task(WIDE, number)):
                continue
            if number in self._wide_pending(wanted):
                batch.append(number)
            else:
                claims.release(task(WIDE, number))
        return batch

    def _check_failures(self, outcomes: Outcomes) -> None:
        causes = [outcome for outcome in outcomes.values() if isinstance(outcome, str)]
        shared = min(self.n_trials, self.schedule.blind or self.n_trials)
        hopeless = all(isinstance(outcomes.get(number), str) for number in range(shared))
        if hopeless or len(causes) > self.max_failure_rate * self.n_trials:
            raise StillgraphError(f"{len(causes)} of {self.n_trials} trials failed: {causes[-1]}")


def _good(outcomes: Outcomes) -> dict[int, TrialRecord]:
    return {n: o for n, o in sorted(outcomes.items()) if not isinstance(o, str) and not o.pruned}


def _covers(outcome: TrialRecord | str | None, splits: set[int]) -> bool:
    """A wide run that failed is not tried again."""
    return isinstance(outcome, str) or (outcome is not None and splits <= set(outcome.solved))


def _refits(settings: Settings) -> int:
    """The evaluation's cost, roughly, in trials."""
    return settings["n_seeds"] if settings["search"]["evaluate"] else 0


def _mixing_seconds(outcome: TrialRecord | str) -> float:
    """A trial of `auto` spends these on choosing its weights, which its refits are given."""
    return 0 if isinstance(outcome, str) else outcome.seconds.get("mix", 0)


def _verdict(outcome: TrialRecord | str) -> str:
    if isinstance(outcome, str):
        return f"failed: {outcome}"
    metric, seconds = outcome.objective, sum(outcome.seconds.values())
    name = "" if metric.name == "accuracy" else f"{metric.title} "
    pruned = f"pruned after {len(outcome.val)} split(s), at " * outcome.pruned
    return f"{pruned}validation {name}{metric.shown(float(outcome))}{metric.unit} ({seconds:.1f} s)"
