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
from stillgraph.report.display_names import with_names
from stillgraph.report.results import collect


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

    sources = _shortest(folders)
    groups = group_results(with_names(collect(sources), {}))
    writer = "compare" if any(group.pairs for group in groups) else "report"
    command = shlex.join(["stillgraph", writer, *map(str, sources)])
    print(f"\n{compared(groups).text}\nTo write the tables and figures: {command}")


def _shortest(folders: list[Path]) -> list[Path]:
    """The folders' parent, unless it holds other results too."""
    parent = Path(os.path.commonpath(folders))
    return [parent] if len(list(parent.rglob(RESULT))) == len(folders) else folders
