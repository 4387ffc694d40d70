import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import scale
from support import TINY, mlflow_runs, read

from stillgraph import RandomGCN, load_dataset
from stillgraph.experiments import progress, provenance
from stillgraph.experiments.tracking.store import open_experiment

SWEEP = f"run -m {TINY} model.radius=1,2,3 hydra.sweep.dir=out"


def test_a_multirun_gives_its_size_and_time_left(cli):
    printed = cli(SWEEP)
    assert printed.startswith("3 jobs\n")
    assert len(re.findall(r"\[[12]/3\] done; about \d+ \w+ left\n", printed)) == 2
    assert printed.endswith("[3/3] done\n")
    assert read("out/2/result.json")["command"] == f"stillgraph run {TINY} model.radius=3"


@pytest.mark.slow
def test_resume_skips_only_whole_results_of_the_same_work(cli, monkeypatch):
    def skipped(more=""):
        return cli(f"{SWEEP} resume=true {more}").count("already done")

    assert [skipped(), skipped()] == [0, 3]
    assert len(mlflow_runs("run")) == 3
    Path("out/0/metrics.json").unlink()
    client, _ = open_experiment("stillgraph")
    client.update_run(read("out/1/result.json")["mlflow_run"], "RUNNING")
    assert skipped() == 1
    assert skipped("seed=1") == 0
    monkeypatch.setattr(provenance, "code_fingerprint", lambda: "edited")
    assert skipped("seed=1") == 0


def test_time_left_follows_the_widths(monkeypatch):
    clock = iter([0, 100, 110])
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(clock))
    left = progress.Progress([1000, 100, 550, 4000])
    assert left.finish([1000]) == "; about 14 min left"  # 10 + 55 + 800 seconds
    left.finish([100])
    assert left.seconds_left() == pytest.approx(55 + 800)


def test_time_left_leaves_out_work_that_is_done_once(monkeypatch):
    clock = iter([0, 100])
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(clock))
    assert progress.Progress([8] * 4).finish([8], once=90) == "; about 30 s left"


def test_the_scores_with_no_penalty_are_least_squares(cli):
    cli("run dataset=digits_pixels dataset.n_splits=1 model=ugcn model.units=4 hydra.run.dir=out")
    graphs, (path,) = load_dataset("digits_pixels"), Path("data/splits").rglob("*-1-*.json")
    features = scale(RandomGCN(4, random_state=0).fit_transform(graphs).astype(float))
    labels, (split,) = np.array([int(graph.y) for graph in graphs]), read(path)["splits"]
    model = LinearRegression().fit(features[split["train"]], np.eye(10)[labels[split["train"]]])
    hits = model.predict(features).argmax(axis=1) == labels
    for part, scores in read("out/result.json")["unpenalised"].items():
        assert scores == [[pytest.approx(hits[split[part]].mean())]]
