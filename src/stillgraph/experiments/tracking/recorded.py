"""The result files that jobs on other machines sent to MLflow."""

import logging
from pathlib import Path

from stillgraph.errors import StillgraphError
from stillgraph.experiments.records import RESULT
from stillgraph.experiments.tracking.delivery import FILES_MISSING
from stillgraph.experiments.tracking.store import all_runs, find_run, open_store
from stillgraph.migrations import named_scores

log = logging.getLogger(__name__)


def download_results(name: str, folder: Path) -> None:
    """Put each scored run's and study's result.json in a folder named after the run's id."""
    client = open_store()
    experiment = client.get_experiment_by_name(name)
    scored = [
        run
        for kind in ("study", "run")
        for run in (
            all_runs(client, experiment.experiment_id, {"kind": kind}) if experiment else ()
        )
        if run.info.status == "FINISHED" and "test_score" in named_scores(run.data.metrics)
    ]
    runs = [run.info.run_id for run in scored if FILES_MISSING not in run.data.tags]
    if len(runs) < len(scored):
        log.warning(
            "%d result(s) are left out, because their files have not reached MLflow; run "
            "`stillgraph sync` where they were computed",
            len(scored) - len(runs),
        )
    if not runs:
        raise StillgraphError(
            f"the MLflow experiment {name!r} has no finished result; check MLFLOW_TRACKING_URI "
            "and --experiment"
        )
    for run in runs:
        target = folder / Path(run).name
        target.mkdir()
        client.download_artifacts(run, RESULT, str(target))


def download_result(run_id: str, folder: Path) -> None:
    """Put one run's result.json in the folder."""
    client = open_store()
    if (run := find_run(client, run_id)) is None:
        raise StillgraphError(
            f"{run_id} is neither a folder nor an MLflow run; check MLFLOW_TRACKING_URI"
        )
    if FILES_MISSING in run.data.tags:
        raise StillgraphError(
            f"the files of the run {run_id} have not reached MLflow; run `stillgraph sync` where "
            "it was computed"
        )
    if RESULT not in [file.path for file in client.list_artifacts(run_id)]:
        raise StillgraphError(
            f"the MLflow run {run_id} has no result.json; give the id of a finished `run` or of "
            "an evaluated study, and not that of a trial"
        )
    client.download_artifacts(run_id, RESULT, str(folder))
