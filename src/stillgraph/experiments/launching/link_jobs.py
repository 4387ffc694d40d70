"""What `run` does with model=links."""

import logging
import time
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from stillgraph.addresses import concealed
from stillgraph.checks import check_integer
from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.data.benchmarks.store import fetch
from stillgraph.data.link_splits import PERCENTS, LinkSplit, random_link_splits
from stillgraph.data.own.link_reading import read_links
from stillgraph.data.own.options import Options
from stillgraph.errors import StillgraphError
from stillgraph.estimators.links import LinkPredictor
from stillgraph.evaluation.links import Assessment, assess, chosen_metric
from stillgraph.experiments import provenance
from stillgraph.experiments.link_results import FILES, save_link_result
from stillgraph.experiments.schema import check_keys
from stillgraph.experiments.tracking.outbox import Outbox
from stillgraph.experiments.tracking.tracker import CONFIG, finished_entry
from stillgraph.files import Json
from stillgraph.graph.validation import GraphLike
from stillgraph.outputs import check_replaceable
from stillgraph.resources import limited_threads, threads_per_job

log = logging.getLogger(__name__)

_UNUSED = {"n_seeds": 1, "measures": [], "resume": False, "device": "cpu"}  # with their defaults


def link_job(config: DictConfig, parallel_jobs: int) -> float:
    """Score a `LinkPredictor` on each split. Returns the mean validation score."""
    values, hydra = _checked(config), HydraConfig.get()
    spec, folder = DatasetSpec.from_dict(values["dataset"]), Path(hydra.runtime.output_dir)
    check_replaceable(folder, FILES, "choose another folder with hydra.run.dir")
    model = _model(values)
    links = model._read_first(_graph(spec, Path(values["data_dir"]), model.bipartite))
    splits = random_link_splits(links, spec.n_splits, spec.split_seed, spec.percents or PERCENTS)
    about: Json = {
        "dataset": spec.name,
        "metric": _metric(values["metric"], splits[0]),
        "links": splits[0].counts,
        "config": values,
        "command": provenance.command(hydra),
        "data_fingerprint": links.fingerprint,
        "code_fingerprint": provenance.estimator_fingerprint(),
        "versions": provenance.versions(),
        "git": provenance.git_state(),
    }
    with Outbox(values["mlflow_experiment"]) as outbox:
        with limited_threads(threads_per_job(values["threads"], parallel_jobs)):
            runs = [_assessed(model, s, [spec.split_seed, i]) for i, s in enumerate(splits)]
        about["seconds"] = [seconds for _, seconds in runs]
        metrics = save_link_result(folder, [found for found, _ in runs], about)
        name, params = f"{spec.name} links", _params(values, about["metric"])
        entry = finished_entry(outbox, "links", name, params, metrics, links.fingerprint)
        files: dict[str, Path | str] = {file: folder / file for file in FILES}
        outbox.post(entry, files | {CONFIG: yaml.safe_dump(values)}, new=True)
    _announce(name, about["metric"], metrics, folder)
    return metrics["val_score"]


def _checked(config: DictConfig) -> Json:
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    values: Any = OmegaConf.to_container(own, resolve=True, throw_on_missing=True)
    check_keys(values, OmegaConf.to_yaml(config))
    del values["model"]["budgets"]
    check_integer("seed", values["seed"], least=0)
    if values["threads"] is not None:
        check_integer("threads", values["threads"])
    for key, default in _UNUSED.items():
        if values[key] != default:
            raise StillgraphError(f"{key} does not apply to model=links; leave it out")
    if values["dataset"]["task"] != "node":
        raise StillgraphError(
            f"links are predicted in one graph, but {values['dataset']['name']} has many; choose "
            "a node dataset"
        )
    return concealed(values, "")


def _model(values: Json) -> LinkPredictor:
    own = {key: v for key, v in values["model"].items() if key not in ("name", "encoder")}
    return LinkPredictor(**own, random_state=values["seed"])


def _graph(spec: DatasetSpec, root: Path, bipartite: bool | None) -> GraphLike:
    if spec.reader != "files":
        return fetch(spec, root).whole
    if spec.edges is None:
        raise StillgraphError("dataset.edges is not set; give a table of edges")
    options = Options.of(spec.options)
    if spec.label is not None:  # a dataset's labels are no features
        labels = Options.of({"ignore": spec.label}).ignore
        options = Options.of(spec.options | {"ignore": (*options.ignore, *labels)})
    return read_links(spec.edges, spec.nodes, options, bipartite=bipartite).inputs()


def _metric(name: str, split: LinkSplit) -> str:
    if not split.val.shape[1]:
        raise StillgraphError("the split leaves no validation link; change dataset.percents")
    return chosen_metric(None if name == "default" else name, split)


def _assessed(model: LinkPredictor, split: LinkSplit, seed: list[int]) -> tuple[Assessment, float]:
    """With the CPU seconds. The non-links belong to the split, so every model meets the same."""
    started = time.process_time()
    found = assess(model._fit_links(split.train)._ranker, split, np.random.default_rng([*seed, 1]))
    return found, time.process_time() - started


def _params(values: Json, metric: str) -> Json:
    dataset, model = values["dataset"], values["model"]
    params = {"dataset": dataset["name"], "model": model["name"], "metric": metric}
    params |= {f"dataset.{key}": dataset[key] for key in ("n_splits", "split_seed", "percents")}
    params |= {f"model.{key}": value for key, value in model.items() if key != "name"}
    return params | {key: values[key] for key in ("seed", "threads")}


def _announce(name: str, metric: str, found: dict[str, float], folder: Path) -> None:
    shown = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    numbers = ("val_score", "test_score", "test_std", f"adamic_adar_{metric}")
    log.info(
        "%s: %s val %.1f, test %.1f ± %.1f (Adamic-Adar %.1f) -> %s",
        *(name, metric, *(100 * found[key] for key in numbers), shown),
    )
