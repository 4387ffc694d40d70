import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from itertools import product
from pathlib import Path

import optuna
import pytest
import yaml
from servers import kill_tree
from support import REPO, artifacts, fresh_clone, mlflow_runs, read, shell

pytestmark = pytest.mark.slow

SMALL = "hydra.sweeper.n_trials=2 model.units=32 n_seeds=1 dataset.n_splits=2"
HOPS = """
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin


class Hops(TransformerMixin, BaseEstimator):
    def __init__(self, units=1):
        self.units = units

    def fit(self, data, y=None):
        return self

    def transform(self, data):
        return np.asarray(data.x)[:, :]
"""
HOPS_CONFIG = "defaults: [custom, _self_]\nname: hops\nencoder: mine.Hops\n"
BLINDED = """
_transform, _fit_transform = GraphESN.transform, GraphESN.fit_transform
GraphESN.transform = lambda *given: _transform(*given) * (np.arange(32) < 1)
GraphESN.fit_transform = lambda *given: _fit_transform(*given) * (np.arange(32) < 1)
"""
FETCH = "fetch-node@digits_knn"
STEPS = ("search", "evaluate")


@pytest.fixture
def dvc(workspace, tmp_path):
    """Runs DVC in a fresh clone, and fails at any warning of DVC's but two."""
    fresh_clone(workspace)

    def run(*arguments, cwd=workspace):
        # The stages must find the clone's own code without help, and so its conf/.
        environment = {"PYTHONPATH": REPO / "tests/startup", "DVC_SITE_CACHE_DIR": tmp_path}
        output = shell(["sh", "-c", 'dvc "$@" 2>&1', "sh", *arguments], cwd, **environment)
        # `exp run` names each output that has not been made yet, and one test kills DVC.
        rest = re.sub(r"WARNING: (No file hash info found|Process .* RWLock)", "", output)
        assert not re.search("WARNING|ERROR|failed to load", rest), output
        return output

    return run


def commit(clone):
    shell(["git", "add", "."], clone)
    shell(["git", "-c", "commit.gpgsign=false", "commit", "-m", "More"], clone)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def stages_run(output):
    """All but `fingerprints`, which must have run first."""
    lines = output.splitlines()
    first, *rest = [line.split("'")[1] for line in lines if line.startswith("Running stage")]
    assert first.endswith("fingerprints")
    return rest


def test_the_manual_leads_from_an_empty_folder_to_a_paper(tmp_path):
    page = (REPO / "docs/pipeline/your-paper.md").read_text().partition("## A whole model")[0]
    start, run = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    added = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", page, re.DOTALL))
    project = Path(shell(["sh", "-ec", f"{start}pwd"]).splitlines()[-1])
    with (project / "ideas.py").open("a") as file:
        file.write(added["ideas.py"])
    params = yaml.safe_load((project / "params.yaml").read_text())
    params |= yaml.safe_load(added["params.yaml"])
    params |= {key: params[key][-1:] for key in ("designs", "poolings")} | {"overrides": SMALL}
    params["node"]["models"] = []
    (project / "params.yaml").write_text(yaml.safe_dump(params))
    edit(project / "conf/experiment/richness.yaml", "0.5,5,50", "0.5,5")
    edit(project / "conf/experiment/richness.yaml", "256,64,16", "16,8,4")
    edit(project / "conf/experiment/widths.yaml", "512,256,180,135,100,64,32,16,8", "16,8,4")
    for key, value in (("name", "test"), ("email", "test@example.org")):
        shell(["git", "config", f"user.{key}", value], project)
    shell(["git", "config", "commit.gpgsign", "false"], project)

    printed = shell(["sh", "-ec", run], project, DVC_SITE_CACHE_DIR=str(tmp_path))
    assert len(stages_run(printed)) == 9
    named = re.findall(r"`((?:tables|figures)/\S+)`", page)
    assert len(named) > 4
    for pattern in named:
        assert list(project.glob(f"results/{pattern.replace('DATASET', 'digits_*')}")), pattern
    assert re.search(r"Signed\W+shuffle", (project / "results" / named[0]).read_text())
    rows = list(csv.DictReader((project / "results/accuracy.csv").read_text().splitlines()))
    rows = [row for row in rows if row["budget"]]
    assert [row["dataset"] for row in rows] == ["digits_knn", "digits_pixels"]
    assert all(float(row["test_mean"]) > float(row["majority"]) + 50 for row in rows)
    # `split` followed the overrides, so no study or sweep had a reason to add to its output.
    (stored,) = (project / "data/splits/digits_pixels").iterdir()
    assert stored.name == "stratified-2-seed0.json"

    study = project / "results/test/digits_knn-ideas.signed_shuffle"
    git, head = read(study / "result.json")["git"], shell(["git", "rev-parse", "HEAD"], project)
    assert (git["project_commit"], git["project_dirty"]) == (head.strip(), "false")
    assert (study / "source/ideas.py").read_text() == (project / "ideas.py").read_text()
    elsewhere = ["hydra.sweeper.storage=null", "hydra.run.dir=again"]
    shell([*shlex.split(rows[0]["command"]), *elsewhere], project)
    again = 100 * read(project / "again/metrics.json")["test_accuracy"]
    assert again == pytest.approx(float(rows[0]["test_mean"]), abs=0.005)


