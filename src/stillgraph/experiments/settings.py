"""A resolved config as plain, validated data, which can be stored and sent between processes."""

import json
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue

from stillgraph.addresses import concealed
from stillgraph.checks import check_choice, check_integer
from stillgraph.data.benchmarks.catalog import DatasetSpec, link_keys, problem_of
from stillgraph.data.benchmarks.links import prepare_links
from stillgraph.data.benchmarks.store import Benchmark, prepare
from stillgraph.errors import StillgraphError
from stillgraph.evaluation.candidate import Candidate
from stillgraph.evaluation.measuring import MEASURES
from stillgraph.experiments import provenance
from stillgraph.experiments.schema import check_keys
from stillgraph.files import Json
from stillgraph.models.catalog import BASELINES, ENCODERS
from stillgraph.resources import DEVICES
from stillgraph.tasks.links import LinkPrediction
from stillgraph.tasks.metric import Metric, find_metric

PROTOCOLS = ("shared", "strict")
_EXAMPLES = {"model.encoder": "mine.Hops", "model.module": "mine.Net"}
_USUAL = {"node": "gesn", "graph": "ugcn"}


@dataclass(frozen=True)
class Settings:
    """`values` has the keys of `schema.Config`, less the model's search budgets."""

    values: Json

    @classmethod
    def from_config(cls, config: DictConfig, runs_here: bool = True) -> "Settings":
        """Unless the work `runs_here`, this machine need not have its device."""
        own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        try:
            values: Any = OmegaConf.to_container(own, resolve=True, throw_on_missing=True)
        except MissingMandatoryValue as error:
            key = str(error.full_key)
            example = _EXAMPLES.get(key, "value")
            raise StillgraphError(
                f"{key} is missing; give it as in {key}={example}, or in its file in conf/"
            ) from None
        check_keys(values, str(config))
        del values["model"]["budgets"]
        values = concealed(values, "")  # those that an interpolation has just brought in
        values["dataset"]["splits"] = DatasetSpec.from_dict(values["dataset"]).splits
        if link_keys(values):
            values |= _for_links(values)
        values["metric"] = cls(values).metric.name
        settings = cls(values)
        settings.check(runs_here)
        return settings

    def __getitem__(self, key: str) -> Any:
        return self.values[key]

    @property
    def title(self) -> str:
        """Such as `cora gesn block`."""
        words = [self["dataset"]["name"], self.model_name, self["model"].get("reservoir")]
        return " ".join(str(word) for word in words if word not in (None, "none"))

    @property
    def model_name(self) -> str:
        """`custom` and `torch` are blank forms, so the user's class names the model."""
        model = self["model"]
        return model.get({"custom": "encoder", "torch": "module"}.get(model["name"]), model["name"])

    @property
    def width(self) -> int:
        """The units, by which the time left is estimated, or 1 if the model has none."""
        units = self["model"].get("units")
        return max(1, units) if isinstance(units, int) else 1

    @property
    def code_fingerprint(self) -> str:
        """A hash of our source, and of the user's if the model is theirs."""
        return provenance.model_fingerprint(self.candidate, self.values.get("own_files"))

    @property
    def source(self) -> str:
        """A hash of the data, the code and the package versions."""
        return provenance.source(self.benchmark().fingerprint, self.code_fingerprint)

    @property
    def candidate(self) -> Candidate:
        return Candidate.from_config(self.values)

    @property
    def problem(self) -> str:
        return problem_of(self.values)

    @property
    def metric(self) -> Metric:
        """Configs that earlier releases stored have no such key."""
        spec, name = DatasetSpec.from_dict(self["dataset"]), self.values.get("metric", "default")
        return find_metric(spec.default_metric if name == "default" else name, self.problem)

    def benchmark(self) -> Benchmark:
        data = json.dumps([self["dataset"], link_keys(self.values)])
        return _benchmark(data, Path(self["data_dir"]).absolute())

    def check_data(self) -> None:
        """Load the data, and refuse splits on which the metric has no value."""
        benchmark, metric = self.benchmark(), self.metric
        task, labels = benchmark.dataset.task, benchmark.dataset.labels
        for (number, split), part in product(enumerate(benchmark.splits), ("val", "test")):
            if not task.can_score(metric, labels[getattr(split, part)]):
                raise StillgraphError(
                    f"{metric.name} is not defined on the {part} rows of split {number}, which "
                    "all have the same label; choose another metric, or label more rows"
                )

    def check(self, runs_here: bool = True) -> None:
        spec = DatasetSpec.from_dict(self["dataset"])
        check_integer("seed", self["seed"], least=0)
        check_integer("n_seeds", self["n_seeds"])
        for name in self["measures"]:
            check_choice("measure", name, MEASURES)
        if self["threads"] is not None:
            check_integer("threads", self["threads"])
        if self["search"] is not None:
            check_choice("search.protocol", self["search"]["protocol"], PROTOCOLS)
        check_choice("device", self["device"], DEVICES)
        device = self["device"] if runs_here else "cpu"
        name, encoder = self["model"]["name"], str(self["model"]["encoder"])
        if "." in encoder and name in ENCODERS | BASELINES:
            raise StillgraphError(f"{encoder} is no encoder of {name}; add model=custom")
        task = self.candidate.build(self["seed"], device).level
        if task not in (None, "link", spec.task):
            remedy = f"use model={_USUAL[spec.task]}"
            if self.candidate.user_code:
                remedy = f'if it describes {spec.task}s, set level = "{spec.task}" in its class'
            raise StillgraphError(
                f"model {self.model_name} is for {task}s, but {spec.name} is a "
                f"{spec.task} dataset; {remedy}"
                + (self["dataset"]["reader"] in ("files", "pyg"))
                * f", or set dataset.task={task}"
            )


def _for_links(values: Json) -> Json:
    """The dataset without what holds only for its labels, and a metric that suits its size."""
    title = values["dataset"]["title"]
    own: Json = {"published": {}, "title": title and f"{title} links"}
    if values["dataset"]["reader"] != "files":  # whose edges may have parts or times
        own["splits"] = "random"
    values = values | {"dataset": values["dataset"] | own}
    benchmark = Settings(values).benchmark()
    non_links = int((benchmark.dataset.labels[benchmark.splits[0].test] == 0).sum())
    name = None if values["metric"] == "default" else values["metric"]
    return values | {"metric": LinkPrediction.metric_among(non_links, name)}


def read_benchmark(dataset: Json, links: Json | None, root: Path) -> Benchmark:
    """From a config's `dataset` and its `link_keys`."""
    spec = DatasetSpec.from_dict(dataset)
    return prepare_links(spec, root, links) if links else prepare(spec, root)


@lru_cache(maxsize=1)
def _benchmark(data: str, root: Path) -> Benchmark:
    """Trials in one process share the parsed dataset, and with it its adjacency and radius."""
    dataset, links = json.loads(data)
    return read_benchmark(dataset, links, root)
