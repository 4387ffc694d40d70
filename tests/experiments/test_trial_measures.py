"""Trials record their measures, and the report shows them with a link to the run."""

import csv
import re
import time
from pathlib import Path

import numpy as np
import optuna
import pytest
from support import TINY, mlflow_runs, read

from stillgraph.evaluation.trial_measures import trial_measures
from stillgraph.evaluation.trial_records import TrialRecord
from stillgraph.experiments.tracking import browsing
from stillgraph.experiments.tracking.tracker import trial_metrics

BURNT = 0.4  # CPU seconds


def pairs(units, rng):
    return np.eye(units)[::-1]


def rows(features):
    return len(features)


def slow_rows(features):
    started = time.process_time()
    while len(features) == 1000 and time.process_time() < started + BURNT:
        pass
    return len(features)


def undefined(features):
    return np.nan


def test_a_trial_measures_a_sample_and_survives_a_measure_that_fails():
    names = ["uncoupled_features", "gram_condition", f"{__name__}.undefined", f"{__name__}.rows"]
    features = np.tile(np.eye(2), (900, 1))
    assert trial_measures(names, features) == {"uncoupled_features": 2, f"{__name__}.rows": 1000}
    assert trial_measures(names, None) == {}


def test_the_measures_reach_every_record_and_the_report(cli):
    name = f"{__name__}.slow_rows"
    search = f"search {TINY} model.reservoir={__name__}.pairs measures=[renyi_entropy,{name}]"
    cli(f"{search} hydra.sweeper.n_trials=1 n_seeds=1 search.protocol=shared hydra.sweep.dir=out")
    (row,) = csv.DictReader(Path("out/trials.csv").read_text().splitlines())
    expected = {"renyi_entropy": float(row["renyi_entropy"]), name: 1000}
    assert 0 < expected["renyi_entropy"] <= np.log(1000) + 1e-9
    assert float(row["cpu_seconds"]) < BURNT
    assert mlflow_runs("trial")[0].data.metrics.items() >= expected.items()
    result = read("out/result.json")
    (point,) = result["measured_trials"]
    assert (point["val_score"], point["measures"]) == (float(row["val_score"]), expected)
    assert {tuple(pair) for pair in result["eigenvalues"][f"{__name__}.pairs"]} == {(1, 0), (-1, 0)}
    assert result["n_features"] == result["choices"][0]["candidate"]["params"]["units"]

    study = optuna.load_study(study_name=None, storage="sqlite:///optuna.db")
    stored = study.trials[0].user_attrs["record"]
    assert stored.pop("measures") == expected
    assert name not in trial_metrics(TrialRecord(**stored))  # as an older study holds it

    Path("names.yaml").write_text("names: {digits_knn: Digits}")
    cli("report out --names names.yaml")
    assert Path("report/figures/pdf/node_trials_renyi_entropy.pdf").exists()
    assert "| Digits " in Path("report/tables/node_accuracy.md").read_text()
    (run,) = (run.info for run in mlflow_runs("study"))
    route = f"experiments/{run.experiment_id}/runs/{run.run_id}?workflowType=machine_learning"
    links = re.findall('href="(http.*?)"', Path("report/report.html").read_text())
    assert set(links) == {f"http://127.0.0.1:5000/#/{route}"}
    assert browsing.run_addresses(["0" * 32, ""]) == {}


@pytest.mark.parametrize("rest", ["", "/", "?token=secret"])
def test_a_servers_address_has_no_password(monkeypatch, rest):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"https://me:se@cret@localhost:8/mlflow{rest}")
    assert browsing.server_address() == "https://localhost:8/mlflow"
