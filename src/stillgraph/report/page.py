"""The whole report: one HTML page, with its tables and figures as files beside it."""

from base64 import b64encode
from collections.abc import Iterator, Mapping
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
from stillgraph.report.papers import tables
from stillgraph.report.papers.beyond import beyond_tables
from stillgraph.report.papers.findings import Findings
from stillgraph.report.papers.sections import paper_sections
from stillgraph.report.results import Result
from stillgraph.report.smoothing_figure import smoothing_figures
from stillgraph.report.studies.lineup import LEVELS, Lineup, lineup_of
from stillgraph.report.studies.scores_figure import scores_figure
from stillgraph.report.studies.selected_figure import selected_figures
from stillgraph.report.studies.spectra_figure import spectra_figures
from stillgraph.report.studies.tables import graph_table, node_table, selected_table
from stillgraph.report.studies.trials_figure import trials_figures
from stillgraph.report.sweeps.figures import sweep_figures
from stillgraph.report.sweeps.tables import sweep_tables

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
    groups, own = group_results(findings.outside_sweeps), _to_compare(findings)
    comparison = compared(group_results(own))
    lineups = [lineup for level in LEVELS if (lineup := lineup_of(own, level)).datasets]
    with matplotlib.style.context(["default", style.PAPER_RC]):
        designs = [*_design_figures(lineups), *spectra_figures(findings.results)]
        sweeps = list(sweep_figures(findings.sweeps))
        smoothing = list(smoothing_figures(findings.results))
    papers = list(paper_sections(findings))
    beyond = [table for table in beyond_tables(findings) if table.rows]
    accuracy = summary.accuracy_table("accuracy", findings.outside_sweeps)
    yardsticks = summary.yardsticks_table(group_results(findings.results))
    built = [summary.results_table(groups), yardsticks, accuracy]
    built += [summary.measures_table(groups), *_design_tables(lineups), *beyond]
    built += sweep_tables(findings.sweeps)
    built.append(tables.claims_table(findings, [v for paper in papers for v in paper.verdicts]))
    filled = {table.name: table for table in built + comparison.tables if table.rows}

    page = _template().render(
        version=metadata.version("stillgraph"),
        results=len(findings.results),
        points=len(findings.results) - len(findings.outside_sweeps),
        apart=len(findings.results) - len(own),
        commits=sorted({result.commit for result in findings.results} - {"unknown"}),
        tables=filled,
        comparison=comparison,
        designs=designs,
        sweeps=sweeps,
        papers=papers,
        title=findings.title,
        linked=any(result.link for result in findings.results),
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
    for plot in chain(comparison.plots, designs, sweeps, smoothing):
        files[f"figures/png/{plot.name}.png"] = plot.png
        files[f"figures/pdf/{plot.name}.pdf"] = plot.pdf
    return files


def _to_compare(findings: Findings) -> list[Result]:
    """The points of sweeps and the ablations of `auto` have figures and tables of their own."""
    wholes = [whole for whole in findings.auto.values() if whole.metric.percent]
    ablations = {result for whole in wholes for result in findings.ablations(whole).values()}
    return [result for result in findings.outside_sweeps if result not in ablations]


def _design_tables(lineups: list[Lineup]) -> Iterator[Table]:
    for lineup in lineups:
        yield node_table(lineup) if lineup.level == "node" else graph_table(lineup)
    if lineups:
        yield selected_table(lineups)


def _design_figures(lineups: list[Lineup]) -> Iterator[style.Plot]:
    """Figures that set designs side by side need two results."""
    for lineup in lineups:
        if len(lineup.results) > 1:
            yield scores_figure(lineup)
        if len(lineup.results) > 1 or lineup.results[0].budget:
            yield from selected_figures(lineup)
        yield from trials_figures(lineup)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    environment.filters["counted"] = formats.counted
    environment.filters["by_claim"] = lambda verdicts: [
        list(same) for _, same in groupby(verdicts, attrgetter("claim"))
    ]
    return environment.get_template("page.html")
