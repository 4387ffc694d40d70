import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import optuna
import pytest
import yaml
from servers import kill_tree
from support import REPO, artifacts, fresh_clone, mlflow_runs, read, shell

SMALL = "hydra.sweeper.n_trials=2 model.units=32 n_seeds=1"
HOPS = """
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin


class Hops(TransformerMixin, BaseEstimator):
    def __init__(self, power=1):
        self.power = power

    def fit(self, data, y=None):
        return self

    def transform(self, data):
        return np.asarray(data.x) ** self.power
"""
HOPS_CONFIG = "defaults: [custom, _self_]\nname: hops\nencoder: mine.Hops\n"


@pytest.fixture
def dvc(workspace, tmp_path):
    """Runs DVC in a fresh clone, and fails at any warning of DVC's."""
    fresh_clone(workspace)
    shutil.copy(REPO / "dvc.lock", workspace)
    commit(workspace)

    def run(*arguments, cwd=workspace):
        # The stages must find the clone's own code without help, and so its conf/.
        environment = {"PYTHONPATH": "", "DVC_SITE_CACHE_DIR": str(tmp_path)}
        output = shell(["sh", "-c", 'dvc "$@" 2>&1', "sh", *arguments], cwd, **environment)
        # No committed lock can list the outputs of a user's own study, and one test kills DVC.
        rest = re.sub(
            r"WARNING: (No file hash info found for .*-hops'|Process .* RWLock)", "", output
        )
        assert not re.search("WARNING|ERROR|failed to load", rest), output
        return output

    return run


def commit(clone):
    shell(["git", "add", "."], clone)
    shell(["git", "-c", "commit.gpgsign=false", "commit", "-m", "More"], clone)


def changed_stages(dvc, cwd):
    return set(json.loads(dvc("status", "--json", "dvc.yaml", cwd=cwd)))


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def stages_run(output):
    return [line.split("'")[1] for line in output.splitlines() if line.startswith("Running stage")]


def test_the_demo_learns_and_reruns_only_what_changed(dvc, workspace):
    demo = workspace / "pipelines/demo"
    edit(demo / "params.yaml", "hydra.sweeper.n_trials=6", SMALL)
    assert len(stages_run(dvc("repro", cwd=demo))) == 10
    rows = list(csv.DictReader((demo / "results/summary.csv").read_text().splitlines()))
    assert [row["dataset"] for row in rows] == ["digits_knn", "digits_pixels"]
    assert all(float(row["test_mean"]) > float(row["majority"]) + 50 for row in rows)
    assert changed_stages(dvc, demo) == set()

    edit(workspace / "conf/model/ugcn.yaml", "layers: 4", "layers: 2")
    assert changed_stages(dvc, demo) == {"sources", "search-graph@digits_pixels-ugcn"}


def test_the_papers_pipeline_ends_in_plots_and_its_commands_reproduce(dvc, workspace):
    pipeline = "pipelines/papers/dvc.yaml"
    stages = dvc("stage", "list", "--name-only", "--all").split()
    assert len([stage for stage in stages if stage.startswith(pipeline)]) == 9 * 8 + 3 + 4 + 1
    assert len([stage for stage in stages if stage.startswith("fetch")]) == 10
    params = yaml.safe_load((workspace / "pipelines/papers/params.yaml").read_text())
    for sweep, budget in product(params["sweeps"], ("standard", "paper")):
        assert (workspace / f"conf/experiment/{sweep}_{budget}.yaml").exists()

    params |= {"node_datasets": [], "graph_datasets": ["digits_pixels"], "sweeps": ["dd_widths"]}
    params["overrides"] = "dataset=digits_pixels dataset.n_splits=2 model.gain=1 model.units=4,8,16"
    (workspace / "pipelines/papers/params.yaml").write_text(yaml.safe_dump(params))
    assert len(stages_run(dvc("repro", pipeline))) == 3
    assert stages_run(dvc("repro", pipeline)) == []
    dvc("plots", "show")
    assert "digits_pixels_widths.png" in (workspace / "dvc_plots/index.html").read_text()

    table = (workspace / "results/papers/report/accuracy.csv").read_text()
    (row,) = csv.DictReader(table.splitlines())
    shell([*shlex.split(row["command"]), "hydra.sweeper.storage=null", "hydra.run.dir=again"])
    again = 100 * read("again/metrics.json")["test_accuracy"]
    assert again == pytest.approx(float(row["test_mean"]), abs=0.005)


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


def test_the_other_problems_have_stages_with_their_own_params(dvc, workspace):
    stages = dvc("stage", "list", "--name-only", cwd=workspace / "pipelines/problems").split()
    assert len([stage for stage in stages if stage.startswith("split")]) == 6
    assert "evaluate-graph@esol-ugcn" in stages


def test_a_temporary_experiment_keeps_its_runs_and_a_second_clone_shares_them(
    dvc, workspace, tmp_path
):
    dvc("metrics", "show")
    dvc("plots", "show")
    (workspace / "mine.py").write_text(HOPS)
    (workspace / "conf/model/hops.yaml").write_text(HOPS_CONFIG)
    dvc("remote", "add", "--default", "shared", tmp_path / "remote")
    commit(workspace)
    changes = ["node.datasets=[digits_knn]", "node.models=[hops]", "graph.datasets=[]"]
    changes += ["protocol=strict", "overrides='+model.power=1,2 n_seeds=1'"]
    dvc("exp", "run", "--temp", "--name", "small", *(f"-S{change}" for change in changes))

    assert not (workspace / "results").exists()
    (study,) = mlflow_runs("study")
    assert study.info.status == "FINISHED"
    assert (artifacts(study) / "predictions.csv").is_file()
    (stored,) = optuna.get_all_study_summaries("sqlite:///optuna.db")
    assert stored.n_trials == 2

    rows = list(csv.DictReader(dvc("exp", "show", "--csv", "--drop", ".*/").splitlines()))
    assert len(rows[-1]) < 20
    score = study.data.metrics["test_accuracy"]
    assert float(rows[-1]["digits_knn-hops.test_accuracy"]) == pytest.approx(score)

    dvc("exp", "apply", "small")
    dvc("plots", "show")
    page = (workspace / "dvc_plots/index.html").read_text()
    assert "studies.png" in page
    assert "digits_knn-hops.png" in page
    assert "<script" not in page
    dvc("push", "--run-cache")

    # The second clone gets the params but not the lock, so only the run cache can help it.
    other = tmp_path / "another place/clone"
    shell(["git", "clone", workspace, other])
    shutil.copy(workspace / "params.yaml", other)
    assert stages_run(dvc("repro", "--pull", cwd=other)) == ["sources", "fetch-node@digits_knn"]
    assert not (other / "optuna.db").exists()

    study = "digits_knn-hops"
    stages = [f"{step}-node@{study}" for step in ("search", "evaluate")]
    assert stages_run(dvc("repro", "--force", "--single-item", *stages, cwd=other)) == stages
    for file in (f"search/{study}/selection.json", f"test/{study}/predictions.csv"):
        first, second = ((clone / "results" / file).read_bytes() for clone in (workspace, other))
        assert first == second

    assert changed_stages(dvc, other) == {"summary"}  # the results have new timings
    edit(other / "mine.py", "** self.power", "* self.power")
    assert changed_stages(dvc, other) == {"sources", "summary", f"search-node@{study}"}
