import csv
import json
import os
import re
import shlex
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest
import yaml
from servers import kill_tree
from support import fresh_clone, mlflow_runs, read, shell

SMALL = "hydra.sweeper.n_trials=2 model.units=32 n_seeds=1"


@pytest.fixture
def dvc(workspace, tmp_path):
    fresh_clone(workspace)

    def run(*arguments, cwd=workspace):
        # PYTHONPATH makes the stages run the clone's code, and so read the clone's conf/.
        environment = {"PYTHONPATH": str(workspace / "src"), "DVC_SITE_CACHE_DIR": str(tmp_path)}
        return shell(["dvc", *arguments], cwd, **environment)

    return run


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def stages_run(output):
    return [line.split("'")[1] for line in output.splitlines() if line.startswith("Running stage")]


def test_the_demo_learns_and_reruns_only_what_changed(dvc, workspace):
    demo = workspace / "pipelines/demo"
    edit(demo / "params.yaml", "hydra.sweeper.n_trials=6", SMALL)
    assert len(stages_run(dvc("repro", cwd=demo))) == 9
    rows = list(csv.DictReader((demo / "results/summary.csv").read_text().splitlines()))
    assert [row["dataset"] for row in rows] == ["digits_knn", "digits_pixels"]
    assert all(float(row["test_mean"]) > float(row["majority"]) + 50 for row in rows)
    assert stages_run(dvc("repro", cwd=demo)) == []

    edit(workspace / "conf/model/ugcn.yaml", "layers: 4", "layers: 2")
    assert stages_run(dvc("repro", cwd=demo)) == [
        "search-graph@digits_pixels-ugcn",
        "evaluate-graph@digits_pixels-ugcn",
        "summary",
    ]


def test_the_papers_pipeline_ends_in_plots_and_its_commands_reproduce(dvc, workspace):
    pipeline = "pipelines/papers/dvc.yaml"
    assert len(dvc("stage", "list", "--name-only", pipeline).split()) == 9 * 8 + 3 + 4 + 1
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
    settings = {"PYTHONPATH": str(workspace / "src"), "DVC_SITE_CACHE_DIR": str(tmp_path)}
    settings["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["dvc", "repro", f"{pipeline}:system-node"]
    with subprocess.Popen(command, env=os.environ | settings, stdout=subprocess.PIPE) as process:
        assert any(line.startswith(b"[2/6]") for line in process.stdout)
        kill_tree(process)
    assert re.search(r"gcn_rw-\w+: 6 trials, [2-6] already done", dvc("repro", pipeline))
    assert {run.info.status for run in mlflow_runs("study")} == {"FINISHED"}
    assert "without each part" in (workspace / "results/beyond/report/report.html").read_text()


def test_the_other_problems_have_stages_whose_metrics_dvc_shows(dvc, workspace, mirror):
    folder = workspace / "pipelines/problems"
    stages = dvc("stage", "list", "--name-only", cwd=folder).split()
    assert len([stage for stage in stages if stage.startswith("split")]) == 6
    edit(folder / "params.yaml", "n_seeds=1", SMALL)
    edit(folder / "params.yaml", "metric: default", "metric: mae")
    dvc("repro", "evaluate-graph@esol-ugcn", cwd=folder)
    shown = json.loads(
        dvc("metrics", "show", "--json", "results/test/esol-ugcn/metrics.json", cwd=folder)
    )
    (metrics,) = shown[""]["data"].values()
    assert metrics["data"]["test_mae"] == metrics["data"]["test_score"] < 1


def test_the_main_pipeline_lists_ten_datasets_and_runs_experiments(dvc, workspace):
    stages = dvc("stage", "list", "--name-only").split()
    assert len([stage for stage in stages if stage.startswith("fetch")]) == 10

    changes = ["node.datasets=[digits_knn]", "node.models=[baseline]", "graph.datasets=[]"]
    changes += ["splits=stratified", "protocol=strict", f"overrides='{SMALL}'"]
    dvc("exp", "run", "--name", "small", *(f"-S{change}" for change in changes))
    assert "strict" in (workspace / "results/summary.md").read_text()
    (metrics,) = json.loads(dvc("metrics", "show", "--json"))[""]["data"].values()
    assert metrics["data"]["test_accuracy"] > 0.6
    assert f"{metrics['data']['test_accuracy']:.4f}"[:5] in dvc("exp", "show", "--csv")
