"""Reasons, on data whose causes are planted and against what the model does on altered data."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight
from support import RELEASED, read

from stillgraph import (
    GraphESN,
    GraphRegressor,
    NodeClassifier,
    NodeRegressor,
    RandomGCN,
    load,
    read_graph,
)
from stillgraph.data.dataset import Dataset
from stillgraph.encoders import Mixture
from stillgraph.errors import StillgraphError
from stillgraph.explain import overall
from stillgraph.graph.validation import as_graph
from stillgraph.tuning import steps as tuning

FILES = "--edges edges.csv --nodes nodes.csv"
NODES = 400


@pytest.fixture(autouse=True)
def _time_for_all_columns(monkeypatch):
    monkeypatch.setattr(tuning, "_LEAST_SECONDS", 1000)


def planted():
    """Each of `age`, the neighbours' `income`, a word and the edges' `amount` adds to `risk`."""
    rng = np.random.default_rng(0)
    ids = np.array([f"n{i}" for i in range(NODES)])
    source, target = np.arange(NODES).repeat(2), rng.permutation(2 * NODES) // 2
    edges = pd.DataFrame({"source": ids[source], "target": ids[target]})
    edges = edges.assign(amount=rng.normal(size=2 * NODES), fee=rng.normal(size=2 * NODES))
    nodes = pd.DataFrame({"id": ids, "age": rng.normal(40, 10, NODES).round(1)})
    nodes = nodes.assign(income=rng.normal(size=NODES), noise=rng.normal(size=NODES))
    urgent, words = rng.random(NODES) < 0.3, [f"word{i}" for i in range(20)]
    notes = [" ".join([*rng.choice(words, 4), *["urgent"] * int(flag)]) for flag in urgent]
    nodes = nodes.assign(note=notes, colour=rng.choice(["red", "green", "blue"], NODES))
    causes = pd.DataFrame(
        {
            "age": (nodes.age - 40) / 10,
            "income": 1.5 * nodes.income.to_numpy()[target].reshape(-1, 2).mean(axis=1),
            "amount": 1.5 * edges.amount.to_numpy().reshape(-1, 2).mean(axis=1),
            "note": 2.5 * (urgent - 0.3),
        }
    )
    return edges, nodes.assign(risk=causes.sum(axis=1)), causes.set_index(ids)


def arrays(nodes=NODES, features=5):
    """A graph, and the sum of each node's first feature and its neighbours' second."""
    rng = np.random.default_rng(0)
    x, pairs = rng.normal(size=(nodes, features)), rng.integers(nodes, size=(2, 2 * nodes))
    links = np.zeros((nodes, nodes))
    links[tuple(pairs)] = links[tuple(pairs[::-1])] = 1
    np.fill_diagonal(links, 0)
    data = SimpleNamespace(x=x.astype(np.float32), edge_index=np.argwhere(links).T)
    return data, x[:, 0] + 2 * links @ x[:, 1] / links.sum(axis=1).clip(1)


def totals(reasons):
    """The sum of the absolute effects of each kind and name of column, the largest first."""
    columns = reasons[reasons.kind.str.endswith("column")]
    sums = columns.effect.abs().groupby([columns.kind, columns.name]).sum()
    return sums.sort_values(ascending=False)


def test_fit_and_predict_find_each_kind_of_planted_cause(cli):
    edges, nodes, causes = planted()
    edges.to_csv("edges.csv", index=False)
    nodes.rename(columns={"age": "<b>age"}).to_csv("nodes.csv", index=False)
    printed = cli(f"fit {FILES} --problem regression --label risk --budget 2")
    found = read("model/evaluation.json")["reasons"]
    columns = {column["name"]: column for column in found["columns"]}
    assert set(list(columns)[:4]) == {"<b>age", "income", "amount", "note"}
    assert set(list(columns)[4:]) == {"noise", "colour", "fee"}
    assert found["columns"][3]["effect"] > 2 * found["columns"][4]["effect"]
    assert columns["income"]["neighbours"] > 3 * columns["income"]["own"]
    assert columns["<b>age"]["own"] > 3 * columns["<b>age"]["neighbours"]
    assert (columns["amount"]["kind"], columns["note"]["words"][0]) == ("edge column", "urgent")
    assert sum(view["share"] for view in found["views"]) == pytest.approx(1)
    assert f"The scores depend most on {found['columns'][0]['name']!r}" in printed
    page = Path("model/evaluation.html").read_text()
    assert "&lt;b&gt;age" in page
    assert "<b>" not in page

    cli(f"predict model {FILES} --explain reasons.csv")
    reasons = pd.read_csv("reasons.csv")
    assert list(reasons) == ["id", "output", "kind", "name", "value", "effect"]
    assert (list(reasons.id.unique()), set(reasons.output)) == (list(nodes.id), {"risk"})
    expected = {
        ("column", "<b>age"): "age",
        ("neighbours' column", "income"): "income",
        ("edge column", "amount"): "amount",
        ("column", "note"): "note",
    }
    assert set(totals(reasons).index[:4]) == set(expected)
    lines = {key: own.set_index("id") for key, own in reasons.groupby(["kind", "name"])}
    for key, cause in expected.items():
        assert lines[key].effect.corr(causes[cause]) > 0.85, key
    ages = lines["column", "<b>age"].value.astype(float)
    assert (ages == nodes.set_index("id").age[ages.index]).all()
    words = lines["word", "note"].groupby("id").value.first()
    assert (words.reindex(causes.index[causes.note > 0]) == "urgent").mean() > 0.95

    named = reasons[reasons.kind == "neighbour"]
    pairs = {*zip(edges.source, edges.target, strict=True)}
    listed = list(zip(named.id, named.name, strict=True))
    assert all(pair in pairs or pair[::-1] in pairs for pair in listed)
    paid, by_id = named[[pair in pairs for pair in listed]], nodes.set_index("id")
    assert np.corrcoef(paid.effect, by_id.income[paid.name])[0, 1] > 0.85
    similar = reasons[reasons.kind == "similar node"]
    np.testing.assert_allclose(similar.value.astype(float), by_id.risk[similar.name], rtol=1e-6)


@pytest.mark.parametrize(
    "encoder",
    [
        GraphESN(64, random_state=0),
        Mixture(weights={"own/gaussian": 2.0, "out_1/linear": 1.0}, random_state=0),
        Mixture(weights={"near/gaussian": 2.0}, blend={"trees": 0.6}, rounds=1, random_state=0),
    ],
    ids=["network", "kernel", "blend"],
)
def test_a_column_s_effect_is_the_change_when_it_holds_its_median(encoder):
    data, y = arrays(200, features=2)
    model = NodeRegressor(encoder).fit(data, y, train=range(150))
    reasons, scores = model.explain(data), model.model_.predictor.scores(as_graph(data))
    for number in (0, 1):
        x = data.x.copy()
        x[:, number] = np.sort(x[:, number])[99]
        graph = SimpleNamespace(x=x, edge_index=data.edge_index)
        change = (scores - model.model_.predictor.scores(as_graph(graph)))[:, 0]
        own = reasons[reasons.kind.str.endswith("column") & (reasons.name == f"x{number}")]
        found = own.groupby("id").effect.sum().reindex(range(200), fill_value=0)
        np.testing.assert_allclose(found, change - change.mean(), atol=0.04 * y.std())


@pytest.mark.parametrize(("units", "class_weight"), [(16, "balanced"), (64, None)])
def test_a_similar_row_s_effect_is_what_a_fit_without_it_would_change(units, class_weight):
    (data, y), train = arrays(60), np.arange(40)
    encoder, y = GraphESN(units, random_state=0), (y > 0.5).astype(int)
    model = NodeClassifier(encoder, penalties=0.5, class_weight=class_weight)
    states = model.fit(data, y, train=train).encoder_.transform(data).astype(np.float64)
    z = StandardScaler().fit(states[train]).transform(states)
    weights = compute_sample_weight(class_weight, y[train])

    def scores(rows):
        return Ridge(0.5 * 40).fit(z[rows], np.eye(2)[y[rows]], weights[rows]).predict(z)

    changes = np.array([scores(train) - scores(train[train != left]) for left in train])
    similar = model.explain(data).query("kind == 'similar node'")
    for (row, output), own in similar.groupby(["id", "output"]):
        nearest = np.linalg.norm(z[train] - z[row], axis=1).argsort()[:10]
        largest = nearest[np.argsort(-np.abs(changes[nearest, row, output]))[:3]]
        assert own.name.astype(int).tolist() == largest.tolist()
        np.testing.assert_allclose(own.effect, changes[largest, row, output], atol=1e-5)
    assert similar.id.nunique() == 60


def test_columns_that_act_only_together_are_found():
    data, _ = arrays()
    encoder = Mixture(weights={"own/gaussian": 10.0, "out_1/linear": 0.1}, random_state=0)
    model = NodeClassifier(encoder).fit(data, data.x[:, 2] * data.x[:, 3] > 0)
    assert set(totals(model.explain(data)).index[:2]) == {("column", "x2"), ("column", "x3")}


def test_among_many_columns_the_causes_are_picked_out():
    data, y = arrays(features=150)
    weights = {"own/linear": 30.0, "out_1/linear": 30.0}
    model = NodeRegressor(Mixture(weights=weights, random_state=0)).fit(data, y)
    graph, scores = as_graph(data), model.predict(data)[:, None]
    explained = (Dataset(graph, scores, problem="regression"), None, scores, np.arange(NODES))
    hurried = overall.overall_reasons(model.model_.predictor, *explained, True, 0)["columns"]
    assert {column["name"] for column in hurried[:2]} == {"x0", "x1"}
    assert not any(column["measured"] for column in hurried)
    assert set(totals(model.explain(data)).index[:2]) == {
        ("column", "x0"),
        ("neighbours' column", "x1"),
    }


@pytest.mark.parametrize(
    ("encoder", "note"),
    [
        (GraphESN(128, radius=3, input_scale=0.16, random_state=0), "rough linear estimates"),
        (Mixture(128, weights={"saturated/linear": 1.0}, random_state=0), "rough linear"),
        (
            Mixture(
                64,
                weights={"chaotic/linear": 0.3, "own/linear": 1.0, "out_1/linear": 1.0},
                random_state=0,
            ),
            r"upsets the view\(s\) chaotic",
        ),
    ],
    ids=["network", "large view", "small view"],
)
def test_an_erratic_model_does_not_blame_every_column(encoder, note):
    data, y = arrays(600)
    model = NodeRegressor(encoder).fit(data, y)
    with pytest.warns(UserWarning, match=note):
        sums = totals(model.explain(data))
    assert set(sums.index[:2]) == {("column", "x0"), ("neighbours' column", "x1")}
    assert sums.iloc[1] > 2 * sums.iloc[2]


def test_each_predicted_label_has_its_own_reasons():
    data, _ = arrays(200)
    labels = (data.x[:, :2] > 0).astype(int)
    model = NodeClassifier(GraphESN(32, reservoir="none", random_state=0)).fit(data, labels)
    reasons = model.explain(data)
    assert set(reasons.kind) == {"column", "similar node"}
    explained = set(zip(reasons.id, reasons.output, strict=True))
    assert explained >= set(map(tuple, np.argwhere(model.predict(data))))
    for label, own in reasons.groupby("output"):
        assert totals(own).index[0] == ("column", f"x{label}")


def test_a_changed_graph_gets_the_reasons_of_the_readout_that_predicted():
    data, y = arrays()
    data.node_id = [f"n{i}" for i in range(NODES)]
    model = NodeRegressor(GraphESN(64, radius=8, input_scale=1, random_state=0))
    model.fit(data, y, train=range(300))
    order, kept = np.arange(NODES)[::-1], (data.edge_index.sum(axis=0) % 5) > 0
    changed = SimpleNamespace(
        x=data.x[order], edge_index=order[data.edge_index[:, kept]], node_id=data.node_id[::-1]
    )
    with pytest.warns(UserWarning, match="refitted|rough|lack neighbours") as notes:
        reasons = model.explain(changed)
    assert any("refitted" in str(note.message) for note in notes)
    assert totals(reasons).index[0] == ("column", "x0")
    similar = reasons[reasons.kind == "similar node"]
    np.testing.assert_allclose(similar.value.astype(float), y[similar.name.str[1:].astype(int)])


def test_graphs_get_columns_and_similar_training_graphs_even_one_at_a_time(cli):
    rng, graph = np.random.default_rng(0), np.arange(480) // 4
    toxic = np.arange(120) % 3 == 0
    element = np.where(toxic[graph] & (np.arange(480) % 4 == 0), "Cl", "C")
    nodes = pd.DataFrame({"id": range(480), "graph": graph, "element": element})
    nodes = nodes.assign(noise=rng.normal(size=480))
    edges = pd.DataFrame({"source": range(480), "target": 4 * graph + (np.arange(480) + 1) % 4})
    nodes.to_csv("nodes.csv", index=False)
    edges.to_csv("edges.csv", index=False)
    labels = np.where(toxic, "toxic", "safe")
    pd.DataFrame({"graph": range(120), "label": labels}).to_csv("graphs.csv", index=False)
    cli(f"fit {FILES} --graphs graphs.csv --undirected --budget 1")
    first, second = read("model/evaluation.json")["reasons"]["columns"]
    assert (first["name"], first["effect"] > 5 * second["effect"]) == ("element", True)
    nodes[:4].assign(graph="new", element=["Cl", "C", "C", "C"]).to_csv("nodes.csv", index=False)
    edges[:4].to_csv("edges.csv", index=False)
    cli(f"predict model {FILES} --explain reasons.csv")
    reasons = pd.read_csv("reasons.csv")
    assert reasons.iloc[0, :4].tolist() == ["new", "toxic", "column", "element"]
    assert reasons.effect[0] == pytest.approx(1, abs=0.2)
    similar = reasons[reasons.kind == "similar graph"]
    assert similar.value.tolist() == list(labels[similar.name.astype(int)]) == ["toxic"] * 3


def test_a_network_of_graphs_compares_with_its_training_graphs_after_loading():
    rng, ring = np.random.default_rng(0), np.array([[0, 1, 2], [1, 2, 0]])
    graphs = [SimpleNamespace(x=rng.normal(size=(3, 3)), edge_index=ring) for _ in range(150)]
    y = [graph.x[:, 1].sum() for graph in graphs]
    GraphRegressor(RandomGCN(16, random_state=0)).fit(graphs, y).save("model")
    reasons = load("model").explain([SimpleNamespace(x=np.ones((3, 3)) / 2, edge_index=ring)])
    assert (reasons.name[0], reasons.effect[0]) == ("x1", pytest.approx(1.5, abs=0.6))


def test_a_graph_without_columns_has_only_similar_rows_or_a_refusal():
    data, y = arrays(100)
    pd.DataFrame(data.edge_index.T, columns=["source", "target"]).to_csv("edges.csv", index=False)
    pd.DataFrame({"id": range(100), "label": y > 0}).to_csv("nodes.csv", index=False)
    graph = read_graph("edges.csv", "nodes.csv")
    model = NodeClassifier(GraphESN(16, random_state=0)).fit(graph)
    with pytest.warns(UserWarning, match="reads no column"):
        assert set(model.explain(graph).kind) == {"similar node"}
    graph.node_id = [f"other {name}" for name in graph.node_id]
    with pytest.raises(StillgraphError, match="give the graph that it was fitted on"):
        model.explain(graph)


def test_neighbours_speak_for_their_own_label_where_labels_spread():
    rng = np.random.default_rng(0)
    team, pairs = np.arange(200) % 2, rng.integers(200, size=(2, 1200))
    pairs = pairs[:, (team[pairs[0]] == team[pairs[1]]) | (rng.random(1200) < 0.3)]
    pd.DataFrame(pairs.T, columns=["source", "target"]).to_csv("edges.csv", index=False)
    pd.DataFrame({"id": range(200), "label": team}).to_csv("nodes.csv", index=False)
    graph = read_graph("edges.csv", "nodes.csv", undirected=True)
    encoder = Mixture(weights={"degrees/laplacian": 1.0}, blend={"propagation": 0.9}, rounds=0)
    reasons = NodeClassifier(encoder).fit(graph, train=range(150)).explain(graph)
    named = reasons.query("kind == 'neighbour' and value != ''")
    assert named.id.nunique() > 180
    assert (named.value.astype(int) == team[named.name.astype(int)]).all()
    assert ((named.effect > 0) == (named.value.astype(int) == named.output.astype(int))).all()


def test_released_models_give_what_their_stored_data_allow(cli, refusal, workspace):
    shutil.unpack_archive(RELEASED / "7ba1464/workspace.tar.xz", workspace, filter="data")
    for name in ("node_gesn", "node_auto", "node_chaotic"):
        cli(f"predict {name} {FILES} --explain reasons.csv")
        reasons, predictions = pd.read_csv("reasons.csv"), pd.read_csv("predictions.csv")
        assert {"column", "similar node"} <= set(reasons.kind)
        assert reasons.groupby("id", sort=False).output.first().tolist() == [
            *predictions.prediction
        ]
    for name in ("graph_ugcn", "graph_auto"):
        files = "--edges bonds.csv --nodes members.csv --graphs graphs.csv"
        assert "an earlier version" in cli(f"predict {name} {files} --explain reasons.csv")
        assert set(pd.read_csv("reasons.csv").kind) == {"column"}
    assert "is an input" in refusal(f"predict node_gesn {FILES} --explain nodes.csv")
