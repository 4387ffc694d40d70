import shutil
import socket
from dataclasses import replace
from pathlib import Path

import mlflow
import pytest
from servers import PASSWORD, free_port, kill_tree, mlflow_server
from support import TINY, artifacts, mlflow_runs, random_graph, read

from stillgraph import GraphESN, NodeClassifier
from stillgraph.experiments import provenance
from stillgraph.experiments.launching import jobs
from stillgraph.experiments.tracking.delivery import Courier, Entry
from stillgraph.experiments.tracking.outbox import Outbox
from stillgraph.experiments.tracking.registry import model_uri, register
from stillgraph.experiments.tracking.store import open_store


@pytest.mark.slow
def test_a_server_that_stops_in_mid_study_gets_every_trial(cli, refusal, tmp_path, monkeypatch):
    port = free_port()
    server = (f"sqlite:///{shutil.move('mlflow.db', tmp_path)}", tmp_path / "artifacts", port)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:{PASSWORD}@127.0.0.1:{port}")
    line = f"search {TINY} hydra.sweeper.n_trials=8 hydra.sweep.dir=out"
    with mlflow_server(*server) as process:
        fit, started = jobs.fit_trial, []

        def third_loses_the_server(*arguments):
            started.append(arguments)
            if len(started) == 3:
                kill_tree(process)
            return fit(*arguments)

        monkeypatch.setattr(jobs, "fit_trial", third_loses_the_server)
        printed = cli(line)
    assert "MLflow is away" in printed
    assert "stillgraph sync" in printed
    printed += cli(f"run {TINY} hydra.run.dir=alone") + refusal("sync")
    files = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert not [content for content in [printed.encode(), *files] if PASSWORD.encode() in content]

    with mlflow_server(*server):
        cli("sync")
        assert "Sent 0 record(s)" in cli("sync")
        (study,), (run,), trials = (mlflow_runs(kind) for kind in ("study", "run", "trial"))
        assert [trial.data.tags["trial"] for trial in trials] == list("01234567")
        assert {one.info.status for one in [study, run, *trials]} == {"FINISHED"}
        assert study.data.metrics["test_accuracy"] == read("out/metrics.json")["test_accuracy"]

        (tmp_path / "elsewhere").mkdir()
        here = cli("report out alone").splitlines()
        monkeypatch.chdir(tmp_path / "elsewhere")
        assert sorted(cli("report --from-mlflow").splitlines()) == sorted(here)
        assert "has no finished result" in refusal("report --from-mlflow --experiment other")
        assert "match" in cli(f"rerun {trials[5].info.run_id}")


def test_records_wait_for_their_own_store(cli, refusal, monkeypatch):
    with socket.socket() as closed, monkeypatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        patch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{closed.getsockname()[1]}")
        cli(f"run {TINY} hydra.run.dir=out resume=true")
        assert "already done" in cli(f"run {TINY} hydra.run.dir=out resume=true")
    assert "records wait for http://127.0.0.1" in refusal("sync")
    assert not mlflow_runs("run")
    cli("sync --all")
    assert (artifacts(mlflow_runs("run")[0]) / "result.json").exists()


def test_a_dead_driver_yields_to_the_one_that_took_over():
    courier = Courier()
    dead = Entry("stillgraph", "x", {"kind": "study"}, {"driver": "1"}, status="RUNNING")
    courier.deliver(dead)
    courier.deliver(replace(dead, tags={"driver": "2"}))
    assert not courier.close_dead(dead)
    courier.deliver(replace(dead, status="FAILED"), late=True)
    assert [run.info.status for run in mlflow_runs("study")] == ["RUNNING"]


def test_a_record_that_mlflow_refuses_blocks_no_other():
    with Outbox("stillgraph") as outbox:
        outbox.post(Entry("stillgraph", "bad", {"kind": "bad"}, metrics={"?*": 1}))
        outbox.post(Entry("stillgraph", "good", {"kind": "good"}))
    assert len(mlflow_runs("good")) == len(list(Path(".stillgraph/refused").iterdir())) == 1