def test_the_papers_pipeline_ends_in_plots_in_its_own_folder(dvc, workspace):
    papers = workspace / "pipelines/papers"
    stages = dvc("stage", "list", "--name-only", cwd=papers).split()
    kinds = Counter(re.split("[-@]", stage)[0] for stage in stages)
    assert (kinds["fetch"], kinds["design"], kinds["evaluate"], kinds["sweep"]) == (12, 63, 12, 4)
    params = yaml.safe_load((papers / "params.yaml").read_text())
    for sweep, budget in product(params["sweeps"], ("standard", "paper")):
        assert (workspace / f"conf/experiment/{sweep}_{budget}.yaml").exists()

    text = re.sub(r"(&nodes|&graphs)\s+\[.*\]", r"\1 []", (papers / "params.yaml").read_text())
    (papers / "params.yaml").write_text(re.sub(r"\nsweeps: .*", "\nsweeps: [dd_widths]", text))
    small = "dataset=digits_pixels dataset.n_splits=2 model.gain=1 model.units=4,8,16"
    edit(papers / "params.yaml", 'overrides: ""', f"overrides: {small}")
    (workspace / "results/papers").mkdir(parents=True)  # as `make papers` does
    assert stages_run(dvc("repro", cwd=papers)) == ["sweep@dd_widths", "summary"]
    assert stages_run(dvc("repro", cwd=papers)) == []
    assert (workspace / "results/papers/report.html").is_file()
    dvc("plots", "show", cwd=papers)
    assert "digits_pixels_widths.png" in (papers / "dvc_plots/index.html").read_text()


def test_a_killed_pipeline_of_auto_resumes(dvc, workspace, tmp_path):
    pipeline, file = "pipelines/beyond/dvc.yaml", workspace / "pipelines/beyond/params.yaml"
    params = yaml.safe_load(file.read_text())
    params |= {"node_datasets": ["digits_knn"], "graph_datasets": [], "node_systems": ["gcn_rw"]}
    params |= {"profiles": {}, "node_ablation": {"parts": "mixing", "splits": {"digits_knn": 1}}}
    params["graph_ablation"]["splits"] = {}
    file.write_text(yaml.safe_dump(params | {"overrides": "dataset.n_splits=1 model.units=16"}))
    settings = {"DVC_SITE_CACHE_DIR": str(tmp_path)}
    settings["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["dvc", "repro", f"{pipeline}:system-node"]
    with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE) as process:
        assert any(line.startswith(b"[2/6]") for line in process.stdout)
        kill_tree(process)
    assert re.search(r"gcn_rw-\w+: 6 trials, [2-6] already done", dvc("repro", pipeline))
    assert {run.info.status for run in mlflow_runs("study")} == {"FINISHED"}
    assert "without each part" in (workspace / "results/beyond/report/report.html").read_text()


def test_the_demo_and_the_other_problems_have_stages_with_their_own_params(dvc, workspace):
    stages = dvc("stage", "list", "--name-only", cwd=workspace / "pipelines/problems").split()
    assert len([stage for stage in stages if stage.startswith("split")]) == 8
    assert "evaluate-series@los_loop-dyngesn" in stages
    assert "evaluate-graph@esol-ugcn" in stages
    stages = dvc("stage", "list", "--name-only", cwd=workspace / "pipelines/demo").split()
    assert "evaluate-graph@digits_pixels-ugcn" in stages


