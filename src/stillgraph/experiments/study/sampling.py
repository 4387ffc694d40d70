"""The sampler of a study, as its config and its protocol ask for."""

import math
from importlib.util import find_spec
from typing import Any, cast

from hydra.utils import instantiate
from numpy.random import SeedSequence
from omegaconf import DictConfig, OmegaConf
from optuna.samplers import BaseSampler

from stillgraph.errors import StillgraphError
from stillgraph.experiments.study.proposals import grid_of
from stillgraph.experiments.study.space import Space

_GRID, _QMC, _RANDOM, _TPE = (
    f"optuna.samplers.{name}Sampler" for name in ("Grid", "QMC", "Random", "TPE")
)
_ALLOWED = ("hydra_plugins.hydra_optuna_sweeper.*", "optuna.samplers.*")


class Sampling:
    def __init__(
        self,
        config: DictConfig,
        protocol: str,
        space: Space,
        grid_up_to: int = 0,
        named: bool = True,
    ) -> None:
        """A space of at most `grid_up_to` points is searched as a grid, despite the config. A grid
        that the user has not `named` gives way to TPE if a range is continuous."""
        self.config = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
        seeded = {"seed": self.config.get("seed")}
        self.distributions, self._grid = space.distributions, grid_of(space.distributions)
        # How many points the space has, or None if a range is continuous.
        self.size = None if self._grid is None else math.prod(map(len, self._grid.values()))
        if self.size is not None and self.size <= grid_up_to:
            self.config = {"_target_": _GRID, "_partial_": True} | seeded
        elif self.size is None and self.is_grid:
            if named:
                raise _continuous(space)
            self.config = {"_target_": _TPE} | seeded
        self.follows_scores = self.config["_target_"] not in (_GRID, _QMC, _RANDOM)
        # One split's scores depend on another's test labels.
        self.blind = space.blind_trials if protocol == "strict" and self.follows_scores else None
        if self.config["_target_"].endswith(".CmaEsSampler") and not find_spec("cmaes"):
            raise StillgraphError(
                "the cmaes sampler needs a package of its own; run `pip install cmaes`, or use "
                "hydra/sweeper/sampler=tpe"
            )

    @property
    def is_grid(self) -> bool:
        return bool(self.config["_target_"] == _GRID)

    def limited(self, n_trials: int, splits: int) -> int:
        """As many of the trials as can run before some split would try a point again."""
        if self.size is None:
            return n_trials
        shared = min(self.size, self.blind or self.size)
        return min(n_trials, shared + splits * (self.size - shared))

    def sampler(self, position: int) -> BaseSampler:
        """The sampler for the batch that starts at trial `position`.

        Seeding by position lets a resumed study go on as an unbroken one would. One seed for the
        whole study would start it again from its first points.
        """
        config = dict(self.config)
        if config.get("seed") is not None and not self.is_grid:
            seed = int(SeedSequence([config["seed"], position]).generate_state(1)[0])
            if config["_target_"] == _QMC:  # its own sequence goes by position, but not its choices
                config["independent_sampler"] = {"_target_": _RANDOM, "seed": seed}
            else:
                config["seed"] = seed
        sampler = instantiate(config, _execution_whitelist_=_ALLOWED)
        return sampler(self._grid) if self.is_grid else sampler


def _continuous(space: Space) -> StillgraphError:
    key = next(key for key, one in space.distributions.items() if grid_of({key: one}) is None)
    return StillgraphError(
        f"a grid cannot cover {key}={space.ranges[key]}; list its values, as in {key}=1,3,5"
    )
