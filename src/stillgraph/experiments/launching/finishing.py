"""The end of a search: its selection, its plots and its test scores, in this worker's folder."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from stillgraph.evaluation.candidate import Candidate
from stillgraph.experiments import selection
from stillgraph.experiments.launching.jobs import store_scores, stored_score
from stillgraph.experiments.launching.refits import Refit
from stillgraph.experiments.records import METRICS, load_result
from stillgraph.experiments.selection import Selection
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.study import plots
from stillgraph.experiments.study.trials import Trials
from stillgraph.experiments.tracking.tracker import OpenRun, Tracker
from stillgraph.outputs import write_files

log = logging.getLogger(__name__)

FOLDER_LOCK = ".search.lock"  # workers that share a folder finish in turn


def scored_at(folder: Path) -> int | None:
    """When the folder's result was written, by the clock of its disk."""
    try:
        return (folder / METRICS).stat().st_mtime_ns
    except FileNotFoundError:
        return None


@dataclass(frozen=True)
class Finish:
    tracker: Tracker
    parent: OpenRun
    folder: Path

    def is_done(self, chosen: Selection, scored_before: int | None) -> bool:
        """Whether this study's result is whole in the folder and in MLflow. Without `resume`, only
        one counts that another worker has written since `scored_before`."""
        if not self.tracker.settings["resume"] and scored_at(self.folder) == scored_before:
            return False
        whole = stored_score(self.tracker, self.folder) is not None
        return whole and load_result(self.folder, "").study == chosen.study

    def describe(self, chosen: Selection, trials: Trials) -> None:
        """Write the selection, and the table and plots of the trials, and add them to the run."""
        title, parent = self.tracker.settings.title, self.parent
        self.tracker.add_selection(parent, chosen.study, chosen.choices)
        selection.save_selection(self.folder, chosen)
        files = {"trials.csv": trials.csv().encode()} | plots.draw(trials, title)
        write_files(self.folder, files, "search")
        parent.files |= {name: self.folder / name for name in (selection.FILE, *files)}
        if trials.cpu_seconds is not None:
            parent.metrics["cpu_seconds_search"] = trials.cpu_seconds
        if edges := trials.at_an_edge():
            parent.tags["at_edge"] = "; ".join(edges)
            log.warning(
                "%s: the best trial lies on the edge of a range, so a wider one may score better: "
                "%s",
                *(title, parent.tags["at_edge"]),
            )

    def score(self, chosen: Selection, fit: Callable[[Settings, list[Candidate]], Refit]) -> None:
        settings, folder = self.tracker.settings, self.folder
        if not settings["search"]["evaluate"]:
            log.info("%s: selected -> %s", settings.title, folder / selection.FILE)
            return
        done, protocol = fit(settings, chosen.candidates), settings["search"]["protocol"]
        store_scores(
            settings, self.parent, settings.title, done, folder, protocol, chosen.command, chosen
        )
