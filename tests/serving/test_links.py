import networkx as nx
import numpy as np
import pandas as pd
import pytest
from served import Served, accounts, check_same, split_off

from stillgraph import LinkPredictor, read_graph

NODES, EDGES = accounts(80)
NODES, EDGES = NODES.drop(columns=["about", "opened"]), EDGES[["payer", "payee", "weight"]]


def fitted(edges, nodes=None, **options):
    LinkPredictor(rounds=10).fit(read_graph(edges, nodes, problem="links", **options)).save("model")
    return Served("model")


def predicted(cli, flags, edges, *nodes):
    edges.to_csv("edges.csv", index=False)
    for number, table in enumerate(nodes):
        table.to_csv(f"nodes{number}.csv", index=False)
        flags += f" --nodes nodes{number}.csv"
    cli(f"predict model --edges edges.csv {flags}")
    return pd.read_csv("predictions.csv", dtype={"source": str, "target": str})


@pytest.mark.parametrize("undirected", [False, True])
def test_recommendations_and_pairs_are_those_of_predict(cli, undirected):
    old, new = split_off(NODES, EDGES, 2)
    served = fitted(old[1], old[0], ignore=["label"], undirected=undirected)
    before = predicted(cli, "--top 3", old[1], old[0])
    check_same(served.ask({"top": 3}, sources=["a5"]), before[before.source == "a5"])

    after = predicted(cli, "--top 3", EDGES, NODES)
    check_same(served.ask(new_nodes=new[0], new_edges=new[1], top=3), after[-6:])
    check_same(served.ask(nodes=NODES, edges=EDGES, top=3), after)
    pairs = pd.concat([new[1][:3], pd.DataFrame({"payer": ["a79"], "payee": ["a3"]})]).iloc[:, :2]
    pairs.to_csv("pairs.csv", index=False)
    expected = predicted(cli, "--pairs pairs.csv", EDGES, NODES)
    check_same(served.ask(new_nodes=new[0], new_edges=new[1], pairs=pairs), expected)
    assert served.ask(pairs=[{"source": "a1", "target": "a1"}]).score.tolist() == [None]

    for inputs, cause in [
        ({}, "send `sources` or `pairs`"),
        ({"sources": ["b"]}, "no node 'b'"),
        ({"sources": ["a1"], "top": 0}, "top must be a whole number"),
        ({"pairs": pairs}, "no node 'a79'"),
        ({"pairs": pairs, "top": 2}, "leave out `top`"),
        ({"pairs": "pairs.csv"}, "is no table"),
        ({"edges": "edges.csv"}, "is no table"),
        ({"new_edges": new[1]}, "add it to `new_nodes`"),
    ]:
        assert cause in served.refusal(inputs)


@pytest.mark.parametrize("kind", ["tables", "no tables", "distinct ids"])
def test_new_users_and_items_join_their_sides(cli, kind):
    rng = np.random.default_rng(0)
    users = pd.DataFrame({"user": range(40), "age": rng.integers(18, 70, 40)})
    items = pd.DataFrame({"item": range(30), "genre": rng.choice(["jazz", "pop"], 30)})
    edges = pd.DataFrame({"user": rng.integers(0, 39, 400), "item": rng.integers(0, 29, 400)})
    edges, more = edges.drop_duplicates(), pd.DataFrame({"user": [39, 39, 2], "item": [1, 29, 29]})
    if kind == "distinct ids":
        edges, more = (
            t.set_axis(["from", "to"], axis=1) + np.array([0, 100]) for t in (edges, more)
        )
    tables = [users, items] if kind == "tables" else []
    served = fitted(edges, [table[:-1] for table in tables])
    new = [{"user": 39, "age": int(users.age[39])}, {"item": 29, "genre": items.genre[29]}]
    expected = predicted(cli, "--top 4", pd.concat([edges, more]), *tables)
    answer = served.ask(new_nodes=new if tables else None, new_edges=more, top=4)
    check_same(answer, expected[expected.source == "39"])
    assert "notes" not in answer
    assert len(served.ask(**served.model.input_example)) == 10
    if tables:
        rows = users.to_dict("records") + items.to_dict("records")
        check_same(served.ask(nodes=rows, edges=pd.concat([edges, more]), top=4), expected)
        assert "exactly one of 'user', 'item'" in served.refusal({"new_nodes": [{"id": 1}]})
        assert "items get no lists" in served.refusal({"new_nodes": new[1:]})
        assert "no user '77'" in served.refusal({"sources": [77]})


def test_a_model_of_a_networkx_graph_knows_its_names():
    graph = nx.relabel_nodes(nx.ring_of_cliques(8, 5), "n{}".format)
    model = LinkPredictor(rounds=10).fit(graph)
    model.save("model")
    served = Served("model")
    assert len(served.model.predict(graph, {"top": 2})) == 80
    graph.add_edges_from(more := [("new", "n2"), ("new", "n3")])
    answer = served.ask(new_edges=pd.DataFrame(more, columns=["source", "target"]), top=3)
    targets, scores = model.top_k(graph, 3, nodes=[40])
    assert answer.target.tolist() == [list(graph)[row] for row in targets[0]]
    np.testing.assert_allclose(answer.score, scores[0])
