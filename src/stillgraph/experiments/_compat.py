"""Every private name of Hydra, its plugins and Optuna that stillgraph relies on.

Look here first when an upgrade of one of them breaks a search.
"""

from collections.abc import Sequence
from dataclasses import fields

import optuna
import submitit
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.singleton import Singleton
from hydra.core.utils import JobReturn
from hydra_plugins.hydra_optuna_sweeper._impl import (
    OptunaSweeperImpl,
    create_optuna_distribution_from_override,
)
from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf
from hydra_plugins.hydra_submitit_launcher.submitit_launcher import BaseSubmititLauncher
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

__all__ = ["BasicSweeper", "OptunaSweeperImpl", "create_optuna_distribution_from_override"]


def directions(sweeper: OptunaSweeperImpl) -> list[str]:
    return sweeper._get_directions()


def grid_choices(distribution: BaseDistribution) -> list[object]:
    """Raises `ValueError` if the distribution is continuous."""
    return list(OptunaSweeperImpl._to_grid_sampler_choices(distribution))


def submit(
    launcher: BaseSubmititLauncher, jobs: Sequence[Sequence[str]], first: int
) -> list[submitit.Job[JobReturn]]:
    """Submit jobs as the launcher's `launch` does, which keeps their handles to itself."""
    kind, given = launcher._EXECUTOR, dict(launcher.params)
    folder = given.pop("submitit_folder")
    fixed = {
        f"{kind}_{key}": given.pop(key) for key in ("max_num_timeout", "python") if key in given
    }
    executor = submitit.AutoExecutor(folder, kind, **fixed)
    common = {key.name for key in fields(BaseQueueConf)}
    executor.update_parameters(**{k if k in common else f"{kind}_{k}": v for k, v in given.items()})
    calls = [
        (list(job), "hydra.sweep.dir", number, f"job_id_for_{number}", Singleton.get_state())
        for number, job in enumerate(jobs, first)
    ]
    return executor.map_array(launcher, *zip(*calls, strict=True))


def reopened(study: optuna.Study, trial: FrozenTrial) -> optuna.Trial:
    return optuna.Trial(study, trial._trial_id)


def suggest(trial: optuna.Trial, key: str, distribution: BaseDistribution) -> None:
    trial._suggest(key, distribution)