def test_a_moved_workspace_keeps_its_artifacts(cli, workspace, monkeypatch):
    cli(f"run {TINY}")
    moved = workspace.rename(workspace.with_name("moved here"))
    monkeypatch.chdir(moved)
    cli(f"run {TINY}")
    for run in mlflow_runs("run"):
        assert run.info.artifact_uri.startswith(moved.as_uri())
        assert read(open_store().download_artifacts(run.info.run_id, "result.json", str(moved)))
    assert not workspace.exists()


@pytest.mark.parametrize("leave", [Path.rename, shutil.copytree], ids=["moved", "copied"])
def test_registered_models_follow_their_workspace(cli, workspace, monkeypatch, leave):
    graph = random_graph(60)
    model = NodeClassifier(GraphESN(8)).fit(graph, [0, 1] * 30)
    model.save("model")
    with Outbox("stillgraph") as outbox:
        run = outbox.post(Entry("stillgraph", "fit", {"kind": "fit"}))
        open_store().log_artifacts(run, "model", "model")
        register(outbox, run, "risk")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{workspace}/mlflow.db")
    mlflow.register_model(model_uri(run), "risk")
    open_store().copy_model_version("models:/risk/2", "risk")

    moved = leave(workspace, workspace.with_name("moved here"))
    monkeypatch.chdir(moved)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{moved}/mlflow.db")
    cli("sync")
    shutil.rmtree(workspace, ignore_errors=True)
    for version in (1, 2, 3):
        served = mlflow.pyfunc.load_model(f"models:/risk/{version}").predict(graph)
        assert served.prediction.tolist() == model.predict(graph).tolist()


def test_a_database_that_moves_alone_keeps_its_artifacts_where_they_are(workspace, monkeypatch):
    with Outbox("stillgraph") as outbox:
        run = outbox.post(Entry("stillgraph", "fit", {"kind": "fit"}), {"model/MLmodel": ""})
    source = f"{open_store().get_run(run).info.artifact_uri}/model"
    open_store().create_registered_model("risk")
    open_store().create_model_version("risk", source, run)
    Path("apart").mkdir()
    shutil.copy("mlflow.db", "apart")
    monkeypatch.chdir("apart")
    client = open_store()
    location = client.get_experiment_by_name("stillgraph").artifact_location
    assert location == (workspace / "mlartifacts").as_uri()
    assert client.get_model_version_download_uri("risk", "1") == source


def test_rerun_repeats_each_kind_of_run(cli):
    cli(f"run {TINY} model.radius=30 n_seeds=2")
    cli(f"search {TINY} hydra.sweeper.n_trials=2")
    for kind in ("run", "study", "trial"):
        run = mlflow_runs(kind)[0]
        printed = cli(f"rerun {run.info.run_id}")
        assert all(f"{what}: the same" in printed for what in ("code", "versions", "data"))
        again = mlflow_runs("rerun")[-1].data
        assert again.tags["rerun_of"] == run.info.run_id
        assert again.metrics["val_by_split/2"] == run.data.metrics["val_by_split/2"]


def test_rerun_says_what_differs(cli, capsys, refusal, monkeypatch):
    cli(f"run {TINY} hydra.run.dir=results")
    run = mlflow_runs("run")[0]
    config, versions = artifacts(run) / "config.yaml", provenance.versions() | {"torch": "9.9"}
    config.write_text(config.read_text().replace("split_seed: 0", "split_seed: 1"))
    monkeypatch.setattr(provenance, "code_fingerprint", lambda: "edited")
    monkeypatch.setattr(provenance, "versions", lambda: versions)
    with pytest.raises(SystemExit, match="1"):
        cli(f"rerun {run.info.run_id}")
    printed, error = capsys.readouterr()
    for text in ("-> edited", "versions: differs: torch 2", "data: differs", "val_accuracy: 0."):
        assert text in printed
    assert "metrics differ" in error

    cli("report")
    config.unlink()
    for number, cause in {
        "f" * 32: "there is no run",
        "'; --": "there is no run",
        mlflow_runs("report")[0].info.run_id: "has no stored config",
        mlflow_runs("rerun")[0].info.run_id: "is itself a rerun",
        run.info.run_id: "artifacts are missing",
    }.items():
        assert cause in refusal("rerun", number)
