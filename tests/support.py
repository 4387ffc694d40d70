"""Small graphs, and helpers that several test modules use."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from hydra import compose, initialize_config_dir
from torch_geometric.data import Data

REPO = Path(__file__).resolve().parents[1]
RELEASED = REPO / "tests/released"  # files that version 0.1.0 wrote; never make them again
STILLGRAPH = [sys.executable, "-m", "stillgraph"]
# A dataset and a model on which a trial takes milliseconds.
TINY = "dataset=digits_knn dataset.n_splits=3 model.units=32 model.iterations=3"

AWKWARD = {
    "edgeless": [],
    "bipartite": [(0, 1), (1, 0), (1, 2), (2, 1)],
    "acyclic": [(0, 1), (1, 2), (0, 2), (2, 3)],
    "isolated nodes": [(0, 1), (1, 0)],
    "loops and repeats": [(0, 0), (0, 1), (0, 1), (1, 0)],
}


def graph_of(edges, nodes=6, features=3, seed=0):
    x = np.random.default_rng(seed).standard_normal((nodes, features), np.float32)
    return Data(torch.from_numpy(x), torch.tensor(edges, dtype=torch.long).reshape(-1, 2).T)


def random_graph(nodes=30, density=0.15, features=5, seed=0):
    edges = np.argwhere(np.random.default_rng(seed).random((nodes, nodes)) < density)
    return graph_of(edges, nodes, features, seed)


def dense_adjacency(data):
    """A[v, u] is the weight of the edge v -> u."""
    matrix = np.zeros((data.num_nodes, data.num_nodes))
    matrix[tuple(data.edge_index.numpy())] = 1 if data.edge_weight is None else data.edge_weight
    return matrix


def read(path):
    return json.loads(Path(path).read_text())


def shell(command, cwd=None, **environment):
    """Run a process that must succeed, with this Python's scripts first on the path."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | {"PATH": path} | environment,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def follow(cli, tutorial):
    """Run a tutorial's scripts and commands in this process."""
    page = (REPO / "docs/getting-started" / tutorial).read_text()
    blocks = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    steps = r"python - <<'END'\n(.*?)\nEND\n|stillgraph ([^\n]*)\n"
    assert not re.sub(steps, "", "".join(blocks), flags=re.DOTALL)
    for script, command in re.findall(steps, "".join(blocks), re.DOTALL):
        cli(command) if command else exec(script, {})
    return pd.read_csv("truth.csv")


def fresh_clone(target):
    """The working tree's sources as a git repository of their own, with no outputs."""
    for folder in ("conf", "docker", "src", "template"):
        shutil.copytree(
            REPO / folder, target / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    files = ["pyproject.toml", "README.md", "dvc.yaml", "params.yaml", "pipelines/stillgraph"]
    files += [".gitignore", "constraints.txt", "pipelines/papers/results"]
    for pipeline in ("demo", "problems", "papers", "beyond"):
        files += [f"pipelines/{pipeline}/{name}.yaml" for name in ("dvc", "params")]
    for project in (".", "pipelines/demo", "pipelines/problems", "pipelines/papers"):
        files += [f"{project}/{name}" for name in (".dvcignore", ".dvc/config", ".dvc/.gitignore")]
    for name in files:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPO / name, target / name, follow_symlinks=False)
    for step in ("init", "config user.name test", "config user.email test@example.org", "add ."):
        shell(["git", *step.split()], target)
    shell(["git", "-c", "commit.gpgsign=false", "commit", "-m", "Sources"], target)
    return target


def composed(name, *overrides):
    from stillgraph.experiments.launching.launch import register

    register()
    with initialize_config_dir(str(REPO / "conf")):
        return compose(name, list(overrides), return_hydra_config=True)


def mlflow_runs(kind, experiment="stillgraph"):
    from stillgraph.experiments.tracking.store import open_experiment

    client, number = open_experiment(experiment)
    return client.search_runs([number], f"tags.kind = '{kind}'", order_by=["start_time"])


def artifacts(run):
    return Path(run.info.artifact_uri.removeprefix("file://"))


def export(data, blank=0.4):
    """Write a node dataset as nodes.csv and edges.csv. Returns the blanked labels, by id."""
    ids = np.array([f"n{i}" for i in range(data.num_nodes)])
    truth = pd.Series([f"topic {label}" for label in data.y.tolist()], ids)
    hidden = np.random.default_rng(0).random(len(ids)) < blank
    nodes = pd.DataFrame(data.x.numpy(), pd.Index(ids, name="id")).add_prefix("f")
    pd.concat([nodes, truth.mask(hidden).rename("topic")], axis=1).to_csv(
        "nodes.csv", index_label="id", float_format="%g"
    )
    pd.DataFrame(ids[data.edge_index.T], columns=["source", "target"]).to_csv(
        "edges.csv", index=False
    )
    return truth[hidden]


def write_two_rings(prefix=""):
    """nodes.csv and edges.csv: two rings of 20 nodes, one for each class."""
    rows = [f"{prefix}{i},{i // 20 + i % 7 / 10},{'ab'[i // 20]}\n" for i in range(40)]
    Path("nodes.csv").write_text("id,size,label\n" + "".join(rows))
    rows = [f"{prefix}{i},{prefix}{i // 20 * 20 + (i + 1) % 20}\n" for i in range(40)]
    Path("edges.csv").write_text("source,target\n" + "".join(rows))


def one_hot(labels):
    return (labels[:, None] == np.unique(labels)).astype(np.float64)


def targets_of(data, problem):
    """Labels of any problem for digits, as nodes or as graphs. A fifth of the cells are gaps."""
    nodes = not isinstance(data, list)
    digit = data.y.numpy() if nodes else np.array([int(graph.y) for graph in data])
    if problem == "classification":
        return digit
    if problem == "multilabel":
        y = np.column_stack([digit % 2, digit > 4, digit == 0]).astype(np.float64)
    else:
        x = data.x.numpy() if nodes else np.array([graph.x.mean(dim=0) for graph in data])
        first, second = np.array_split(x.astype(np.float64), [x.shape[1] // 2], axis=1)
        y = np.column_stack([1e6 + 100 * first.sum(axis=1), -1e-3 * second.sum(axis=1)])
    y[np.random.default_rng(0).random(y.shape) < 0.2] = np.nan
    return y


def by_column(metric, truth, predicted):
    """A metric's mean over the columns, each without its gaps."""
    pairs = zip(np.transpose(truth), np.transpose(predicted), strict=True)
    return np.mean([metric(y[~np.isnan(y)], column[~np.isnan(y)]) for y, column in pairs])


def scramble_held_out_labels(monkeypatch):
    """From now on, `fit` finds the labels of its held-out rows shuffled."""
    from stillgraph.tuning import job

    fit_and_test = job.fit_and_test

    def scrambled(holdout, options):
        labels, test = holdout.whole.dataset.labels, holdout.split.test
        labels[test] = np.random.default_rng(0).permutation(labels[test])
        return fit_and_test(holdout, options)

    monkeypatch.setattr(job, "fit_and_test", scrambled)
