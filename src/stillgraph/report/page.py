"""The whole report: one HTML page, with its tables and figures as files beside it."""

from base64 import b64encode
from collections.abc import Mapping
from importlib import metadata
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path

import jinja2
import matplotlib.style

from stillgraph.outputs import ANOTHER_OUT, write_files
from stillgraph.report import formats, style, summary
from stillgraph.report.comparison.groups import group_results
from stillgraph.report.comparison.whole import compared
from stillgraph.report.formats import Table
from stillgraph.report.papers import published, tables
from stillgraph.report.papers.beyond import beyond_tables
from stillgraph.report.papers.findings import Findings
from stillgraph.report.papers.sections import paper_sections
from stillgraph.report.papers.smoothing_figure import smoothing_figures
from stillgraph.report.results import Result

PAGE = "report.html"


def write_report(
    findings: Findings, folder: Path, extra: Mapping[str, bytes] | None = None
) -> list[Path]:
    """Returns the files that it wrote, with the `extra` ones, relative to the folder."""
    files = _report_files(findings) | dict(extra or {})
    write_files(folder, files, "report", ANOTHER_OUT)
    (folder / "figures").mkdir(exist_ok=True)  # DVC expects it, even of a report on no result
    return [Path(name) for name in files]


def _report_files(findings: Findings) -> dict[str, bytes]:
    groups, own = group_results(findings.results), _to_compare(findings)
    comparison = compared(group_results(own))
    with matplotlib.style.context(["default", style.RC]):
        papers, smoothing = list(paper_sections(findings)), list(smoothing_figures(findings))
    beyond = [table for table in beyond_tables(findings) if table.rows]
    accuracy = summary.accuracy_table("accuracy", findings.outside_sweeps)
    built = [summary.results_table(groups), summary.yardsticks_table(groups), accuracy]
    built += [summary.measures_table(groups), *_paper_tables(findings), *beyond]
    filled = {table.name: table for table in built + comparison.tables if table.rows}
    filled["claims"] = tables.claims_table([v for paper in papers for v in paper.verdicts])

    page = _template().render(
        version=metadata.version("stillgraph"),
        results=len(findings.results),
        apart=len(findings.results) - len(own),
        commits=sorted({result.commit for result in findings.results} - {"unknown"}),
        tables=filled,
        comparison=comparison,
        papers=papers,
        beyond=beyond,
        smoothing=smoothing,
    )
    texts = {
        PAGE: page,
        "summary.md": formats.markdown(summary.summary_table(findings.results)),
        "summary.csv": formats.csv_text(summary.accuracy_table("summary", findings.results)),
        "accuracy.csv": formats.csv_text(accuracy),
    }
    files = {name: text.encode() for name, text in texts.items()}
    for table in filled.values():
        files |= {f"tables/{name}": text for name, text in formats.table_files(table).items()}
    for plot in chain(comparison.plots, smoothing, *(paper.plots for paper in papers)):
        files[f"figures/png/{plot.name}.png"] = plot.png
        files[f"figures/pdf/{plot.name}.pdf"] = plot.pdf
    return files


def _to_compare(findings: Findings) -> list[Result]:
    """The points of sweeps and the ablations of `auto` have figures and tables of their own."""
    wholes = [whole for whole in findings.auto.values() if whole.metric.percent]
    ablations = {result for whole in wholes for result in findings.ablations(whole).values()}
    return [result for result in findings.outside_sweeps if result not in ablations]


def _paper_tables(findings: Findings) -> list[Table]:
    builders = [tables.node_table, tables.graph_table, tables.selected_table]
    builders += [tables.threshold_table, tables.widths_table, tables.richness_table]
    return [build(findings) for build in builders]


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    environment.filters["dataset"] = published.title
    environment.filters["counted"] = formats.counted
    environment.filters["by_claim"] = lambda verdicts: [
        list(same) for _, same in groupby(verdicts, attrgetter("claim"))
    ]
    return environment.get_template("page.html")
