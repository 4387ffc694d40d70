"""`fit` on the user's own split, and the evaluation that it writes."""

import re
from base64 import b64decode
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from support import artifacts, follow, mlflow_runs, read

from stillgraph import load, read_graph
from stillgraph.graph.validation import as_graph
from stillgraph.tuning import searching
from stillgraph.tuning import steps as tuning

FILES = "--edges edges.csv --nodes nodes.csv"
FIT = f"fit {FILES} --undirected --budget 1"
ROWS = np.arange(300)


@pytest.fixture
def searched(monkeypatch):
    """What each search found, in order."""
    found = []
    monkeypatch.setattr(searching, "monotonic", lambda: 0)
    monkeypatch.setattr(
        tuning, "search", lambda *given: found.append(searching.search(*given)) or found[-1]
    )
    return found


def tables():
    """Node i joins at time i, and then links to earlier nodes, most of which are of its kind."""
    rng = np.random.default_rng(0)
    kind = (rng.random(300) < 0.35).astype(int)
    links = [
        (new, old, new, rng.normal())
        for new in ROWS[5:]
        for old in rng.choice(new, 10)
        if kind[new] == kind[old] or rng.random() < 0.05
    ]
    edges = pd.DataFrame(links, columns=["source", "target", "time", "amount"])
    return edges, pd.DataFrame({"id": ROWS, "x": kind + rng.normal(size=300), "label": kind})


def write(edges, nodes):
    edges.to_csv("edges.csv", index=False)
    nodes.to_csv("nodes.csv", index=False)


def test_the_evaluation_is_that_of_a_real_model_on_the_marked_rows(cli, searched):
    (edges, nodes), test = tables(), ROWS % 3 == 0
    names = np.array(["$a_$", "<script>b</script>"])
    nodes = nodes.assign(label=names[nodes.label], part=np.where(test, "test", "train"))
    write(edges, nodes)
    printed = cli(f"{FIT} --split-column part --metric roc_auc --threshold recall=0.5")
    found, tested = read("model/evaluation.json"), searched[0]
    data, truth = read_graph("edges.csv", "nodes.csv", like=load("model")), nodes.label[test]
    scores = tested.predictor.scores(as_graph(data))[test]
    predicted = tested.outputs.names[tested.outputs.decided(scores)]
    chance = tested.outputs.probabilities(scores)[:, 1]
    margins, positive = scores[:, 1] - scores[:, 0], truth == names[1]
    assert (predicted != names[(margins > 0).astype(int)]).any()  # the threshold matters
    top, right = np.maximum(chance, 1 - chance), positive == (chance > 0.5)
    gaps = (right - top).groupby(np.minimum(top * 15, 14).astype(int)).sum()
    assert found["test"]["model"] == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, predicted),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
            "macro_f1": metrics.f1_score(truth, predicted, average="macro"),
            "roc_auc": metrics.roc_auc_score(positive, margins),
            "average_precision": metrics.average_precision_score(positive, margins),
            "calibration_error": gaps.abs().sum() / 100,
            "coverage": tested.outputs.sets(scores, 0.9)[range(100), positive.astype(int)].mean(),
        }
    )
    assert found["confusion"]["counts"] == metrics.confusion_matrix(truth, predicted).tolist()
    for system, scores in found["test"].items():
        for name in scores:
            low, high = found["intervals"][system][name]
            assert low - 1e-9 <= scores[name] <= high + 1e-9
    pairs = pd.concat([edges, edges.rename(columns={"source": "target", "target": "source"})])
    degrees = pairs.groupby("source").target.nunique().reindex(ROWS, fill_value=0)[test]
    band = found["by_degree"][0]
    few = degrees <= band["to"]
    assert band["model"] == pytest.approx(metrics.roc_auc_score(positive[few], margins[few]))
    assert found["edges"]["verdict"] == "helped"
    assert "The edges helped" in printed
    assert "flatter" not in printed

    page, (run,) = Path("model/evaluation.html").read_text(), mlflow_runs("fit")
    assert (artifacts(run) / "model/evaluation.html").read_text() == page
    assert run.data.params["split_column"] == "part"
    assert run.data.metrics["test_coverage"] == found["test"]["model"]["coverage"]
    assert "<script" not in page
    assert not re.search(r'(src|href)="(?!data:)|url\(|@import', page)
    curves, _ = (ElementTree.fromstring(b64decode(s)) for s in re.findall(r'base64,(.*?)"', page))
    assert names[1] in curves.itertext()

    replace(load("model").model_, evaluation=None).save(Path("model"))
    assert not list(Path("model").glob("evaluation.*"))


