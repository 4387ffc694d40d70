"""`fit` and `predict` as they run on millions of nodes, with every threshold lowered."""

import errno
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from benchmarks.large import write_graph
from stillgraph import load, read_graph, resources
from stillgraph.cli import predict
from stillgraph.data.own import resolving, sources, writing
from stillgraph.drift import changes, sensitivity
from stillgraph.encoders.hop_means import HopMeans
from stillgraph.evaluation import assessment
from stillgraph.explain import overall
from stillgraph.graph.validation import node_ids
from stillgraph.readout.ridge import Ridge
from stillgraph.tuning import final, planning, searching
from tests.served import Served, check_same
from tests.support import read, scramble_held_out_labels

FILES = "--nodes nodes.parquet --edges edges.parquet"
FIT = f"fit {FILES} --split-column split --budget 1"


@pytest.fixture
def ridge(monkeypatch, workspace):
    monkeypatch.setattr(planning, "HOPS_FROM", 100)
    monkeypatch.setattr(planning, "_MOST_MIXED", 100)
    monkeypatch.setattr(changes, "_MOST_LISTED", 100)
    monkeypatch.setattr(sensitivity, "_MOST_NUDGED", 500)
    monkeypatch.setattr(predict, "_BLOCK_VALUES", 3000)
    return write_graph(workspace, 0, 4000, 8, 4)


def tables():
    return pd.read_parquet("nodes.parquet"), pd.read_parquet("edges.parquet")


def predictions(cli, files=FILES):
    cli(f"predict model {files} --out p.parquet")
    return pd.read_parquet("p.parquet")


def test_hop_means_match_ridge_on_two_hops_and_are_saved_whole(cli, ridge):
    cli(FIT)
    model, test = load("model"), read("model/evaluation.json")["test"]
    assert isinstance(model.encoder_, HopMeans)
    assert test["model"]["accuracy"] >= ridge > test["graph_agnostic"]["accuracy"] + 0.05
    assert "ids" not in read("model/model.json")["graph"]

    cli(f"predict model {FILES} --out p.csv --embeddings e.parquet --coverage 0.9")
    found, given = pd.read_csv("p.csv"), tables()[0]
    assert found.id.tolist() == given.id.tolist() == list(map(int, model.model_.graph.ids))
    assert (found.prediction == given.label).mean() >= ridge
    graph = read_graph("edges.parquet", "nodes.parquet", ignore=["split"])
    embeddings = pd.read_parquet("e.parquet").drop(columns="id")
    np.testing.assert_allclose(embeddings, model.encoder_.transform(graph), atol=1e-5)
    # The streamed refit gives what the estimator's own `fit` gives.
    again = clone(model).fit(graph)
    np.testing.assert_allclose(
        again.decision_function(graph), model.decision_function(graph), atol=1e-4
    )


def test_settings_are_tried_on_a_sample_and_the_winner_is_fitted_on_all(cli, ridge, monkeypatch):
    sizes, fit = [], Ridge.fit

    def counted(self, features, targets, trains, *weights):
        sizes.append((len(self.penalties), *map(len, trains)))
        return fit(self, features, targets, trains, *weights)

    monkeypatch.setattr(Ridge, "fit", counted)
    monkeypatch.setattr(searching, "_ENOUGH_TRIED", 800)
    cli(FIT)
    evaluation = read("model/evaluation.json")
    tried = {rows for penalties, *own in sizes if penalties > 1 for rows in own}
    assert 800 <= min(tried) <= max(tried) < 1200
    assert sizes.count((1, evaluation["rows"]["train"])) == 2  # with the edges, and without them
    assert evaluation["test"]["model"]["accuracy"] >= ridge


def test_a_model_of_integer_ids_knows_its_nodes_by_their_text(cli, ridge):
    cli(FIT)
    assert load("model").model_.graph.ids.numbers.dtype == np.int64
    (table, edges), expected = tables(), predictions(cli)
    table[::-1].astype({"id": str}).to_parquet("nodes.parquet", index=False)
    edges.astype(str).to_parquet("edges.parquet")
    pd.testing.assert_frame_equal(predictions(cli)[::-1].reset_index(drop=True), expected)
    cli(FIT)
    assert load("model").model_.graph.ids == table.id[::-1].astype(str).tolist()


def test_test_labels_choose_nothing(cli, ridge, monkeypatch):
    cli(FIT)
    scramble_held_out_labels(monkeypatch)
    cli(f"{FIT} --out scrambled")
    first, second = load("model"), load("scrambled")
    assert (first.val_score_, first.penalty_) == (second.val_score_, second.penalty_)
    assert second.evaluation_["test"]["model"]["accuracy"] < 0.35


@pytest.mark.parametrize(("problem", "metric"), [("regression", "r2"), ("multilabel", "roc_auc")])
def test_other_problems(cli, ridge, problem, metric):
    table = tables()[0]
    label, noise = table.pop("label"), np.random.default_rng(0).random(len(table))
    a = 1e4 + label + noise if problem == "regression" else label % 2
    table.assign(a=a.mask(noise < 0.2), b=(label > 1) * 1).to_parquet("nodes.parquet")
    cli(f"{FIT} --label a --label b --problem {problem}")
    test = {name: found[metric] for name, found in read("model/evaluation.json")["test"].items()}
    assert isinstance(load("model").encoder_, HopMeans)
    assert test["model"] > test["graph_agnostic"] + 0.03
    assert len(predictions(cli)) == len(table)


