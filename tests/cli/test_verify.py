"""`stillgraph verify` on real results, which the tests then damage."""

import json
import re
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import RELEASED, REPO, export, read, targets_of

from stillgraph import load_dataset
from stillgraph.cli import main
from stillgraph.report.reference import read_reference

FILES = "dataset=files dataset.edges=edges.csv dataset.nodes=nodes.csv dataset.n_splits=2"
SMALL = f"{FILES} model.units=16 model.iterations=2"
RUNS = {
    "classes": "dataset.label=topic n_seeds=2",
    "ranked": "dataset.label=p metric=roc_auc",
    "numbers": "dataset.problem=regression dataset.label=[a,b]",
    "labels": "dataset.problem=multilabel dataset.label=[p,q]",
}


@pytest.fixture(scope="module")
def made(tmp_path_factory, empty_store, data_root):
    folder = tmp_path_factory.mktemp("verified")
    data = load_dataset("digits_knn", data_root)
    data = data.subgraph(data.y.new_tensor(range(200)))
    with chdir(folder), pytest.MonkeyPatch.context() as patch:
        store = shutil.copy(empty_store, tmp_path_factory.mktemp("store"))
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{store}")
        export(data, blank=0)
        y = np.hstack([targets_of(data, "regression"), targets_of(data, "multilabel")[:, :2]])
        nodes = pd.read_csv("nodes.csv")[["id", "f20", "f28", "f36", "topic"]]
        nodes.join(pd.DataFrame(y, columns=list("abpq"))).to_csv("nodes.csv", index=False)
        for name, line in RUNS.items():
            main(f"run {SMALL} {line} dataset.name={name} hydra.run.dir=results/{name}".split())
    return folder


@pytest.fixture(autouse=True)
def results(made, workspace):
    shutil.copytree(made, workspace, dirs_exist_ok=True)


def table(name):
    cells = pd.read_csv(f"results/{name}/predictions.csv", dtype=object)
    return cells.astype(float).astype(dict.fromkeys(["split", "seed", "row"], int))


def store(name, changed):
    changed.to_csv(f"results/{name}/predictions.csv", index=False)


def edit(path, keys, change):
    content = inner = read(path)
    for key in keys[:-1]:
        inner = inner[key]
    inner[keys[-1]] = change(inner[keys[-1]])
    Path(path).write_text(json.dumps(content))


def test_results_of_every_problem_verify_whatever_their_line_endings(cli):
    printed = cli("verify results results/classes").splitlines()
    assert [line.split()[0] for line in printed] == ["ok"] * 4
    assert f"classes: 4 test score(s) follow from {len(table('classes')):,} pred" in printed[0]
    for name in RUNS:
        table(name).to_csv(f"results/{name}/predictions.csv", index=False, lineterminator="\r\n")
    assert cli("verify results").splitlines() == printed


@pytest.mark.parametrize("name", RUNS)
def test_the_least_change_to_any_cell_fails(refusal, name):
    whole, rng = table(name), np.random.default_rng(0)
    for column in whole.columns[3:]:
        row, changed = rng.choice(np.flatnonzero(whole[column].notna())), whole.copy()
        old = whole.loc[row, column]
        changed.loc[row, column] = np.nextafter(old, np.inf) if old % 1 else (old + 1) % 2
        store(name, changed)
        message = refusal(f"verify results/{name}")
        assert f"results/{name}/predictions.csv" in message
        assert f"split {whole.split[row]}, seed {whole.seed[row]}" in message


def test_a_wrong_prediction_that_becomes_another_wrong_one_fails(refusal):
    changed = table("classes")
    row = changed.query("label != prediction and split == 1 and seed == 1").index[0]
    changed.loc[row, "prediction"] = min({0, 1, 2} - {*changed.loc[row, ["label", "prediction"]]})
    store("classes", changed)
    lines = changed.query("split == 1 and seed == 1").index + 2
    message = refusal("verify results")
    assert "1 of 4 result(s) failed" in message
    assert f"split 1, seed 1: lines {lines[0]} to {lines[-1]} have changed" in message


