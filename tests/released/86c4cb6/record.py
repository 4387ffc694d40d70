"""How the files beside this one were recorded. It was run once, with the code of 86c4cb6:

    PYTHONPATH=<that checkout>/src:<this one>/tests python record.py <an empty folder>

Never record the stored formats again. A seeded run may be recorded anew only when its model is
changed on purpose.
"""

import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
import tarfile
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from released import cases_86c4cb6 as cases

import stillgraph as sg
from stillgraph.cli import main
from stillgraph.encoders import Mixture
from stillgraph.estimators import planning

HERE = Path(__file__).resolve().parent
ENCODER = """\
import torch
from torch_geometric.utils import scatter

from stillgraph import Encoder


class Hops(Encoder):
    def __init__(self, hops=2):
        self.hops = hops

    def fit(self, data, y=None):
        self.mean_ = data.x.mean(dim=0).numpy()
        return self

    def transform(self, data):
        (source, target), parts = data.edge_index, [data.x - torch.tensor(self.mean_)]
        for _ in range(self.hops):
            parts.append(scatter(parts[-1][source], target, 0, data.num_nodes, "mean"))
        return torch.cat(parts, dim=1)
"""


def run(line):
    with patch.object(planning, "HOPS_FROM", cases.HOPS_FROM if "fit_hops" in line else 50_000):
        main(line.split())


