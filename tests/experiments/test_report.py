import csv
import shutil
from pathlib import Path

import pytest
from support import STILLGRAPH, TINY, read, shell


def test_the_table_holds_the_results(cli, refusal):
    assert "there is no result.json" in refusal("report")
    cli(f"run {TINY} hydra.run.dir=results/a")
    cli(f"run {TINY} hydra.run.dir=results/b", "model.name='=1|x'")
    printed = cli("report --out tables")
    metrics = read("results/a/metrics.json")
    assert f"{100 * metrics['test_accuracy']:.1f} ± {100 * metrics['test_std']:.1f}" in printed
    assert r"=1\|x" in printed
    assert Path("tables/summary.md").read_text() == printed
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
    assert len(cli("report --params p.yaml").splitlines()) == 3
    Path("results/b/result.json").write_text('{"format": "stillgraph-result/1"')
    assert "results/b/result.json is damaged" in refusal("report")
