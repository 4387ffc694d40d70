"""Free text, many categories, edge columns and molecules."""

import json
import pickle
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from stillgraph import GraphESN, NodeClassifier, StillgraphError, load, read_graph
from stillgraph.encoders.mixture import Mixture

RING = {"source": range(60), "target": [*range(1, 60), 0]}


def abstracts(rows=60, seed=0):
    rng, topic = np.random.default_rng(seed), np.arange(rows) % 2
    words = [[f"w{rng.integers(150) + 120 * t}" for _ in range(16)] for t in topic]
    return pd.DataFrame({"id": range(rows), "about": map(" ".join, words), "label": topic})


def rated(seed, nodes=12, edges=50):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(nodes, size=(edges, 2)), columns=["source", "target"])
    table["rating"] = np.where(rng.random(edges) < 0.1, np.nan, rng.normal(size=edges))
    table["kind"] = rng.choice(["buys", "sells", "likes"], edges)
    table["day"] = (np.datetime64("2024-01-01") + rng.integers(99, size=edges)).astype(str)
    return table, pd.DataFrame({"id": range(nodes), "label": np.arange(nodes) % 2})


def summary(data, name):
    """One of the edges' summaries, with its scaling undone."""
    found = data.encoding.summaries
    place = [column.name for column in found].index(name)
    return data.x[:, place - len(found)].double().numpy() * found[place].scale + found[place].shift


def test_free_text_is_the_tf_idf_of_scikit_learn(caplog):
    nodes = abstracts().assign(name=[f"Ann Lee{i}" for i in range(60)])
    expected = TfidfVectorizer(min_df=2, sublinear_tf=True).fit_transform(nodes.about).toarray()
    np.testing.assert_allclose(read_graph(RING, nodes).x, expected, rtol=1e-6)
    assert "read 'about' as free text" in caplog.text
    assert "left out 'name'" in caplog.text
    assert read_graph(RING, nodes, text="name", ignore="about").encoding.columns[0].categories == (
        "ann",
    )


def test_a_saved_model_keeps_its_words_and_edge_summaries(caplog):
    nodes, edges = abstracts(), pd.DataFrame(RING).assign(sign=[1, -1, -1] * 20)
    data = read_graph(edges, nodes)
    NodeClassifier(GraphESN(16, random_state=0)).fit(data).save("model")
    later = nodes.assign(about=["never seen before", *nodes.about[1:]]).iloc[::-1, ::-1]
    again = read_graph(edges.iloc[::-1, ::-1], later, like=load("model"))
    np.testing.assert_array_equal(again.x.flip(0)[1:], data.x[1:])
    assert "1 value(s) in 'about' are missing or new" in caplog.text
    with pytest.raises(StillgraphError, match="no column 'sign'"):
        read_graph(RING, nodes, like=load("model"))


@pytest.mark.parametrize("more", [{}, {"height": np.arange(60) ** 0.5}])
def test_a_model_from_before_text_and_edge_columns_takes_the_same_tables(more):
    nodes, edges = abstracts().assign(**more), pd.DataFrame(RING).assign(sign=[1, -1, -1] * 20)
    before = read_graph(edges, nodes, ignore=["about", "sign"])
    model = pickle.loads(pickle.dumps(NodeClassifier(GraphESN(16, random_state=0)).fit(before)))
    scores = model.decision_function(read_graph(edges, nodes))
    np.testing.assert_array_equal(scores, model.decision_function(before))


def test_auto_keeps_words_apart_from_other_columns_and_a_released_model_does_not():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 8))).add_prefix("n")
    data = read_graph({"source": [0], "target": [1]}, abstracts(200).join(noise))
    model = NodeClassifier(Mixture(8, random_state=0), penalties=1).fit(data, train=range(100))
    assert model.score(data, nodes=range(100, 200)) > 0.95
    assert model.encoder_.context(model.encoder_._inputs(data), fitted=True).has_words
    given = Mixture(8, weights={"others/linear": 1, "words/linear": 9})
    assert NodeClassifier(given, penalties=1).fit(data, train=range(100)).score(data) > 0.95
    del model.encoder_._state["words"]
    assert not model.encoder_.context(model.encoder_._inputs(data), fitted=True).has_words