@pytest.mark.parametrize(
    ("damage", "with_data", "without"),
    [
        (lambda t: t.drop(index=5), r"seed 0: row \d+ is missing", "rows, but result.json counts"),
        (lambda t: t.iloc[[0, *range(len(t))]], r"line 3 \(.*is repeated", None),
        (lambda t: t.assign(row=t.row.mask(t.index == 4, 5000)), "line 6 .*no test row", "changed"),
        (lambda t: t.assign(seed=t.seed.mask(t.index == 4, 7)), "line 6 .*no such split", None),
        (
            lambda t: t.assign(label=t.label + (t.index == 4)),
            "line 6 .*not the dataset's",
            "seed 0",
        ),
        (lambda t: t.astype(str).assign(prediction="x"), "line 2: prediction is not a valid", None),
        (lambda t: t.drop(columns="prediction"), "does not fit the columns", None),
        (lambda t: t[:0], r"row \d+ is missing", "there are 0 rows"),
        (lambda t: t[[]], "is no table", None),
    ],
)
def test_damaged_rows_are_named(refusal, damage, with_data, without):
    store("classes", damage(table("classes")))
    assert re.search(with_data, refusal("verify results/classes"))
    assert re.search(without or with_data, refusal("verify results/classes --data-dir none"))


@pytest.mark.parametrize(
    ("file", "keys", "place"),
    [
        ("result", ["scores", "test", 1, 0], "split 1, seed 0: the predictions give roc_auc"),
        ("result", ["accuracy", "test", 0, 0], "split 0, seed 0: the predictions give accuracy"),
        ("result", ["scores", "val", 0, 0], "result.json, val_roc_auc"),
        ("result", ["baseline_score"], "result.json, baseline_score"),
        ("result", ["majority_accuracy"], "result.json, majority_accuracy"),
        ("result", ["metrics", "test_std"], "result.json, test_std"),
        *[
            ("metrics", [key], f"metrics.json, {key}")
            for key in ("test_score", "test_roc_auc", "test_accuracy", "test_std_seeds", "seconds")
        ],
    ],
)
def test_an_edited_score_is_named(refusal, file, keys, place):
    edit(f"results/ranked/{file}.json", keys, lambda score: score + 1e-6)
    assert place in refusal("verify results/ranked")


@pytest.mark.parametrize("file", ["result.json", "metrics.json", "predictions.csv"])
def test_a_missing_file_is_named(refusal, file):
    Path("results/labels", file).unlink()
    assert f"results/labels/{file}" in refusal("verify results")


def test_missing_data_are_noted_and_changed_data_fail(cli, refusal):
    Path("data").rename("moved")
    printed = cli("verify results/numbers")
    assert printed.startswith("partly")
    assert "Not checked in 1 result(s): the rows, the labels" in printed
    assert not Path("data").exists()
    assert cli("verify results/numbers --data-dir moved").startswith("ok")
    pd.read_csv("edges.csv")[1:].to_csv("edges.csv", index=False)
    assert "not those of this result" in refusal("verify results/numbers --data-dir moved")
    assert "no result.json under moved" in refusal("verify results moved")


def test_a_result_cannot_make_verify_call_a_loader(cli, user_module):
    user_module("open('called', 'w').close()")
    pyg = {"reader": "pyg", "loader": "mine.load"}
    edit("results/classes/result.json", ["config", "dataset"], lambda dataset: dataset | pyg)
    assert "only with --import mine.load" in cli("verify results/classes")
    assert not Path("called").exists()


@pytest.mark.slow
def test_released_results_verify_by_their_scores(cli, refusal):
    shutil.rmtree("results")
    shutil.unpack_archive(RELEASED / "7ba1464/workspace.tar.xz", ".", filter="data")
    printed = cli("verify results").splitlines()
    assert printed[4:] == [
        "Not checked in 4 result(s): changes that keep every score, since result.json has no "
        "checksums"
    ]
    changed = table("gesn")
    changed.loc[changed.query("label == prediction == 3").index[0], "prediction"] = 4
    store("gesn", changed)
    assert "gesn/predictions.csv, split 0, seed 0: the predictions" in refusal("verify results")


