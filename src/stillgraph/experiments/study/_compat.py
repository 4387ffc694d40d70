"""Every private name of Optuna and of Hydra's Optuna sweeper that stillgraph relies on.

Look here first when an upgrade of one of them breaks a search.
"""

import optuna
from hydra_plugins.hydra_optuna_sweeper._impl import (
    OptunaSweeperImpl,
    create_optuna_distribution_from_override,
)
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

__all__ = ["OptunaSweeperImpl", "create_optuna_distribution_from_override"]


def directions(sweeper: OptunaSweeperImpl) -> list[str]:
    return sweeper._get_directions()


def grid_choices(distribution: BaseDistribution) -> list[object]:
    """Raises `ValueError` if the distribution is continuous."""
    return list(OptunaSweeperImpl._to_grid_sampler_choices(distribution))


def reopened(study: optuna.Study, trial: FrozenTrial) -> optuna.Trial:
    return optuna.Trial(study, trial._trial_id)
