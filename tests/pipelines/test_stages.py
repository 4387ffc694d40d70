"""The steps that only the pipeline runs, and a temporary experiment's stores, without DVC."""

import shutil
from pathlib import Path

import pytest
import yaml
from support import RELEASED, REPO, read

from stillgraph.cli import run
from stillgraph.errors import StillgraphError
from stillgraph.experiments.sqlite import sqlite_path
from stillgraph.experiments.stages import listed_studies, listed_sweeps
from stillgraph.experiments.study.storage import open_storage
from stillgraph.experiments.tracking.delivery import Entry
from stillgraph.experiments.tracking.outbox import Outbox
from stillgraph.experiments.tracking.store import tracking_uri
from stillgraph.experiments.workspace import workspace as real_workspace


def test_the_summary_holds_the_scores_of_the_listed_studies_alone(copied_store, cli):
    for study in ("knn-wide", "knn-removed"):
        shutil.copytree(RELEASED / "search", f"out/test/{study}")
    lists = {"node": {"datasets": ["knn"], "models": ["wide"]}, "overrides": ""}
    Path("params.yaml").write_text(yaml.dump(lists | {"graph": {"datasets": [], "models": []}}))
    assert "The report on 1 result(s)" in cli("stage summary out")
    score = read("out/test/knn-wide/result.json")["metrics"]["test_accuracy"]
    assert read("out/metrics/test.json") == {"knn-wide": {"test_accuracy": pytest.approx(score)}}
    assert Path("out/plots/main/studies.png").read_bytes().startswith(b"\x89PNG")


def test_the_lists_name_each_studys_and_each_sweeps_folder():
    params = yaml.safe_load((REPO / "template/params.yaml").read_text())
    params |= {"designs": ["ideas.a"], "poolings": ["max"], "sweeps": ["own"]}
    (file := Path("params.yaml")).write_text(yaml.dump(params))
    nodes = [("digits_knn", name) for name in ("baseline", "gcn", "ideas.a")]
    assert listed_studies(file) == [*nodes, ("digits_pixels", "max")]
    swept = ["own_quick", "digits_knn-ideas.a-richness", "digits_pixels-max-widths"]
    assert listed_sweeps(file) == swept
    file.write_text(yaml.dump(params | {"designs": "ring"}))
    with pytest.raises(StillgraphError, match=r"designs in params\.yaml is no list"):
        listed_studies(file)


def test_a_sweep_leaves_out_what_is_meant_for_a_search(cli, monkeypatch):
    monkeypatch.setattr(run, "main", lambda arguments: print(*arguments))
    kept = "seed=1 model.units=4,8 hydra/launcher=parallel hydra.sweeper.max_batch_size=2"
    others = (
        "hydra.sweeper.n_trials=2 ++model.units=8 search.prune=false hydra/sweeper/sampler=grid"
    )
    assert cli(f"stage sweep {others} {kept}") == f"-m {kept}\n"


@pytest.fixture
def copy(workspace, monkeypatch):
    """The folder and the environment that DVC gives a queued experiment's stages."""
    folder = workspace / ".dvc/tmp/exps/tmp123"
    (folder / ".dvc").mkdir(parents=True)
    monkeypatch.setenv("DVC_ROOT", str(workspace))
    monkeypatch.chdir(folder)
    return folder


def test_only_a_temporary_copy_uses_another_folders_stores(workspace, copy, monkeypatch):
    assert sqlite_path(tracking_uri()) == workspace / "mlflow.db"
    assert sqlite_path("sqlite:////elsewhere/runs.db") == Path("/elsewhere/runs.db")
    with open_storage("journal:///studies.log"):
        assert (workspace / "studies.log").is_file()
    for root in (copy, workspace):  # a stage with a folder of its own
        (root / "inner").mkdir()
        monkeypatch.chdir(root / "inner")
        assert real_workspace() == workspace / "inner"


def test_a_copy_leaves_unsent_records_in_the_real_outbox(workspace, copy):
    Outbox("stillgraph").mark_open(Entry("stillgraph", "open", {"job": "1"}))
    assert len(list(workspace.glob(".stillgraph/outbox/*/if-killed.json"))) == 1
    assert [path.name for path in copy.iterdir()] == [".dvc"]


def test_a_copy_downloads_into_the_real_workspace_once(workspace, mirror, copy, cli, monkeypatch):
    cli("fetch wisconsin")
    shutil.rmtree(copy / "data")
    monkeypatch.setenv("STILLGRAPH_MIRROR", str(workspace / "no-mirror"))
    assert "251 nodes" in cli("fetch wisconsin")
    assert (copy / "data/raw/wisconsin/out1_graph_edges.txt").is_file()
