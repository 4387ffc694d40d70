"""The whole report: one HTML page, with its tables and figures as files beside it."""

from base64 import b64encode
from collections import Counter
from importlib import metadata
from itertools import chain, groupby
from pathlib import Path

import jinja2
import matplotlib.style

from stillgraph.files import write_bytes
from stillgraph.report import formats, style
from stillgraph.report.papers import graph_claims, node_claims, published, tables
from stillgraph.report.papers.beyond import beyond_tables
from stillgraph.report.papers.claims import FAILS, HOLDS, NOT_TESTED, judge
from stillgraph.report.papers.findings import Findings
from stillgraph.report.papers.graph_figures import graph_figures
from stillgraph.report.papers.node_figures import node_figures
from stillgraph.report.papers.smoothing_figure import smoothing_figures
from stillgraph.report.summary import accuracy_table, results_table, summary_table

PAGE = "report.html"


def write_report(findings: Findings, folder: Path) -> list[Path]:
    """Returns the files that it wrote, relative to the folder."""
    verdicts = [
        *judge("nodes", node_claims.CLAIMS, findings),
        *judge("graphs", graph_claims.CLAIMS, findings),
    ]
    accuracy = accuracy_table("accuracy", findings.outside_sweeps)
    builders = [tables.node_table, tables.graph_table, tables.selected_table]
    builders += [tables.threshold_table, tables.widths_table, tables.richness_table]
    built = [tables.claims_table(verdicts), *(build(findings) for build in builders), accuracy]
    built.append(results_table(findings.beside_the_papers))
    beyond = list(beyond_tables(findings))
    filled = {table.name: table for table in built + beyond if table.rows}
    with matplotlib.style.context(["default", style.RC]):
        plots = {"nodes": list(node_figures(findings)), "graphs": list(graph_figures(findings))}
        plots["beyond"] = list(smoothing_figures(findings))

    texts = {
        "summary.md": formats.markdown(summary_table(findings.results)),
        "summary.csv": formats.csv_text(accuracy_table("summary", findings.results)),
        "accuracy.csv": formats.csv_text(accuracy),
    }
    writers = {"md": formats.markdown, "csv": formats.csv_text, "tex": formats.latex}
    for name, table in filled.items():
        texts |= {f"tables/{name}.{suffix}": write(table) for suffix, write in writers.items()}
    counts = Counter((verdict.paper, verdict.verdict) for verdict in verdicts)
    texts[PAGE] = _template().render(
        version=metadata.version("stillgraph"),
        results=len(findings.results),
        commits=sorted({result.commit for result in findings.results}),
        missing=list(findings.missing()),
        claims=[list(same) for _, same in groupby(verdicts, lambda verdict: verdict.claim)],
        counts={
            p: {v: counts[p, v] for v in (HOLDS, FAILS, NOT_TESTED)} for p in ("nodes", "graphs")
        },
        papers=any(verdict.verdict != NOT_TESTED for verdict in verdicts),
        beyond=bool(plots["beyond"]) or any(table.rows for table in beyond),
        tables=filled,
        plots=plots,
    )

    files = {name: text.encode() for name, text in texts.items()}
    for plot in chain(*plots.values()):
        files[f"figures/png/{plot.name}.png"] = plot.png
        files[f"figures/pdf/{plot.name}.pdf"] = plot.pdf
    for name, content in files.items():
        write_bytes(folder / name, content)
    return [Path(name) for name in files]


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
    return environment.get_template("page.html")
