"""A resolved config as plain, validated data, which can be stored and sent between processes."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from stillgraph.checks import check_choice, check_integer
from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.data.benchmarks.store import Benchmark, prepare
from stillgraph.encoders import ENCODERS, Encoder
from stillgraph.errors import StillgraphError
from stillgraph.experiments.measuring import MEASURES
from stillgraph.readout.ridge import check_penalties

PROTOCOLS = ("shared", "strict")
_USUAL = {"node": "gesn", "graph": "ugcn"}


@dataclass(frozen=True)
class Candidate:
    """An encoder's settings, and the penalties to try on its features."""

    encoder: str
    params: dict[str, Any]
    penalties: tuple[float, ...]
    per_sample: bool

    def build(self, seed: int, device: str) -> Encoder:
        check_choice("model.encoder", self.encoder, ENCODERS)
        encoder = ENCODERS[self.encoder]()
        known = sorted(encoder.get_params().keys() - {"random_state", "device"})
        for key in self.params:
            check_choice("model key", key, known)
        encoder.set_params(**self.params, random_state=seed, device=device)
        encoder._check_params()
        return encoder


@dataclass(frozen=True)
class Settings:
    """`values` has the keys of `schema.Config`, less the model's search budgets."""

    values: dict[str, Any]

    @classmethod
    def from_config(cls, config: DictConfig) -> "Settings":
        own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        values: Any = OmegaConf.to_container(own, resolve=True, throw_on_missing=True)
        del values["model"]["budgets"]
        settings = cls(values)
        settings.check()
        return settings

    def __getitem__(self, key: str) -> Any:
        return self.values[key]

    @property
    def title(self) -> str:
        """Such as `cora gesn block`."""
        words = [self["dataset"]["name"], self["model"]["name"], self["model"].get("reservoir")]
        return " ".join(word for word in words if word not in (None, "none"))

    @property
    def candidate(self) -> Candidate:
        params, readout = dict(self["model"]), self["readout"]
        del params["name"]
        penalties = readout["penalties"] if readout["penalty"] is None else readout["penalty"]
        return Candidate(
            params.pop("encoder"), params, check_penalties(penalties), readout["per_sample"]
        )

    def benchmark(self) -> Benchmark:
        return _benchmark(json.dumps(self["dataset"]), Path(self["data_dir"]).absolute())

    def check(self) -> None:
        spec = DatasetSpec.from_dict(self["dataset"])
        check_integer("seed", self["seed"], least=0)
        check_integer("n_seeds", self["n_seeds"])
        for name in self["measures"]:
            check_choice("measure", name, MEASURES)
        if self["threads"] is not None:
            check_integer("threads", self["threads"])
        if self["search"] is not None:
            check_choice("search.protocol", self["search"]["protocol"], PROTOCOLS)
        task = self.candidate.build(self["seed"], self["device"])._task
        if task != spec.task:
            raise StillgraphError(
                f"model {self['model']['name']} classifies {task}s, but {spec.name} is a "
                f"{spec.task} dataset; use model={_USUAL[spec.task]}"
            )


@lru_cache(maxsize=1)
def _benchmark(spec: str, root: Path) -> Benchmark:
    """Trials in one process share the parsed dataset, and with it its adjacency and radius."""
    return prepare(DatasetSpec.from_dict(json.loads(spec)), root)
