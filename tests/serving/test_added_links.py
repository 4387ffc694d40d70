"""New events and ratings, against the description of the whole longer graph."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stillgraph import LinkPredictor, read_graph
from stillgraph.serving.links import LinkAnswers
from stillgraph.serving.longer_links import LongerLinks
from stillgraph.serving.request import Request

KINDS = ["directed", "undirected", "purchases", "ratings"]


def rows_of(kind, seed, count, times, nodes=40):
    """A third of them end at one hub, and some are denied."""
    rng = np.random.default_rng(seed)
    sources = rng.integers(nodes, size=count)
    targets = np.where(rng.random(count) < 1 / 3, 0, (sources + rng.geometric(0.2, count)) % nodes)
    table = pd.DataFrame(
        {"source": sources, "target": targets, "time": rng.integers(*times, count)}
    )
    if kind in ("purchases", "ratings"):
        table["target"] += 100
    if kind == "ratings":
        return table.assign(rating=rng.integers(6, size=count))
    return table.assign(amount=rng.random(count), label=(rng.random(count) > 0.1) * 1)


def nodes_of(kind, numbers):
    ids = [*numbers, *(100 + number for number in numbers if kind in ("purchases", "ratings"))]
    return pd.DataFrame({"id": ids, "size": np.sin(ids), "age": np.cos(ids)})


@pytest.fixture(scope="module", params=KINDS)
def served(request):
    kind = request.param
    edges, nodes = rows_of(kind, 0, 500, (0, 100)), nodes_of(kind, range(40))
    graph = read_graph(edges, nodes, problem="links", undirected=kind == "undirected")
    model = LinkPredictor(rounds=12).fit(graph).model_
    assert model.predictor.kind == ("recommender" if kind == "ratings" else "stream ranker")
    if kind == "directed":  # so that earlier partners are barred
        model = replace(model, predictor=replace(model.predictor, repeats=False))
    return kind, LinkAnswers(replace(model, system="model")), edges


@pytest.fixture(autouse=True)
def _lists_shorter_than_the_graph(monkeypatch):
    monkeypatch.setattr("stillgraph.models.links.streams.scorer.POOL", 24)
    monkeypatch.setattr("stillgraph.persistence.link_model.default_length", lambda *_: 16)


def ask(answers, **inputs):
    return answers.to_request(Request.of(inputs, {}, answers.keys))


def questions(kind, new_edges):
    pairs = pd.concat([new_edges, rows_of(kind, 9, 40, (80, 110))])[["source", "target", "time"]]
    sources = new_edges.source.unique().tolist()[:8]
    return {"pairs": pairs}, {"pairs": pairs.drop(columns="time")}, {"sources": sources, "top": 4}


def test_further_events_give_what_the_whole_graph_does(served, monkeypatch):
    kind, answers, edges = served
    later = rows_of(kind, 1, 40, (100, 104), nodes=42)
    joining = rows_of(kind, 2, 2, (101, 102)).assign(source=[40, 41], target=edges.target[0])
    joined = joining.assign(source=3, target=np.array([40, 41]) + edges.target.min())
    new = pd.concat([later, joining, joined])
    new[new.columns[-1]] = np.r_[later.iloc[:, -1], [1] * 4]
    if kind == "ratings":  # a rating may lie in the past
        past = rows_of(kind, 3, 20, (0, 100)).merge(
            edges[["source", "target"]], "left", indicator=True
        )
        new = pd.concat([new, past[past.pop("_merge") == "left_only"]])
    added = {"new_nodes": nodes_of(kind, [40, 41]), "new_edges": new}
    asked = [added | question for question in questions(kind, new)]
    before = ask(answers, sources=[1, 2])

    with monkeypatch.context() as patch, ThreadPoolExecutor(3) as pool:
        patch.delattr(LongerLinks, "whole")
        found = list(pool.map(lambda inputs: ask(answers, **inputs), asked))
    pd.testing.assert_frame_equal(ask(answers, sources=[1, 2]), before)
    monkeypatch.setattr(LongerLinks, "after", lambda *_: None)
    for inputs, answer in zip(asked, found, strict=True):
        pd.testing.assert_frame_equal(answer, ask(answers, **inputs), atol=1e-6)


def test_an_event_that_changes_the_fitted_ones_is_described_with_them(served, monkeypatch):
    kind, answers, edges = served
    earlier = edges[edges.time > 50][:5].assign(time=1)
    inputs = {"new_edges": earlier} | questions(kind, earlier)[0]
    answer = ask(answers, **inputs)
    monkeypatch.setattr(LongerLinks, "after", lambda *_: None)
    pd.testing.assert_frame_equal(answer, ask(answers, **inputs), atol=1e-6)
