"""The types of the config groups. Hydra holds every file and override to them."""

import inspect
from dataclasses import dataclass, field, make_dataclass
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING, OmegaConf

from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.encoders import ENCODERS, Encoder
from stillgraph.experiments.launching.workers import trials_at_once

# Encoder arguments that a config sets at its top level, as `seed` and `device`.
_NOT_MODEL_KEYS = ("random_state", "device")


@dataclass
class Budget:
    n_trials: int = MISSING
    space: dict[str, str] = MISSING  # a key of the model -> a Hydra sweep, or a fixed value
    by_dataset: dict[str, dict[str, str]] = field(default_factory=dict)  # changes to `space`
    confirm: dict[str, int] = field(default_factory=dict)  # the `best` trials run again at `units`
    confirm_by_dataset: dict[str, dict[str, int]] = field(default_factory=dict)
    seeds: dict[str, int] = field(default_factory=dict)  # by reservoir, for the budget's `n_seeds`


@dataclass
class ModelConfig:
    name: str = MISSING
    encoder: str = MISSING
    budgets: dict[str, Budget] = field(default_factory=dict)


@dataclass
class ReadoutConfig:
    penalties: list[float] = MISSING
    penalty: float | None = None
    per_sample: bool = MISSING


@dataclass
class SearchConfig:
    budget: str = MISSING
    protocol: str = MISSING
    evaluate: bool = MISSING


@dataclass
class Config:
    dataset: DatasetSpec = MISSING
    model: ModelConfig = MISSING
    readout: ReadoutConfig = MISSING
    search: SearchConfig | None = None
    seed: int = MISSING
    n_seeds: int = MISSING
    measures: list[str] = MISSING
    resume: bool = MISSING
    device: str = MISSING
    threads: int | None = None
    data_dir: str = MISSING
    mlflow_experiment: str = MISSING


def model_schema(name: str, encoder: type[Encoder]) -> type:
    """A model's keys, types and defaults are those of its encoder's constructor."""
    arguments = [
        (argument.name, argument.annotation, field(default=argument.default))
        for argument in inspect.signature(encoder).parameters.values()
        if argument.name not in _NOT_MODEL_KEYS
    ]
    fields: list[Any] = [("encoder", str, field(default=name)), *arguments]
    return make_dataclass(f"{encoder.__name__}Config", fields, bases=(ModelConfig,))


def register() -> None:
    OmegaConf.register_resolver("trials_at_once", trials_at_once, replace=True)
    store = ConfigStore.instance()
    store.store("schema", Config, replace=True)
    for name, encoder in ENCODERS.items():
        store.store(f"{name}_schema", model_schema(name, encoder), replace=True)
