"""Hydra's basic sweeper, made to give each model its own keys, and to show its progress."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Any

from hydra.core.override_parser.types import Override
from hydra.core.utils import JobReturn, JobStatus
from hydra.plugins.launcher import Launcher
from omegaconf import DictConfig, OmegaConf

from stillgraph.experiments._compat import BasicSweeper
from stillgraph.experiments.launching.jobs import Resumed
from stillgraph.experiments.launching.shared_keys import for_each_model
from stillgraph.experiments.launching.workers import launch, launcher_kind, launcher_workers
from stillgraph.experiments.progress import Progress

log = logging.getLogger(__name__)


class PacedSweeper(BasicSweeper):
    launcher: Any

    def setup(self, **context: Any) -> None:
        super().setup(**context)
        self.launcher = _PacedLauncher(self.launcher, context["config"])

    def split_arguments(  # type: ignore[override]
        self, overrides: list[Override], max_batch_size: int | None
    ) -> list[list[list[str]]]:
        assert self.hydra_context is not None
        assert self.config is not None
        compose = partial(self.hydra_context.config_loader.load_sweep_config, self.config)
        (jobs,) = super().split_arguments(overrides, None)
        return list(self.split_overrides_to_chunks(for_each_model(jobs, compose), max_batch_size))


class _PacedLauncher:
    def __init__(self, launcher: Launcher, config: DictConfig) -> None:
        self.launcher, self.config = launcher, config

    def launch(self, overrides: Sequence[Sequence[str]], initial_job_idx: int) -> list[JobReturn]:
        widths, hydra = [self._width(job) for job in overrides], self.config.hydra
        log.info("%d jobs", len(overrides))
        # Parallel workers get a few jobs each between reports, and a cluster gets all at once.
        sizes = {"basic": 1, "joblib": 4 * launcher_workers(hydra)}
        size = sizes.get(launcher_kind(hydra), len(overrides))
        progress, returns = Progress(widths), list[JobReturn]()
        for start in range(0, len(overrides), size):
            returns += launch(self.launcher, overrides[start:][:size], initial_job_idx + start)
            worked = []
            for width, returned in zip(widths[start:], returns[start:], strict=False):
                done = returned.status == JobStatus.COMPLETED
                if done and isinstance(returned.return_value, Resumed):
                    progress.skip(width)
                else:
                    worked.append(width)
            if worked:
                log.info("[%d/%d] done%s", len(returns), len(overrides), progress.finish(worked))
        return returns

    def _width(self, job: Sequence[str]) -> int:
        given = dict(override.partition("=")[::2] for override in job)
        units = str(given.get("model.units", OmegaConf.select(self.config, "model.units")))
        return max(1, int(units)) if units.isdigit() else 1