def shifted(reference, dataset, by):
    rows = pd.read_csv(reference)
    rows.loc[rows.dataset == dataset, "test_mean"] += by
    rows.to_csv("shifted.csv", index=False)


def test_a_reference_holds_within_its_tolerance(cli, refusal):
    cli("verify results --record mine.csv")
    cli("verify results/classes --record mine.csv")
    rows = pd.read_csv("mine.csv").set_index("dataset")
    assert len(rows) == 4
    score = 100 * read("results/classes/metrics.json")["test_score"]
    assert rows.test_mean["classes"] == pytest.approx(score, abs=0.005)
    shutil.copytree("results", "others")
    for reference in ("mine.csv", "others"):
        assert "4 score(s) are within" in cli(f"verify results --against {reference} --tolerance 0")

    shifted("mine.csv", "classes", 0.3)
    printed = cli("verify results/classes --against shifted.csv --tolerance 0.3")
    assert re.search(r"classes .*\| +-0.30 \| +0.3 \| within", printed)
    message = refusal("verify results/classes --against shifted.csv --tolerance 0.29")
    assert "results/classes differs from shifted.csv by -0.3, where 0.29 is allowed" in message


@pytest.mark.parametrize(("name", "deviation"), [("classes", 0), ("classes", 6), ("numbers", 0)])
def test_the_default_tolerance_suits_the_metric(cli, refusal, name, deviation):
    result = read(f"results/{name}/result.json")
    score = result["metrics"]["test_score"] * (100 if name == "classes" else 1)
    allowed = deviation / 2 or (1 if name == "classes" else 0.02 * score)
    for share, command in ((0.9, cli), (1.1, refusal)):
        row = f"{result['dataset']},gesn,{result['metric']},{score + share * allowed},{deviation}"
        Path("short.csv").write_text(f"dataset,model,metric,test_mean,test_std\n{row}\n")
        assert "the tolerance" in command(f"verify results/{name} --against short.csv")


@pytest.mark.parametrize(
    "other",
    [
        {"protocol": "shared"},
        {"budget": "quick"},
        {"reservoir": "ring"},
        {"metric": "macro_f1"},
        {"splits": 10},
        {"command": lambda rows: rows.command + " model.radius=3"},
    ],
)
def test_only_the_same_experiment_is_a_reference(cli, refusal, other):
    cli("verify results/classes --record mine.csv")
    pd.read_csv("mine.csv").assign(**other).to_csv("mine.csv", index=False)
    assert "no result has a reference" in refusal("verify results/classes --against mine.csv")
    cli("verify results/labels --record mine.csv")
    printed = cli("verify results/classes results/labels --against mine.csv")
    assert "No reference for results/classes" in printed


def test_bad_references_are_refused(refusal):
    Path("bad.csv").write_text("dataset,model,test_mean\ncora,gesn,nan\n")
    assert "bad.csv, line 2" in refusal("verify results --against bad.csv")
    assert "no column dataset" in refusal("verify results --against edges.csv")
    assert "no reference lost.csv" in refusal("verify results --against lost.csv")
    assert "needs a reference" in refusal("verify results --tolerance 1")


@pytest.mark.slow
def test_a_published_study_matches_its_row(cli, mirror):
    cli("search dataset=wisconsin model=auto search=standard search.protocol=strict n_seeds=1")
    assert "1 score(s) are within the tolerance" in cli("verify outputs --against published")


def test_the_published_reference_has_the_figures_of_the_docs():
    rows, page = read_reference("published"), (REPO / "docs/pipeline/results.md").read_text()
    shown = [float(text) for text in re.findall(r"\d+\.\d+", page)]
    spread = [tuple(map(float, pair)) for pair in re.findall(r"([\d.]+) ± (\d+\.\d+)", page)]
    for row in rows:
        mean, deviation = float(row["test_mean"]), float(row["test_std"])
        rounding = 0.00051 if row["metric"] in ("rmse", "mse", "r2") else 0.056
        if row["splits"] == "1":
            assert pytest.approx(mean, abs=rounding) in shown, row["command"]
        else:
            assert pytest.approx((mean, deviation), abs=rounding) in spread, row["command"]
    assert len(rows) >= 40
