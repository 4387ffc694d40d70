"""What a reader could be misled by: unequal graphs, ranked sweeps, noise and two names."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import TINY, mlflow_runs, read

from stillgraph.report.comparison.fairness import inequalities
from stillgraph.report.comparison.groups import with_decimals
from stillgraph.report.comparison.names import model_names
from stillgraph.report.decimals import aligned
from stillgraph.report.display_names import with_names
from stillgraph.report.page import write_report
from stillgraph.report.papers.findings import Findings
from stillgraph.report.results import collect
from stillgraph.report.studies.lineup import lineup_of
from stillgraph.report.studies.tables import selected_table
from stillgraph.report.sweeps.figures import sweep_figures
from stillgraph.report.sweeps.finding import find_sweeps
from stillgraph.tasks.metric import all_metrics, stored_metric

KAPPA = stored_metric("ideas.kappa", {"metric_traits": {}})


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def scored(one, *test):
    return replace(one, scores=dict.fromkeys(one.scores, np.resize(test, 10)), baseline=0)


def test_a_differing_direction_is_unequal_unless_the_graph_is_symmetric(result):
    gesn = result("gesn", 60, params={"reservoir": "ring", "direction": "out"})
    gcn = result("gcn", 80, params={"direction": "undirected"})
    (unknown,) = inequalities([gesn, gcn])
    assert "undirected for gcn; out for gesn. If the graph is directed" in unknown
    assert "model.direction=undirected" in unknown
    assert "The models see different" in inequalities([gesn, replace(gcn, symmetric=False)])[0]
    assert inequalities([gesn, replace(gcn, symmetric=True)]) == []
    baseline = result("baseline", 50, params={"reservoir": "none", "direction": "out"})
    assert inequalities([baseline, gcn]) == []


def test_a_multirun_of_two_points_is_a_sweep_named_by_what_varies(cli):
    cli(f"run -m {TINY} model.radius=1,2 own_files= hydra.sweep.dir=out")
    names = sorted(run.info.run_name.split()[3:] for run in mlflow_runs("run"))
    assert names == [["radius=1"], ["radius=2"]]
    stored = read("out/0/result.json")
    assert stored["swept"] == ["model.radius"]
    assert stored["symmetric"] in (True, False)
    results = collect([Path("out")])
    assert Findings(results).outside_sweeps == []
    plain = [replace(one, swept=()) for one in results]
    assert Findings(plain).outside_sweeps == plain


@pytest.mark.usefixtures("drawn")
def test_a_report_ranks_no_sweep_and_prints_one_name_and_no_noise(result):
    def ugcn(pooling, budget, *test, **params):
        one = result("ugcn", 0, "toys", budget, {"pooling": pooling} | params, metric=KAPPA)
        return scored(one, *test)

    results = [ugcn("max", "quick", 0.2, 0.3), ugcn("ideas.pool", "quick", -0.3, 0.1 + 0.2)]
    results += [ugcn("max", "", 0.9, units=units) for units in (2, 4, 8)]
    named = with_decimals(with_names(results, {"ideas.kappa": "Kappa"}))
    write_report(Findings(named), Path("out"))
    assert [(row["pooling"], row["test_mean"]) for row in rows("out/accuracy.csv")] == [
        ("max", "0.25"),
        ("ideas.pool", "0"),
    ]
    text = Path("out/tables/results.md").read_text()
    assert "**0.250 ± 0.050**" in text
    assert " 0.000 ± 0.300" in text
    assert "0.900" not in text
    assert len(rows("out/tables/richness.csv")) == 3
    for name in ("results", "accuracy", "graph_accuracy"):
        text = Path(f"out/tables/{name}.md").read_text()
        assert "ugcn (max)" in text
        assert "percent" not in text
    assert "Kappa" in Path("out/tables/accuracy.tex").read_text()
    assert "| pool " in Path("out/summary.md").read_text()
    assert not list(Path("out/tables").glob("claims.*"))
    assert list(model_names(results[:1]).values()) == ["ugcn"]


def test_a_selected_setting_is_one_that_a_split_chose(result):
    study = result("gcn", 70, budget="quick", searched=("radius", "dropout"))
    params = [{"radius": 0.5, "dropout": 0.7}, {"radius": 2, "dropout": 0.2}] * 5
    (row,) = selected_table([lineup_of([replace(study, params=params)], "node")]).rows
    assert row[2:] == ["0.5", "dropout 0.2"]


def test_a_column_has_one_number_of_decimals(result):
    assert aligned([5.0441, 4.5, 0.02228, np.nan]) == ["5.044", "4.500", "0.022", ""]
    assert aligned([32, 5]) == ["32", "5"]
    assert aligned([4e13, 120]) == ["4.000e+13", "1.200e+02"]
    error = result("gcn", 0, metric=all_metrics()["rmse"])
    small, large = with_decimals([scored(error, 0.002), scored(error, 30)])
    assert [one.shown(one.test.mean()) for one in (small, large)] == ["0.00200", "30.00000"]
    assert KAPPA.shown(-5.55e-17) == "0.000"


@pytest.mark.parametrize(("metric", "scale"), [(KAPPA, "linear"), (all_metrics()["rmse"], "log")])
def test_only_errors_get_a_log_axis_and_the_widths_are_ticked(result, drawn, metric, scale):
    runs = [
        scored(result("ugcn", 0, params={"units": units, "gain": gain}, metric=metric), test)
        for units, test in {2: 0.001, 4: 0.1, 32: 0.5}.items()
        for gain in (1, 3)
    ]
    assert [plot.name for plot in sweep_figures(find_sweeps(runs))] == ["club_widths"]
    axes = drawn["club_widths"].axes[0]
    assert axes.get_yscale() == scale
    assert [label.get_text() for label in axes.get_xticklabels()] == ["2", "4", "32"]


def test_the_numbers_of_a_heat_map_fit_their_cells(result, drawn):
    measures = {"renyi_entropy": 1, "uncoupled_features": 2, "ideas.rank": 3}
    runs = [
        result("gcn", -0.5, params={"a": a, "b": b}, measures=measures, metric=KAPPA)
        for a in range(4)
        for b in range(2)
    ]
    list(sweep_figures(find_sweeps(runs)))
    figure = drawn["club_richness"]
    figure.set_layout_engine("constrained")
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 8
