"""The types of the config groups. Hydra holds every file and override to them."""

import inspect
import re
from dataclasses import dataclass, field, fields, is_dataclass, make_dataclass
from functools import partial
from typing import Any, cast, get_args, get_origin

from hydra.core.config_store import ConfigStore
from omegaconf import MISSING, DictConfig, OmegaConf

from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.models.catalog import BASELINES, ENCODERS
from stillgraph.user_functions import NameOrFunction

# Encoder arguments that a config sets at its top level, as `seed` and `device`.
_NOT_MODEL_KEYS = ("random_state", "device")


@dataclass
class Budget:
    n_trials: int = MISSING
    space: dict[str, str] = MISSING  # a key of the model -> a Hydra sweep, or a fixed value
    blind_trials: int | None = None  # under `strict`, those that all splits share; null is half
    confirm: dict[str, int] = field(default_factory=dict)  # the `best` trials run again at `units`
    narrow_units: int | None = None  # for a user's class that takes `units`, if nothing sets them
    max_work: float | None = None  # the widths are halved while nodes × units² is above this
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
    prune: bool = True  # whether to stop trained networks that lag behind earlier trials
    measured_values: int | None = None  # limits the measures of the less often selected encoders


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
    metric: str = MISSING
    positive: str | None = None
    own_files: str | None = None
    searched_functions: list[str] = field(default_factory=list)  # a study fills it in


def model_schema(name: str, encoder: type) -> type:
    """A model's keys, types and defaults are those of its encoder's constructor."""
    arguments = [
        (argument.name, _key_type(argument.annotation), field(default=argument.default))
        for argument in inspect.signature(encoder).parameters.values()
        if argument.name not in _NOT_MODEL_KEYS
    ]
    keys: list[tuple[str, object, object]] = [("encoder", str, field(default=name)), *arguments]
    return make_dataclass(f"{encoder.__name__}Config", keys, bases=(ModelConfig,))


def _key_type(annotation: object) -> object:
    """A config names a function by its import path."""
    return str if annotation == NameOrFunction else annotation


def check_keys(values: Json, unresolved: str, schema: type = Config, prefix: str = "") -> None:
    """Refuse a key that is not in the schema, since Hydra lets `+key=value` add any.

    One that an interpolation in the `unresolved` config reads is allowed.
    """
    types = {key.name: key.type for key in fields(schema)}
    for key, value in values.items():
        if key in types:
            kind = next(filter(is_dataclass, (types[key], *get_args(types[key]))), None)
            if isinstance(kind, type) and isinstance(value, dict):
                # A dict of dataclasses has keys of the user's choice, one level above the schema's.
                named = get_origin(types[key]) is dict
                inner = {f"{name}.": v for name, v in value.items()} if named else {"": value}
                for name, group in inner.items():
                    check_keys(group, unresolved, kind, f"{prefix}{key}.{name}")
        elif schema is not ModelConfig and not _is_read(f"{prefix}{key}", unresolved):
            # The encoder checks the model's other keys.
            raise StillgraphError(
                f"nothing reads the key {prefix}{key}; remove it, or choose one of "
                f"{', '.join(prefix + name for name in types)}"
            )


def _is_read(key: str, config: str) -> bool:
    return bool(re.search(rf"\$\{{(oc\.select:)?{re.escape(key)}[.,}}]", config))


def _open(schema: type) -> DictConfig:
    """The same keys and defaults, to which a user's file may add the arguments of their class."""
    defaults = OmegaConf.to_container(OmegaConf.structured(schema))
    return DictConfig(cast(Json, defaults) | {"budgets": DictConfig({}, element_type=Budget)})


def _by_task(for_nodes: object, for_graphs: object, *, _root_: DictConfig) -> object:
    return for_graphs if OmegaConf.select(_root_, "dataset.task") == "graph" else for_nodes


def register() -> None:
    OmegaConf.register_resolver("by_task", _by_task, replace=True)
    store = ConfigStore.instance()
    # Each model's file brings the schema of its own keys.
    root = make_dataclass(
        "Root",
        [("model", Any, field(default_factory=partial(_open, ModelConfig)))],
        bases=(Config,),
    )
    store.store("schema", root, replace=True)
    for name, encoder in (ENCODERS | BASELINES).items():
        schema = model_schema(name, encoder)
        store.store(f"{name}_schema", _open(schema) if name == "torch" else schema, replace=True)
