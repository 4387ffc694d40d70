"""How the files in 7ba1464/ were recorded. It runs only with that commit's code:

    PYTHONPATH=<a checkout of 7ba1464>/src python record.py <an empty folder>

Never record the stored formats again. Only the seeded runs of `auto` may be recorded anew, when
that model is changed on purpose.
"""

import json
import os
import pickle
import shutil
import socket
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from stillgraph import GraphClassifier, GraphESN, NodeClassifier, RandomGCN, load, read_graph
from stillgraph.cli import main
from stillgraph.encoders import Mixture

TINY = "dataset=digits_knn dataset.n_splits=2 model.units=32 model.iterations=3"
AUTO = "model=auto model.units=16 model.search_rows=200 model.stable=true"
SEEDED = [
    "run dataset=digits_knn model.units=64 n_seeds=2",
    "run dataset=digits_knn model.units=1200 model.iterations=3 model.reservoir=ring",
    "run dataset=digits_knn model=gcn_rw model.units=32 model.ensemble=2",
    "run dataset=digits_pixels model=ugcn model.units=16",
    "run dataset=digits_pixels model=fdgnn model.units=8",
    "run dataset=digits_pixels model=mrgnn model.units=8",
    f"run dataset=digits_knn {AUTO}",
    f"run dataset=digits_knn {AUTO} model.landmarks=300",
    f"run dataset=digits_pixels {AUTO}",
    "search dataset=digits_knn model.units=32 model.iterations=3 hydra.sweeper.n_trials=4",
]
NODE_VIEWS = "own near far out_1 out_2 in_1 in_2 degrees stable"
GRAPH_VIEWS = "sums standard_sums means set subtrees_1 unit_subtrees_3 gcn_1 gcn_6 reservoir"


def write_tables():
    """120 nodes in three classes, as one graph and as 30 graphs, and the first with more edges."""
    rng, kinds = np.random.default_rng(0), np.arange(120) % 3
    names = np.array(["ash", "elm", "oak"])
    nodes = pd.DataFrame({"id": [f"n{i}" for i in range(120)]})
    nodes["size"] = (kinds + rng.normal(0, 0.5, 120)).round(2)
    nodes["soil"] = np.array(["clay", "loam", "sand"])[(kinds + (rng.random(120) < 0.3)) % 3]
    nodes.assign(label=np.where(np.arange(120) < 90, names[kinds], "")).to_csv("nodes.csv", index=0)
    sources = rng.integers(120, size=400)
    pairs = np.column_stack([sources, (sources + 3 * rng.integers(1, 40, 400)) % 120])
    edges = pd.DataFrame(nodes.id.to_numpy()[np.unique(pairs, axis=0)], columns=["from", "to"])
    edges.drop(edges.index[::40]).to_csv("edges.csv", index=False)
    edges.to_csv("more_edges.csv", index=False)
    nodes.assign(graph=np.arange(120) % 30).to_csv("members.csv", index=False)
    chains = [(f"n{i}", f"n{i + 30}") for i in range(90) if i % 7]
    pd.DataFrame(chains, columns=["from", "to"]).to_csv("bonds.csv", index=False)
    pd.DataFrame({"graph": range(30), "label": names[kinds[:30]]}).to_csv("graphs.csv", index=0)


def mixture(views, **options):
    return Mixture(8, weights={f"{view}/gaussian": 1 for view in views.split()}, **options)


def record_models():
    nodes = read_graph("edges.csv", "nodes.csv")
    graphs = read_graph("bonds.csv", "members.csv", graphs="graphs.csv")
    encoders = {
        "node_gesn": GraphESN(16, random_state=0),
        "node_auto": mixture(NODE_VIEWS, stable=True, prior_shift=0.3, random_state=0),
        "node_chaotic": mixture("own saturated chaotic", random_state=0),
        "graph_ugcn": RandomGCN(4, random_state=0),
        "graph_auto": mixture(GRAPH_VIEWS, task="graph", random_state=0),
    }
    models = {}
    for name, encoder in encoders.items():
        kind, data = (NodeClassifier, nodes) if "node" in name else (GraphClassifier, graphs)
        weights = {"oak": 2.0} if "gesn" in name else None
        models[name] = kind(encoder, class_weight=weights).fit(data)
        models[name].save(name)
    Path("models.pickle").write_bytes(pickle.dumps(models))
    fit = "fit --edges edges.csv --nodes nodes.csv --inductive --budget 0.1"
    main(f"{fit} --out node_fit".split())
    main(
        [
            "predict",
            "node_fit",
            "--edges",
            "edges.csv",
            "--nodes",
            "nodes.csv",
            "--out",
            "predictions.csv",
        ]
    )
    expected = {}
    for name in [*models, "node_fit"]:
        model = load(name)
        changed = read_graph("more_edges.csv", "nodes.csv", like=model) if "node" in name else None
        expected[name] = {"fitted": model.decision_function(nodes if changed else graphs)}
        if changed:
            expected[name]["changed"] = model.decision_function(changed)
    return {name: {k: v.round(6).tolist() for k, v in e.items()} for name, e in expected.items()}


def record_experiments():
    main(["fetch", "digits_knn"])
    main(f"run {TINY} hydra.run.dir=results/run".split())
    main(f"run -m {TINY} model.radius=0.5 hydra.sweep.dir=results/multirun".split())
    main(f"search {TINY} model.radius=0.3,0.6,0.9 hydra.sweeper.n_trials=3".split() + out("gesn"))
    main(f"search dataset=digits_knn dataset.n_splits=2 {AUTO} n_seeds=1".split() + out("auto"))
    with socket.socket() as closed:  # a server that is away leaves the run in the outbox
        closed.bind(("127.0.0.1", 0))
        os.environ["MLFLOW_TRACKING_URI"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        main(f"run {TINY} seed=1 hydra.run.dir=unsent".split())
    del os.environ["MLFLOW_TRACKING_URI"]


def out(name):
    return [f"hydra.sweep.dir=results/{name}"]


def record_seeded():
    found = {}
    for line in SEEDED:
        main([*line.split(), "dataset.n_splits=2", "hydra.run.dir=out"])
        found[line] = json.loads(Path("out/result.json").read_text())["accuracy"]
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    target = Path(__file__).resolve().with_name("7ba1464")
    target.mkdir()
    os.chdir(sys.argv[1])
    write_tables()
    Path("scores.json").write_text(json.dumps(record_models()))
    record_experiments()
    shutil.make_archive(str(target / "workspace"), "xztar", owner="root", group="root")
    lines = [f" {json.dumps(line)}: {json.dumps(v)}" for line, v in record_seeded().items()]
    (target / "seeded.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
