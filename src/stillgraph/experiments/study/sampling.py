"""The sampler of a study, as its config and its protocol ask for."""

import math
from functools import cached_property
from importlib.util import find_spec
from typing import Any, cast

from hydra.utils import instantiate
from numpy.random import SeedSequence
from omegaconf import DictConfig, OmegaConf
from optuna.samplers import BaseSampler

from stillgraph.errors import StillgraphError
from stillgraph.experiments.study import proposals
from stillgraph.experiments.study._compat import grid_choices
from stillgraph.experiments.study.space import Space
from stillgraph.files import Json
from stillgraph.tasks.metric import Direction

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
        try:
            if math.prod(map(len, _grid(space).values())) <= grid_up_to:
                self.config = {"_target_": _GRID, "_partial_": True} | seeded
        except StillgraphError:  # which a continuous range raises
            if self.config["_target_"] == _GRID and not named:
                self.config = {"_target_": _TPE} | seeded
        # Any other sampler follows scores, and one split's scores depend on another's test labels.
        follows_scores = self.config["_target_"] not in (_GRID, _QMC, _RANDOM)
        self.blind = space.blind_trials if protocol == "strict" and follows_scores else None
        self._distributions = space.distributions
        if self.config["_target_"].endswith(".CmaEsSampler") and not find_spec("cmaes"):
            raise StillgraphError(
                "the cmaes sampler needs a package of its own; run `pip install cmaes`, or use "
                "hydra/sweeper/sampler=tpe"
            )
        self.grid = _grid(space) if self.config["_target_"] == _GRID else None
        finite = self.grid is not None or not space.distributions
        self.points = math.prod(map(len, (self.grid or {}).values())) if finite else None

    def owner(self, number: int, splits: int) -> int | None:
        """The only split that may use this trial, or None if all may. The splits take turns."""
        if self.blind is None or number < self.blind:
            return None
        return (number - self.blind) % splits

    def proposal(
        self, number: int, history: proposals.History, direction: Direction
    ) -> BaseSampler:
        """The sampler of a trial in a study with `blind` trials. `history` is its owner's."""
        if number < len(self._blind_points):
            return proposals.Proposed(self._blind_points[number])
        sampler = self.sampler(number)
        point = proposals.own_point(self._distributions, history, sampler, direction)
        return proposals.Proposed(point)

    @cached_property
    def _blind_points(self) -> list[Json]:
        return proposals.blind_points(self._distributions, self.blind or 0, self.config.get("seed"))

    def sampler(self, position: int) -> BaseSampler:
        """The sampler for the batch that starts at trial `position`.

        Seeding by position lets a resumed study go on as an unbroken one would. One seed for the
        whole study would start it again from its first points.
        """
        config = dict(self.config)
        if config.get("seed") is not None and config["_target_"] != _GRID:
            seed = int(SeedSequence([config["seed"], position]).generate_state(1)[0])
            if config["_target_"] == _QMC:  # its own sequence goes by position, but not its choices
                config["independent_sampler"] = {"_target_": _RANDOM, "seed": seed}
            else:
                config["seed"] = seed
        sampler = instantiate(config, _execution_whitelist_=_ALLOWED)
        return sampler if self.grid is None else sampler(self.grid)


def _grid(space: Space) -> dict[str, Any]:
    grid = {}
    for key, distribution in space.distributions.items():
        try:
            grid[key] = grid_choices(distribution)
        except ValueError:
            raise StillgraphError(
                f"a grid cannot cover {key}={space.ranges[key]}; list its values, as in {key}=1,3,5"
            ) from None
    return grid
