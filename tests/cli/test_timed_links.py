"""Streams and ratings, from files and arrays to predictions, requests and studies."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from served import Served, check_same
from support import read
from torch_geometric.data import Data, TemporalData

from stillgraph import LinkPredictor, StillgraphError, read_graph
from stillgraph.data.own.schema import with_schema
from stillgraph.tuning.job import read_job

RNG = np.random.default_rng(0)
_SENDERS = RNG.integers(25, size=400)
EVENTS = pd.DataFrame(
    {
        "source": _SENDERS,
        "target": (_SENDERS + RNG.geometric(0.5, 400)) % 25,
        "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400) // 4, "D"),
        "amount": RNG.lognormal(size=400).round(2),
        "channel": RNG.choice(["mail", "phone"], 400),
    }
).astype({"date": str, "source": str, "target": str})
RATINGS = pd.DataFrame(
    [(f"u{user}", f"i{item}") for user in range(20) for item in RNG.choice(25, 10, replace=False)],
    columns=["source", "target"],
).assign(rating=RNG.integers(6, size=200), date=RNG.permutation(EVENTS.date)[:200])
TABLES = pytest.mark.parametrize("table", [EVENTS, RATINGS], ids=["stream", "ratings"])


def fitted(table):
    """With the trees, which a baseline may beat on random rows."""
    model = LinkPredictor(rounds=10).fit(read_graph(table, problem="links")).model_
    replace(model, system="model").save(Path("model"))


def predicted(cli, table, flags=""):
    table.to_csv("edges.csv", index=False)
    cli(f"predict model --edges edges.csv {flags}")
    return pd.read_csv("predictions.csv", dtype={"source": str, "target": str})


def pairs_in(table):
    return set(zip(table.source, table.target, strict=True))


@TABLES
def test_no_event_at_or_after_the_time_of_a_pair_changes_its_score(cli, table):
    fitted(table)
    day = "2024-03-01"
    asked = table[["source", "target"]][:40].assign(date=day)
    asked.to_csv("pairs.csv", index=False)
    expected, later = predicted(cli, table, "--pairs pairs.csv"), table.date >= day
    assert expected.linked.tolist() == [
        pair in pairs_in(table[~later & (table.get("rating", 1) > 0)])
        for pair in zip(asked.source, asked.target, strict=True)
    ]
    changed = table.copy()
    for name in set(table) - {"source", "date"}:
        changed.loc[later, name] = RNG.permutation(table[name][later])
    for other in (changed, table[~later]):
        check_same(predicted(cli, other, "--pairs pairs.csv"), expected)
    asked.drop(columns="date").to_csv("pairs.csv", index=False)
    assert not np.allclose(predicted(cli, table, "--pairs pairs.csv").score, expected.score)


def test_pairs_keep_their_times_and_bad_questions_get_their_own_cause(cli, refusal):
    fitted(RATINGS)
    Path("pairs.csv").write_text("source,target,date\nu1,i1,1 Feb 2024\nu1,i1,\n")
    scored = predicted(cli, RATINGS, "--pairs pairs.csv")
    assert scored.time.fillna("").tolist() == ["1 Feb 2024", ""]
    scored.to_csv("pairs.csv", index=False)
    assert predicted(cli, RATINGS, "--pairs pairs.csv").equals(scored)

    predict = "predict model --edges edges.csv"
    assert "items get no lists, and the graph has 'i1'" in refusal(f"{predict} --sources u1 i1")
    Path("pairs.csv").write_text("source,target,date\nu1,i1,yesterday\n")
    assert "'yesterday' in the column 'date' is no date" in refusal(f"{predict} --pairs pairs.csv")
    RATINGS.assign(date=["2024-02-31", *RATINGS.date[1:]]).to_csv("edges.csv", index=False)
    assert refusal(predict).strip().endswith("is no date; write it as in 2024-12-31")


def test_a_stream_offers_earlier_partners_but_nothing_that_is_rated(cli):
    rated = EVENTS.assign(rating=RNG.integers(6, size=400))
    for table, repeats in ((EVENTS, True), (rated, False), (RATINGS, False)):
        fitted(table)
        top = predicted(cli, table, "--top 5")
        assert bool(pairs_in(top) & pairs_in(table)) == repeats


@TABLES
def test_a_request_with_new_events_is_answered_as_predict_answers(cli, table):
    table = table.sort_values("date", kind="stable")
    fitted(table[:-20])
    served, new = Served("model"), table[-20:].copy()
    new.iloc[0, 0] = "newcomer"
    longer, sources = pd.concat([table[:-20], new]), ["newcomer", new.source.iloc[1]]
    expected = predicted(cli, longer, f"--top 3 --sources {' '.join(sources)}")
    check_same(served.ask(new_edges=new, sources=sources, top=3), expected)
    (pairs := new[["source", "target", "date"]]).to_csv("pairs.csv", index=False)
    check_same(served.ask(new_edges=new, pairs=pairs), predicted(cli, longer, "--pairs pairs.csv"))
    assert len(served.ask(**served.model.input_example)) == 10
    assert "the column 'date'" in served.refusal({"new_edges": new.drop(columns="date")})


def test_times_may_come_as_an_argument_or_with_the_graph():
    ends, times = torch.tensor(EVENTS.iloc[:, :2].to_numpy(int).T), torch.arange(400) // 4
    plain, pairs = Data(edge_index=ends, num_nodes=25), ends[:, :30]
    model = LinkPredictor(rounds=10).fit(plain, times=times)
    expected = model.decision_function(plain, pairs, times=50)
    for data in (TemporalData(*ends, times), Data(edge_index=ends, time=times, num_nodes=25)):
        again = LinkPredictor(rounds=10).fit(data)
        assert np.array_equal(again.decision_function(data, pairs, times=[50] * 30), expected)
    earlier = Data(edge_index=ends[:, :200], time=times[:200], num_nodes=25)
    assert model.decision_function(earlier, pairs, times=50) == pytest.approx(expected)
    assert model.top_k(earlier, 3, times=50)[1] == pytest.approx(model.top_k(plain, 3, times=50)[1])
    with pytest.raises(StillgraphError, match="reads each edge's time"):
        model.top_k(Data(edge_index=ends[:, :200], num_nodes=25))
    with pytest.raises(StillgraphError, match="plain numbers"):
        model.top_k(plain, times="2024-01-01")


@TABLES
def test_a_study_is_verified_reported_and_exported(cli, table):
    table.to_csv("edges.csv", index=False)
    data = "dataset=files dataset.edges=edges.csv"
    data += " +dataset.options.split_per_source=true" * (table is RATINGS)
    cli(f"run model=links model.rounds=5 {data} hydra.run.dir=results/a")
    found = read("results/a/metrics.json")
    metric, baseline = (
        ("roc_auc", "ease") if table is RATINGS else ("batch_average_precision", "edgebank")
    )
    assert found["test_score"] == found[f"test_{metric}"]
    assert {"test_ndcg_at_10", f"{baseline}_hard_average_precision"} <= found.keys()
    assert ("test_denied_roc_auc" in found) == (table is RATINGS)
    cli("verify results")
    assert "It gives all" in cli("export results/a")


@pytest.mark.parametrize("flags", ["", "--split-per-source", "--random-split"])
def test_a_printed_schema_reads_the_same_interactions(cli, flags):
    EVENTS.to_csv("edges.csv", index=False)
    schema = yaml.safe_load(cli(f"inspect --problem links --edges edges.csv {flags}"))
    given = with_schema({"edges": None, "nodes": None, "graphs": None, "schema": schema})
    again = read_job(given.pop("edges"), given.pop("nodes"), given.pop("graphs"), given)
    options = {flags[2:].replace("-", "_"): True} if flags else {}
    first = read_job("edges.csv", None, None, {"problem": "links"} | options)
    assert (again.fingerprint, again.split) == (first.fingerprint, first.split)
    fields = [field.name for field in first.data.links.rows.fields]
    assert fields == ([] if "random" in flags else ["amount", "channel"])
