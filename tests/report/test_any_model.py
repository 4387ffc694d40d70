"""The papers' tables and figures take their models and datasets from the results."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from stillgraph.errors import StillgraphError
from stillgraph.experiments.records import MeasuredTrial
from stillgraph.report import style
from stillgraph.report.display_names import read_names, with_names
from stillgraph.report.page import write_report
from stillgraph.report.papers.findings import Findings
from stillgraph.report.studies.lineup import lineup_of
from stillgraph.report.studies.tables import graph_table, node_table
from stillgraph.report.sweeps import figures
from stillgraph.report.sweeps.finding import find_sweeps
from stillgraph.report.sweeps.tables import sweep_tables
from stillgraph.tasks.metric import all_metrics

GRAPHS = {"task": "graph"}


def shapes(results):
    return [(s.across, s.along, list(map(len, s.lines.values()))) for s in find_sweeps(results)]


def points(axes):
    lines = (line for line in axes.lines if not line.get_label().startswith("_"))
    return {line.get_label(): line.get_xydata().tolist() for line in lines}


def test_a_design_of_the_users_stands_beside_ours_and_a_trained_model(result, drawn):
    own = result(
        "gesn",
        80,
        budget="quick",
        params={"reservoir": "ideas.pairs", "radius": 7},
        measures={"renyi_entropy": 4, "ideas.rank": 12},
        eigenvalues={"ideas.pairs": [(0.0, 1.0), (0.0, -1.0)]},
        measured_trials=[MeasuredTrial(0, 0.75, {"renyi_entropy": 3.5})],
        link="http://localhost/run",
    )
    ring = result("gesn", 70, budget="quick", params={"reservoir": "ring", "radius": 2})
    gcn = result("gcn", 75, budget="quick", params={"dropout": 0.5}, searched=("dropout",))
    write_report(Findings(with_names([gcn, own, ring], {"club": "Club & Co"})), Path("out"))

    text = Path("out/tables/node_accuracy.tex").read_text()
    assert r"dataset & ring & pairs & gcn \\" in text
    assert re.search(r"Club \\& Co & 70.0\S* & \\textbf\{80.0\S* & 75.0", text)
    selected = list(csv.DictReader(Path("out/tables/selected_models.csv").read_text().splitlines()))
    assert [(row["radius"], row["rank"], row["other settings"]) for row in selected] == [
        ("2", "", ""),
        ("7", "12", ""),
        ("", "", "dropout 0.5"),
    ]
    assert [axes.get_title() for axes in drawn["spectra"].axes] == ["ring", "pairs"]
    assert drawn["spectra"].axes[1].collections[0].get_offsets().tolist() == [[0, 1], [0, -1]]
    radius, *_, rank = drawn["selected_richness"].axes
    assert {label: xy[0][1] for label, xy in points(radius).items()} == {"ring": 2, "pairs": 7}
    assert (rank.get_ylabel(), list(points(rank))) == ("rank", ["pairs"])
    assert points(drawn["node_trials_renyi_entropy"].axes[0]) == {"pairs": [[3.5, 75]]}
    assert all(figure.get_figwidth() in (style.COLUMN, style.PAGE) for figure in drawn.values())
    page = Path("out/report.html").read_text()
    assert '<a href="http://localhost/run"><b>80.0 ± ' in page
    assert "Claims" not in page


def test_the_lowest_error_is_bold_and_a_pooling_takes_no_claim(result):
    rmse = {"metric": all_metrics()["rmse"], "dataset_config": GRAPHS}
    plain = result("ugcn", 2, "dd", "quick", **rmse)
    pooled = result("ugcn", 1, "dd", "paper", {"pooling": "ideas.pool"}, **rmse)
    table = graph_table(lineup_of(with_names([pooled, plain], {"ugcn": "U-GCN"}), "graph"))
    assert [row[1] for row in table.rows] == ["U-GCN", "U-GCN (pool)"]
    assert [table.rows[row][column][:5] for row, column in table.bold] == ["1.000"]
    studies = [replace(one, metric=all_metrics()["accuracy"]) for one in (plain, pooled)]
    assert list(Findings(studies).cells.values()) == studies[:1]


def test_no_study_is_hidden_but_by_a_larger_one_of_its_design(result):
    results = [
        result("mine.Hops", 99, budget="quick", params={"depth": 1}),
        result("mine.Hops", 60, budget="paper", params={"depth": 1}),
        result("mine.Hops", 70, budget="paper", params={"depth": 2}),
        result("gesn", 50, params={"reservoir": "ring"}),
        result("gesn", 40, params={"reservoir": "ideas.ring"}),
        result("gesn", 30, params={"reservoir": "ring", "hops": 2}),
    ]
    table = node_table(lineup_of(with_names(results, {}), "node"))
    assert dict(zip(table.header, (cell[:4] for cell in table.rows[0]), strict=True)) == {
        "dataset": "club",
        "ring": "50.0",
        "ring (hops 2)": "30.0",
        "ideas.ring": "40.0",
        "mine.Hops, depth 1": "60.0",
        "mine.Hops, depth 2": "70.0",
    }


def test_sweeps_are_found_by_what_varies(result):
    def runs(model, key, values, other, others, **fixed):
        pairs = [{key: a, other: b} | fixed for a in values for b in others]
        return [result(model, 50, params=params) for params in pairs]

    stray = runs("gcn", "dropout", [0.9], "norm", ["batch"], layers=7)
    grid = runs("gcn", "dropout", [0.1, 0.5], "norm", ["none", "layer"])
    assert shapes(stray + grid) == [("norm", "dropout", [2, 2])]
    assert shapes([replace(run, budget="quick") for run in grid]) == []
    assert shapes([replace(run, seed=seed) for seed, run in enumerate(grid)]) == []
    assert shapes(runs("mine.Hops", "width", [4, 8, 2], "hops", [1])) == [("", "width", [3])]
    assert shapes(runs("mine.Hops", "width", [4, 8], "hops", [1])) == []
    designs = [
        run
        for design in ("ring", "ideas.pairs")
        for run in runs("gesn", "radius", [1, 5], "units", [8, 16, 4], reservoir=design)
    ]
    assert shapes(designs) == [("radius", "units", [3, 3])] * 2


def test_any_sweep_gets_its_heat_map_or_its_curve(result, drawn):
    grid = [
        result("gcn", 10 * layers + rate, params={"layers": layers, "rate": rate})
        for layers in (3, 1, 2)
        for rate in (2, 1)
    ]
    line = [
        result(
            "ugcn",
            60,
            "mols",
            params={"units": units, "pooling": "ideas.pool"},
            dataset_config=GRAPHS,
            n_features=12 * units,
            unpenalised=dict.fromkeys(["train", "val", "test"], np.full(10, train)),
        )
        for units, train in {10: 70.0, 50: 100.0, 90: 100.0}.items()
    ]
    sweeps = find_sweeps(with_names(grid + line, {}))
    assert [plot.name for plot in figures.sweep_figures(sweeps)] == ["club_scores", "mols_widths"]
    (image,) = drawn["club_scores"].axes[0].images
    assert image.get_array().data == pytest.approx(np.array([[11, 21, 31], [12, 22, 32]]))
    curve = drawn["mols_widths"].axes[0]
    assert curve.get_title() == "mols, ugcn (pool)"
    assert points(curve)["train"] == [[10, 70], [50, 100], [90, 100]]
    assert points(curve)["features = training graphs"][0][0] == 480 / 12
    assert next(sweep_tables(sweeps)).rows == [["mols", "ugcn (pool)", "40", "50", "50", "100.00"]]

    other = [replace(run, model="mlp") for run in grid]
    names = [plot.name for plot in figures.sweep_figures(find_sweeps(grid + other))]
    assert names == ["club_scores", "club_scores_mlp"]


def test_display_names_are_read_as_they_are_written():
    path = Path("params.yaml")
    path.write_text("\ufeffnames: {ideas.pairs: No, 1.10: Größe}\r\n", encoding="utf-8")
    assert read_names(path) == {"ideas.pairs": "No", "1.10": "Größe"}
    for text, cause in {"names: [a]": "one text", "a: b": "no display", "{": "not valid"}.items():
        path.write_text(text)
        with pytest.raises(StillgraphError, match=cause):
            read_names(path, required=True)
