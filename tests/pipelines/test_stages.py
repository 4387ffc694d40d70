"""The steps that only the pipeline runs, and a temporary experiment's stores, without DVC."""

import importlib.util
import shutil
import threading
from pathlib import Path

import pytest
import yaml
from support import RELEASED, REPO, read

from stillgraph.cli import stage
from stillgraph.errors import StillgraphError
from stillgraph.experiments.sources import link_sources
from stillgraph.experiments.sqlite import sqlite_path
from stillgraph.experiments.study.storage import claimed
from stillgraph.experiments.tracking.delivery import Entry
from stillgraph.experiments.tracking.outbox import Outbox
from stillgraph.experiments.tracking.store import tracking_uri
from stillgraph.experiments.workspace import workspace as real_workspace


def own_config(name, text):
    path = Path("conf", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def linked(folder):
    return [link.resolve().name for link in sorted(Path("links", folder).iterdir())]


@pytest.fixture
def mine(user_module):
    user_module("def load(): ...", "loading")
    user_module("SIZE = 1", "helpers")
    user_module("import helpers\nclass Hops: ...")


@pytest.mark.parametrize(
    ("config", "overrides"),
    [
        ("encoder: mine.Hops", ""),
        ("module: mine.Hops", ""),
        ("budgets: {quick: {space: {encoder: 'choice(mine.Hops, mine.Hops)'}}}", ""),
        ("name: hops", "n_seeds=1 model.encoder=mine.Hops '+model.hops=choice(1, 2)'"),
    ],
)
def test_a_model_links_to_its_code_and_to_what_that_imports(mine, config, overrides):
    own_config("model/hops.yaml", config)
    link_sources(Path("links"), ["cora"], ["hops"], overrides)
    assert linked("model/hops") == ["hops.yaml", "helpers.py", "mine.py"]
    assert linked("dataset/cora") == ["cora.yaml"]


def test_links_follow_defaults_and_keep_datasets_and_models_apart(mine):
    own_config("model/base.yaml", "encoder: mine.Hops\nnote: ${model.name}")
    own_config("model/hops.yaml", "defaults: [base, _self_, override /readout@_global_.r: graph]")
    own_config("dataset/club.yaml", "loader: loading.load")
    link_sources(Path("links"), ["club"], ["hops", "gesn"], "")
    assert linked("model/hops") == ["hops.yaml", "base.yaml", "graph.yaml", "helpers.py", "mine.py"]
    assert linked("model/gesn") == ["gesn.yaml"]
    assert linked("dataset/club") == ["club.yaml", "loading.py"]


def test_every_packaged_model_and_dataset_can_be_listed():
    datasets, models = (
        [p.stem for p in (REPO / "conf" / g).iterdir()] for g in ("dataset", "model")
    )
    link_sources(Path("links"), datasets, models, "")
    assert all(linked(f"model/{model}")[0] == f"{model}.yaml" for model in models)


@pytest.mark.parametrize(
    ("config", "models", "overrides", "cause"),
    [
        ("", ["hop"], "", "there is no conf/model/hop.yaml"),
        ("encoder: absent.Hops", ["hops"], "", "cannot import encoder=absent.Hops"),
        ("encoder: [", ["hops"], "", "hops.yaml is not valid YAML"),
        ("", ["hops"], "a='b", "cannot read the overrides"),
    ],
)
def test_bad_params_are_explained(user_module, config, models, overrides, cause):
    own_config("model/hops.yaml", config)
    with pytest.raises(StillgraphError, match=cause):
        link_sources(Path("links"), [], models, overrides)


def test_the_overview_holds_the_scores_of_the_listed_studies_alone():
    for study in ("knn-wide", "knn-removed"):
        shutil.copytree(RELEASED / "search", f"out/test/{study}")
    lists = {"node": {"datasets": ["knn"], "models": ["wide"]}, "overrides": ""}
    Path("params.yaml").write_text(yaml.dump(lists | {"graph": {"datasets": [], "models": []}}))
    stage.main(["overview", "out"])
    score = read("out/test/knn-wide/result.json")["metrics"]["test_accuracy"]
    assert read("out/metrics/test.json") == {"knn-wide": {"test_accuracy": pytest.approx(score)}}
    assert Path("out/plots/main/studies.png").read_bytes().startswith(b"\x89PNG")


def test_the_lock_lists_every_output_that_a_blank_one_would():
    spec = importlib.util.spec_from_file_location("blank", REPO / "pipelines/blank_lock.py")
    spec.loader.exec_module(blank := importlib.util.module_from_spec(spec))
    stages = yaml.safe_load((REPO / "dvc.lock").read_text())["stages"]
    for name, paths in blank.outputs().items():
        assert {out["path"] for out in stages[name]["outs"]} == set(paths)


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
    with claimed("journal:///studies.log", "study-1"):
        assert (workspace / "studies.log").is_file()
    for root in (copy, workspace):  # a stage with a folder of its own
        (root / "inner").mkdir()
        monkeypatch.chdir(root / "inner")
        assert real_workspace() == workspace / "inner"


def test_a_copy_leaves_unsent_records_in_the_real_outbox(workspace, copy):
    Outbox("stillgraph").mark_open(Entry("stillgraph", "open", {"job": "1"}))
    assert len(list(workspace.glob(".stillgraph/outbox/*/if-killed.json"))) == 1
    assert [path.name for path in copy.iterdir()] == [".dvc"]


def test_queued_experiments_wait_for_a_study_that_they_share(copy):
    order = []

    def second():
        with claimed("journal:///studies.log", "study-1"):
            order.append("second")

    with claimed("journal:///studies.log", "study-1"):
        (thread := threading.Thread(target=second)).start()
        thread.join(0.2)
        order.append("first")
    thread.join()
    assert order == ["first", "second"]


def test_a_copy_downloads_into_the_real_workspace_once(workspace, mirror, copy, cli, monkeypatch):
    cli("fetch wisconsin")
    shutil.rmtree(copy / "data")
    monkeypatch.setenv("STILLGRAPH_MIRROR", str(workspace / "no-mirror"))
    assert "251 nodes" in cli("fetch wisconsin")
    assert (copy / "data/raw/wisconsin/out1_graph_edges.txt").is_file()
