import shutil
import tracemalloc
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from served import Served, accounts, body, check_same, split_off
from support import RELEASED, random_graph
from torch_geometric.data import Data

from stillgraph import GraphESN, NodeClassifier, NodeRegressor, StillgraphError, load, read_graph
from stillgraph.encoders import HopMeans, Mixture
from stillgraph.serving.enlarged import Enlarged
from stillgraph.serving.nodes import NodeAnswers
from stillgraph.serving.request import Request

NODES, EDGES = accounts()
OLD, NEW = split_off(NODES, EDGES, 3)
THEIR_EDGES = NEW[1][NEW[1][["payer", "payee"]].isin([*NEW[0].account]).any(axis=1)]
VIEWS = {"far/gaussian": 1, "position/linear": 0.2, "in_2/gaussian": 1, "saturated/linear": 0.2}
FILES = "--nodes nodes.csv --edges edges.csv"


def fitted(encoder=None, folder="model", **options):
    encoder = GraphESN(64, radius=0.5, random_state=0) if encoder is None else encoder
    data = read_graph(OLD[1], OLD[0], **options)
    NodeClassifier(encoder).fit(data).save(folder)
    return Served(folder)


def predicted(cli, nodes=NODES, edges=EDGES, flags=""):
    nodes.to_csv("nodes.csv", index=False)
    edges.to_csv("edges.csv", index=False)
    cli(f"predict model {FILES} {flags}")
    return pd.read_csv("predictions.csv", keep_default_na=False)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    return fitted(folder=tmp_path_factory.mktemp("model"))


@pytest.mark.parametrize(
    ("encoder", "undirected"),
    [
        (GraphESN(64, radius=0.5, hops=1, random_state=0), False),
        (GraphESN(64, radius=0.5, hops=1, random_state=0), True),
        (Mixture(16, rounds=1, random_state=0), False),
    ],
    ids=["directed", "undirected", "auto"],
)
def test_new_nodes_get_what_predict_gives_on_the_longer_tables(cli, encoder, undirected):
    served = fitted(encoder, undirected=undirected)
    encoding = served.model._model_impl.model.encoding
    assert encoding.summaries
    assert {column.kind for column in encoding.columns} == {"rounded", "dates", "words"}
    # One more row repeats a fitted edge, and one reverses it.
    again = OLD[1][:2].copy()
    again.iloc[1, :2] = again.iloc[1, 1::-1].to_numpy()
    whole, more = pd.concat([EDGES, again]), pd.concat([NEW[1], again])
    expected = predicted(cli, edges=whole, flags="--coverage 0.9")

    check_same(served.ask({"coverage": 0.9}, new_nodes=NEW[0], new_edges=more), expected[-3:])
    everyone = served.ask(new_nodes=NEW[0], new_edges=more, ids=[*NODES.account], coverage=0.9)
    check_same(everyone, expected)
    check_same(served.ask(nodes=NODES, edges=whole, coverage=0.9), expected)
    check_same(served.ask(ids=["a7", "a2"]), predicted(cli, *OLD).iloc[[7, 2]])


@pytest.mark.parametrize(
    ("encoder", "undirected"),
    [
        (GraphESN(64, radius=8, random_state=0), False),
        (Mixture(16, weights=VIEWS, blend={"trees": 0.5}, rounds=1, random_state=0), True),
    ],
    ids=["chaotic", "auto"],
)
def test_newcomers_get_what_predict_gives_without_the_whole_graph(
    cli, monkeypatch, encoder, undirected
):
    monkeypatch.setattr("stillgraph.persistence.label_models.HELD_FROM", 0)
    served, edges = fitted(encoder, undirected=undirected), pd.concat([OLD[1], THEIR_EDGES])
    shuffled = pd.concat([NEW[0], OLD[0][::-1]])
    expected = predicted(cli, shuffled, edges[::-1], "--coverage 0.9")
    monkeypatch.setattr(Enlarged, "data", lambda *_: pytest.fail("the whole graph was built"))
    request = {"new_nodes": NEW[0], "new_edges": THEIR_EDGES, "coverage": 0.9}
    check_same(served.ask(**request), expected[:3])
    check_same(served.ask(**request, ids=[*shuffled.account]), expected)
    alone = NEW[0][:1]
    with pytest.warns(UserWarning, match="1 new node.* no path"):
        answer = served.ask(new_nodes=alone, ids=[*alone.account, "a0"])
    assert answer.cause.notna().tolist() == [True, False]


