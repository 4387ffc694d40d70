"""Made-up results, in which either every claim of the papers holds or none does."""

from dataclasses import replace

import numpy as np
import pytest

from stillgraph.data.splits import PARTS
from stillgraph.report import published, style
from stillgraph.report.results import Result

SPLITS = 10


def made_up(dataset, design, test, params, budget="", unpenalised=None, **measures):
    noise = np.random.default_rng(list(f"{dataset}{design}{params}".encode())).normal(size=SPLITS)
    noise = 0.3 * (noise - noise.mean())
    zero = {"train": np.full(SPLITS, unpenalised[0])} if unpenalised else {}
    layers = 4 if design == "ugcn" else 1
    return Result(
        dataset=dataset,
        model=design if design in ("ugcn", "baseline") else "gesn",
        reservoir={"ugcn": "", "baseline": "none"}.get(design, design),
        protocol="shared",
        budget=budget,
        trials=1,
        seeds=1,
        published_splits=True,
        baseline=20,
        scores=dict.fromkeys(PARTS, test + noise),
        unpenalised=zero and zero | dict.fromkeys(PARTS[1:], unpenalised[1] + noise),
        test_std_seeds=0,
        measures={name: np.full(SPLITS, float(value)) for name, value in measures.items()},
        params=[{"units": 64, "layers": layers, "input_scale": 0.1} | params] * SPLITS,
        rows={"train": 480, "val": 60, "test": 60},
        data_fingerprint=dataset,
        commit="abc",
        command="stillgraph run",
        folder=f"{dataset}/{design}",
        dataset_config={"task": "graph" if design == "ugcn" else "node"},
        n_features=params.get("units", 64) * (8 if design == "ugcn" else 1),
    )


def node_studies(agree):
    for dataset in published.NODE_DATASETS:
        original = dataset.removesuffix("_filtered")
        for design in published.COLUMNS:
            test = published.TABLE_1.get((original, design), (70,))[0]
            test += 0.2 * (design == "orthogonal")
            radius = {"actor": 0.1, "wisconsin": 0.1, "squirrel": 40, "chameleon": 40}.get(
                original, 8
            )
            radius = min(radius, 2) if design == "ring" else radius
            richness = 1 if design in published.CONSTRAINED else 6
            if not agree:
                test, radius, richness = {"baseline": 99, "symmetric": 9}.get(design, 5), 3, 1
            measures = {"renyi_entropy": richness, "uncoupled_features": 10 * richness}
            yield made_up(dataset, design, test, {"radius": radius}, "standard", **measures)


def sweeps(agree):
    for radius, units in [(r, u) for r in (1, 50) for u in (64, 256, 1024)]:
        rank = np.log(radius * units)
        rich = rank if agree else 2000 - rank
        params = {"radius": radius, "units": units}
        measures = {"renyi_entropy": rich, "uncoupled_features": rich}
        yield made_up("squirrel", "orthogonal", 5 * rank, params, **measures)
    widths, train = [10, 30, 60, 100, 200, 400], [50, 80, 99, 99, 99, 99]
    test, logs = [40, 45, 20, 35, 50, 60], [2, 5, 12, 9, 7, 6]
    if not agree:
        test, logs = [50] * 6, [1, 2, 3, 4, 5, 6]
    for dataset in published.GRAPH_DATASETS:
        yield made_up(dataset, "ugcn", 70, {"gain": 3}, "standard")
        for units, log, *zero in zip(widths, logs, train, test, strict=True):
            params, penalised = {"gain": 3, "units": units}, 70 if agree else 40
            yield made_up(dataset, "ugcn", penalised, params, "", zero, gram_condition=10.0**log)


@pytest.fixture
def agreeing():
    return [*node_studies(True), *sweeps(True)]


@pytest.fixture
def disagreeing():
    return [*node_studies(False), *sweeps(False)]


@pytest.fixture
def result():
    """Makes a result of any model. `fields` are changed in it afterwards."""

    def make(model, test, dataset="club", budget="", params=(), measures=(), **fields):
        params = dict(params)
        design = params.get("reservoir", model)
        plain = made_up(dataset, design, test, params, budget, **dict(measures))
        own = {"model": model, "reservoir": params.get("reservoir", ""), "settings": params}
        return replace(plain, **own | fields)

    return make


@pytest.fixture
def drawn(monkeypatch):
    """The figures by name, which are kept and not rendered."""
    found = {}

    def keep(name, caption, figure):
        found[style.file_name(name)] = figure
        return style.Plot(style.file_name(name), caption, b"", b"", 1)

    monkeypatch.setattr(style, "rendered", keep)
    return found
