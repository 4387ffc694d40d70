"""`stillgraph report`"""

import argparse
import logging
import re
import tempfile
from dataclasses import replace
from pathlib import Path

from stillgraph.cli.names import add_names_option
from stillgraph.errors import StillgraphError
from stillgraph.experiments.failures import explained_store_errors
from stillgraph.experiments.link_results import link_folders
from stillgraph.experiments.records import RESULT
from stillgraph.experiments.stages import listed_studies, listed_sweeps
from stillgraph.experiments.tracking.browsing import run_addresses
from stillgraph.experiments.tracking.recorded import download_results
from stillgraph.experiments.tracking.reporting import log_report
from stillgraph.files import check_writable
from stillgraph.outputs import ANOTHER_OUT, check_replaceable, write_files
from stillgraph.report.comparison.groups import with_decimals
from stillgraph.report.display_names import read_names, with_names
from stillgraph.report.formats import Table, markdown, table_files
from stillgraph.report.links import results_table
from stillgraph.report.page import PAGE, write_report
from stillgraph.report.papers.findings import Findings
from stillgraph.report.results import Result, collect, default_folders
from stillgraph.report.summary import summary_table
from stillgraph.report.sweeps.thresholds import median_threshold

log = logging.getLogger(__name__)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "stillgraph report",
        description="Write an HTML report with its tables and figures, and log it.",
    )
    parser.add_argument(
        "folders",
        nargs="*",
        type=Path,
        metavar="FOLDER",
        help="where to look for results (default: results, outputs)",
    )
    parser.add_argument("--out", type=Path, default=Path("report"), help="default: report")
    parser.add_argument("--experiment", default="stillgraph", help="MLflow's (default: stillgraph)")
    parser.add_argument(
        "--params", type=Path, help="keep only the studies that this params.yaml lists"
    )
    parser.add_argument(
        "--from-mlflow", action="store_true", help="read the experiment's results, and no folder"
    )
    add_names_option(parser)
    options = parser.parse_intermixed_args(arguments)
    if options.from_mlflow and options.folders:
        raise StillgraphError("give either folders or --from-mlflow")
    check_writable(options.out, ANOTHER_OUT)
    names = read_names(options.names or options.params, required=bool(options.names))
    folders = options.folders or default_folders()
    linked = [] if options.from_mlflow or options.params else link_folders(folders)
    table = results_table(linked) if linked else None
    links = table_files(table) if table else {}
    if table and not any(any(folder.rglob(RESULT)) for folder in folders):
        write_files(options.out, links, "report", ANOTHER_OUT)
        _show_links(table, len(linked), options.out)
        with explained_store_errors("--experiment"):
            return log_report(options.experiment, options.out, list(map(Path, links)), {})
    check_replaceable(options.out, [PAGE, *links], ANOTHER_OUT)
    results = _recorded(options.experiment) if options.from_mlflow else collect(folders)
    for folder in options.folders:
        if not any(folder.rglob(RESULT)) and not link_folders([folder]):
            log.warning("There is no result.json under %s", folder)
    if options.params:
        results = _listed(results, options.params)
    findings = Findings(_with_links(with_decimals(with_names(results, names))))
    files = write_report(findings, options.out, links)
    if table:
        _show_links(table, len(linked), options.out)
    print(markdown(summary_table(findings.outside_sweeps or findings.results)))
    print(f"The report on {len(findings.results)} result(s) -> {options.out / PAGE}")
    with explained_store_errors("--experiment"):
        log_report(options.experiment, options.out, files, _thresholds(findings))


def _show_links(table: Table, count: int, out: Path) -> None:
    print(f"{markdown(table)}\nThe table of {count} link result(s) -> {out / 'links.md'}")


def _recorded(experiment: str) -> list[Result]:
    with tempfile.TemporaryDirectory() as scratch, explained_store_errors():
        download_results(experiment, Path(scratch))
        found = [
            replace(r, folder=Path(r.folder).name, run=Path(r.folder).name)
            for r in collect([Path(scratch)])
        ]
    return sorted(found, key=lambda result: (result.dataset, result.design, result.command))


def _with_links(results: list[Result]) -> list[Result]:
    addresses = run_addresses(result.run for result in results)
    return [replace(result, link=addresses.get(result.run, "")) for result in results]


def _thresholds(findings: Findings) -> dict[str, float]:
    return {
        re.sub(r"[^\w./-]", "_", f"interpolation_threshold/{dataset}/gain_{gain:g}"): threshold
        for dataset, sweep in findings.widths.items()
        for gain, line in sweep.lines.items()
        if (threshold := median_threshold(line)) is not None
    }


def _listed(rows: list[Result], path: Path) -> list[Result]:
    """The rows in the file's order. DVC leaves the results of removed stages behind."""
    kept = (
        row
        for dataset, model in listed_studies(path)
        for row in rows
        # A model's config file, which names the stage's folder, may give the model another name.
        if (row.dataset, row.model) == (dataset, model)
        or Path(row.folder).name == f"{dataset}-{model}"
    )
    sweeps = listed_sweeps(path)
    swept = (row for name in sweeps for row in rows if name in Path(row.folder).parts)
    return list(dict.fromkeys([*kept, *swept]))
