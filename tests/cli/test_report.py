import csv
import shutil
from pathlib import Path

import pytest
from support import STILLGRAPH, TINY, artifacts, mlflow_runs, read, shell


@pytest.mark.slow
def test_the_table_holds_the_results(cli, refusal):
    assert "there is no result.json" in refusal("report")
    cli(f"run {TINY} hydra.run.dir=results/a")
    cli(f"run {TINY} hydra.run.dir=results/b", "model.name='=1|x'")
    printed = cli("report --out tables")
    metrics = read("results/a/metrics.json")
    assert f"{100 * metrics['test_accuracy']:.1f} ± {100 * metrics['test_std']:.1f}" in printed
    assert r"=1\|x" in printed
    assert printed.startswith(Path("tables/summary.md").read_text())
    plain, odd = csv.DictReader(Path("tables/summary.csv").read_text().splitlines())
    assert float(plain["test_mean"]) == pytest.approx(100 * metrics["test_accuracy"], abs=0.005)
    assert float(plain["majority"]) == pytest.approx(10, abs=1)
    assert odd["model"] == "'=1|x"

    assert " ? " in shell([*STILLGRAPH, "report"], PYTHONIOENCODING="ascii")
    shutil.copytree("results/a", "again")
    assert "| again " in cli("report results again")

    empty = "{datasets: [], models: []}"
    Path("p.yaml").write_text(
        f"{{node: {{datasets: [digits_knn], models: [gesn]}}, graph: {empty}}}"
    )
    assert "on 1 result(s)" in cli("report --params p.yaml")
    Path("results/b").rename("results/digits_knn-gesn")  # a stage's model may have any name
    assert "on 2 result(s)" in cli("report --params p.yaml")
    Path("results/digits_knn-gesn").rename("results/b")
    Path("results/b/result.json").write_text('{"format": "stillgraph-result/1"')
    assert "results/b/result.json is damaged" in refusal("report")


@pytest.mark.slow
def test_real_sweeps_become_figures_and_all_is_logged(cli):
    graphs = "dataset=digits_pixels dataset.n_splits=2 model=ugcn model.units=4,32,160"
    cli(f"run -m {graphs} measures=[gram_condition] hydra.sweep.dir=results/graphs")
    nodes = (
        f"{TINY} model.units=4,8,16 model.radius=1,5 measures=[renyi_entropy,uncoupled_features]"
    )
    cli(f"run -m {nodes} hydra.sweep.dir=results/nodes")
    cli("report")
    written = {path.relative_to("report") for path in Path("report").rglob("[!.]*.*")}
    for name in ("spectra", "digits_pixels_widths", "digits_knn_richness"):
        assert {Path(f"figures/{kind}/{name}.{kind}") for kind in ("png", "pdf")} <= written
    (run,) = mlflow_runs("report")
    assert {path.relative_to(artifacts(run)) for path in artifacts(run).rglob("*.*")} == written
    # Only the widest has more features than the 1078 training graphs.
    assert run.data.metrics == {"interpolation_threshold/digits_pixels/gain_3": 160}


def test_a_search_and_a_run_are_compared_and_reported_with_no_argument(cli, refusal):
    cli(f"search {TINY} hydra.sweeper.n_trials=1 n_seeds=1 search.protocol=shared")
    cli(f"run {TINY} model.radius=9 hydra.run.dir=results/plain")
    printed = cli("compare")
    assert "strict for gesn (no search); shared for gesn (quick budget)" in " ".join(
        printed.split()
    )
    (found,) = csv.DictReader(Path("comparison/differences.csv").read_text().splitlines())
    scores = [read(path)["test_score"] for path in Path().glob("[or]*/*/metrics.json")]
    assert float(found["difference"]) == pytest.approx(100 * abs(scores[0] - scores[1]))

    study, trial = (mlflow_runs(kind)[0].info.run_id for kind in ("study", "trial"))
    assert cli(f"compare results/plain {study}") == printed
    assert "has no result.json" in refusal(f"compare results {trial}")
    assert "neither a folder nor an MLflow run" in refusal(f"compare results {'0' * 32}")

    assert "on 2 result(s)" in cli("report")
    same = Path("report/tables/differences.csv").read_text()
    assert same == Path("comparison/differences.csv").read_text()
    assert 'id="nodes"' not in Path("report/report.html").read_text()
