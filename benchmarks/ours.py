"""stillgraph's side of each benchmark. Loading the data is never timed."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml

from stillgraph import GraphESN, RandomGCN
from stillgraph.data.benchmarks.catalog import find_spec
from stillgraph.data.benchmarks.store import Benchmark, prepare
from stillgraph.data.dataset import assemble
from stillgraph.data.splits import stratified
from stillgraph.encoders import Network
from stillgraph.encoders.recurrence import iterated_nodes
from stillgraph.evaluation.trial import run_trial
from stillgraph.files import conf_dir
from stillgraph.graph.adjacency import adjacency
from stillgraph.measures.entropy import renyi_entropy
from stillgraph.models.untrained import Untrained
from stillgraph.readout.base import check_penalties

UNITS, RADIUS, ITERATIONS, GAIN = 4096, 50.0, 30, 3.0
INPUT_SCALE = {"chameleon": 0.01, "squirrel": 0.003}


class Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[str, float] = {}
        self._last = time.perf_counter()

    def lap(self, name: str) -> None:
        now = time.perf_counter()
        self.laps[name], self._last = now - self._last, now


def load(name: str) -> Benchmark:
    return prepare(find_spec(name), Path("data"))


def penalties(task: str) -> list[float]:
    return yaml.safe_load((conf_dir() / "readout" / f"{task}.yaml").read_text())["penalties"]


def accuracies(benchmark: Benchmark, predictions: list[np.ndarray]) -> dict[str, float]:
    """Mean accuracies, where validation picks each split's column of [rows, choices] labels."""
    labels, scores = benchmark.dataset.labels, []
    for split, predicted in zip(benchmark.splits, predictions, strict=True):
        hits = predicted == labels[:, None]
        best = hits[split.val].mean(axis=0).argmax()
        scores.append([hits[split.val, best].mean(), hits[split.test, best].mean()])
    return dict(zip(("val", "test"), np.mean(scores, axis=0).tolist(), strict=True))


def node_trial(seed: int, dataset: str, reservoir: str, units: int = UNITS) -> dict[str, Any]:
    scale = INPUT_SCALE[dataset]
    esn = GraphESN(units, reservoir=reservoir, radius=RADIUS, input_scale=scale, random_state=seed)
    return _trial(esn, load(dataset))


def graph_trial(seed: int, dataset: str, units: int) -> dict[str, Any]:
    return _trial(RandomGCN(units, gain=GAIN, random_state=seed), load(dataset))


def generated_trial(seed: int, nodes: int, units: int = 1024) -> dict[str, Any]:
    """Ten edges a node, half of them within its class. Node numbers say nothing about either, so
    the neighbours' states lie all over memory: the worst case for caches."""
    rng, classes = np.random.default_rng(seed), 10
    labels = np.arange(nodes) % classes
    sources, targets = rng.integers(nodes, size=(2, 10 * nodes))
    within = rng.random(len(sources)) < 0.5
    targets[within] += (sources[within] % classes) - (targets[within] % classes)
    x = rng.standard_normal((nodes, 32), np.float32)
    x[np.arange(nodes), labels] += 1
    dataset = assemble(x, np.array([sources, targets]), labels)
    del sources, targets, within
    esn = GraphESN(units, reservoir="block", radius=3, input_scale=0.1, random_state=seed)
    return _trial(esn, Benchmark(dataset, stratified(dataset.task, labels, 1, seed)))


def bare_products(seed: int, dataset: str, units: int = UNITS) -> dict[str, Any]:
    """The dense products that the iteration does, and nothing else. The first step has none, and
    only the last covers the nodes that no other node reads from."""
    graph, generator = load(dataset).dataset.whole, torch.Generator().manual_seed(seed)
    iterated = iterated_nodes(adjacency(graph, "out"))
    rows = graph.nodes if iterated is None else len(iterated)
    states = torch.randn(graph.nodes, units, generator=generator)
    weights = torch.randn(units, units, generator=generator)
    out = states @ weights
    watch = Stopwatch()
    for _ in range(ITERATIONS - 2):
        torch.mm(states[:rows], weights, out=out[:rows])
    torch.mm(states, weights, out=out)
    watch.lap("embed")
    return {"laps": watch.laps}


def entropy(seed: int, dataset: str, units: int = UNITS) -> dict[str, Any]:
    esn = GraphESN(units, radius=3, input_scale=1, random_state=seed)
    states = esn.fit_transform(load(dataset).dataset.whole)
    watch = Stopwatch()
    renyi_entropy(states)
    watch.lap("entropy")
    return {"laps": watch.laps}


def _trial(encoder: Network, benchmark: Benchmark) -> dict[str, Any]:
    """The trial of `stillgraph run`, and then the test score at each split's best penalty."""
    dataset, splits, nodes = benchmark.dataset, benchmark.splits, encoder.level == "node"
    task, labels, metric = dataset.task, dataset.labels, dataset.task.metric("accuracy")
    model = Untrained(encoder, check_penalties(penalties(encoder.level)), nodes, not nodes)
    trial = run_trial(model, dataset.inputs, labels, splits, task)
    trial.by_split("train", metric)
    val = trial.by_split("val", metric)
    test = [
        task.score(metric, labels[split.test], fitted.scores(split.test)[:, best])
        for split, fitted, best in zip(splits, trial.fit.splits, metric.best(val), strict=True)
    ]
    result = {"val": float(val.max(axis=1).mean()), "test": float(np.mean(test))}
    if not nodes:
        conditions = [fitted.path.condition.value for fitted in trial.fit.splits]
        result["log_condition"] = float(np.log10(conditions).mean())
    return {"laps": trial.seconds, **result}
