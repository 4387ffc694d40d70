"""Hydra's Optuna sweeper, made resumable and shared among workers, with selection and tracking."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from copy import copy
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from hydra_plugins.hydra_submitit_launcher.submitit_launcher import BaseSubmititLauncher
from omegaconf import DictConfig, read_write

from stillgraph.addresses import concealed
from stillgraph.checks import check_integer
from stillgraph.data.benchmarks.catalog import link_keys
from stillgraph.errors import StillgraphError
from stillgraph.evaluation.trial_records import TrialRecord
from stillgraph.experiments import provenance, results, selection
from stillgraph.experiments.launching.composing import TrialConfigs
from stillgraph.experiments.launching.finishing import FOLDER_LOCK, Finish, scored_at
from stillgraph.experiments.launching.jobs import trial_job
from stillgraph.experiments.launching.refits import refit, refit_in_a_job
from stillgraph.experiments.launching.reuse import forget_other_studies
from stillgraph.experiments.launching.workers import launcher_kind, run_trials
from stillgraph.experiments.overrides import STORAGE
from stillgraph.experiments.records import Study
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.study import studies
from stillgraph.experiments.study._compat import OptunaSweeperImpl, directions
from stillgraph.experiments.study.assignment import Assignment
from stillgraph.experiments.study.driver import Driver
from stillgraph.experiments.study.points import Points
from stillgraph.experiments.study.recording import Recorder
from stillgraph.experiments.study.sampling import Sampling
from stillgraph.experiments.study.schedule import Schedule
from stillgraph.experiments.study.space import Space, build_space
from stillgraph.experiments.study.trials import Trials
from stillgraph.experiments.tracking.tracker import Tracker, tracking
from stillgraph.files import Json, check_writable, locked
from stillgraph.models.catalog import BASELINES
from stillgraph.models.trained.settings import OwnModule, Stacked
from stillgraph.outputs import check_replaceable

log = logging.getLogger(__name__)

_STUDY_RUN = "run"  # the task of opening or ending the study's MLflow run


class StudySweeper(OptunaSweeperImpl):
    """Runs a study up to `n_trials` in all, picks each split's model and scores it on test."""

    config: DictConfig
    launcher: Any
    hydra_context: Any

    def checked(self, arguments: list[str]) -> tuple[Settings, Space, Sampling]:
        """Refuse whatever can be refused before the first trial, and settle `n_trials`."""
        self._check_own_keys()
        self._hide_password()
        space = build_space(self.config, arguments)
        configs = TrialConfigs(self.hydra_context.config_loader, space.distributions)
        settings = self._settings(configs, space, {})
        if directions(self) != [settings.metric.direction]:
            raise StillgraphError(
                f"a search must {settings.metric.direction} {settings.metric.name}; "
                "leave hydra.sweeper.direction alone"
            )
        of_links = link_keys(settings.values)
        # A bad range fails now, and not trial by trial.
        extremes = [self._settings(configs, space, point) for point in space.extremes()]
        for extreme in extremes:
            if link_keys(extreme.values) != of_links:
                raise StillgraphError(
                    "model.directed and model.bipartite change the data, so a study cannot search "
                    "them; run one search for each value"
                )
        if launcher_kind(self.config.hydra) == "basic":  # the others compose in their workers
            self.launcher.hydra_context = replace(self.hydra_context, config_loader=configs)
        sampling = self._sampling(settings, space)

        folder, remedy = Path(self.sweep_dir), "choose another folder with hydra.sweep.dir"
        check_writable(folder, remedy)
        scores = results.files_of(settings.problem) if settings["search"]["evaluate"] else ()
        check_replaceable(folder, [*selection.SEARCH_FILES, *scores], remedy)
        settings.check_data()
        for extreme in extremes:
            extreme.check_functions()
        sized = space.for_size(settings.benchmark().dataset.counts["nodes"])
        if sized.fixed != space.fixed:
            settings = self._settings(configs, sized, {})
        space = sized
        self.n_trials = sampling.limited(self.n_trials, len(settings.benchmark().splits))
        return settings, space, sampling

    def sweep(self, arguments: list[str]) -> None:
        settings, space, sampling = self.checked(arguments)
        forget_other_studies(settings, Path(self.sweep_dir))
        confirm = asdict(space.confirm) if space.confirm else None
        identity: Json = {"space": space.ranges, "sampler": sampling.config, "confirm": confirm}
        identity |= {"prune": settings["search"]["prune"], "blind": sampling.blind}
        name = studies.study_name(settings, self.study_name, identity)
        opened = studies.open_study(name, self.storage, settings.metric.direction)
        with opened as shared, tracking(settings) as tracker:
            study_id = shared.study.user_attrs["id"]
            about = Study(name, space.ranges, self.n_trials, confirm, id=study_id)
            log.info("%s: %s", settings.title, _size(settings, about, sampling.blind))
            self._work(shared, tracker, about, space, sampling)

    def _work(
        self,
        shared: studies.SharedStudy,
        tracker: Tracker,
        about: Study,
        space: Space,
        sampling: Sampling,
    ) -> None:
        """Run a share of the trials, and write the whole result. The first worker to get there
        also ends the study's MLflow run, which ignores all later ones that have the same `goal`."""
        settings, folder = tracker.settings, Path(self.sweep_dir)
        schedule, scored_before = self._schedule(settings, sampling), scored_at(folder)
        with ExitStack() as study_run:
            with shared.claims.holding(_STUDY_RUN):
                goal = provenance.hashed([about.n_trials, settings.values])
                parent = study_run.enter_context(tracker.study(about, goal=goal))
            recorder = Recorder(shared, schedule, space.confirm, tracker, parent)
            choices = Driver(
                shared,
                settings,
                space,
                schedule,
                Points(sampling, schedule, settings.metric.direction),
                recorder,
                launch=partial(self._launch, settings),
                at_once=1 if launcher_kind(self.config.hydra) == "basic" else self.n_jobs,
                n_trials=self.n_trials,
                max_failure_rate=self.max_failure_rate,
            ).choose()
            owners = [schedule.owner(n) for n in range(self.n_trials)]
            winners = [choice.trial for choice in choices]
            trials = Trials.of(shared.study, owners, winners, space, settings.metric)
            data, command = settings.benchmark().fingerprint, provenance.command(self.config.hydra)
            chosen = selection.Selection(
                about, settings.values, data, choices, command, trials.cpu_seconds, trials.measured
            )
            with locked(folder / FOLDER_LOCK):
                finish = Finish(tracker, parent, folder)
                if finish.is_done(chosen, scored_before):
                    log.info("%s: already scored -> %s", settings.title, folder)
                else:
                    finish.describe(chosen, trials)
                    in_a_job = partial(refit_in_a_job, self.launcher, space.overrides({}))
                    on_slurm = isinstance(self.launcher, BaseSubmititLauncher)
                    finish.score(chosen, in_a_job if on_slurm else refit)
                with shared.claims.holding(_STUDY_RUN):
                    recorder.complete(self.n_trials, choices)
                    study_run.close()

    def _schedule(self, settings: Settings, sampling: Sampling) -> Schedule:
        trained = BASELINES.get(settings.candidate.encoder) in (Stacked, OwnModule)
        return Schedule(
            splits=len(settings.benchmark().splits),
            blind=sampling.blind,
            batch=self.n_jobs,
            follows_scores=sampling.follows_scores,
            prunes=trained and settings["search"]["prune"],
        )

    def _sampling(self, settings: Settings, space: Space) -> Sampling:
        given = " ".join(self.config.hydra.overrides.hydra)
        budget = self.config.model.budgets[settings["search"]["budget"]]
        asked = "sweeper.n_trials=" in given or self.n_trials != budget.n_trials
        named = "sweeper/sampler=" in given
        small = not asked and not named
        protocol = settings["search"]["protocol"]
        sampling = Sampling(self.sampler, protocol, space, self.n_trials if small else 0, named)
        if sampling.is_grid and sampling.size and not asked:  # a grid is run whole
            self.n_trials: int = sampling.size
        return sampling

    def _launch(
        self, settings: Settings, jobs: list[list[str]], assignments: list[Assignment], first: int
    ) -> Iterator[TrialRecord | str]:
        launcher = copy(self.launcher)
        launcher.task_function = partial(trial_job, assignments=dict(enumerate(assignments, first)))
        return run_trials(launcher, settings, self.n_jobs > 1, jobs, first)

    def _hide_password(self) -> None:
        """One from the environment or a file. Each job composes its config afresh, and dumps it."""
        if self.storage and (public := concealed(self.storage, STORAGE)) != self.storage:
            hydra = self.config.hydra
            with read_write(hydra):
                hydra.sweeper.storage = public
                hydra.overrides.hydra.append(f"{STORAGE}='{public}'")

    def _check_own_keys(self) -> None:
        check_integer("hydra.sweeper.n_trials", self.n_trials)
        check_integer("hydra.sweeper.n_jobs", self.n_jobs)
        if self.custom_search_space_extender is not None:
            raise StillgraphError(
                "hydra.sweeper.custom_search_space is not supported; use hydra.sweeper.params"
            )

    def _settings(self, configs: TrialConfigs, space: Space, params: Json) -> Settings:
        config = configs.load_sweep_config(self.config, space.overrides(params))
        return Settings.from_config(config, runs_here=launcher_kind(self.config.hydra) != "slurm")


def _size(settings: Settings, study: Study, blind: int | None) -> str:
    benchmark, wide = settings.benchmark(), study.confirm
    units = None if "model.units" in study.space else settings["model"].get("units")
    again = f", then the best {wide['best']} at {wide['units']}" if wide else ""
    own = study.n_trials - (blind or study.n_trials)
    turns = f" (the last {own} for one split each)" if own > 0 else ""
    return (
        f"{study.n_trials} trial{'s' * (study.n_trials > 1)}"
        f"{f' at {units} units' if units else ''}{turns}{again}; each embeds "
        f"{benchmark.dataset.whole.nodes:,} nodes; {len(benchmark.splits)} splits, "
        f"{settings['n_seeds']} seed(s) on test"
    )
