import csv
import re
from dataclasses import replace
from pathlib import Path

import pytest

from stillgraph.outputs import LEDGER
from stillgraph.report import formats
from stillgraph.report.page import write_report
from stillgraph.report.papers.findings import Findings


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.mark.slow
def test_a_full_report_is_self_contained_and_shows_the_paper_beside_us(agreeing):
    moved = {part: scores - 2 for part, scores in agreeing[0].scores.items()}
    agreeing[0] = replace(agreeing[0], scores=moved, command="<script>alert(1)</script>")
    files = write_report(Findings(agreeing), Path("out"))
    assert {Path("out") / file for file in [*files, LEDGER]} == set(Path("out").rglob("*.*"))
    page = Path("out/report.html").read_text()
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="(.*?)"', page)
    )
    assert page.count("<img") == len(list(Path("out/figures/pdf").iterdir())) == 14
    assert page.index('id="results"') < page.index('id="differences"') < page.index('id="nodes"')
    assert len(rows("out/tables/results.csv")) == 9 * 8 + 3
    # Nine datasets with eight models: the page has the best model's pairs, and the file all.
    assert page.count(" of 10</td>") == 9 * 7
    assert len(rows("out/tables/differences.csv")) == 9 * 28
    assert "<script" not in page
    assert "&lt;script&gt;" in page

    ours, paper, *_ = rows("out/tables/node_accuracy.csv")
    assert re.fullmatch(r"32.4 ± 0.\d †", ours["uniform"])
    assert re.fullmatch(r"34.4 ± 0.\d", ours["normal"])
    assert (ours["source"], paper["uniform"]) == ("ours (standard, shared)", "34.4 ± 0.6")
    listed = rows("out/accuracy.csv")
    assert len(listed) == 9 * 8 + 3
    assert (listed[0]["test_mean"], listed[0]["published_mean"]) == ("32.40", "34.4")


@pytest.mark.parametrize(
    ("keep", "paper", "dataset", "lacking"),
    [
        ("baseline", "nodes", "Cora", "<li>Cora: no study of uniform, normal,"),
        ("ugcn", "graphs", "D&D", "<li>Not run: ENZYMES; NCI1</li>"),
    ],
)
def test_a_partial_report_shows_only_the_paper_that_was_run(
    agreeing, keep, paper, dataset, lacking
):
    few = [r for r in agreeing if r.design == keep and r.dataset in ("cora", "dd")]
    write_report(Findings([replace(result, measures={}) for result in few]), Path("out"))
    page = Path("out/report.html").read_text()
    assert lacking in page
    assert re.findall('<h2 id="(nodes|graphs)"', page) == [paper]
    assert "not tested" not in page
    assert {row["dataset"] for row in rows("out/tables/claims.csv")} - {"any"} == {dataset}
    assert not re.search(r">nan\b", page)


def test_text_stays_text():
    table = formats.Table("t", "T", ["a_b", "n"], [["=1|<b>&%\\", "-1.5 ± 2.0"], ["[x]", ""]])
    assert formats.csv_text(table).splitlines()[1] == "'=1|<b>&%\\,-1.5 ± 2.0"
    assert r"=1\|\<b>&%\\ " in formats.markdown(table)
