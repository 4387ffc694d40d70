import json
from dataclasses import replace
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest

import stillgraph
from stillgraph.data.own.series.holdout import read_series_holdout
from stillgraph.data.series_dataset import before_test
from stillgraph.data.splits import Split
from stillgraph.encoders.series.surroundings import Surroundings
from stillgraph.evaluation.selecting import Labelled, select
from stillgraph.models.forecasts.auto import AutoForecasting

OPTIONS = {"problem": "forecast", "label": ["y", "z"], "horizon": 2}
STEPS = 90


def tables(seed):
    """Two channels with gaps, a covariate, a node that starts late, and edges that change."""
    rng = np.random.default_rng(seed)
    nodes = pd.MultiIndex.from_product([range(STEPS), list("abcd")], names=["time", "id"])
    nodes = nodes.to_frame(index=False).assign(rain=rng.normal(size=4 * STEPS))
    nodes["y"] = np.sin(nodes.time * 2 * np.pi / 6) + nodes.rain.shift(4).abs()
    nodes["z"] = nodes.rain.shift(8).clip(0) + rng.normal(0, 0.1, len(nodes))
    nodes.loc[rng.random(len(nodes)) < 0.05, "z"] = np.nan
    nodes = nodes[(nodes.time >= 8) & ((nodes.id != "d") | (nodes.time > 78))]
    ends = {end: rng.choice(list("abcd"), 60) for end in ("source", "target")}
    edges = pd.DataFrame(ends | {"weight": rng.random(60), "time": rng.integers(STEPS, size=60)})
    return edges, nodes


@pytest.fixture(scope="module")
def fitted():
    model = stillgraph.fit(*tables(0), **OPTIONS)
    assert model.evaluation_["chosen"] == "auto"
    return model


@pytest.mark.parametrize("seed", range(3))
def test_scrambling_all_that_follows_an_origin_leaves_its_forecast(fitted, seed):
    (edges, nodes), (other_edges, other_nodes) = tables(seed), tables(seed + 10)
    origin = int(np.random.default_rng(seed).integers(20, STEPS - 3))
    other_nodes[["y", "z", "rain"]] *= -50
    edges_then = pd.concat([edges[edges.time <= origin], other_edges[other_edges.time > origin]])
    nodes_then = pd.concat([nodes[nodes.time <= origin], other_nodes[other_nodes.time > origin]])
    model = fitted.model_
    before, after = (
        model.scores(model.read(*own)).reshape(STEPS - 8, -1)
        for own in ((edges, nodes), (edges_then, nodes_then))
    )
    np.testing.assert_array_equal(before[: origin - 7], after[: origin - 7])
    assert not np.allclose(before[origin - 7], after[origin - 7])


def test_the_reported_scores_are_those_of_a_walk_forward_loop(fitted):
    """The tested model is fitted again here, with the test period's values scrambled."""
    edges, nodes = tables(0)
    first = fitted.evaluation_["split"]["first_test"]
    blind = nodes.copy()
    blind.loc[blind.time >= first - 1, ["y", "z", "rain"]] *= -50
    held = read_series_holdout(edges, blind, OPTIONS)
    data, split = Labelled(held.dataset.whole, held.dataset.labels, held.dataset.task), held.split
    seen, rmse = Split(split.train, split.val), data.task.metric("rmse")
    winner = select([AutoForecasting(Surroundings(0))], data, seen, rmse)
    predictor = winner.fit_on(before_test(held.dataset, split)).predictor(0)
    tested = stillgraph.Forecaster.of(replace(fitted.model_, predictor=predictor))
    errors = {"model": [], "last_value": []}
    for origin in range(first - 1, STEPS - 1):
        past = nodes[nodes.time <= origin]
        lines = tested.predict(edges[edges.time <= origin], past).merge(nodes, on=["id", "time"])
        for name in "yz":
            errors["model"] += list(lines[f"prediction_{name}"] - lines[name])
            errors["last_value"] += list(
                lines.id.map(past.groupby("id")[name].last()) - lines[name]
            )
    for system, own in errors.items():
        expected = np.nanmean(np.square(own)) ** 0.5
        assert fitted.evaluation_["test"][system]["rmse"] == pytest.approx(expected, rel=1e-6)


def test_a_saved_model_gives_the_same_table_in_python_and_through_mlflow(fitted):
    edges, nodes = tables(1)
    expected = fitted.predict(edges, nodes, ids=["c", "a"], coverage=0.8)
    assert expected[["id", "time"]].to_numpy().tolist() == [
        ["c", 90],
        ["c", 91],
        ["a", 90],
        ["a", 91],
    ]
    fitted.save("model")
    found = stillgraph.load("model").predict(edges, nodes, ids=["c", "a"], coverage=0.8)
    pd.testing.assert_frame_equal(found, expected)
    served = mlflow.pyfunc.load_model("model")
    request = {"nodes": nodes, "edges": edges.to_dict("records"), "ids": ["c", "a"]}
    pd.testing.assert_frame_equal(served.predict(request, {"coverage": 0.8}), expected)
    assert len(served.predict(json.loads(Path("model/input_example.json").read_text()))) == 4
    with pytest.raises(stillgraph.StillgraphError, match="was fitted with edges"):
        fitted.predict(nodes)


def test_trends_and_scales_carry_into_the_forecast_and_its_intervals():
    rng, steps = np.random.default_rng(0), np.arange(203)
    shape = 20 + 0.5 * steps + 3 * np.sin(2 * np.pi * steps / 10)
    scales = {"small": 1e-3, "large": 1e6}
    table = pd.DataFrame(
        {name: s * (shape + rng.normal(0, 0.3, 203)) for name, s in scales.items()}
    )
    table = table.assign(time=steps, still=4.0)[:200]
    found = stillgraph.fit(nodes=table, problem="forecast", horizon=3).predict(table, coverage=0.9)
    for name, scale in scales.items():
        own = found[found.id == name]
        np.testing.assert_allclose(own.prediction / scale, shape[200:], atol=0.8)
        assert ((own.upper - own.lower) / scale).between(0.7, 2).all()
    assert found[found.id == "still"].prediction.tolist() == [4] * 3


def test_a_baseline_that_clearly_wins_becomes_the_model():
    table = {"time": range(80), "a": np.tile([1.0, 5, 2, 9], 20)}
    stillgraph.fit(nodes=table, problem="forecast", horizon=2).save("model")
    model = stillgraph.load("model")
    assert model.evaluation_["chosen"] == "seasonal"
    assert model.predict(table).prediction.tolist() == [1, 5]