def test_experiments_and_other_clones_rerun_exactly_what_changed(dvc, workspace, tmp_path):
    """One long story, since each step needs the results of those before it."""
    (workspace / "mine.py").write_text(HOPS)
    (workspace / "conf/model/hops.yaml").write_text(HOPS_CONFIG)
    dvc("remote", "add", "--default", "shared", tmp_path / "remote")
    params = yaml.safe_load((workspace / "params.yaml").read_text())
    params["node"] = {"datasets": ["digits_knn"], "models": ["hops", "gesn"]}
    params["graph"]["datasets"] = []
    params["overrides"] = "hydra.sweeper.n_trials=1 ++model.units=32 dataset.n_splits=2 n_seeds=1"
    (workspace / "params.yaml").write_text(yaml.safe_dump(params))
    commit(workspace)

    a_temporary_experiment_keeps_its_runs(dvc, workspace)
    # `fetch` keeps its downloads from run to run, and so DVC's run cache does not hold it.
    assert stages_run(dvc("exp", "run", "-S", "seed=1")) == [FETCH]
    dvc("plots", "show")
    page = (workspace / "dvc_plots/index.html").read_text()
    assert "studies.png" in page
    assert "digits_knn-gesn.png" in page
    assert "<script" not in page
    commit(workspace)
    dvc("push", "--run-cache")

    other = tmp_path / "another place/unlocked"
    shell(["git", "clone", workspace, other])
    (other / "dvc.lock").unlink()
    assert stages_run(dvc("repro", "--pull", cwd=other)) == [FETCH]
    assert not (other / "optuna.db").exists()

    other = tmp_path / "another place/locked"
    shell(["git", "clone", workspace, other])
    a_clone_reruns_only_what_an_edit_affects(dvc, workspace, other)
    the_queue_runs_the_edited_code(dvc, workspace)


def a_temporary_experiment_keeps_its_runs(dvc, workspace):
    dvc("exp", "run", "--temp", "--name", "small", "-S", "seed=1")
    assert not (workspace / "results").exists()
    studies = mlflow_runs("study")
    assert [study.info.status for study in studies] == ["FINISHED"] * 2
    assert all((artifacts(study) / "predictions.csv").is_file() for study in studies)
    assert len(optuna.get_all_study_names("sqlite:///optuna.db")) == 2

    *_, row = csv.DictReader(dvc("exp", "show", "--csv", "--drop", ".*/").splitlines())
    assert len(row) < 28
    assert {"overrides", "protocol", "node.models"} <= row.keys()
    shown = [float(row[f"digits_knn-{model}.test_accuracy"]) for model in ("hops", "gesn")]
    recorded = [study.data.metrics["test_accuracy"] for study in studies]
    assert sorted(shown) == pytest.approx(sorted(recorded))


def a_clone_reruns_only_what_an_edit_affects(dvc, workspace, other):
    def score(clone, model):
        return read(clone / f"results/test/digits_knn-{model}/metrics.json")["test_accuracy"]

    def rerun(*targets):
        return stages_run(dvc("repro", "--pull", *targets, cwd=other))

    for unrelated in ("models/links/ranker.py", "encoders/gcn.py"):
        edit(other / "src/stillgraph" / unrelated, "\nimport ", "\n# A comment.\nimport ")
    assert rerun() == []
    assert score(other, "hops") == score(workspace, "hops") > 0.8

    shutil.rmtree(other / "results")  # as in a clone that has pulled nothing yet
    edit(other / "mine.py", "[:, :]", "[:, :4]")
    assert rerun("evaluate-node") == [f"{step}-node@digits_knn-hops" for step in STEPS]
    assert score(other, "hops") < 0.6

    with (other / "src/stillgraph/encoders/esn.py").open("a") as file:
        file.write(BLINDED)
    assert rerun("evaluate-node") == [f"{step}-node@digits_knn-gesn" for step in STEPS]
    assert score(other, "gesn") < score(workspace, "gesn") - 0.2

    (newer := other / "src/numba-99.0.dist-info").mkdir()  # src/ is first on the stages' path
    (newer / "METADATA").write_text("Metadata-Version: 2.1\nName: numba\nVersion: 99.0\n")
    assert rerun("search-node@digits_knn-hops") == ["search-node@digits_knn-hops"]
    assert len(optuna.get_all_study_names(f"sqlite:///{other}/optuna.db")) == 3


def the_queue_runs_the_edited_code(dvc, workspace):
    edit(workspace / "mine.py", "[:, :]", "[:, :4]")
    dvc("exp", "run", "--queue", "search-node")
    try:
        assert stages_run(dvc("exp", "run", "--run-all")) == ["search-node@digits_knn-hops"]
    finally:
        dvc("queue", "stop", "--kill")
    assert len(optuna.get_all_study_names("sqlite:///optuna.db")) == 3