def test_a_request_takes_no_memory_for_each_fitted_node():
    def peak(count):
        nodes, edges = accounts(count)
        data = read_graph(edges, nodes.drop(columns="about"))
        mixture = Mixture(
            8, weights=VIEWS, blend={"propagation": 0.5}, landmarks=20, random_state=0
        )
        model = NodeClassifier(mixture).fit(data, train=range(100)).model_
        answers, request = NodeAnswers(model), {"new_nodes": [NODE | {"account": "b"}]}
        request = Request(request | {"new_edges": [EDGE | {"payer": "b"}]})
        answers.to_request(request)
        tracemalloc.start()
        answers.to_request(request)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(10_000) - peak(1000) < 2 * 9000


def test_reasons_are_those_of_predict(cli, monkeypatch):
    monkeypatch.setattr("stillgraph.persistence.label_models.HELD_FROM", 0)
    served = fitted()
    predicted(cli, edges=pd.concat([OLD[1], THEIR_EDGES]), flags="--explain why.csv --ids a238 a3")
    expected = pd.read_csv("why.csv", keep_default_na=False)
    request = {"new_nodes": NEW[0], "new_edges": THEIR_EDGES, "ids": ["a3", "a238"]}
    answer = served.ask({"explain": True}, **request)
    check_same(answer.drop(columns="reasons"), served.ask(**request))
    for name, reasons in zip(answer.id, answer.reasons, strict=True):
        own = expected[expected.id == name]
        assert [reason["name"] for reason in reasons] == own.name.tolist() != []
        np.testing.assert_allclose([r["effect"] for r in reasons], own.effect, rtol=1e-3)
    assert served.ask(ids=["a3"], explain=True).reasons[0]


def test_the_client_gets_the_notes_that_predict_prints(served):
    node = NEW[0][:1].assign(age=30)
    assert "notes" not in served.ask(new_nodes=node)
    with pytest.warns(UserWarning, match="far off the scale"):
        answer = served.ask(new_nodes=node.assign(age=1e6, colour="red"), ids=["a237", "a0"])
    assert answer.drop(columns=["id", "cause", "notes"]).isna().mean(axis=1).tolist() == [1, 0]
    assert answer.cause.notna().tolist() == [True, False]
    notes = answer.notes[0]
    assert "'a237', have features far off the scale" in notes
    assert "'colour' are not used" in notes


def test_new_edges_alone_ask_about_their_ends_and_change_no_later_answer(served):
    edge = {"source": "a1", "target": "a2", "weight": 3, "amount": 90, "channel": "wire"}
    before, after = served.ask(ids=["a1", "a2"]), served.ask(new_edges=[edge])
    assert after.id.tolist() == ["a1", "a2"]
    assert (after.score_fine != before.score_fine).all()
    check_same(served.ask(ids=["a1", "a2"]), before, 0)


@pytest.mark.parametrize("unlisted", ["keep", "drop"])
def test_unlisted_nodes_are_treated_as_when_fitted(cli, unlisted):
    served = fitted(unlisted=unlisted)
    expected = predicted(cli, NODES[:-1])[len(OLD[0]) :]
    answer = served.ask(new_nodes=NEW[0][:-1], new_edges=NEW[1])
    check_same(answer, expected, 1e-4)
    assert "unlisted" in answer.notes[0]


def test_ids_that_are_numbers_keep_every_digit():
    names = {name: 2**60 + i for i, name in enumerate(NODES.account)}
    nodes, edges = NODES.assign(account=[*names.values()]), EDGES[["payer", "payee"]].map(names.get)
    old, new = split_off(nodes, edges, 1)
    NodeClassifier(GraphESN(16)).fit(read_graph(old[1], old[0])).save("model")
    answer = Served("model").ask(new_nodes=new[0], new_edges=new[1], ids=[2**60 + 1, 2**60 + 239])
    assert answer.id.tolist() == [str(2**60 + 1), str(2**60 + 239)]


