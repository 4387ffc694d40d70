"""`stillgraph search`: its arguments are Hydra's."""

import os
import shlex
from pathlib import Path

from stillgraph.errors import StillgraphError
from stillgraph.experiments.launching.launch import launch
from stillgraph.experiments.launching.series import run_series
from stillgraph.experiments.launching.several import studies_of
from stillgraph.experiments.records import RESULT
from stillgraph.report.comparison.groups import group_results
from stillgraph.report.results import read_result


def main(arguments: list[str]) -> None:
    studies = studies_of(arguments)
    if not studies:
        launch("search", arguments)
        return
    outcome = run_series(studies)
    if outcome.scored:
        _print_comparison(outcome.scored)
    if outcome.failures:
        causes = "; ".join(f"{name} ({cause})" for name, cause in outcome.failures.items())
        raise StillgraphError(
            f"{len(outcome.failures)} of {len(studies)} studies failed: {causes}; the same "
            "command keeps the finished trials"
        )


def _print_comparison(folders: list[Path]) -> None:
    from stillgraph.report.comparison.whole import compared  # Matplotlib is slow to import

    groups = group_results([read_result(folder) for folder in folders])
    writer = "compare" if any(group.pairs for group in groups) else "report"
    command = shlex.join(["stillgraph", writer, *_shortest(folders)])
    print(f"\n{compared(groups).text}\nTo write the tables and figures: {command}")


def _shortest(folders: list[Path]) -> list[str]:
    """The folders' parent, unless it holds other results too."""
    parent = os.path.commonpath(folders) or "."
    if len(list(Path(parent).rglob(RESULT))) == len(folders):
        return [parent]
    return [str(folder) for folder in folders]
