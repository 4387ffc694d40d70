"""What was asked of commit 86c4cb6, and is asked again now. Only the public interface is used."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from stillgraph import (
    GraphClassifier,
    GraphESN,
    GraphRegressor,
    LinkPredictor,
    NodeClassifier,
    NodeRegressor,
    RandomGCN,
    load,
    read_graph,
)
from stillgraph.encoders import Mixture

NODES = "dataset=files dataset.edges=edges.csv dataset.nodes=kind.csv dataset.n_splits=2"
GRAPHS = (
    "dataset=files dataset.task=graph dataset.edges=bonds.csv dataset.nodes=members.csv "
    "dataset.graphs=graph_kind.csv dataset.n_splits=2"
)
PAIRS = np.array([range(0, 60), range(63, 123)])
HOPS_FROM = 100  # nodes, for the cases with "hops" in their names

RUNS = {
    "gesn": f"{NODES} model=gesn model.units=32 n_seeds=2",
    "ugcn": f"{GRAPHS} model=ugcn model.units=8",
    "auto": f"{NODES} model=auto model.units=8 model.rounds=1 dataset.n_splits=1",
    "auto_graphs": f"{GRAPHS} model=auto model.units=8 dataset.n_splits=1",
    "label_propagation": f"{NODES} model=label_propagation",
    "boosting": f"{NODES} model=boosting model.rounds=10",
    "gcn": f"{NODES} model=gcn model.units=8 model.epochs=15",
    "links": f"{NODES} model=links model.rounds=10 dataset.n_splits=1",
}
# The table with the labels, and the flags. Under 0.12 s, no mixture competes with hop means.
FITS = {
    "fit_auto": ("kind", "--budget 3"),
    "fit_gesn": (
        "risk",
        "--model gesn --budget 0.01 --inductive --class-weight balanced --threshold f1",
    ),
    "fit_hops": ("risk", "--budget 0.11"),
    "fit_hops_price": ("price", "--budget 0.11"),
    "fit_time": ("dated", "--time-column day --budget 0.5"),
    "fit_graph_auto": ("graph_kind", "--budget 0.2"),
    "fit_ugcn": ("graph_kind", "--model ugcn --budget 0.01"),
    "fit_links": ("links", ""),
    "fit_trees": ("risk", "--budget 8"),
    "fit_gesn_search": ("kind", "--model gesn --budget 3"),
    "fit_ugcn_search": ("graph_kind", "--model ugcn --budget 2"),
}
NOT_STORED = ("fit_trees", "fit_gesn_search", "fit_ugcn_search")  # their models are large
PROBLEMS = {"price": "regression", "tags": "multilabel", "links": "links"}


def files(table, changed=False):
    if table.startswith("graph"):
        return {"edges": "bonds.csv", "nodes": "members.csv", "graphs": f"{table}.csv"}
    edges = "dated_edges" if table == "dated" else "edges"
    return {"edges": f"more_{edges}.csv" if changed else f"{edges}.csv", "nodes": f"{table}.csv"}


def flags(table):
    return " ".join(f"--{name} {path}" for name, path in files(table).items())


def problem(table):
    return PROBLEMS.get(table.removeprefix("graph_"), "classification")


def data_of(table):
    return read_graph(**files(table), problem=problem(table))


def fit_command(name, out):
    table, more = FITS[name]
    return f"fit {flags(table)} --problem {problem(table)} {more} --out {out}"


def fitted_by_command(folder, predictions):
    """What `fit` chose and scored, and what `predict` then wrote."""
    evaluation = json.loads(Path(folder, "evaluation.json").read_text())
    table = pd.read_csv(predictions).head(60)
    found = {
        "evaluation": {
            k: evaluation[k] for k in ("test", "val", "rows", "trials") if k in evaluation
        },
        "predictions": table.round(5).to_dict("list"),
    }
    if evaluation["problem"] != "links":
        model = load(folder)
        found["chosen"] = {"encoder": model.encoder_.get_params(), "penalty": model.penalty_}
        found["val_score"] = model.val_score_
    return found


def scored_by_run(folder):
    folder = Path(folder)
    if (folder / "links.json").exists():
        scores = json.loads((folder / "metrics.json").read_text())
        return {k: v for k, v in scores.items() if k.endswith(("mrr", "roc_auc"))}
    scores = json.loads((folder / "result.json").read_text())["scores"]
    predictions = pd.read_csv(folder / "predictions.csv")
    return {"scores": scores} | predictions[["row", "prediction"]].to_dict("list")


def fitted_in_python(name):
    esn, gcn = GraphESN(16, random_state=0), RandomGCN(4, random_state=0)
    mixture = Mixture(8, rounds=1, random_state=0)
    apart = {"train": range(120), "val": range(120, 170)}
    table, model, rows = {
        "with_val": ("kind", NodeClassifier(esn), apart),
        "without_val": ("kind", NodeClassifier(esn), {}),
        "regression": ("price", NodeRegressor(esn), {}),
        "multilabel": ("tags", NodeClassifier(esn), apart),
        "auto": ("risk", NodeClassifier("auto"), apart),
        "mixture_without_val": ("price", NodeRegressor(mixture, penalties=1), {}),
        "graphs": ("graph_kind", GraphClassifier(gcn), {}),
        "graph_regression": ("graph_price", GraphRegressor(gcn), {}),
        "links": ("links", LinkPredictor(rounds=10), {}),
    }[name]
    data = data_of(table)
    return listed(scores_of(model.fit(data, **rows), data, table)[-40:])


IN_PYTHON = ["with_val", "without_val", "regression", "multilabel", "auto", "mixture_without_val"]
IN_PYTHON += ["graphs", "graph_regression", "links"]


def listed(values):
    return np.asarray(values, float).round(5).tolist()


def scores_of(model, data, table):
    if table == "links":
        return model.decision_function(data, PAIRS)
    return model.predict(data) if "price" in table else model.decision_function(data)


def answers(model, table):
    """The numbers that a model gives on its own data, and on a graph with more edges."""
    data = read_graph(**files(table), like=model)
    found = {"scores": scores_of(model, data, table)}
    if "price" in table:
        found["intervals"] = model.predict_interval(data, coverage=0.8)
    elif table != "links":
        found["probabilities"] = model.predict_proba(data)
    if not table.startswith("graph"):
        changed = read_graph(**files(table, changed=True), like=model)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "on this changed graph")
            found["changed"] = scores_of(model, changed, table)
    found = {key: listed(values[-60:]) for key, values in found.items()}
    if problem(table) == "classification":
        found["classes"] = np.asarray(model.predict(data))[-60:].tolist()
    return found


def reasons(model, table):
    """The effect of each reason for the first four rows."""
    found = model.explain(read_graph(**files(table), like=model))
    found = found[found["id"].isin(found["id"].unique()[:4])]
    return {
        f"{row.id}|{row.output}|{row.kind}|{row.name}|{row.value if row.kind == 'word' else ''}": (
            round(float(row.effect), 5)
        )
        for row in found.itertuples()
    }


def request(table):
    """As a server would get it, after JSON."""

    def rows(frame):
        return json.loads(frame.to_json(orient="records"))

    if table == "links":
        return {"pairs": [{"source": f"n{a}", "target": f"n{b}"} for a, b in PAIRS.T[:5]]}
    edges, nodes = (pd.read_csv(files(table)[name]) for name in ("edges", "nodes"))
    if table.startswith("graph"):
        nodes = nodes[nodes.graph < 3]
        return {"nodes": rows(nodes), "edges": rows(edges[edges.source.isin(nodes.id)])}
    return {
        "new_nodes": rows(nodes.drop(columns=["label", "day"], errors="ignore")[:1].assign(id="a")),
        "new_edges": rows(edges[:1].drop(columns="day", errors="ignore").assign(source="a")),
    }


def served(uri, inputs):
    from mlflow import pyfunc

    answer = pd.DataFrame(pyfunc.load_model(uri).predict(inputs))
    return json.loads(answer.drop(columns="notes", errors="ignore").to_json(orient="columns"))