def test_a_column_whose_categories_are_mostly_new_is_named(caplog):
    edges, nodes = rated(0)
    model = NodeClassifier(GraphESN(8, random_state=0)).fit(read_graph(edges, nodes))
    read_graph(edges.assign(kind=edges.kind.str.upper()), nodes, like=model)
    assert "most values of 'kind' are unknown to the model" in caplog.text


def test_only_the_commonest_categories_are_kept(caplog):
    towns = ["town 1500"] * 5 + [f"town {i // 2}" for i in range(2400)]
    data = read_graph({"source": [0], "target": [1]}, {"id": range(2405), "town": towns})
    assert data.x.shape[1] == 1000
    assert data.x[:5].sum() == 5
    assert "has 1,201 categories; the commonest 1,000 are used" in caplog.text


@pytest.mark.parametrize("seed", range(4))
def test_edge_columns_are_summarised_for_each_node_and_direction(seed):
    edges, nodes = rated(seed)
    data = read_graph(edges, nodes)
    for node in nodes.id:
        for direction, end in {"out": "source", "in": "target"}.items():
            own = edges[edges[end] == node]
            days = (pd.to_datetime(own.day) - pd.Timestamp(0)).dt.days
            expected = {
                "rating: mean": own.rating.mean(),
                "rating: min": own.rating.min(),
                "rating: log count": np.log1p(own.rating.count()),
                "kind: share of buys": (own.kind == "buys").mean(),
                "day: max": days.max(),
            }
            for name, value in expected.items():
                if not np.isnan(value):
                    found = summary(data, f"{name}, {direction}")[node]
                    assert found == pytest.approx(value, abs=1e-4)
    shuffled = read_graph(edges.sample(frac=1, random_state=0), nodes)
    np.testing.assert_array_equal(shuffled.x, data.x)


def test_an_undirected_graph_has_one_direction_however_it_is_given():
    edges, nodes = rated(0)
    edges = edges[edges.source < edges.target].drop_duplicates(["source", "target"]).dropna()
    data = read_graph(edges, nodes, undirected=True)
    assert not any(column.name.endswith(", in") for column in data.encoding.summaries)
    graph = nx.empty_graph(12)
    graph.update(nx.from_pandas_edgelist(edges, edge_attr=True))
    other = read_graph(graph)
    np.testing.assert_allclose(
        summary(other, "rating: mean, out"), summary(data, "rating: mean, out")
    )


@pytest.mark.parametrize(
    ("options", "used"),
    [
        ({}, {"rating", "kind", "day"}),
        ({"ignore": "day"}, {"rating", "kind"}),
        ({"edge_features": "none"}, set()),
        ({"edge_features": ["weight"]}, {"weight"}),
    ],
)
def test_which_edge_columns_are_used(caplog, options, used):
    edges, nodes = rated(0)
    edges = edges.assign(id=range(50), weight=[1, -1] * 25, same="x")
    data = read_graph(edges, nodes, weight="none", **options)
    assert {column.name for column in data.encoding.edge_columns} == used
    assert all(repr(name) in caplog.text for name in ("id", "weight", "same"))
    with pytest.raises(StillgraphError, match="'a lot' in the numeric column 'cost'"):
        read_graph(edges.assign(cost=["5", "a lot"] * 25), nodes, weight="none")


