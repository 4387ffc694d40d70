"""Hydra's Optuna sweeper, made resumable, with selection and tracking."""

import logging
from collections.abc import Iterator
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
from stillgraph.experiments.launching.jobs import evaluate_selection, trial_job
from stillgraph.experiments.launching.refits import refit_in_a_job
from stillgraph.experiments.launching.workers import launcher_kind, run_trials
from stillgraph.experiments.overrides import STORAGE
from stillgraph.experiments.records import Study
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.study import plots, studies
from stillgraph.experiments.study._compat import OptunaSweeperImpl, directions
from stillgraph.experiments.study.assignment import Assignment
from stillgraph.experiments.study.driver import Driver
from stillgraph.experiments.study.sampling import Sampling
from stillgraph.experiments.study.space import Space, build_space
from stillgraph.experiments.study.trials import Trials
from stillgraph.experiments.tracking.tracker import OpenRun, tracking
from stillgraph.files import Json, check_writable
from stillgraph.outputs import check_replaceable, write_files

log = logging.getLogger(__name__)


class StudySweeper(OptunaSweeperImpl):
    """Runs a study up to `n_trials` in all, picks each split's model and scores it on test."""

    config: DictConfig
    launcher: Any
    hydra_context: Any

    def sweep(self, arguments: list[str]) -> None:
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
        for point in space.extremes():  # a bad range fails now, and not trial by trial
            if link_keys(self._settings(configs, space, point).values) != of_links:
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
        for point in space.extremes():
            self._settings(configs, space, point).check_functions()
        sized = space.for_size(settings.benchmark().dataset.counts["nodes"])
        if sized.fixed != space.fixed:
            settings = self._settings(configs, sized, {})
        space = sized
        fingerprint = settings.benchmark().fingerprint
        confirm = asdict(space.confirm) if space.confirm else None
        identity: Json = {"space": space.ranges, "sampler": sampling.config, "confirm": confirm}
        identity |= {"prune": settings["search"]["prune"], "blind": sampling.blind}
        name = studies.study_name(settings, self.study_name, identity)
        opened = studies.open_study(name, self.storage, settings.metric.direction)
        with opened as held, tracking(settings) as tracker:
            study_id = held.study.user_attrs["id"]
            about = Study(name, space.ranges, self.n_trials, confirm, id=study_id)
            log.info("%s: %s", settings.title, _size(settings, about, sampling.blind))
            with tracker.study(about) as parent:
                limits = (self.n_trials, self.n_jobs, self.max_failure_rate)
                launch = partial(self._launch, settings)
                driver = Driver(held, space, sampling, launch, tracker, parent, *limits)
                choices = driver.choose()
                tracker.add_selection(parent, about, choices)
                command = provenance.command(self.config.hydra)
                owners = [sampling.owner(n, len(choices)) for n in range(self.n_trials)]
                winners = [choice.trial for choice in choices]
                trials = Trials.of(held.study, owners, winners, space, settings.metric)
                chosen = selection.Selection(
                    about, settings.values, fingerprint, choices, command, trials.cpu_seconds
                )
                selection.save_selection(folder, chosen)
                _describe(trials, settings, folder, parent)
            if not settings["search"]["evaluate"]:
                log.info("%s: selected -> %s", settings.title, folder / selection.FILE)
            elif isinstance(self.launcher, BaseSubmititLauncher):
                in_a_job = partial(refit_in_a_job, self.launcher, space.overrides({}))
                evaluate_selection(chosen, folder, in_a_job)
            else:
                evaluate_selection(chosen, folder)

    def _sampling(self, settings: Settings, space: Space) -> Sampling:
        given = " ".join(self.config.hydra.overrides.hydra)
        budget = self.config.model.budgets[settings["search"]["budget"]]
        asked = "sweeper.n_trials=" in given or self.n_trials != budget.n_trials
        named = "sweeper/sampler=" in given
        small = not asked and not named
        protocol = settings["search"]["protocol"]
        sampling = Sampling(self.sampler, protocol, space, self.n_trials if small else 0, named)
        if sampling.points is not None:  # a grid is run whole, unless the user asks for less
            self.n_trials: int = min(self.n_trials, sampling.points) if asked else sampling.points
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


def _describe(trials: Trials, settings: Settings, folder: Path, parent: OpenRun) -> None:
    """Write the table and plots of the trials, and add the search's files to its MLflow run."""
    files = {"trials.csv": trials.csv().encode()} | plots.draw(trials, settings.title)
    write_files(folder, files, "search")
    parent.files |= {name: folder / name for name in (selection.FILE, *files)}
    if trials.cpu_seconds is not None:
        parent.metrics["cpu_seconds_search"] = trials.cpu_seconds
    if edges := trials.at_an_edge():
        parent.tags["at_edge"] = "; ".join(edges)
        log.warning(
            "%s: the best trial lies on the edge of a range, so a wider one may score better: %s",
            settings.title,
            parent.tags["at_edge"],
        )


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