def test_a_column_with_heavy_tails_gets_its_credit_without_being_measured(cli, ridge, monkeypatch):
    monkeypatch.setattr(overall, "_MOST_MEASURED", 0)
    table = tables()[0]
    target = 3 * table.x0 + table.x1
    table.assign(label=target, x0=np.exp(3 * table.x0)).to_parquet("nodes.parquet")
    cli(f"{FIT} --problem regression")
    first, second, *_ = read("model/evaluation.json")["reasons"]["columns"]
    assert (first["name"], first["measured"], second["name"]) == ("x0", False, "x1")
    assert first["effect"] / second["effect"] == pytest.approx(3, rel=0.2)


def test_too_many_rows_to_compare_get_a_note_and_their_other_reasons(cli, ridge, monkeypatch):
    monkeypatch.setattr("stillgraph.explain.similar._MOST_PAIRS", 10**6)
    cli(FIT)
    assert "no similar rows are named" in cli(f"predict model {FILES} --explain why.csv")
    assert set(pd.read_csv("why.csv").kind) == {"column", "neighbour", "neighbours' column"}


def test_a_truncated_file_of_edges_is_noticed(cli, ridge):
    cli(FIT)
    tables()[1][:4000].to_parquet("edges.parquet")
    assert "check that it has all its edges" in cli(f"predict model {FILES}")


def test_both_models_are_tried_at_middle_sizes(cli, ridge, monkeypatch, caplog):
    monkeypatch.setattr(planning, "_MOST_MIXED", 10**6)
    write_graph(Path(), 0, 600, 8, 4)
    with caplog.at_level("INFO"):
        cli(FIT)
    assert "Mixing views" in caplog.text
    assert "means of the features over 3 hops" in caplog.text


def test_reordered_rows_and_a_served_new_node_get_the_same_answers(cli, ridge):
    cli(FIT)
    (table, edges), expected = tables(), predictions(cli)
    table.sample(frac=1, random_state=0).to_parquet("nodes.parquet")
    check_same(predictions(cli).set_index("id").loc[expected.id].reset_index(), expected)

    new = table[:1].assign(id=9999).drop(columns=["label", "split"])
    links = pd.DataFrame({"source": 9999, "target": table.id[:3]})
    pd.concat([table.drop(columns=["label", "split"]), new]).to_parquet("nodes.parquet")
    pd.concat([edges, links]).to_parquet("edges.parquet")
    answer = Served("model").ask(new_nodes=new, new_edges=links)
    check_same(answer, predictions(cli)[-1:], 1e-4)


def test_a_graph_too_large_to_keep_says_so_when_served(cli, ridge, monkeypatch):
    monkeypatch.setattr(final, "_MOST_STORED", 100)
    cli(FIT)
    new = tables()[0][:1].assign(id=9999)
    assert "over two million nodes" in Served("model").refusal({"new_nodes": new})


def test_intervals_from_a_sample_are_as_wide_as_from_all_rows(cli, ridge, monkeypatch):
    cli(FIT)
    monkeypatch.setattr(assessment, "_MOST_RESAMPLED", 200)
    cli(f"{FIT} --out sampled")
    whole, sampled = (read(f"{name}/evaluation.json") for name in ("model", "sampled"))
    assert sampled["test"] == whole["test"]
    expected, found = (each["intervals"]["model"]["macro_f1"] for each in (whole, sampled))
    assert found == pytest.approx(expected, abs=0.15 * np.ptp(expected))


def test_integer_ids_are_matched_as_their_text_would_be(ridge, monkeypatch):
    quick = read_graph("edges.parquet", "nodes.parquet")
    for module in (resolving, sources):
        monkeypatch.setattr(module, "numbered_pairs", lambda *_: None)
    slow = read_graph("edges.parquet", "nodes.parquet")
    assert node_ids(quick, 4000) == node_ids(slow, 4000) == tables()[0].id.astype(str).tolist()
    assert type(quick.node_id) is list
    np.testing.assert_array_equal(quick.edge_index, slow.edge_index)


def test_a_graph_that_cannot_fit_is_refused_before_a_row_is_read(refusal, ridge, monkeypatch):
    monkeypatch.setattr(resources, "free_memory", lambda _: 10**6)
    monkeypatch.delattr(sources, "from_parquet")
    assert "a graph of 4,000 nodes and 20,000 edges" in refusal(FIT)
    assert not Path("model").exists()


@pytest.mark.parametrize("name", ["p.csv", "p.parquet"])
def test_a_full_disk_or_a_kill_leaves_no_stray_file(name, workspace):
    def blocks():
        yield pd.DataFrame({"id": ["a"]})
        raise OSError(errno.ENOSPC, "No space left on device")

    writing.write_table(pd.DataFrame({"id": ["earlier"]}), Path(name))
    earlier = Path(name).read_bytes()
    Path(f".{name}.0123abcd.part").write_text("of a killed run")
    with pytest.raises(OSError, match="No space"):
        writing.write_blocks(blocks(), Path(name))
    assert {path.name: path.read_bytes() for path in workspace.glob("*p.*")} == {name: earlier}