def test_graphs_that_differ_only_in_their_edge_labels_are_told_apart(cli):
    Path("rings").mkdir()
    ring = [(3 * g + i + 1, 3 * g + (i + 1) % 3 + 1, g % 2) for g in range(30) for i in range(3)]
    files = {
        "A": [f"{u}, {v}" for u, v, _ in ring],
        "edge_labels": [kind for *_, kind in ring],
        "graph_indicator": [i // 3 + 1 for i in range(90)],
        "graph_labels": [g % 2 for g in range(30)],
    }
    for part, lines in files.items():
        Path(f"rings/R_{part}.txt").write_text("\n".join(map(str, lines)))
    cli("fit --data rings --undirected --budget 0.01")
    scores = json.loads(Path("model/model.json").read_text())["evaluation_"]["test"]
    assert (scores["model"]["accuracy"], scores["graph_agnostic"]["accuracy"]) == (1, 0.5)


def test_molecules_are_fitted_and_predicted_from_their_smiles(cli):
    chains = [(f"m{n}{end}", "C" * n + end, n) for n in range(1, 16) for end in ("O", "=O", "N")]
    pd.DataFrame(chains, columns=["id", "SMILES", "carbons"]).to_csv("known.csv", index=False)
    cli("fit --graphs known.csv --smiles smiles --label carbons --problem regression --budget 0.01")
    Path("new.csv").write_text("smiles\nOCCC\nC\n")
    cli("predict model --graphs new.csv")
    predicted = pd.read_csv("predictions.csv")
    assert predicted.id.tolist() == [1, 2]
    assert predicted.prediction[0] == pytest.approx(3, abs=0.5)


def test_a_molecule_has_its_atoms_and_bonds():
    salt, acid = read_graph(graphs={"smiles": ["[Na+].[Cl-]", "CC(=O)O"]}, smiles="smiles")
    assert (salt.num_nodes, salt.num_edges) == (2, 0)
    assert sorted(acid.edge_index.T.tolist()) == [[0, 1], [1, 0], [1, 2], [1, 3], [2, 1], [3, 1]]
    assert summary(acid, "bond: has DOUBLE, out").tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("smiles,y\nCC,1\nC1CC,2\n", "", "line 3: the SMILES string 'C1CC' cannot be read"),
        ("smiles,y\nCC,1\nCCC O,2\n", "", "line 3: the SMILES string 'CCC O' has a space"),
        ("smiles,y\nCC,1\n,2\n", "", "line 3: no SMILES"),
        ("formula,y\nCC,1\n", "", "has no column 'smiles'"),
        ("smiles,y\n", "", "has no rows"),
        ("smiles,y\nCC,1\n", "--edges m.csv", "no edges or nodes"),
    ],
)
def test_bad_molecules_are_named(refusal, text, flags, message):
    Path("m.csv").write_text(text)
    assert message in refusal(f"fit --graphs m.csv --smiles smiles {flags}")


def test_graphs_that_differ_only_in_which_edge_has_a_category(cli):
    """In both rings each atom has one bond of each kind, so the summaries are the same."""
    ring = [(g, i) for g in range(40) for i in range(4)]
    nodes = [(g, i, "CCNN"[i]) for g, i in ring]
    edges = [(g, i, (i + 1) % 4, ("single", "double")[(g + i) % 2]) for g, i in ring]
    pd.DataFrame(nodes, columns=["graph_id", "id", "atom"]).to_csv("n.csv", index=False)
    pd.DataFrame(edges, columns=["graph_id", "source", "target", "bond"]).to_csv(
        "e.csv", index=False
    )
    pd.DataFrame({"graph_id": range(40), "label": ["a", "b"] * 20}).to_csv("g.csv", index=False)
    files = "--edges e.csv --nodes n.csv --graphs g.csv"
    cli(f"fit {files} --undirected --budget 1")
    cli(f"predict model {files}")
    assert pd.read_csv("predictions.csv")["prediction"].tolist() == ["a", "b"] * 20


def test_a_column_of_graph_ids_that_becomes_a_feature_is_noted(caplog):
    nodes = pd.DataFrame({"id": range(60), "graph": np.arange(60) // 6, "label": np.arange(60) % 2})
    read_graph(pd.DataFrame(RING), nodes, ignore=["graph"])
    assert "whole graphs" not in caplog.text
    read_graph(pd.DataFrame(RING), nodes)
    assert "'graph' is a feature of the nodes of one graph" in caplog.text
