"""Every private name of Hydra and its launchers that stillgraph relies on.

Look here first when an upgrade of one of them breaks a run. Optuna's are in `study/_compat.py`.
"""

from collections.abc import Sequence
from dataclasses import fields

import submitit
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.core.singleton import Singleton
from hydra.core.utils import JobReturn
from hydra_plugins.hydra_submitit_launcher.config import BaseQueueConf
from hydra_plugins.hydra_submitit_launcher.submitit_launcher import BaseSubmititLauncher

__all__ = ["BasicSweeper", "FileConfigSource"]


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