NODE, EDGE = (table.dropna().iloc[0].to_dict() for table in NEW)
EDGE |= {"payer": NODE["account"], "payee": "a0", "weight": 1}


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ([1, 2], "must be a JSON object"),
        ("nodes.csv", "must be a JSON object"),
        (None, "must be a JSON object"),
        ({}, "asks for nothing"),
        ({"node": [NODE]}, "the request has 'node', but this model takes 'new_nodes'"),
        ({"ids": "a1"}, "must be a list of ids"),
        ({"ids": ["a1", "b"]}, "no node 'b'"),
        ({"ids": ["a1"], "coverage": 90}, "above 0 and below 1"),
        ({"ids": ["a1"], "coverage": "most"}, "above 0 and below 1"),
        ({"ids": ["a1"], "explain": "yes"}, "`explain` must be true or false"),
        ({"new_nodes": NODE}, "give a list of objects"),
        ({"new_nodes": [{}]}, "are empty"),
        ({"new_nodes": [NODE, 3]}, "is no table"),
        ({"new_nodes": [NODE, NODE]}, "is also on row 1"),
        ({"new_nodes": [NODE | {"account": "a1"}]}, "already has the node 'a1'"),
        ({"new_nodes": [NODE | {"account": None}]}, "'account' is blank"),
        ({"new_nodes": [{"age": 3}]}, "no column 'account' of node ids"),
        ({"new_nodes": [{"account": "b"}]}, "no column 'age'"),
        ({"new_nodes": [NODE | {"age": "old"}]}, "'old' in the numeric column 'age'"),
        ({"new_nodes": [NODE | {"age": 1e300}]}, "infinite"),
        ({"new_nodes": [NODE | {"age": 10**400}]}, "infinite"),
        ({"new_nodes": [NODE | {"plan": {"a": 1}}]}, "nested values"),
        ({"new_nodes": [NODE | {"opened": "May"}]}, "is no date"),
        ({"new_edges": [EDGE]}, "row 1: the node 'a237' is not in the fitted graph"),
        ({"new_nodes": [NODE], "new_edges": [EDGE | {"weight": -1}]}, "missing or negative"),
        ({"new_nodes": [NODE], "new_edges": [{"a": "a1", "b": "a2"}]}, "'payer', 'payee'"),
        ({"new_edges": [{"payer": "a1", "payee": "a2"}]}, "no column 'amount'"),
        ({"nodes": [NODE], "edges": [EDGE]}, "send `new_nodes` and `new_edges`"),
        ({"nodes": [NODE]}, "a whole graph needs"),
        ({"nodes": [NODE], "new_edges": [EDGE]}, "send only one of these pairs"),
    ],
)
def test_a_malformed_request_gets_status_400_and_its_cause(served, inputs, cause):
    assert cause in served.refusal(inputs)


@pytest.mark.parametrize("inputs", [{"ids": ["b"] * 10**5}, {"ids": ["b" * 10**6]}])
def test_a_refusal_does_not_echo_the_request(served, inputs):
    with pytest.raises(StillgraphError) as refusal:
        served.raw(body(inputs))
    assert "the graph has no node 'b" in (answer := refusal.value.serialize_as_json())
    assert len(answer) < 3000


def test_a_huge_value_is_blamed_on_its_own_node():
    data = random_graph(120)
    data.x /= 1000
    NodeRegressor(HopMeans(units=0)).fit(data, data.x[:, 0]).save("model")
    nodes = [{"id": "p", "x": [0] * 5}, {"id": "q", "x": [3e38] * 5}]
    request = {"new_nodes": nodes, "new_edges": [{"source": 0, "target": "q"}]}
    assert "of the node 'q' are too large" in Served("model").refusal(request)
    data.x[77] = 3e38
    with np.errstate(over="ignore"), pytest.raises(StillgraphError, match="of node 77,"):
        load("model").predict(data)


