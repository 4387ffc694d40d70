"""`stillgraph compare`"""

import argparse
import re
import tempfile
from dataclasses import replace
from pathlib import Path

from stillgraph.errors import StillgraphError
from stillgraph.experiments.failures import explained_store_errors
from stillgraph.files import check_writable
from stillgraph.outputs import ANOTHER_OUT, check_replaceable, write_files
from stillgraph.report.comparison.groups import Group, group_results, mismatch, with_decimals
from stillgraph.report.comparison.names import grouped
from stillgraph.report.comparison.whole import Comparison, compared
from stillgraph.report.display_names import read_names, with_names
from stillgraph.report.formats import printable, table_files
from stillgraph.report.results import Result, collect, default_folders, read_result

_RUN_ID = re.compile(r"[0-9a-f]{32}")
_TEXT = "comparison.txt"


def main(given: argparse.Namespace) -> None:
    check_writable(given.out, ANOTHER_OUT)
    check_replaceable(given.out, [_TEXT], ANOTHER_OUT)
    results = with_names(_read(given.sources), read_names(given.names, required=True))
    groups = group_results(with_decimals(results), given.reference)
    _check_alike(groups)
    _check_paired(groups, given.reference)
    comparison = compared(groups)
    _write(comparison, given.out)
    print(f"{comparison.text}\nTables and figures -> {given.out}")


def _read(sources: list[str]) -> list[Result]:
    """A result that several sources lead to counts once."""
    if not sources:
        return collect(default_folders())
    found = [result for source in dict.fromkeys(sources) for result in _results_of(source)]
    return list({Path(result.folder).resolve(): result for result in found}.values())


def _results_of(source: str) -> list[Result]:
    if Path(source).is_dir():
        return collect([Path(source)])
    if not _RUN_ID.fullmatch(source):
        raise StillgraphError(
            f"{printable(source)} is neither a folder nor the id of an MLflow run; name the "
            "folder of a `run` or a `search`"
        )
    from stillgraph.experiments.tracking.recorded import download_result  # it imports MLflow

    with tempfile.TemporaryDirectory() as scratch, explained_store_errors():
        download_result(source, Path(scratch))
        return [replace(read_result(Path(scratch)), folder=source)]


def _check_alike(groups: list[Group]) -> None:
    for dataset, same in grouped(groups, lambda group: group.example.subject).items():
        if len(same) > 1:
            one, other = same[0].example, same[1].example
            message = (
                f"{one.folder} and {other.folder} cannot be compared: their results on {dataset} "
                f"differ in {mismatch(one, other)}; run them alike, or leave one out"
            )
            raise StillgraphError(printable(message))


def _check_paired(groups: list[Group], reference: str | None) -> None:
    if any(group.pairs for group in groups):
        return
    if names := sorted({n for group in groups if len(group.members) > 1 for n in group.members}):
        message = f"--reference {reference} is none of the models to pair: {'; '.join(names)}"
    else:
        places = [f"{group.example.folder} is on {group.example.subject}" for group in groups]
        cause = "the datasets differ" if len(groups) > 1 else "there is only one result"
        message = (
            f"nothing can be paired, because {cause}: {', '.join(places)}; give two or more "
            "results on the same dataset"
        )
    raise StillgraphError(printable(message))


def _write(comparison: Comparison, folder: Path) -> None:
    files = {_TEXT: comparison.text.encode()}
    for table in comparison.tables:
        files |= table_files(table)
    for plot in comparison.plots:
        files |= {f"{plot.name}.png": plot.png, f"{plot.name}.pdf": plot.pdf}
    write_files(folder, files, "compare", ANOTHER_OUT)
