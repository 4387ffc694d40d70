"""Hydra's Optuna sweeper, made resumable, with selection and tracking."""

import io
import logging
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

import optuna
from hydra.core.utils import JobReturn
from hydra_plugins.hydra_optuna_sweeper._impl import OptunaSweeperImpl
from optuna.trial import FrozenTrial

from stillgraph.checks import check_integer
from stillgraph.errors import StillgraphError
from stillgraph.experiments import selection, studies
from stillgraph.experiments.jobs import evaluate_selection
from stillgraph.experiments.sampling import Sampling
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.space import Space, build_space
from stillgraph.experiments.tracking import Tracker
from stillgraph.experiments.trial import TrialRecord

log = logging.getLogger(__name__)


class StudySweeper(OptunaSweeperImpl):
    """Runs a study up to `n_trials` in all, picks each split's model and scores it on test."""

    config: Any
    launcher: Any
    hydra_context: Any

    def sweep(self, arguments: list[str]) -> None:
        self._check_own_keys()
        space = build_space(self.config, arguments)
        settings = self._settings(space, {})
        for point in space.extremes():  # a bad range fails now, and not trial by trial
            self._settings(space, point)
        sampling = Sampling(self.sampler, settings["search"]["protocol"], space)
        if sampling.points is not None:  # a grid is run whole, unless the user asks for less
            asked = any("sweeper.n_trials=" in line for line in self.config.hydra.overrides.hydra)
            self.n_trials = min(self.n_trials, sampling.points) if asked else sampling.points

        fingerprint = settings.benchmark().fingerprint
        tracker = Tracker(settings, fingerprint)
        identity = {"space": space.ranges, "sampler": sampling.config}
        name, folder = studies.study_name(settings, self.study_name, identity), Path(self.sweep_dir)
        with studies.open_study(name, self.storage) as study:
            about = selection.Study(study.user_attrs["id"], name, space.ranges, self.n_trials)
            with tracker.running(tracker.study_run(about)) as parent:
                choices = selection.choose(
                    self._run_trials(study, space, sampling, tracker, parent)
                )
                chosen = selection.Selection(about, settings.values, fingerprint, choices)
                selection.save_selection(folder, chosen)
                tracker.log_file(parent, folder / selection.FILE)
        if settings["search"]["evaluate"]:
            evaluate_selection(chosen, folder)
        else:
            log.info("%s: selected -> %s", settings.title, folder / selection.FILE)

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
        self, study: optuna.Study, space: Space, sampling: Sampling, tracker: Tracker, parent: str
    ) -> dict[int, TrialRecord]:
        stored = study.get_trials(deepcopy=False)[: self.n_trials]
        outcomes = {t.number: studies.outcome_of(t) for t in stored if t.state.is_finished()}
        log.info("%s: %d trials, %d already done", study.study_name, self.n_trials, len(outcomes))
        for number in sorted(outcomes.keys() - tracker.logged_trials(parent)):
            tracker.log_trial(parent, number, _name(stored[number]), outcomes[number])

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
            returns = self.launcher.launch(overrides, batch[0])
            for trial, returned in zip(trials, returns, strict=True):
                outcome = outcomes[trial.number] = _outcome(returned)
                name = _name(trial)
                studies.finish_trial(study, trial, outcome)
                tracker.log_trial(parent, trial.number, name, outcome)
                log.info("[%d/%d] %s: %s", len(outcomes), self.n_trials, name, _verdict(outcome))
        self._check_failures(outcomes)
        return {n: outcome for n, outcome in outcomes.items() if not isinstance(outcome, str)}

    def _check_failures(self, outcomes: dict[int, TrialRecord | str]) -> None:
        causes = [outcome for outcome in outcomes.values() if isinstance(outcome, str)]
        if len(causes) == self.n_trials or len(causes) > self.max_failure_rate * self.n_trials:
            raise StillgraphError(f"{len(causes)} of {self.n_trials} trials failed: {causes[-1]}")


def _outcome(returned: JobReturn) -> TrialRecord | str:
    try:
        with redirect_stderr(io.StringIO()):  # Hydra announces the failure; the study's log will
            return returned.return_value
    except StillgraphError as error:
        return str(error)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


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
