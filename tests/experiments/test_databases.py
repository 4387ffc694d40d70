"""Studies on a database, and the class that a study seeks."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score
from support import read

from stillgraph.data.benchmarks.catalog import find_spec
from stillgraph.data.benchmarks.store import content_fingerprint, prepare
from stillgraph.evaluation.candidate import Candidate
from stillgraph.evaluation.trial import run_trial
from stillgraph.experiments import code, settings
from stillgraph.files import PACKAGE
from stillgraph.models.history import describing, on_database
from stillgraph.persistence.loading import load_model
from stillgraph.persistence.table_model import TableModel

SHOP = "dataset=files dataset.schema=schema.yaml dataset.label=state +dataset.options.table=orders"
SPEC = {"schema": "schema.yaml", "label": "state", "options": {"table": "orders"}}
SMALL = Candidate("gesn", {"units": 8}, (1.0, 0.01), True)


@pytest.fixture(autouse=True)
def _files_are_read_anew():
    settings._benchmark.cache_clear()


def write_shop(timed=True):
    """Orders of risky customers are late. That is the first class, and the rarer one."""
    rng = np.random.default_rng(0)
    risk, buyers = rng.normal(size=20).round(2), rng.integers(0, 20, 200)
    pd.DataFrame({"id": range(20), "risk": risk}).to_csv("customers.csv", index=False)
    late = risk[buyers] + 0.4 * rng.normal(size=200) > 0.3
    orders = pd.DataFrame({"customer": buyers, "size": rng.normal(size=200).round(2)})
    orders["state"] = np.where(late, "late", "punctual")
    if timed:
        orders["day"] = pd.date_range("2020-01-01", periods=200)
    orders.to_csv("orders.csv", index=False)
    tables = {
        "customers": {"file": "customers.csv", "key": "id"},
        "orders": {"file": "orders.csv", "refers": {"customer": "customers"}},
    }
    tables["orders"] |= {"time": "day"} if timed else {}
    Path("schema.yaml").write_text(
        json.dumps({"tables": tables} | ({"horizon": 0} if timed else {}))
    )
    return orders


def shop():
    return prepare(find_spec("files", **SPEC), Path("data"))


def trial_of(candidate, benchmark):
    dataset = benchmark.dataset
    model = candidate.for_dataset(dataset, 0, "cpu", "accuracy")
    return run_trial(model, dataset.inputs, dataset.labels, benchmark.splits, dataset.task)


def test_a_study_on_a_database_is_compared_exported_and_verified(cli, refusal):
    orders, keys = write_shop(), f"{SHOP} metric=average_precision n_seeds=1"
    cli(f"run {keys} model=gesn model.units=8 hydra.run.dir=out/gesn")
    cli(f"search {keys} model=auto hydra.sweep.dir=out/auto")
    assert "files (orders state)" in cli("compare out")
    assert "partly" not in cli("verify out")
    for name in ("gesn", "auto"):
        result, lines = read(f"out/{name}/result.json"), pd.read_csv(f"out/{name}/predictions.csv")
        assert lines.row.tolist() == list(range(200 - len(lines), 200))
        late = orders.state[lines.row] == "late"
        score = average_precision_score(late, lines.score_0 - lines.score_1)
        assert result["metrics"]["test_score"] == pytest.approx(score)
        assert score > late.mean() + 0.2
        assert "It gives all" in cli(f"export out/{name} --out {name}")
        model = load_model(Path(name))
        assert isinstance(model, TableModel)
        assert model.outputs.names[model.outputs.positive] == "late"
        scores = model.scores_of(shop().dataset.whole, lines.row.to_numpy())
        np.testing.assert_allclose(scores, lines[["score_0", "score_1"]], atol=1e-5)

    assert "needs edges" in refusal(f"run {keys} model=label_propagation")
    assert "mixes no views" in refusal(f"run {keys} model=auto model.without=trees")
    cli(f"run {keys} model.units=8 positive=punctual hydra.run.dir=other")
    assert read("other/result.json")["positive"] == 1
    assert "positive class" in refusal("compare out/gesn other")
    Path("customers.csv").unlink()
    assert "customers.csv is missing" in cli("verify out")


def test_auto_mixes_views_of_rows_with_no_times_and_exports_them(cli):
    write_shop(timed=False)
    cli(f"run {SHOP} dataset.n_splits=2 model=auto model.units=8 hydra.run.dir=out")
    result = read("out/result.json")
    assert len(result["mixtures"]) == 2
    assert result["metrics"]["test_score"] > result["baseline_score"] + 0.1
    assert "It gives all" in cli("export out --split 1")


@pytest.mark.parametrize("candidate", [Candidate("auto", {}, (1.0,), False), SMALL])
def test_scrambled_test_rows_change_no_training_or_validation_score(candidate):
    orders = write_shop()
    before = shop()
    (split,) = before.splits
    orders.loc[split.test, "state"] = np.random.default_rng(1).permutation(orders.state[split.test])
    orders.loc[split.test[-1], "size"] = 1e4
    orders.to_csv("orders.csv", index=False)
    one, other = (trial_of(candidate, own).fit.splits[0] for own in (before, shop()))
    seen, tested = np.r_[split.train, split.val], split.test[:-1]
    np.testing.assert_array_equal(one.scores(seen), other.scores(seen))
    assert one.predictor(0).encoder.get_params() == other.predictor(0).encoder.get_params()
    assert not np.allclose(one.scores(tested), other.scores(tested))  # they are history


def test_training_rows_that_are_left_out_are_scored_without_test_labels(monkeypatch):
    monkeypatch.setattr(describing, "_LEAST_ROWS", 50)
    monkeypatch.setattr(on_database, "_BUDGET", 1e-6)
    write_shop()
    benchmark = prepare(find_spec("files", **SPEC, splits="stratified", n_splits=1), Path("data"))
    (split,), dataset = benchmark.splits, benchmark.dataset
    (fitted,) = trial_of(SMALL, benchmark).fit.splits
    (found,) = dataset.memo.values()
    assert len(found.split.train) == 50 < len(split.train)
    hidden = dataset.whole.labels.copy()
    hidden[split.test] = np.nan
    described = found.history.described(replace(dataset.whole, labels=hidden), split.train)
    for variant in range(2):
        expected = fitted.predictor(variant).scores(described)
        np.testing.assert_allclose(fitted.scores(split.train)[:, variant], expected, atol=1e-4)
    trial_of(replace(SMALL, params={"units": 4}), benchmark)
    assert list(map(id, dataset.memo.values())) == [id(found)]


def test_a_stage_follows_every_table_and_the_code_that_describes_rows():
    write_shop()
    first = content_fingerprint(find_spec("files", **SPEC), Path("data"))
    customers = pd.read_csv("customers.csv")
    customers.loc[3, "risk"] += 1
    customers.to_csv("customers.csv", index=False)
    assert content_fingerprint(find_spec("files", **SPEC), Path("data")) != first
    for name in ("encoders/history/states", "models/history/blend", "readout/boosting/booster"):
        assert PACKAGE / f"{name}.py" in code.database_files() - code.shared_files()


def test_a_result_of_an_earlier_release_seeks_the_second_class_or_says_why_not(cli, refusal):
    def as_released(folder):
        result = read(f"{folder}/result.json")
        del result["positive"], result["config"]["positive"], result["config"]["dataset"]["schema"]
        return result

    orders = write_shop().rename_axis("id")
    orders.drop(columns="day").to_csv("nodes.csv")
    pd.DataFrame({"source": range(199), "target": range(1, 200)}).to_csv("edges.csv", index=False)
    run = "run dataset=files dataset.edges=edges.csv dataset.nodes=nodes.csv dataset.label=state"
    run += " dataset.n_splits=1 metric=average_precision model.units=8"
    cli(f"{run} positive=punctual hydra.run.dir=plain")
    Path("plain/result.json").write_text(json.dumps(as_released("plain")))
    assert "partly" not in cli("verify plain")
    assert "It gives all" in cli("export plain")
    assert load_model(Path("model")).outputs.positive == 1

    orders.to_csv("nodes.csv")
    settings._benchmark.cache_clear()
    cli(f"{run} hydra.run.dir=timed")
    assert "It gives all" in cli("export timed")
    released = as_released("timed") | {"data_fingerprint": "of a graph", "positive": 0}
    Path("timed/result.json").write_text(json.dumps(released))
    assert "see later ones" in cli("verify timed")
    assert "see later ones" in refusal("export timed")