def write_tables():
    """240 nodes with numbers, a category and text, as one graph and as 60 graphs."""
    rng, n = np.random.default_rng(0), 240
    kinds, names = np.arange(n) % 3, np.array(["ash", "elm", "oak"])
    nodes = pd.DataFrame({"id": [f"n{i}" for i in range(n)]})
    nodes["height"] = (kinds + rng.normal(0, 0.9, n)).round(2)
    nodes["age"] = rng.lognormal(0, 1.5, n).round(2)
    nodes["soil"] = np.array(["clay", "loam", "sand"])[(kinds + (rng.random(n) < 0.5)) % 3]
    words = np.array(
        ["bark", "bud", "leaf", "moss", "nest", "root", "sap", "seed", "shade", "twig"]
    )
    notes = [" ".join(words[(rng.integers(8, size=5) + kind) % 10]) for kind in kinds]
    risky = (nodes.height > 0.8) ^ (nodes.age > 3)
    tags = [
        ";".join([names[kind], *["old"] * int(old)]) for kind, old in zip(kinds, risky, strict=True)
    ]
    labels = {
        "kind": names[kinds],
        "risk": np.where(risky, "yes", "no"),
        "price": (kinds + np.sin(2 * nodes.height) + rng.normal(0, 0.2, n)).round(2),
        "tags": tags,
    }
    for name, values in labels.items():
        table = nodes.assign(note=notes) if name in ("kind", "tags") else nodes
        label = pd.Series(values).where(np.arange(n) < 200)
        table.assign(label=label).to_csv(f"{name}.csv", index=False)
    nodes.to_csv("links.csv", index=False)
    nodes.assign(day=np.arange(n) // 4, label=labels["kind"]).to_csv("dated.csv", index=False)

    sources = rng.integers(n, size=900)
    steps = 3 * rng.integers(1, 10, 900) + (rng.random(900) < 0.35)
    pairs = np.unique(np.column_stack([sources, (sources + steps) % n]), axis=0)
    edges = pd.DataFrame(nodes.id.to_numpy()[pairs], columns=["source", "target"])
    edges["amount"] = (kinds[pairs[:, 0]] + rng.normal(0, 3, len(pairs))).round(1)
    edges["channel"] = rng.choice(["air", "soil"], len(pairs))
    for name, table in {"edges": edges, "dated_edges": edges.assign(day=pairs.max(1) // 4)}.items():
        table.drop(table.index[::80]).to_csv(f"{name}.csv", index=False)
        table.to_csv(f"more_{name}.csv", index=False)

    nodes.assign(graph=np.arange(n) % 60).to_csv("members.csv", index=False)
    bonds = [(f"n{i}", f"n{i + 60}", ["single", "double"][i % 4 == 0]) for i in range(180) if i % 7]
    pd.DataFrame(bonds, columns=["source", "target", "bond"]).to_csv("bonds.csv", index=False)
    for name in ("kind", "price", "tags"):
        graphs = pd.DataFrame({"graph": range(60), "label": labels[name][:60]})
        graphs.to_csv(f"graph_{name}.csv", index=False)
    Path("mine.py").write_text(ENCODER)


def mixture(views, **options):
    weights = {f"{view}/gaussian": 1 for view in views.split()}
    return Mixture(8, weights=weights, landmarks=40, random_state=0, **options)


def estimators():
    from mine import Hops

    def esn(**options):
        return sg.GraphESN(16, random_state=0, **options)

    def stacked(kind, **blend):
        return kind(mixture("own near position", blend=blend, rounds=2), penalties=1)

    gcn = sg.RandomGCN(4, random_state=0)
    views = "sums means set subtrees_1 unit_subtrees_3 gcn_1 reservoir"
    return {
        "gesn": ("kind", sg.NodeClassifier(esn())),
        "threshold": ("risk", sg.NodeClassifier(esn(), class_weight={"no": 2.0}, threshold="f1")),
        "regression": ("price", sg.NodeRegressor(esn())),
        "multilabel": ("tags", sg.NodeClassifier(esn())),
        "chaotic": ("kind", sg.NodeClassifier(esn(radius=50))),
        "gcn_rw": ("kind", sg.NodeClassifier(sg.GCNRW(8, random_state=0))),
        "stacked": ("risk", stacked(sg.NodeClassifier, trees=0.4, own_trees=0.2, propagation=0.2)),
        "stacked_price": ("price", stacked(sg.NodeRegressor, trees=0.5, propagation=0.25)),
        "self_training": ("kind", stacked(sg.NodeClassifier, self_training=0.5)),
        "user": ("kind", sg.NodeClassifier(Hops())),
        "ugcn": ("graph_kind", sg.GraphClassifier(gcn)),
        "graph_auto": ("graph_kind", sg.GraphClassifier(mixture(views, task="graph", width=64))),
        "graph_regression": ("graph_price", sg.GraphRegressor(sg.PooledESN(4, random_state=0))),
        "graph_multilabel": (
            "graph_tags",
            sg.GraphClassifier(sg.MultiResolutionReservoir(4, random_state=0)),
        ),
        "links": ("links", sg.LinkPredictor(rounds=10)),
    }


def record_experiments():
    wide = "+model.budgets.quick.confirm={best:2,units:48} model.budgets.quick.space.units=16"
    search = f"search {cases.NODES} n_seeds=1"
    run(f"{search} {wide} model.radius=0.3,0.6,0.9 hydra.sweep.dir=results/wide")
    trained = "model=gcn model.units=8 model.epochs=60 model.patience=60 hydra.sweeper.n_trials=7"
    run(f"{search} {trained} hydra.sweep.dir=results/gcn")
    run(f"run {cases.RUNS['label_propagation']} hydra.run.dir=results/run")
    run(f"run {cases.RUNS['links']} hydra.run.dir=results/links")
    run(f"run {cases.NODES} model=custom model.encoder=mine.Hops hydra.run.dir=results/user")
    run("export results/gcn --split 0 --out models/export_gcn --register trees")
    run("export results/user --split 0 --out models/export_user")
    with socket.socket() as closed:  # a server that is away leaves the run in the outbox
        closed.bind(("127.0.0.1", 0))
        away = f"http://127.0.0.1:{closed.getsockname()[1]}"
        line = f"-m stillgraph run {cases.RUNS['gcn']} seed=1 hydra.run.dir=unsent"
        environment = os.environ | {"MLFLOW_TRACKING_URI": away}
        subprocess.run([sys.executable, *line.split()], env=environment, check=True, timeout=90)


def record_fits():
    found = {}
    Path("scratch").mkdir()
    for name, (table, _) in cases.FITS.items():
        store = {"MLFLOW_TRACKING_URI": "sqlite:///scratch/mlflow.db"}
        with patch.dict(os.environ, store if name in cases.NOT_STORED else {}):
            run(cases.fit_command(name, f"models/{name}"))
        run(f"predict models/{name} {cases.flags(table)} --out {name}.csv")
        found[name] = cases.fitted_by_command(f"models/{name}", f"{name}.csv")
    for folder in ["scratch", *(f"models/{name}" for name in cases.NOT_STORED)]:
        shutil.rmtree(folder)
    return found


def record_models():
    tables = {
        name: table for name, (table, _) in cases.FITS.items() if name not in cases.NOT_STORED
    }
    tables |= {"export_gcn": "kind", "export_user": "kind"}
    models = {name: sg.load(f"models/{name}") for name in tables}
    for name, (table, model) in estimators().items():
        rows = {"train": range(30)} if name == "self_training" else {}
        tables[name], models[name] = table, model.fit(cases.data_of(table), **rows)
        model.save(f"models/{name}")
    data = cases.data_of("kind")
    bare = mixture("own near stable").fit(data)
    others = {"unfitted": sg.NodeClassifier(sg.GraphESN(16, random_state=0)), "mixture": bare}
    others |= {"data": data, "graphs": cases.data_of("graph_kind")}
    others |= {"link_data": cases.data_of("links")}
    Path("pickles").mkdir()
    for name, value in (models | others).items():
        Path(f"pickles/{name}.pickle").write_bytes(pickle.dumps(value))
    features = np.asarray(bare.transform(data))[:10]
    expected = {"mixture": {"products": cases.listed(features @ features.T)}}
    for name, table in tables.items():
        model, inputs = sg.load(f"models/{name}"), cases.request(table)
        expected[name] = {"answers": cases.answers(model, table), "request": inputs}
        expected[name]["served"] = cases.served(f"models/{name}", inputs)
        expected[name]["reasons"] = cases.reasons(model, table) if table != "links" else None
    Path("expected.json").write_text(json.dumps(expected))
    return tables


def record_seeded():
    found = {f"python {name}": cases.fitted_in_python(name) for name in cases.IN_PYTHON}
    for name, line in cases.RUNS.items():
        run(f"run {line} hydra.run.dir={name}")
        found[f"run {name}"] = cases.scored_by_run(name)
    return found


def pack():
    def anonymous(entry):
        entry.uid = entry.gid = 0
        entry.uname = entry.gname = "root"
        return entry

    # Copies of a file lie side by side, so that each costs next to nothing.
    paths = sorted((p for p in Path().rglob("*") if p.is_file()), key=lambda p: (p.name, p))
    apart = {".safetensors": "weights", ".pickle": "pickles"}  # to keep each archive under 1 MB
    for name in ("workspace", *apart.values()):
        with tarfile.open(HERE / f"{name}.tar.xz", "w:xz") as archive:
            for path in paths:
                if apart.get(path.suffix, "workspace") == name:
                    archive.add(path, filter=anonymous)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.dont_write_bytecode = True
    os.chdir(sys.argv[1])
    sys.path.insert(0, str(Path.cwd()))
    write_tables()
    seeded = record_fits()
    record_experiments()
    seeded["models"] = record_models()
    pack()
    shutil.rmtree(".stillgraph")
    seeded |= record_seeded()
    lines = [f" {json.dumps(name)}: {json.dumps(value)}" for name, value in seeded.items()]
    (HERE / "seeded.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
