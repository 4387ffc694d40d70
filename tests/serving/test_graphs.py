import networkx as nx
import numpy as np
import pandas as pd
import pytest
from served import Served, check_same

from stillgraph import GraphClassifier, GraphRegressor, RandomGCN, read_graph

SMILES = [f"{'C' * length}{end}" for length in range(1, 11) for end in ("", "O", "N", "c1ccccc1")]


def test_graphs_come_as_tables(cli):
    rings = [nx.cycle_graph(5 + i % 7) if i % 2 else nx.star_graph(4 + i % 7) for i in range(30)]
    nodes = pd.DataFrame(
        [(f"g{i}", node, "ab"[node % 2]) for i, graph in enumerate(rings) for node in graph],
        columns=["shape", "id", "kind"],
    )
    edges = pd.DataFrame(
        [(f"g{i}", *edge, sum(edge)) for i, graph in enumerate(rings) for edge in graph.edges],
        columns=["shape", "tail", "head", "length"],
    )
    graphs = pd.DataFrame({"shape": nodes["shape"].unique(), "label": ["star", "ring"] * 15})
    data = read_graph(edges, nodes, graphs=graphs, graph_id="shape", source="tail", target="head")
    GraphClassifier(RandomGCN(8, random_state=0)).fit(data).save("model")
    nodes.to_csv("nodes.csv", index=False)
    edges.to_csv("edges.csv", index=False)
    cli("predict model --nodes nodes.csv --edges edges.csv --coverage 0.8")
    served, expected = Served("model"), pd.read_csv("predictions.csv", keep_default_na=False)
    check_same(served.ask({"coverage": 0.8}, nodes=nodes, edges=edges), expected)
    assert served.ask(nodes=nodes[:1], edges=[]).id.tolist() == ["g0"]
    assert all(served.ask(nodes=nodes, edges=edges, explain=True).reasons.map(len))
    assert "no column 'shape'" in served.refusal({"nodes": nodes.iloc[:3, 1:], "edges": []})
    assert "takes 'nodes', 'edges'" in served.refusal({"new_nodes": nodes})


def test_molecules_come_as_smiles(cli):
    pytest.importorskip("rdkit")
    table = pd.DataFrame({"name": [f"m{i}" for i in range(40)], "formula": SMILES})
    table["size"] = table.formula.str.len()
    options = {"smiles": "formula", "id": "name", "label": "size", "problem": "regression"}
    model = GraphRegressor(RandomGCN(8, random_state=0)).fit(read_graph(graphs=table, **options))
    model.save("model")
    table.to_csv("molecules.csv", index=False)
    cli("predict model --graphs molecules.csv --coverage 0.8")
    served, expected = Served("model"), pd.read_csv("predictions.csv")
    check_same(served.ask(graphs=table[["name", "formula"]], coverage=0.8), expected)
    unnamed = served.ask(graphs={"formula": SMILES[:2]})
    assert unnamed.id.tolist() == ["1", "2"]
    np.testing.assert_allclose(unnamed.prediction, expected.prediction[:2], atol=1e-4)
    assert served.ask(**served.model.input_example).id.tolist() == ["ethanol"]
    partly = served.ask(graphs={"formula": ["C", "C("]})
    assert partly.prediction.isna().tolist() == [False, True]
    assert "'C(' cannot" in partly.cause[1]
    assert "is no table" in served.refusal({"graphs": "molecules.csv"})
    assert "takes molecules" in served.refusal({})
