"""What `fit` gives to MLflow, and what becomes of the model that it replaces."""

import shutil
from pathlib import Path

import pytest
from mlflow import MlflowClient
from servers import free_port, mlflow_server
from support import mlflow_runs, write_two_rings

from stillgraph import load

FIT = "fit --edges edges.csv --nodes nodes.csv --model gesn --budget 0.01"


@pytest.fixture(autouse=True)
def tables():
    write_two_rings("customer")


def test_a_replaced_model_is_kept_unless_the_local_store_has_it(cli):
    cli(FIT)
    assert "no other copy" not in cli(f"{FIT} --seed 1")
    assert not Path("replaced-models").exists()
    earlier = Path("model/evaluation.html").read_bytes(), load("model").evaluation_
    shutil.rmtree("mlartifacts")
    assert "had no other copy" in cli(f"{FIT} --seed 2")
    (kept,) = Path("replaced-models").iterdir()
    assert ((kept / "evaluation.html").read_bytes(), load(kept).evaluation_) == earlier
    assert load("model").evaluation_ != earlier[1]


@pytest.mark.slow
def test_a_server_gets_the_scores_and_the_page_and_the_model_only_on_request(
    cli, monkeypatch, tmp_path, empty_store
):
    port, sent = free_port(), tmp_path / "sent"
    database = shutil.copy(empty_store, tmp_path / "server.db")
    with mlflow_server(f"sqlite:///{database}", sent, port):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        printed = cli(FIT)
        assert ("--upload-model" in printed, "runs:/" in printed) == (True, False)
        (page,) = filter(Path.is_file, sent.rglob("*"))
        assert page.read_bytes() == Path("model/evaluation.html").read_bytes()
        assert b"customer" not in page.read_bytes() + Path(database).read_bytes()
        assert "test_accuracy" in mlflow_runs("fit")[0].data.metrics
        assert "runs:/" in cli(f"{FIT} --upload-model")
        run = mlflow_runs("fit")[1].info.run_id
        copy = MlflowClient().download_artifacts(run, "model", str(tmp_path))
        assert load(copy).classes_.tolist() == ["a", "b"]