def test_nothing_after_the_cut_off_reaches_the_tested_model(cli, searched):
    """The cut-off is 239. Rows up to 279 are tested, and they see no later edge."""
    edges, nodes = tables()
    nodes["time"] = np.minimum(ROWS, 279)

    def fitted(edges, nodes=nodes):
        write(edges, nodes)
        cli(f"{FIT} --time-column time --metric roc_auc")
        return searched[-1].first_scores[:240], read("model/evaluation.json")

    def rewired(after):
        later = edges.time > after
        return edges.assign(
            target=edges.target.mask(later, edges.target // 2),
            amount=edges.amount.mask(later, 100 * nodes.label[edges.source].to_numpy()),
        )

    plain, scores = fitted(edges)
    assert (scores["split"]["cut_off"], scores["edges"]["verdict"]) == ("239", "helped")
    assert fitted(rewired(279))[1]["test"] == scores["test"]
    other, changed = fitted(rewired(239), nodes.assign(label=nodes.label ^ (ROWS > 239)))
    np.testing.assert_array_equal(plain, other)
    assert changed["test"]["model"]["roc_auc"] < 0.7
    assert not np.array_equal(plain, fitted(rewired(200))[0])
    cli(f"predict model {FILES}")


def test_classes_keep_their_meaning_where_text_and_numbers_sort_differently(cli, searched):
    edges, nodes = tables()
    write(edges, nodes.assign(time=ROWS, label=10 - nodes.label))
    printed = cli(f"{FIT} --time-column time --threshold 0.9 --positive 9")
    assert re.search(rf"^9 .* {nodes.label[240:].sum()}$", printed, re.MULTILINE)
    assert "The positive class is '9', which is predicted from" in printed
    assert searched[0].outputs.names.tolist() == load("model").classes_.tolist()


def test_a_graph_with_no_edge_before_the_cut_off_is_tested(cli, searched):
    edges, nodes = tables()
    write(edges.assign(time=250), nodes.assign(time=ROWS))
    cli(f"{FIT} --time-column time")
    assert read("model/evaluation.json")["edges"]["verdict"] != "helped"


def test_groups_take_away_what_a_random_split_memorises(cli, searched):
    rng, house = np.random.default_rng(0), ROWS // 6
    nodes = pd.DataFrame(rng.normal(size=(50, 8))[house]).add_prefix("x")
    nodes = nodes.assign(id=ROWS, house=house, y=rng.normal(size=50)[house], seen="2024-05-01")
    write(pd.DataFrame({"source": ROWS, "target": 6 * house}), nodes)
    printed = cli(f"{FIT} --problem regression --random-split")
    assert "'seen' holds dates, but the split ignores time" in printed
    assert read("model/evaluation.json")["test"]["model"]["r2"] > 0.9
    cli(f"{FIT} --problem regression --group-column house")
    found = read("model/evaluation.json")
    assert found["test"]["model"]["r2"] < 0.3
    assert (found["rows"]["test"], len(found["residuals"]["y"]["residual"])) == (60, 60)
    data = read_graph("edges.csv", "nodes.csv", like=(saved := load("model")))
    assert found["coverage"]["width"] == pytest.approx(np.diff(saved.predict_interval(data))[0])


@pytest.mark.parametrize("problem", ["classification", "regression", "multilabel"])
def test_whole_graphs_are_split_by_time(cli, searched, problem):
    """Each graph is a path or a star of five nodes, whose edges are as old as the graph."""
    graph, leaf = np.divmod(np.arange(240), 4)
    star = np.arange(60) % 2
    edges = {"source": 5 * graph + leaf * (1 - star[graph]), "target": 5 * graph + leaf + 1}
    write(pd.DataFrame(edges).assign(year=graph), pd.DataFrame({"id": ROWS, "graph": ROWS // 5}))
    graphs = pd.DataFrame({"graph": range(60), "year": range(60), "star": star, "path": 1 - star})
    graphs.to_csv("graphs.csv", index=False)
    labels = "star" if problem == "classification" else "star path"
    cli(f"{FIT} --graphs graphs.csv --time-column year --problem {problem} --label {labels}")
    found = read("model/evaluation.json")
    assert found["test"]["model"]["r2" if problem == "regression" else "roc_auc"] > 0.9
    assert found["split"]["edges"] == {"column": "year"}
    assert "Score by size of the graph" in Path("model/evaluation.html").read_text()


def test_a_threshold_that_cannot_apply_and_a_foreign_evaluation_are_refused(refusal):
    edges, nodes = tables()
    write(edges, nodes.assign(label=ROWS % 3))
    assert "needs two classes" in refusal(f"{FIT} --threshold f1")
    assert "cannot be 'best'" in refusal(f"{FIT} --threshold best")
    assert "--threshold is for classes" in refusal(f"{FIT} --threshold f1 --problem regression")
    Path("evaluation.json").write_text("{}")
    assert "another program's" in refusal(f"{FIT} --out .")


@pytest.mark.slow
def test_the_tutorial_on_risky_accounts(cli):
    truth, queue = follow(cli, "accounts.md"), pd.read_csv("queue.csv")
    assert queue.id.min() >= 1300
    assert truth.fraud[queue.id].mean() > 0.5
    why = pd.read_csv("why.csv")
    assert set(why.id) == set(queue.id)
    pointed = why[why.name.str.contains("edges.target.fraud") & (why.output == 1)]
    assert (pointed.effect > 0).mean() > 0.5
    assert read("risk/evaluation.json")["edges"]["verdict"] == "helped"


def test_the_tutorial_on_predicting_a_number(cli):
    rent, table = (
        follow(cli, "numbers.md").rent[480:],
        pd.read_csv("predictions.csv")[480:],
    )
    assert metrics.r2_score(rent, table.prediction) > 0.8
    assert rent.between(table.lower, table.upper).mean() > 0.8
    assert read("rents/evaluation.json")["edges"]["verdict"] == "helped"
