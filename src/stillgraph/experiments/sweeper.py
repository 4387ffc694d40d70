"""Hydra's Optuna sweeper, made resumable, with selection and tracking."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

import optuna
from hydra_plugins.hydra_optuna_sweeper._impl import OptunaSweeperImpl
from omegaconf import read_write
from optuna.trial import FrozenTrial

from stillgraph.checks import check_integer
from stillgraph.errors import StillgraphError
from stillgraph.experiments import confirmation, provenance, selection, storage, studies
from stillgraph.experiments.jobs import evaluate_selection
from stillgraph.experiments.progress import Progress
from stillgraph.experiments.sampling import Sampling
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.space import Confirm, Space, build_space
from stillgraph.experiments.tracking import OpenRun, Tracker, tracking
from stillgraph.experiments.trial import TrialRecord
from stillgraph.experiments.workers import Parked, run_batch

log = logging.getLogger(__name__)


class StudySweeper(OptunaSweeperImpl):
    """Runs a study up to `n_trials` in all, picks each split's model and scores it on test."""

    config: Any
    launcher: Any
    hydra_context: Any

    def sweep(self, arguments: list[str]) -> None:
        self._check_own_keys()
        self._hide_password()
        space = build_space(self.config, arguments)
        settings = self._settings(space, {})
        for point in space.extremes():  # a bad range fails now, and not trial by trial
            self._settings(space, point)
        sampling = Sampling(self.sampler, settings["search"]["protocol"], space)
        if sampling.points is not None:  # a grid is run whole, unless the user asks for less
            asked = any("sweeper.n_trials=" in line for line in self.config.hydra.overrides.hydra)
            self.n_trials = min(self.n_trials, sampling.points) if asked else sampling.points

        fingerprint = settings.benchmark().fingerprint
        confirm = asdict(space.confirm) if space.confirm else None
        identity = {"space": space.ranges, "sampler": sampling.config, "confirm": confirm}
        name, folder = studies.study_name(settings, self.study_name, identity), Path(self.sweep_dir)
        with studies.open_study(name, self.storage) as study, tracking(settings) as tracker:
            about = selection.Study(
                study.user_attrs["id"], name, space.ranges, self.n_trials, confirm
            )
            log.info("%s: %s", settings.title, _size(settings, about))
            with tracker.running(tracker.study_entry(about)) as parent:
                records = self._run_trials(study, space, sampling, tracker, parent)
                if space.confirm:
                    choices = self._confirm(study, space, space.confirm, records, tracker, parent)
                else:
                    choices = selection.choose(records)
                command = provenance.command(self.config.hydra)
                chosen = selection.Selection(about, settings.values, fingerprint, choices, command)
                selection.save_selection(folder, chosen)
                parent.files[selection.FILE] = folder / selection.FILE
            if settings["search"]["evaluate"]:
                evaluate_selection(chosen, folder)
            else:
                log.info("%s: selected -> %s", settings.title, folder / selection.FILE)

    def _hide_password(self) -> None:
        """One that a config file holds. Each job's config is composed afresh, and then dumped."""
        if self.storage and (public := storage.hide_password(self.storage)) != self.storage:
            hydra = self.config.hydra
            with read_write(hydra):
                hydra.sweeper.storage = public
                hydra.overrides.hydra.append(f"{storage.KEY}='{public}'")

    def _check_own_keys(self) -> None:
        check_integer("hydra.sweeper.n_trials", self.n_trials)
        check_integer("hydra.sweeper.n_jobs", self.n_jobs)
        if self._get_directions() != ["maximize"]:
            raise StillgraphError(
                "the objective is an accuracy; leave hydra.sweeper.direction alone"
            )
        if self.custom_search_space_extender is not None:
            raise StillgraphError(
                "hydra.sweeper.custom_search_space is not supported; use hydra.sweeper.params"
            )

    def _settings(self, space: Space, params: dict[str, Any]) -> Settings:
        loader = self.hydra_context.config_loader
        return Settings.from_config(loader.load_sweep_config(self.config, space.overrides(params)))

    def _run_trials(
        self,
        study: optuna.Study,
        space: Space,
        sampling: Sampling,
        tracker: Tracker,
        parent: OpenRun,
    ) -> dict[int, TrialRecord]:
        stored = study.get_trials(deepcopy=False)[: self.n_trials]
        outcomes = {t.number: studies.outcome_of(t) for t in stored if t.state.is_finished()}
        log.info("%s: %d trials, %d already done", study.study_name, self.n_trials, len(outcomes))
        for number in sorted(outcomes.keys() - tracker.logged_trials(parent)):
            tracker.log_trial(parent, number, _name(stored[number]), outcomes[number], new=False)

        width = tracker.settings["model"]["units"]
        wide = [space.confirm.units] * space.confirm.best if space.confirm else []
        refits = [max([width, *wide])] * _refits(tracker.settings)
        progress = Progress([width] * (self.n_trials - len(outcomes)) + wide + refits)
        while pending := [n for n in range(self.n_trials) if n not in outcomes]:
            self._check_failures(outcomes)
            batch = pending[: self.n_jobs]
            study.sampler = sampling.sampler(batch[0])
            # A trial that a kill left running is taken up again, with the values it was given.
            trials = [
                optuna.Trial(study, stored[n]._trial_id) if n < len(stored) else study.ask()
                for n in batch
            ]
            overrides = self._configure_trials(trials, space.distributions, {}, space.fixed)
            for trial, outcome in zip(
                trials, self._launch(overrides, batch[0], tracker), strict=True
            ):
                outcomes[trial.number], name = outcome, _name(trial)
                studies.finish_trial(study, trial, outcome)
                self._stored(outcome)
                tracker.log_trial(parent, trial.number, name, outcome, new=True)
                left = progress.finish([width] * len(batch)) if trial is trials[-1] else ""
                verdict = _verdict(outcome) + left
                log.info("[%d/%d] %s: %s", len(outcomes), self.n_trials, name, verdict)
        self._check_failures(outcomes)
        return {n: outcome for n, outcome in outcomes.items() if not isinstance(outcome, str)}

    def _confirm(
        self,
        study: optuna.Study,
        space: Space,
        confirm: Confirm,
        records: dict[int, TrialRecord],
        tracker: Tracker,
        parent: OpenRun,
    ) -> list[selection.Choice]:
        among = confirmation.nominees(records, confirm.best, tracker.settings["search"]["protocol"])
        numbers, trials = sorted(set().union(*among)), study.get_trials(deepcopy=False)
        outcomes = confirmation.stored_outcomes(study)
        logged = tracker.logged_trials(parent, "confirmation")
        pending = [number for number in numbers if number not in outcomes]
        progress = Progress([confirm.units] * (len(pending) + _refits(tracker.settings)))
        names = {n: f"{_name(trials[n])}, at {confirm.units} units" for n in numbers}
        for n in sorted((outcomes.keys() & numbers) - logged):
            tracker.log_trial(parent, n, names[n], outcomes[n], "confirmation", new=False)
        for start in range(0, len(pending), self.n_jobs):
            batch, done = pending[start : start + self.n_jobs], len(numbers) - len(pending) + start
            jobs = [
                space.overrides(trials[n].params | {"model.units": confirm.units}) for n in batch
            ]
            returned = self._launch(jobs, self.n_trials + done, tracker)
            for count, (n, outcome) in enumerate(zip(batch, returned, strict=True), done + 1):
                outcomes[n] = outcome
                confirmation.store_outcome(study, n, outcome)
                self._stored(outcome)
                tracker.log_trial(parent, n, names[n], outcome, "confirmation", new=True)
                left = progress.finish([confirm.units] * len(batch)) if n == batch[-1] else ""
                log.info(
                    "[wide %d/%d] %s: %s", count, len(numbers), names[n], _verdict(outcome) + left
                )
        good = {n: outcome for n, outcome in outcomes.items() if not isinstance(outcome, str)}
        for nominated in among:
            if not good.keys() & nominated:
                raise StillgraphError(
                    f"the best trials failed at {confirm.units} units: {outcomes[nominated[0]]}"
                )
        return selection.choose(good, [[n for n in nominated if n in good] for nominated in among])

    def _launch(self, jobs: Any, first: int, tracker: Tracker) -> list[TrialRecord | str]:
        outcomes = run_batch(self.launcher, jobs, first)
        own = provenance.source(tracker.settings.benchmark().fingerprint)
        if any(outcome.source != own for outcome in outcomes if not isinstance(outcome, str)):
            raise StillgraphError(
                "a worker has other code, versions or data than this study began with; "
                "run the search again"
            )
        return outcomes

    def _stored(self, outcome: TrialRecord | str) -> None:
        if self.n_jobs > 1 and not isinstance(outcome, str):
            Parked(Settings(outcome.config)).discard()

    def _check_failures(self, outcomes: dict[int, TrialRecord | str]) -> None:
        causes = [outcome for outcome in outcomes.values() if isinstance(outcome, str)]
        if len(causes) == self.n_trials or len(causes) > self.max_failure_rate * self.n_trials:
            raise StillgraphError(f"{len(causes)} of {self.n_trials} trials failed: {causes[-1]}")


def _refits(settings: Settings) -> int:
    """The evaluation's cost, roughly, in trials."""
    return settings["n_seeds"] if settings["search"]["evaluate"] else 0


def _size(settings: Settings, study: selection.Study) -> str:
    benchmark, wide = settings.benchmark(), study.confirm
    units = study.space.get("model.units", settings["model"]["units"])
    again = f", then the best {wide['best']} at {wide['units']}" if wide else ""
    return (
        f"{study.n_trials} trials at {units} units{again}; each embeds "
        f"{benchmark.dataset.whole.nodes:,} nodes and fits {len(benchmark.splits)} splits; "
        f"{settings['n_seeds']} seed(s) on test"
    )


def _name(trial: optuna.Trial | FrozenTrial) -> str:
    values = [
        f"{key.partition('.')[2]}={f'{value:.3g}' if isinstance(value, float) else value}"
        for key, value in trial.params.items()
    ]
    return " ".join([f"trial {trial.number:02d}", *values])


def _verdict(outcome: TrialRecord | str) -> str:
    if isinstance(outcome, str):
        return f"failed: {outcome}"
    return f"validation {100 * float(outcome):.1f} % ({sum(outcome.seconds.values()):.1f} s)"
