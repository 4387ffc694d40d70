"""`stillgraph report`"""

import argparse
import logging
import re
import tempfile
from dataclasses import replace
from pathlib import Path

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


def main(given: argparse.Namespace) -> None:
    if given.from_mlflow and given.folders:
        raise StillgraphError("give either folders or --from-mlflow")
    check_writable(given.out, ANOTHER_OUT)
    names = read_names(given.names or given.params, required=bool(given.names))
    folders = given.folders or default_folders()
    linked = [] if given.from_mlflow or given.params else link_folders(folders)
    table = results_table(linked) if linked else None
    links = table_files(table) if table else {}
    if table and not any(any(folder.rglob(RESULT)) for folder in folders):
        write_files(given.out, links, "report", ANOTHER_OUT)
        _show_links(table, len(linked), given.out)
        with explained_store_errors("--experiment"):
            return log_report(given.experiment, given.out, list(map(Path, links)), {})
    check_replaceable(given.out, [PAGE, *links], ANOTHER_OUT)
    results = _recorded(given.experiment) if given.from_mlflow else collect(folders)
    for folder in given.folders:
        if not any(folder.rglob(RESULT)) and not link_folders([folder]):
            log.warning("There is no result.json under %s", folder)
    if given.params:
        results = _listed(results, given.params)
    findings = Findings(_with_links(with_decimals(with_names(results, names))))
    files = write_report(findings, given.out, links)
    if table:
        _show_links(table, len(linked), given.out)
    print(markdown(summary_table(findings.outside_sweeps or findings.results)))
    print(f"The report on {len(findings.results)} result(s) -> {given.out / PAGE}")
    with explained_store_errors("--experiment"):
        log_report(given.experiment, given.out, files, _thresholds(findings))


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
