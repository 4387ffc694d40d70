"""A resolved config as plain, validated data, which can be stored and sent between processes."""

import json
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue

from stillgraph.addresses import concealed
from stillgraph.calibration.outputs import Outputs
from stillgraph.checks import check_choice, check_integer
from stillgraph.data.benchmarks.catalog import DatasetSpec, link_keys, problem_of
from stillgraph.data.benchmarks.links import link_metric, prepare_links
from stillgraph.data.benchmarks.store import Benchmark, prepare
from stillgraph.errors import StillgraphError
from stillgraph.evaluation.candidate import Candidate
from stillgraph.evaluation.measuring import MEASURES
from stillgraph.evaluation.probing import probe
from stillgraph.experiments import provenance
from stillgraph.experiments.functions import function_paths, imported_functions
from stillgraph.experiments.schema import check_keys
from stillgraph.files import Json
from stillgraph.graph.series import SERIES
from stillgraph.models.catalog import BASELINES, ENCODERS
from stillgraph.resources import DEVICES
from stillgraph.tasks.forecast import check_forecasting
from stillgraph.tasks.metric import TRAITS, Metric, find_metric
from stillgraph.tasks.metric_check import check_metric
from stillgraph.user_functions import MEASURE, is_function, paths_in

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
            check_forecasting(values["model"]["name"], False, values["dataset"]["problem"])
            values |= _for_links(values)
        else:
            DatasetSpec.from_dict(values["dataset"]).check_labelled()
        metric = cls(values).metric
        values["metric"] = metric.name
        if is_function(metric.name):
            values[TRAITS] = metric.traits
        settings = cls(values)
        settings.check(runs_here)
        return settings

    def __getitem__(self, key: str) -> Any:
        return self.values[key]

    @property
    def title(self) -> str:
        """Such as `cora gesn block`, or with a pooling of the user's, `dd ugcn ideas.pool`."""
        words = [self["dataset"]["name"], self.model_name, self["model"].get("reservoir")]
        if paths_in(pooling := self["model"].get("pooling")):
            words.append(pooling)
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
        """A hash of our source, and of the user's if the model or a function is theirs."""
        own_files, reader = self.values.get("own_files"), self["dataset"]["reader"]
        functions = imported_functions(function_paths(self.values))
        return provenance.model_fingerprint(self.candidate, own_files, reader, *functions)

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
        return _benchmark(json.dumps(data_keys(self.values)), Path(self["data_dir"]).absolute())

    def check_data(self) -> None:
        """Load the data, and refuse a model that cannot take it, or a metric that has no value."""
        benchmark, metric = self.benchmark(), self.metric
        task, labels = benchmark.dataset.task, benchmark.dataset.labels
        self.candidate.for_dataset(benchmark.dataset, self["seed"], "cpu", metric.name)
        check_metric(task, metric, labels, benchmark.splits[0].train)
        for (number, split), part in product(enumerate(benchmark.splits), ("val", "test")):
            if not task.can_score(metric, labels[getattr(split, part)]):
                raise StillgraphError(
                    f"{metric.name} is not defined on the {part} rows of split {number}, which "
                    "all have the same label; choose another metric, or label more rows"
                )

    def check_functions(self) -> None:
        """Try the user's design, pooling and measures, so that a fault costs a study no trial."""
        if not function_paths(self.values):
            return
        model = self.candidate.build(self["seed"], "cpu")
        if (encoder := getattr(model, "encoder", None)) is not None:
            probe(encoder, self.benchmark().dataset.inputs, self["measures"])

    def check(self, runs_here: bool = True) -> None:
        spec = DatasetSpec.from_dict(self["dataset"])
        check_integer("seed", self["seed"], least=0)
        check_integer("n_seeds", self["n_seeds"])
        for name in self["measures"]:
            MEASURE.check(name, MEASURES)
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
        check_forecasting(self.model_name, task == SERIES, spec.problem)
        if task not in (None, "link", SERIES, spec.task):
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
    if values["dataset"]["problem"] == "links":  # it has no labels, so all of it holds
        own = {}
    elif values["dataset"]["reader"] != "files":  # whose edges may have parts or times
        own["splits"] = "random"
    values = values | {"dataset": values["dataset"] | own}
    name = None if values["metric"] == "default" else values["metric"]
    return values | {"metric": link_metric(Settings(values).benchmark(), name)}


def data_keys(config: Json) -> Json:
    """All of a config that its benchmark depends on."""
    own = {key: config[key] for key in ("dataset", "positive") if key in config}
    return own | {"links": link_keys(config)}


def read_benchmark(keys: Json, root: Path) -> Benchmark:
    """From `data_keys`. A config with no key `positive` seeks the second class."""
    spec = DatasetSpec.from_dict(keys["dataset"])
    if keys["links"]:
        return prepare_links(spec, root, keys["links"])
    benchmark = prepare(spec, root)
    return _seeking(benchmark, keys["positive"]) if "positive" in keys else benchmark


def _seeking(benchmark: Benchmark, positive: str | None) -> Benchmark:
    """With the positive class that `fit` would take on the first split, without its test rows."""
    dataset, split = benchmark.dataset, benchmark.splits[0]
    outputs = Outputs(dataset.task, np.array(dataset.names or range(dataset.task.outputs)))
    labels = dataset.labels[np.r_[split.train, split.val]]
    code = outputs.seeking(positive, None, labels).positive
    if code is None or code == dataset.positive:
        return benchmark
    return replace(benchmark, dataset=replace(dataset, positive=code))


@lru_cache(maxsize=1)
def _benchmark(data: str, root: Path) -> Benchmark:
    """Trials in one process share the parsed dataset, and with it its adjacency and radius."""
    return read_benchmark(json.loads(data), root)
