"""Trials' configs, without composing each afresh: that would be half of a trial's overhead."""

from collections.abc import Collection
from copy import deepcopy
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf


class TrialConfigs:
    """Stands in for Hydra's loader in a launcher. A job that differs from the last composed one
    only in single values of the searched keys gets a copy of its config, with those values."""

    def __init__(self, loader: ConfigLoader, searched: Collection[str]) -> None:
        self._loader, self._searched = loader, searched
        self._lines: list[str] = []
        self._config: DictConfig | None = None

    def load_sweep_config(self, master: DictConfig, overrides: list[str]) -> DictConfig:
        if self._config is None or (changes := self._changes(overrides)) is None:
            self._config = self._loader.load_sweep_config(master, overrides)
            self._lines, changes = list(overrides), {}
        config = deepcopy(self._config)
        for position, (key, value) in changes.items():
            OmegaConf.update(config, key, value)
            # Searched keys come last, and Hydra's own, which it lists apart, before them.
            config.hydra.overrides.task[position - len(overrides)] = overrides[position]
        return config

    def _changes(self, overrides: list[str]) -> dict[int, tuple[str, Any]] | None:
        """By position, each new key and value. None if only Hydra can tell what they do."""
        keys = [line.partition("=")[0] for line in overrides]
        if keys != [line.partition("=")[0] for line in self._lines]:
            return None
        changes, parser = {}, OverridesParser.create()
        for position, (key, old, new) in enumerate(zip(keys, self._lines, overrides, strict=True)):
            if old != new:
                values = [override.value() for override in parser.parse_overrides([old, new])]
                plain = all(isinstance(value, str | int | float) for value in values)
                if key.lstrip("+") not in self._searched or not plain:
                    return None
                changes[position] = (key.lstrip("+"), values[1])
        return changes