def test_params_and_inputs_must_agree(served):
    assert "differ in `coverage`" in served.refusal({"coverage": 0.8}, {"coverage": 0.9})


@pytest.mark.parametrize("name", ["nodes", "edges", "new_nodes", "new_edges"])
@pytest.mark.parametrize("wrap", [str, lambda path: [path], lambda path: {"path": path}])
def test_a_request_cannot_name_a_file(served, name, wrap):
    NODES.to_csv("nodes.csv", index=False)
    EDGES.to_csv("edges.csv", index=False)
    inputs = {} if "new" in name else {"nodes": NODES[:3], "edges": []}
    path = str(Path(f"{name.removeprefix('new_')}.csv").resolve())
    assert f"`{name}`" in served.refusal(inputs | {name: wrap(path)})


@pytest.mark.parametrize("sparse", [False, True])
def test_a_model_of_arrays_takes_rows_of_features(sparse):
    edges = torch.tensor([*nx.connected_watts_strogatz_graph(121, 4, 0.2, seed=0).edges]).T
    x = torch.rand(121, 5, generator=torch.Generator().manual_seed(0))
    old = (edges < 120).all(dim=0)

    def data(count, edges):
        own = x[:count].clone()
        both = torch.hstack([edges, edges.flip(0)])
        return Data(x=own.to_sparse() if sparse else own, edge_index=both)

    model, first = NodeRegressor(GraphESN(32, hops=1, random_state=0)), data(120, edges[:, old])
    model.fit(first, x[:120].sum(dim=1))
    first.x.zero_()  # the model has its own copy
    model.save("model")
    served, new = Served("model"), [{"id": 120, "x": x[120].tolist()}]
    links = dict(zip(["source", "target"], edges[:, ~old].tolist(), strict=True))
    answer = served.ask({"coverage": 0.8}, new_nodes=new, new_edges=links)
    expected = model.predict_interval(data(121, edges), 0.8)[120]
    np.testing.assert_allclose(answer.loc[0, ["lower", "upper"]].tolist(), expected, atol=1e-5)
    for values, cause in (([1] * 4, "list of 5 number"), ([1] * 4 + [None], "lacks entry 4")):
        assert cause in served.refusal({"new_nodes": [{"id": 120, "x": values}]})
    two = [{"id": 1, "x": [1] * 5}, {"id": 0, "x": [1] * 4 + ["a"]}]
    assert "row 2: `x` lacks entry 4" in served.refusal({"nodes": two, "edges": []})
    assert "list of 5 number" in served.refusal({"new_nodes": [{"id": 120, "x": [1] * 6}]})


def test_edges_that_changed_after_reading_are_not_summarised_from_the_table():
    data = read_graph(OLD[1], OLD[0])
    data.edge_index, data.edge_weight = data.edge_index[:, 9:], data.edge_weight[9:]
    NodeClassifier(GraphESN(16)).fit(data).save("model")
    assert "does not hold its fitted graph" in Served("model").refusal({"new_nodes": NEW[0]})


def test_python_callers_pass_graphs_or_frames_and_get_the_usual_error(served):
    model = NodeClassifier.of(served.model._model_impl.model)
    data = read_graph(EDGES, NODES, like=model)
    table = served.model.predict(data)
    assert table.prediction.tolist() == model.predict(data).tolist()
    pd.testing.assert_frame_equal(served.model.predict({"edges": EDGES, "nodes": NODES}), table)
    with pytest.raises(StillgraphError, match="no column 'age'"):
        served.model.predict({"edges": EDGES, "nodes": NODES.drop(columns="age")})


def test_a_released_folder_answers_for_whole_graphs(cli):
    shutil.unpack_archive(RELEASED / "7ba1464/workspace.tar.xz", ".", filter="data")
    Path("node_fit").rename("model")
    nodes, edges = (pd.read_csv(f"{name}.csv") for name in ("nodes", "edges"))
    served = Served("model")
    check_same(served.ask(nodes=nodes, edges=edges), predicted(cli, nodes, edges))
    new = nodes[:1].assign(id="new")
    assert "an earlier version saved it" in served.refusal({"new_nodes": new})
