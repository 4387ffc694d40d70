from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import follow, read

FILES = "dataset=files dataset.problem=forecast dataset.nodes=series.csv +dataset.options.horizon=2"


@pytest.fixture
def series():
    noise = np.random.default_rng(0).normal(0, 0.1, (80, 3))
    table = pd.DataFrame(np.sin(np.arange(80))[:, None] + noise, columns=list("abc"))
    table.rename_axis("time").to_csv("series.csv")


def test_the_tutorial_on_forecasting(cli, refusal):
    truth = follow(cli, "forecast.md").rename(columns={"stop": "id", "date": "time"})
    lines = pd.read_csv("next_week.csv").merge(truth, on=["id", "time"])
    assert len(lines) == 6 * 7
    assert (lines.prediction / lines.riders - 1).abs().mean() < 0.1
    assert lines.riders.between(lines.lower, lines.upper).mean() > 0.75
    found = read("buses/evaluation.json")
    for scores in (found["test"], found["by_step"][0]):
        assert scores["model"]["rmse"] < scores["autoregression"]["rmse"]
    low, high = found["intervals"]["model"]["rmse"]
    assert low < found["test"]["model"]["rmse"] < high
    assert Path("buses/evaluation.html").read_text().count("<img") == 4
    predict = "predict buses --edges line.csv --nodes riders.csv"
    assert "no node 'Zoo'" in refusal(f"{predict} --ids Docks Zoo")
    assert "leave out --explain" in refusal(f"{predict} --explain why.csv")


def test_models_and_problems_must_suit_each_other(series, refusal):
    fit = "fit --nodes series.csv --problem"
    assert "gesn cannot forecast" in refusal(f"{fit} forecast --model gesn")
    assert "dyngesn forecasts a series" in refusal(f"{fit} regression --edges e --model dyngesn")
    assert "gesn cannot forecast" in refusal(f"run {FILES} model=gesn")
    assert "dyngesn forecasts a series" in refusal("run dataset=digits_knn model=dyngesn")
    assert "split by time" in refusal(f"run {FILES} model=auto dataset.splits=random")


@pytest.mark.slow
def test_a_series_is_searched_verified_compared_and_exported(series, cli):
    search = "model=dyngesn hydra.sweeper.n_trials=2 n_seeds=1 hydra.sweep.dir=out/dyngesn"
    cli(f"search {FILES} {search}")
    cli(f"run {FILES} model=auto hydra.run.dir=out/auto")
    cli("verify out")
    assert "RMSE" in cli("compare out/dyngesn out/auto")
    for name in ("dyngesn", "auto"):
        assert read(f"out/{name}/metrics.json")["test_rmse"] < 0.3
        assert "It gives all 48 test predictions" in cli(f"export out/{name} --out {name}")
        cli(f"predict {name} --nodes series.csv")
        expected = np.tile(np.sin([80, 81]), 3)
        np.testing.assert_allclose(pd.read_csv("predictions.csv").prediction, expected, atol=0.4)
