"""Link prediction through the commands."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import RELEASED, artifacts, follow, mlflow_runs, read

from stillgraph import LinkPredictor, fit, load, read_graph
from stillgraph.models.links.describing import Description
from stillgraph.models.links.ranker import Ranker
from stillgraph.models.links.streams.ranker import StreamRanker

FIT = "fit --problem links --edges edges.csv"
PREDICT = "predict model --edges edges.csv"
DATA = "model=links dataset=files dataset.edges=edges.csv dataset.n_splits=2"
RUN = f"run {DATA} model.rounds=10"


@pytest.fixture
def edges():
    """Five groups of sixteen nodes. Each link has one row, and the rows are in order of time."""
    graph = nx.planted_partition_graph(5, 16, 0.5, 0.01, seed=0)
    table = nx.to_pandas_edgelist(graph).sample(frac=1, random_state=0, ignore_index=True)
    table["day"] = table.index // 2
    table.to_csv("edges.csv", index=False)
    table["part"] = np.array(["train", "test", "train", "val", "train"])[table.index % 5]
    pd.DataFrame({"id": range(80), "x": np.arange(80) // 16}).to_csv("nodes.csv", index=False)
    return table


@pytest.fixture
def steps(monkeypatch):
    """In order, each fitted ranker, and each described graph's links with its ranker's content."""
    seen, describe, fit_ranker = [], Description.__init__, Ranker.fit

    def described(description, links, content):
        seen.append((content, unordered(links.pairs.T)))
        describe(description, links, content)

    def fitted(links, rounds, rng):
        seen.append(ranker := fit_ranker(links, min(rounds, 10), rng))
        return ranker

    monkeypatch.setattr(Description, "__init__", described)
    monkeypatch.setattr(Ranker, "fit", fitted)
    return seen


def unordered(rows):
    rows = rows[["source", "target"]] if isinstance(rows, pd.DataFrame) else rows
    return set(map(frozenset, np.asarray(rows).tolist()))


def graphs_by_fit(steps):
    """For each fit, all the links that were described for its ranker."""
    rankers = [step for step in steps if isinstance(step, Ranker)]
    graphs = [step for step in steps if isinstance(step, tuple)]
    return [
        set().union(*(links for content, links in graphs if content is ranker.content))
        for ranker in rankers
    ]


@pytest.mark.parametrize("flags", ["--random-split", "--split-column part"])
def test_no_held_out_edge_reaches_an_encoder(cli, edges, steps, flags):
    # Every link is listed again, backwards and later, which must not let it into two parts.
    back = edges.rename(columns={"source": "target", "target": "source"})
    pd.concat([edges, back[::9].assign(day=1000, part="test")]).to_csv("edges.csv", index=False)
    cli(f"{FIT} --nodes nodes.csv --undirected {flags}")
    (tested, refitted), found = graphs_by_fit(steps), read("model/evaluation.json")
    assert refitted == unordered(edges)
    assert sum(found["links"][part] for part in ("train", "val", "test")) == len(edges)
    assert len(tested) == found["links"]["train"] < 0.8 * len(edges)
    if "part" in flags:
        assert tested == unordered(edges[edges.part == "train"])


def test_no_later_event_reaches_the_tested_ranker(edges, monkeypatch):
    latest, fit_ranker = [], StreamRanker.fit

    def fitted(links, rounds, rng):
        latest.append(links.interactions.times.max())
        return fit_ranker(links, 5, rng)

    monkeypatch.setattr(StreamRanker, "fit", fitted)
    found = fit("edges.csv", problem="links", undirected=True, time_column="day").evaluation_
    assert latest == [int(found["split"]["cut_off"]), edges.day.max()]
    assert found["links"]["test"] == (edges.day > int(found["split"]["last_validation"])).sum()


def test_other_held_out_rows_leave_the_tested_model_as_it_was(cli, edges, steps):
    edges["weight"], held_out = 1 + edges.day % 3, edges.part != "train"
    repeats = edges[~held_out][:20].assign(part="test", weight=50)
    moved = edges.assign(target=edges.target.mask(held_out, (edges.target + 40) % 80))
    for table in (edges, pd.concat([moved, repeats])):
        table.to_csv("edges.csv", index=False)
        cli(f"{FIT} --nodes nodes.csv --undirected --split-column part")
    first, refit, second, _ = (vars(step.trees) for step in steps if isinstance(step, Ranker))
    np.testing.assert_equal(first, second)
    assert not np.array_equal(first["value"], refit["value"])


def test_fit_records_its_evaluation_and_predict_answers_as_the_estimator_does(cli, edges, refusal):
    edges[["source", "target"]] = "n" + edges[["source", "target"]].astype(str)
    edges.loc[len(edges)] = ["n1", "n1", 0, "train"]
    edges.to_csv("edges.csv", index=False)
    assert "undirected links" in cli(f"{FIT} --undirected --metric mrr --random-split")
    found, (run,) = read("model/evaluation.json"), mlflow_runs("fit")
    score, (low, high) = found["test"]["model"]["roc_auc"], found["intervals"]["model"]["roc_auc"]
    assert 0.75 < low < score < high
    assert score > found["test"]["preferential_attachment"]["roc_auc"] + 0.2
    assert run.data.metrics["test_score"] == found["test"]["model"]["mrr"]
    assert run.data.metrics["adamic_adar_mrr"] == found["test"]["adamic_adar"]["mrr"]
    page = (artifacts(run) / "model/evaluation.html").read_text()
    assert f"<td>{100 * score:.1f} <small>({100 * low:.1f} to {100 * high:.1f})</small>" in page

    model = load(artifacts(run) / "model")
    data = read_graph("edges.csv", like=model)
    ids, (targets, scores) = np.array(data.node_id), model.top_k(data, 10)
    cli(PREDICT)
    top = pd.read_csv("predictions.csv")
    assert list(top) == ["source", "target", "score", "rank"]
    assert top[["source", "target"]].to_numpy().tolist() == [
        [source, target] for source, row in zip(ids, ids[targets], strict=True) for target in row
    ]
    assert top.score.to_numpy() == pytest.approx(scores.ravel(), rel=1e-6)
    assert not unordered(top) & unordered(edges)
    cli(f"{PREDICT} --top 2 --sources n7 --out some.csv")
    assert pd.read_csv("some.csv").target.tolist() == top[top.source == "n7"].target[:2].tolist()

    asked = pd.concat([top[::100], edges[:1], edges[-1:]])[["source", "target"]]
    for text in (asked.to_csv(index=False, header=False), asked.iloc[:, ::-1].to_csv(sep=";")):
        Path("pairs.csv").write_text(text)
        assert "1 pair(s) are linked already" in cli(f"{PREDICT} --pairs pairs.csv")
        scored = pd.read_csv("predictions.csv")
        assert scored.score.tolist() == [*top.score[::100], scored.score[8], -np.inf]
        assert scored.linked.tolist() == [False] * 8 + [True, False]

    Path("pairs.csv").write_text("from,to\nn1,n2\nn1,n99\n")
    for flags, cause in {
        "--pairs pairs.csv": "line 3: the graph has no node 'n99'",
        "--pairs pairs.csv --out pairs.csv": "is an input",
        "--pairs pairs.csv --top 3": "leave out --top",
        "--sources n1 nobody": "no node 'nobody'",
        "--top 0": "--top must be",
        "--coverage 0.9": "leave out --coverage",
    }.items():
        assert cause in refusal(f"{PREDICT} {flags}")


def test_a_directed_list_with_no_header_is_split_by_its_third_column(cli, edges, steps, caplog):
    rows = [*edges[["source", "target", "day"]].to_numpy(), (3, 3, 0)]
    np.savetxt("edges.csv", rows, "%d")
    assert " directed links" in cli(FIT, "--time-column", "column 3")
    assert "1 edge(s) join a node to itself" in caplog.text
    model = load("model")
    assert (model.directed_, model.bipartite_, model.weighted_) == (True, False, False)
    assert "800 links for 80 nodes" in cli(PREDICT)


@pytest.mark.parametrize("nodes", [None, {"venue": ["v0", "v1", "v2"], "size": [1, 2, 4]}])
def test_unusual_column_names_are_no_edge(nodes):
    rows = "".join(f"a{i},v{i % 3}\n" for i in range(6))
    Path("edges.csv").write_text(f"author,venue\n{rows}")
    assert read_graph("edges.csv", nodes, problem="links", bipartite=True).num_nodes == 9
    Path("edges.csv").write_text(f"ann,venue\nann,v0\n{rows}")  # the first row is an edge here
    assert read_graph("edges.csv", problem="links").num_edges == 8


def test_flags_and_splits_that_make_no_sense_are_refused(refusal, edges):
    edges.assign(blank=edges.day.mask(edges.index == 4), one=1, all="train").to_csv(
        "edges.csv", index=False
    )
    for flags, cause in {
        "--label x": "has no column 'x'",
        "--label target": "is an end of the edges",
        "--group-column day": "leave out --group-column",
        "--threshold f1": "leave out --threshold",
        "--model gesn": "leave out --model",
        "--metric accuracy": "metric for links",
        "--metric hits_at_100": "too few test links",
        "--edge-features day": "a link that does not exist yet",
        "--time-column x --nodes nodes.csv": "edges.csv has no column 'x'",
        "--time-column when": "edges.csv has no column 'when'",
        "--split-per-source": "needs times",
        "--split-per-source --random-split": "each decide the split",
        "--problem regression --split-per-source": "goes with --problem links",
        "--time-column source": "cannot also be an end",
        "--time-column day --weight day": "cannot also be their weight",
        "--time-column blank": "line 6: the time column 'blank' is blank",
        "--time-column one": "all edges have the same time",
        "--split-column day": "'0' in the split column 'day' is no part",
        "--split-column all": "no edge has 'test'",
        "--problem regression --bipartite": "go with --problem links",
        "--problem regression --metric mrr": "make the problem links",
    }.items():
        assert cause in refusal(f"{FIT} {flags}")
    for count, cause in ((0, "has no edges"), (13, "the split leaves 9 training link(s)")):
        edges[:count].drop(columns="part").to_csv("few.csv", index=False)
        assert cause in refusal("fit --problem links --edges few.csv")
    assert not Path("model").exists()
    assert "--top needs a model from" in refusal(
        "predict --edges edges.csv --top 3", str(RELEASED / "node_model")
    )
    LinkPredictor(rounds=1).fit(nx.karate_club_graph()).save("model")
    assert "fitted on arrays" in refusal(PREDICT)


def test_the_pipeline_scores_held_out_links_and_can_be_verified(cli, edges, steps):
    cli(f"{RUN} dataset.nodes=nodes.csv +dataset.options.undirected=true hydra.run.dir=results/a")
    pairs, result = pd.read_csv("results/a/pairs.csv"), read("results/a/links.json")
    metrics, (run,) = read("results/a/metrics.json"), mlflow_runs("run")
    areas = []
    for number, described in enumerate(graphs_by_fit(steps)):
        own = pairs[pairs.split == number]
        assert described == unordered(edges) - unordered(own[own.linked == 1])
        assert not unordered(own[own.linked == 0]) & unordered(edges)
        test, known = own[own.part == "test"], nx.empty_graph(80)
        known.add_edges_from(map(tuple, described))
        oracle = nx.adamic_adar_index(known, test[["source", "target"]].to_numpy().tolist())
        assert test.adamic_adar.tolist() == pytest.approx([score for *_, score in oracle])
        assert test.linked.mean() == 0.5
        areas.append(roc_auc_score(test.linked, test.model))
    assert [own["test"]["model"]["roc_auc"] for own in result["splits"]] == pytest.approx(areas)
    assert metrics["test_score"] == run.data.metrics["test_score"] == pytest.approx(np.mean(areas))
    assert min(areas) > 0.8

    cli("report results")
    row = pd.read_csv("report/links.csv").iloc[0]
    assert row["ROC AUC"] == f"{100 * np.mean(areas):.1f} ± {100 * np.std(areas):.1f}"
    cli("verify results")
    pairs.assign(model=pairs.model.mask(pairs.index == 0, -99)).to_csv("results/a/pairs.csv")
    with pytest.raises(SystemExit):
        cli("verify results")


def test_the_pipeline_refuses_what_does_not_apply_to_links(refusal, edges):
    assert "too few test links" in refusal(f"{RUN} metric=hits_at_100")
    assert "metric for links" in refusal(f"{RUN} metric=accuracy")
    assert "records ndcg_at_10 as test_ndcg_at_10" in refusal(f"{RUN} metric=ndcg_at_10")
    assert "choose a node dataset" in refusal("run model=links dataset=digits_pixels")
    assert "change the data" in refusal(f"search {DATA} model.directed=true,false")


def test_a_search_is_evaluated_compared_verified_and_repeated(cli, edges):
    cli(
        f"search {DATA} model.rounds=2,20 search.evaluate=false n_seeds=2 hydra.sweep.dir=results/s"
    )
    cli("evaluate results/s")
    cli(f"{RUN} hydra.run.dir=results/r")
    result, trials = read("results/s/result.json"), pd.read_csv("results/s/trials.csv")
    assert (result["metric"], len(trials), result["seeds"]) == ("roc_auc", 2, [0, 1])
    pairs = pd.read_csv("results/s/pairs.csv").query("part == 'test'")
    areas = [roc_auc_score(own.linked, own.model) for _, own in pairs.groupby(["split", "seed"])]
    assert np.ravel(result["scores"]["test"]) == pytest.approx(areas)
    assert {"test_mrr", "val_mrr", "adamic_adar_mrr"} <= read("results/s/metrics.json").keys()

    cli("compare results")
    (difference,) = pd.read_csv("comparison/differences.csv").difference
    gap = np.mean(areas) - read("results/r/metrics.json")["test_score"]
    assert difference == pytest.approx(100 * abs(gap))
    assert "the rows, the labels" not in cli("verify results")
    assert "match" in cli(f"rerun {mlflow_runs('run')[0].info.run_id}")

    edges[1:].drop(columns="part").to_csv("edges.csv", index=False)
    with pytest.raises(SystemExit):
        cli("verify results")


def test_no_test_label_changes_what_a_search_chooses(cli, edges, scramble_test_labels):
    def choice(folder):
        cli(f"search {DATA} model.rounds=2,4 search.evaluate=false hydra.sweep.dir={folder}")
        return read(f"{folder}/selection.json")["choices"][0]

    first = choice("a")
    scramble_test_labels()
    assert choice("b") == first


def test_an_exported_model_gives_the_scores_of_its_split(cli, edges):
    cli(f"{RUN} +dataset.options.undirected=true hydra.run.dir=results/a")
    assert "It gives all" in cli("export results/a --split 1")
    pairs = pd.read_csv("results/a/pairs.csv").query("split == 1")
    model = load("model")
    data = read_graph("edges.csv", like=model)
    held_out = unordered(pairs[pairs.linked == 1])
    kept = [frozenset(edge) not in held_out for edge in data.edge_index.T.tolist()]
    data.edge_index = data.edge_index[:, kept]
    scores = model.decision_function(data, pairs[["source", "target"]].to_numpy().T)
    assert scores == pytest.approx(pairs.model.to_numpy())
    assert "800 links for 80 nodes" in cli(PREDICT)


@pytest.mark.slow
def test_links_and_labels_of_one_dataset_share_a_report_but_no_folder(cli):
    data = "dataset=digits_knn dataset.n_splits=1"
    cli(f"run {data} model=links model.rounds=2 dataset.percents=[98,1,1] hydra.run.dir=results/a")
    cli(f"run {data} model.units=8 hydra.run.dir=results/b")
    cli("report results")
    assert pd.read_csv("report/summary.csv").dataset.tolist() == [
        "digits_knn (links)",
        "digits_knn",
    ]
    assert "It gives all" in cli("export results/a")
    assert isinstance(load("model"), LinkPredictor)
    cli(f"run {data} model.units=8 hydra.run.dir=results/a")
    assert not Path("results/a/links.json").exists()


def test_python_fits_and_tests_as_the_command_does(cli, edges):
    cli(f"{FIT} --undirected --time-column day")
    model = fit("edges.csv", problem="links", undirected=True, time_column="day")
    assert model.evaluation_["test"] == load("model").evaluation_["test"]


def test_the_tutorial_on_recommending_links(cli, refusal):
    favourite, top = follow(cli, "links.md").favourite, pd.read_csv("suggestions.csv")
    assert top.source.value_counts().to_dict() == dict.fromkeys(range(150), 10)
    assert np.mean(top.target % 10 == favourite[top.source].to_numpy()) > 0.8
    rated = pd.read_csv("ratings.csv")
    assert rated.merge(top, left_on=["viewer", "film"], right_on=["source", "target"]).empty
    scores = pd.read_csv("scores.csv")
    assert scores.target[scores.score.idxmax()] % 10 == favourite[0]
    found = read("site/evaluation.json")["test"]
    assert found["model"]["recall_at_10"] > 0.5 > 0.2 > found["popularity"]["recall_at_10"]

    # A viewer and a film that the model has never seen.
    Path("films.csv").write_text(Path("films.csv").read_text() + "200,genre 3\n")
    seen = "".join(f"new,{film},5,2025-01-01\n" for film in (3, 13, 23, 33))
    Path("ratings.csv").write_text(Path("ratings.csv").read_text() + seen)
    predict = "predict site --edges ratings.csv --nodes films.csv --sources"
    cli(f"{predict} new --top 5")
    assert (pd.read_csv("predictions.csv").target % 10 == 3).all()
    assert "no viewer '300'" in refusal(f"{predict} 300 --undirected")
    assert "node column(s) 'genre'" in refusal("predict site --edges ratings.csv")
