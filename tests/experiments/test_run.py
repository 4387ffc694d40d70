import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml
from support import STILLGRAPH, TINY, artifacts, mlflow_runs, read

from stillgraph import GraphESN, NodeClassifier, load_dataset
from stillgraph.encoders import recurrence
from stillgraph.experiments import settings


def test_run_agrees_with_the_library_and_is_recorded(cli):
    printed = cli(f"run {TINY} model.radius=3 seed=4 n_seeds=2 hydra.run.dir=out")
    data, expected = load_dataset("digits_knn"), np.empty((3, 2))
    table = np.loadtxt("out/predictions.csv", int, delimiter=",", skiprows=1)
    for split, column in np.ndindex(3, 2):
        esn = GraphESN(32, radius=3, iterations=3, random_state=4 + column)
        model = NodeClassifier(esn)
        model.fit(data, train=data.train_mask[:, split], val=data.val_mask[:, split])
        test = data.test_mask[:, split].numpy()
        expected[split, column] = model.score(data, nodes=test)
        rows = table[(table[:, 0] == split) & (table[:, 1] == 4 + column)]
        known = [np.flatnonzero(test), data.y[test], model.predict(data)[test]]
        np.testing.assert_array_equal(rows[:, 2:], np.column_stack(known))

    metrics = read("out/metrics.json")
    assert metrics["test_accuracy"] == pytest.approx(expected.mean())
    assert metrics["test_std"] == pytest.approx(expected.mean(axis=1).std())
    assert metrics["test_std_seeds"] == pytest.approx(expected.mean(axis=0).std())
    assert f"test {100 * expected.mean():.1f} ± " in printed

    (run,) = mlflow_runs("run")
    assert run.info.status == "FINISHED"
    assert run.info.run_name.startswith("digits_knn gesn block")
    assert run.data.params["model.radius"] == "3.0"
    assert run.data.metrics["test_by_split/2"] == pytest.approx(expected[2].mean())
    steps = [run.data.metrics[f"seconds_{step}"] for step in ("draw", "embed", "readout")]
    assert sum(steps) == pytest.approx(metrics["seconds"])
    assert run.data.tags["version.numpy"] == np.__version__
    assert run.data.tags["data_fingerprint"] == read("out/result.json")["data_fingerprint"]
    assert yaml.safe_load((artifacts(run) / "config.yaml").read_text())["seed"] == 4
    assert (artifacts(run) / "predictions.csv").read_text() == Path(
        "out/predictions.csv"
    ).read_text()


@pytest.mark.slow
def test_one_seed_gives_one_result_in_two_processes_that_start_at_once(workspace):
    (workspace / "mlflow.db").unlink()
    chaotic = (
        "model.reservoir=uniform model.radius=50 model.iterations=30 model.units=100 threads=1"
    )
    command = [*STILLGRAPH, "run", *TINY.split(), *chaotic.split()]
    processes = [subprocess.Popen([*command, f"hydra.run.dir={name}"]) for name in "ab"]
    assert [process.wait(300) for process in processes] == [0, 0]
    assert Path("a/predictions.csv").read_text() == Path("b/predictions.csv").read_text()
    assert len(mlflow_runs("run")) == 2


def test_a_sweep_over_units_computes_each_block_once(cli, monkeypatch):
    blocks, iterate = [], recurrence.iterate
    monkeypatch.setattr(recurrence, "iterate", lambda *a: blocks.append(1) or iterate(*a))
    settings._benchmark.cache_clear()
    base = TINY.replace("model.units=32", "")
    cli(f"run -m {base} model.radius=9,20 model.units=64,192,128 hydra.sweep.dir=out")
    assert len(blocks) == 6
    for job, units in ((4, 192), (5, 128)):
        settings._benchmark.cache_clear()
        cli(f"run {TINY} model.radius=20 model.units={units} hydra.run.dir=alone")
        assert read("alone/result.json")["accuracy"] == read(f"out/{job}/result.json")["accuracy"]


def test_the_tracking_address_is_honoured(cli, refusal, monkeypatch, workspace):
    elsewhere = workspace / "elsewhere"
    elsewhere.mkdir()
    (workspace / "mlflow.db").rename(elsewhere / "runs.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///elsewhere/runs.db")
    cli(f"run {TINY} mlflow_experiment=mine")
    assert artifacts(mlflow_runs("run", "mine")[0]).is_relative_to(elsewhere)
    assert not (workspace / "mlflow.db").exists()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "./mlruns")
    assert "use sqlite:///" in refusal(f"run {TINY}")


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("dataset=kora", "unknown dataset 'kora'; choose one of actor"),
        ("model=got", "unknown model 'got'; choose one of auto, baseline"),
        ("model.reservoir=haar", "unknown reservoir 'haar'; choose one of uniform"),
        ("model.raduis=1", "unknown key 'model.raduis'"),
        ("+model.raduis=1", "raduis"),
        ("model.radius=-1", "radius must be zero or a positive number"),
        ("model.units=many", "could not be converted to Integer"),
        ("model.units=1,2", "add -m"),
        ("model.units", "write key=value"),
        ("readout.penalties=[]", "penalties is empty"),
        ("measures=[entropy]", "unknown measure 'entropy'; choose one of renyi_entropy"),
        ("n_seeds=0", "n_seeds must be"),
        ("device=tpu", "unknown device"),
        ("dataset=enzymes", "use model=ugcn"),
        ("dataset=cora", "the mirror has no such file"),
        ("dataset=digits_knn model.units=1000000000", "GiB is free; lower units"),
    ],
)
def test_bad_input_is_one_message_and_no_result(refusal, workspace, override, cause):
    assert cause in refusal(f"run {override}")
    assert not [*workspace.rglob("metrics.json"), *workspace.rglob("*.part")]


@pytest.mark.parametrize(
    ("overrides", "least"),
    [
        # Chaotic, so another CPU gives another draw: hence several seeds.
        ("experiment=chameleon_orthogonal n_seeds=5", 0.74),
        ("dataset=enzymes model=ugcn model.units=1000 model.gain=3", 0.63),
        ("dataset=nci1 dataset.n_splits=3 model=ugcn model.units=500 model.gain=3", 0.78),
    ],
)
@pytest.mark.slow
def test_accuracy_on_real_data(cli, mirror, data_root, overrides, least):
    cli(f"run {overrides} data_dir={data_root} hydra.run.dir=out")
    assert read("out/metrics.json")["test_accuracy"] >= least


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("run", "metrics.json"),
        ("run", ".hydra/hydra.yaml"),
        ("search", "multirun.yaml"),
        ("search", "trials.csv"),
        ("search", "plots/history.png"),
    ],
)
def test_a_users_file_stops_a_job_before_its_work(refusal, command, name):
    Path("out", name).parent.mkdir(parents=True)
    Path("out", name).write_text("mine")
    assert "is in the way" in refusal(f"{command} {TINY} hydra.run.dir=out")
    assert Path("out", name).read_text() == "mine"
    assert not mlflow_runs("run") + mlflow_runs("study")
