"""The models beyond the papers', through Hydra."""

import csv
from pathlib import Path

import numpy as np
import pytest
from support import RELEASED, TINY, mlflow_runs, read

from stillgraph import NodeClassifier, load_dataset
from stillgraph.encoders import Mixture

AUTO = "model=auto dataset.n_splits=2 model.units=16 model.search_rows=200 n_seeds=1"
AUTO += " model.rounds=1 model.tree_rows=200"


def predictions(folder):
    table = np.loadtxt(f"{folder}/predictions.csv", int, delimiter=",", skiprows=1)
    return table[table[:, 0] == 0]


def table(name):
    return list(csv.DictReader(Path(f"report/tables/{name}.csv").read_text().splitlines()))


@pytest.mark.slow
def test_auto_is_blind_to_test_labels_and_agrees_with_the_library(cli, scramble_test_labels):
    line = f"search dataset=digits_knn {AUTO} search.protocol=strict hydra.sweep.dir="
    cli(f"{line}plain")
    chosen = read("plain/result.json")["mixtures"]
    for choice, mixture in zip(read("plain/selection.json")["choices"], chosen, strict=True):
        assert choice["candidate"]["params"].items() >= mixture.items()
    assert read("plain/metrics.json")["test_accuracy"] > 0.95
    assert "match" in cli(f"rerun {mlflow_runs('study')[0].info.run_id}")

    data, plain = load_dataset("digits_knn"), predictions("plain")
    model = NodeClassifier(Mixture(16, **chosen[0], random_state=0), penalties=1)
    labels = model.fit(data, train=data.train_mask[:, 0]).predict(data)
    assert (labels[plain[:, 2]] == plain[:, 4]).mean() > 0.99
    cli(f"run dataset=digits_knn {AUTO} model.landmarks=500 hydra.run.dir=approximate")
    assert (predictions("approximate")[:, 4] == plain[:, 4]).mean() > 0.97

    scramble_test_labels()
    cli(f"{line}scrambled")
    assert (predictions("scrambled")[:, 3] != plain[:, 3]).mean() > 0.8
    np.testing.assert_array_equal(predictions("scrambled")[:, 4], plain[:, 4])


def test_a_prior_shift_favours_small_classes_alike_in_both_solvers(cli, mirror, data_root):
    line = f"run dataset=wisconsin data_dir={data_root} {AUTO} +model.weights={{own/linear:1}}"
    for name, more in {"a": "0", "b": "1.5", "c": "1.5 model.landmarks=119"}.items():
        cli(f"{line} model.prior_shift={more} hydra.run.dir={name}")
    plain, exact, approximate = (predictions(name)[:, 4] for name in "abc")
    largest = np.bincount(plain).argmax()
    assert (exact == largest).sum() < (plain == largest).sum() - 3
    assert (exact != approximate).sum() <= 1


@pytest.mark.slow
def test_ablations_and_profiles_reach_the_report(cli, refusal):
    pixels = f"dataset=digits_pixels {AUTO}"
    cli(f"search {pixels} hydra.sweep.dir=results/auto")
    cli(f"run -m {pixels} model.without=convolutions,mixing hydra.sweep.dir=results/without")
    assert [len(m["weights"]) for m in read("results/without/1/result.json")["mixtures"]] == [1, 1]
    assert "gcn" not in str(read("results/without/0/result.json")["mixtures"])
    cli(f"run -m {TINY} model.radius=1,9 measures=[smoothing_profile] hydra.sweep.dir=results/s")
    assert len(read("results/s/0/result.json")["smoothing_profile"]) == 3
    cli("report")
    whole, less = (
        read(f"results/{f}/metrics.json")["test_accuracy"] for f in ("auto", "without/0")
    )
    (row,) = table("ablation_graphs")
    assert row["convolutions"].endswith(f"/ {100 * (less - whole):+.1f}")
    assert "digits_pixels,auto without mixing," in Path("report/accuracy.csv").read_text()
    page = Path("report/report.html").read_text()
    assert 'id="beyond"' in page
    assert 'id="nodes"' not in page  # no claim is tested
    assert Path("report/figures/png/smoothing.png").exists()
    assert "leaves no view" in refusal(
        f"run {pixels} model.without=features+subtrees+convolutions+reservoirs"
    )


@pytest.mark.parametrize(
    ("dataset", "model"),
    [
        ("digits_knn", "deep_gesn"),
        ("digits_knn", "gcn_rw"),
        ("digits_knn", "gesn model.hops=1 model.direction=both model.ensemble=2"),
        ("digits_pixels", "ring_reservoir"),
        ("digits_pixels", "mrgnn model.scaling=standard"),
    ],
)
@pytest.mark.slow
def test_each_system_is_searched_and_learns(cli, dataset, model):
    small = "dataset.n_splits=1 model.units=32 n_seeds=1 hydra.sweeper.n_trials=2"
    cli(f"search dataset={dataset} model={model} {small} hydra.sweep.dir=out")
    metrics = read("out/metrics.json")
    assert metrics["test_accuracy"] > 0.7
    assert (metrics.get("convergence_residual", 1) <= 1e-3) == (model == "ring_reservoir")


def test_a_selection_and_a_result_of_the_first_release_open(cli):
    cli(f"evaluate {RELEASED}/search --out now")
    then = read(RELEASED / "search/result.json")["metrics"]["test_accuracy"]
    assert read("now/metrics.json")["test_accuracy"] == pytest.approx(then, abs=0.02)
    assert f"{100 * then:.1f} ± " in cli(f"report {RELEASED}/search")
