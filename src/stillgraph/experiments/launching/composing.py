"""Trials' configs, without composing each afresh: that would be half of a trial's overhead."""

from collections.abc import Collection
from contextlib import suppress
from copy import deepcopy

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException


class TrialConfigs:
    """Stands in for Hydra's loader in a launcher. It composes the overrides that are not searched
    once, and gives each job a copy of that config with its own values."""

    def __init__(self, loader: ConfigLoader, searched: Collection[str]) -> None:
        self._loader, self._searched = loader, searched
        self._fixed: list[str] = []
        self._base: DictConfig | None = None

    def load_sweep_config(self, master: DictConfig, overrides: list[str]) -> DictConfig:
        with suppress(OmegaConfBaseException):  # Hydra then says which override is at fault
            if (config := self._copied(master, overrides)) is not None:
                return config
        return self._loader.load_sweep_config(master, overrides)

    def _copied(self, master: DictConfig, overrides: list[str]) -> DictConfig | None:
        """None if only Hydra can tell what the job's own overrides do."""
        own = [line for line in overrides if line.partition("=")[0].lstrip("+") in self._searched]
        changes = OverridesParser.create().parse_overrides(own)
        if not all(isinstance(change.value(), str | int | float) for change in changes):
            return None
        fixed = [line for line in overrides if line not in own]
        if self._base is None or fixed != self._fixed:
            self._base = self._loader.load_sweep_config(master, fixed)
            self._fixed = fixed
        config = deepcopy(self._base)
        for change in changes:
            key, value = change.key_or_group, change.value()
            OmegaConf.update(config, key, value, force_add=change.is_force_add())
        of_the_task = {*config.hydra.overrides.task, *own}  # Hydra lists its own apart
        config.hydra.overrides.task = [line for line in overrides if line in of_the_task]
        return config
