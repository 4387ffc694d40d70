"""The reasons for a few rows, against runs of the whole model on altered data."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from stillgraph import GraphESN, GraphRegressor, NodeRegressor, RandomGCN, read_graph
from stillgraph.encoders import Mixture
from stillgraph.encoders.hop_means import HopMeans
from stillgraph.errors import StillgraphError
from stillgraph.explain import balls, scoring
from stillgraph.graph.validation import as_graph

NODES, ASKED = 301, [250, 7, 120]


@pytest.fixture(autouse=True)
def _small_graphs_count_as_large(monkeypatch):
    monkeypatch.setattr(balls, "_LEAST_NODES", 100)


@pytest.fixture
def no_altered_whole_graph(monkeypatch):
    monkeypatch.delattr(scoring.Scorer, "effect")


def planted(features=3, directed=False):
    """A graph, its links either way, and each node's first feature plus its neighbours' second."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(NODES, features)).astype(np.float32)
    pairs = np.array([np.arange(NODES), rng.permutation(NODES)])
    pairs = np.hstack([pairs, rng.integers(NODES, size=(2, NODES // 2))])
    out = sp.csr_array((rng.uniform(1, 2, pairs.shape[1]), pairs), (NODES, NODES)).toarray()
    np.fill_diagonal(out, 0)
    either = out + out.T > 0
    links = out if directed else either.astype(float)
    data = SimpleNamespace(x=x, edge_index=np.argwhere(links).T)
    data.edge_weight = links[links > 0] if directed else None
    return data, either, x[:, 0] + 2 * links @ x[:, 1] / links.sum(axis=1).clip(1)


def brute_force(predictor, graph, either, line):
    """What the whole model's score loses if the line's reason is taken away."""
    x, medians, places = graph.x.copy(), np.median(graph.x, axis=0), np.arange(NODES)
    if line.kind == "neighbour":
        x[int(line.name)], places[int(line.name)] = medians, -1
    else:
        column = int(line.name[1:])
        x[line.id if line.kind == "column" else either[line.id], column] = medians[column]
    altered = predictor.placed(places, NODES).scores(graph.with_features(x))
    return predictor.scores(graph)[line.id, 0] - altered[line.id, 0]


def mixture(weights, **more):
    return Mixture(32, weights=weights, random_state=0, **more)


@pytest.mark.usefixtures("no_altered_whole_graph")
@pytest.mark.parametrize(
    ("encoder", "directed", "error"),
    [
        (mixture({"near/gaussian": 3.0, "out_2/linear": 1.0, "placed/gaussian": 1.0}), False, 1e-3),
        (
            mixture({"in_1/linear": 1.0}, blend={"trees": 0.5, "propagation": 0.2}, rounds=1),
            True,
            0.03,
        ),
        (mixture({"wide/linear": 3.0, "stable/linear": 1.0}), False, 0.03),
        (GraphESN(32, random_state=0), True, 0.03),
        (HopMeans(16, hops=2, directed=True, random_state=0), True, 1e-3),
    ],
    ids=["two hops", "trees and labels", "sixteen hops", "network", "hop means"],
)
def test_each_effect_is_what_the_whole_model_loses(encoder, directed, error):
    data, either, y = planted(directed=directed)
    model = NodeRegressor(encoder).fit(data, y, train=range(200))
    reasons = model.explain(data, ASKED).query("kind != 'similar node'")
    assert reasons.id.unique().tolist() == ASKED
    assert set(reasons.kind) == {"column", "neighbours' column", "neighbour"}
    about = model.model_.predictor, as_graph(data), either
    expected = [brute_force(*about, line) for line in reasons.itertuples()]
    np.testing.assert_allclose(reasons.effect, expected, atol=error * np.abs(expected).max())


@pytest.mark.usefixtures("no_altered_whole_graph")
def test_the_causes_among_many_columns_do_not_depend_on_the_other_rows_or_the_order():
    data, either, y = planted(features=60)
    data.node_id = [f"n{i}" for i in range(NODES)]
    data.x[7, 0], data.x[either[7], 1] = 2, 2
    model = NodeRegressor(mixture({"own/linear": 30.0, "out_1/linear": 30.0})).fit(data, y)
    reasons = model.explain(data, ASKED).query("id == 'n7'").reset_index(drop=True)
    named = set(zip(reasons.kind[:2], reasons.name[:2], strict=True))
    assert named == {("column", "x0"), ("neighbours' column", "x1")}
    pd.testing.assert_frame_equal(model.explain(data, [7]), reasons, atol=1e-4)
    backwards = SimpleNamespace(
        x=data.x[::-1].copy(), edge_index=NODES - 1 - data.edge_index, node_id=data.node_id[::-1]
    )
    pd.testing.assert_frame_equal(model.explain(backwards, [NODES - 8])[:2], reasons[:2], atol=1e-4)


@pytest.mark.usefixtures("no_altered_whole_graph")
def test_a_small_wild_view_is_held():
    data, _, y = planted()
    encoder = mixture({"chaotic/linear": 0.05, "own/linear": 1.0, "out_1/linear": 1.0})
    model = NodeRegressor(encoder).fit(data, y)
    with pytest.warns(UserWarning, match=r"upsets the view\(s\) chaotic"):
        reasons = model.explain(data, ASKED)
    own = reasons.query("kind == 'column' and name == 'x0'")
    np.testing.assert_allclose(own.effect, data.x[own.id, 0] - np.median(data.x[:, 0]), atol=0.2)
    assert reasons.query("kind == 'similar node'").id.unique().tolist() == ASKED


def test_an_erratic_model_gives_the_rows_their_lines_of_the_whole_table():
    data, _, y = planted()
    model = NodeRegressor(mixture({"saturated/linear": 1.0, "own/linear": 0.01})).fit(data, y)
    with pytest.warns(UserWarning, match="rough linear"):
        some, every = [model.explain(data, rows).set_index("id") for rows in (ASKED, None)]
    pd.testing.assert_frame_equal(some, every.loc[ASKED], atol=1e-5)


@pytest.mark.usefixtures("no_altered_whole_graph")
def test_a_similar_node_is_left_out_while_the_nearest_make_up_for_it():
    data, _, y = planted()
    model = NodeRegressor(GraphESN(32, random_state=0), penalties=0.5).fit(
        data, y, train=range(200)
    )
    states = model.encoder_.transform(data).astype(np.float64)
    z = StandardScaler().fit(states[:200]).transform(states)
    duals = (y[:200] - Ridge(100).fit(z[:200], y[:200]).predict(z[:200])) / 100
    scaled = StandardScaler().fit_transform(states)
    distances = np.linalg.norm(scaled[:200] - scaled[250], axis=1)
    pool = distances.argsort()[:50]
    others = np.setdiff1d(range(200), pool)
    held = z @ z[others].T @ duals[others]

    def score(rows):
        """The duals of all training rows still add up to 0."""
        ones = np.ones((len(rows), 1))
        system = np.block([[z[rows] @ z[rows].T + 100 * np.eye(len(rows)), ones], [ones.T, 0]])
        *own, intercept = np.linalg.solve(system, np.r_[(y - held)[rows], -duals[others].sum()])
        return held[250] + z[250] @ z[rows].T @ own + intercept

    similar = model.explain(data, [250]).query("kind == 'similar node'")
    expected = [score(pool) - score(pool[pool != int(name)]) for name in similar.name]
    assert len(expected) == 3
    np.testing.assert_allclose(similar.effect, expected, atol=1e-4)


def test_a_leaf_of_a_hub_is_explained_near_it_and_the_hub_on_the_whole_graph(monkeypatch):
    data, _, y = planted()
    data.x[0, 1] = 4
    spokes = np.array([np.arange(1, NODES), np.zeros(NODES - 1, int)])
    data.edge_index = np.hstack([data.edge_index, spokes, spokes[::-1]])
    model = NodeRegressor(mixture({"own/linear": 3.0, "out_1/linear": 3.0})).fit(data, y)
    assert model.explain(data, [7, 0]).id.unique().tolist() == [7, 0]
    monkeypatch.delattr(scoring.Scorer, "effect")
    assert "0" in set(model.explain(data, [7]).query("kind == 'neighbour'").name)


@pytest.mark.usefixtures("no_altered_whole_graph")
def test_ids_are_text_in_the_asked_order_and_a_word_is_measured(cli, refusal):
    rng, ids = np.random.default_rng(0), [f"{i:04}" for i in range(NODES)]
    urgent, words = np.arange(NODES) % 3 == 1, [f"word{i}" for i in range(30)]
    notes = [" ".join([*rng.choice(words, 12), *["urgent"] * int(flag)]) for flag in urgent]
    pd.DataFrame({"id": ids, "note": notes, "risk": 1.0 * urgent}).to_csv("nodes.csv", index=False)
    pd.DataFrame({"source": ids, "target": rng.permutation(ids)}).to_csv("edges.csv", index=False)
    graph = read_graph("edges.csv", "nodes.csv", label="risk", problem="regression")
    NodeRegressor(mixture({"own/linear": 9.0, "out_1/linear": 0.1})).fit(graph).save("model")
    command = "predict model --edges edges.csv --nodes nodes.csv --explain why.csv --ids"
    cli(f"{command} 0250 0007 0250")
    predictions, why = (pd.read_csv(f"{name}.csv", dtype=str) for name in ("predictions", "why"))
    assert predictions.id.tolist() == why.id.unique().tolist() == ["0250", "0007"]
    assert why.query("kind == 'word'").groupby("id").value.first().tolist() == ["urgent"] * 2
    assert "has no node 'n9'" in refusal(f"{command} 0007 n9")


def test_only_the_asked_graphs_are_computed_and_they_keep_their_numbers():
    rng, ring = np.random.default_rng(0), np.array([[0, 1, 2], [1, 2, 0]])
    graphs = [SimpleNamespace(x=rng.normal(size=(3, 2)), edge_index=ring) for _ in range(40)]
    model = GraphRegressor(RandomGCN(8, random_state=0))
    model.fit(graphs, [graph.x[:, 1].sum() for graph in graphs])
    every = model.explain(graphs).groupby("id").first()
    graphs[0].x = np.full((3, 2), np.nan)
    some = model.explain(graphs, [30, 4]).groupby("id", sort=False).first()
    pd.testing.assert_frame_equal(some, every.loc[[30, 4]], atol=1e-4)
    with pytest.raises(StillgraphError, match="from 0 to 39"):
        model.explain(graphs, [40])


def test_an_asked_molecule_that_cannot_be_read_keeps_its_place(cli, refusal):
    pytest.importorskip("rdkit")
    smiles = ["C" * size + end for size in range(1, 9) for end in ("O", "N")]
    table = pd.DataFrame({"id": [f"m{i}" for i in range(16)], "smiles": smiles})
    table.assign(label=[0.0, 1.0] * 8).to_csv("fit.csv", index=False)
    graphs = read_graph(graphs="fit.csv", smiles="smiles", problem="regression")
    GraphRegressor(RandomGCN(8, random_state=0)).fit(graphs).save("model")
    table.loc[1, "smiles"] = "C(("
    table.to_csv("new.csv", index=False)
    command = "predict model --graphs new.csv --explain why.csv --embeddings h.csv"
    cli(command)
    every = [pd.read_csv(name, index_col="id") for name in ("predictions.csv", "h.csv")]
    cli(f"{command} --ids m9 m1 m2")
    for name, whole in zip(("predictions.csv", "h.csv"), every, strict=True):
        some = pd.read_csv(name, index_col="id")
        pd.testing.assert_frame_equal(some, whole.loc[["m9", "m1", "m2"]], atol=1e-4)
    assert pd.read_csv("why.csv").id.unique().tolist() == ["m9", "m2"]
    assert "'m1' could not be read" in refusal(f"{command} --ids m1")
