"""Write a run's state to MLflow. Doing so twice, or again after a kill, changes nothing."""

import shutil
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag

from stillgraph.experiments.sqlite import sqlite_path
from stillgraph.experiments.tracking.entry import Entry
from stillgraph.experiments.tracking.store import ARTIFACTS, all_runs, open_experiment

FILES_MISSING = "files_missing"  # the tag of a run whose artifacts MLflow did not take
_LONGEST_NAME, _LONGEST_TAG = 250, 5000  # what MLflow's tables hold


class Courier:
    def __init__(self) -> None:
        self._experiments: dict[str, tuple[MlflowClient, str]] = {}
        self._parents: dict[str, str] = {}

    def connect(self, experiment: str) -> tuple[MlflowClient, str]:
        if experiment not in self._experiments:
            self._experiments[experiment] = open_experiment(experiment)
        return self._experiments[experiment]

    def find(self, entry: Entry) -> Run | None:
        return next(all_runs(*self.connect(entry.experiment), self._identity(entry)), None)

    def deliver(
        self, entry: Entry, files: Path | None = None, *, new: bool = False, late: bool = False
    ) -> str:
        """Returns the run's id. `new` vouches that there is no such run yet.

        A `late` entry is one that is sent out of turn. It never undoes what came after it.
        """
        client, experiment = self.connect(entry.experiment)
        run = None if new else self.find(entry)
        if run is not None and _has_reached_its_goal(entry, run):
            return run.info.run_id
        if run is None:
            name, tags = entry.name, entry.tags | self._identity(entry)
            if len(name) > _LONGEST_NAME:
                tags["full_name"], name = name[:_LONGEST_TAG], f"{name[: _LONGEST_NAME - 3]}..."
            run = client.create_run(experiment, _milliseconds(entry.started), tags, name)
        number, now = run.info.run_id, _milliseconds(entry.ended)
        overtaken = _is_overtaken(entry, run, late)
        changed = [tag for tag in entry.tags.items() if run.data.tags.get(tag[0]) != tag[1]]
        metrics = [Metric(key, value, now, 0) for key, value in entry.metrics.items()]
        for key, curve in entry.curves.items():
            metrics += [Metric(key, value, now, step) for step, value in enumerate(curve, 1)]
        client.log_batch(
            number,
            metrics,
            [Param(*item) for item in entry.params.items() if item[0] not in run.data.params],
            [RunTag(*tag) for tag in changed if not overtaken],
        )
        if entry.dataset and not (run.inputs and run.inputs.dataset_inputs):
            context = InputTag("mlflow.data.context", "training")
            client.log_inputs(number, [DatasetInput(Dataset(**entry.dataset), [context])])
        try:
            if files is not None and files.is_dir():
                _upload(client, run, files)
                if FILES_MISSING in run.data.tags and entry.status != "RUNNING":
                    client.delete_tag(number, FILES_MISSING)
        except Exception:
            if entry.status != "RUNNING" and not overtaken:  # its scores are there, so it can end
                client.set_tag(number, FILES_MISSING, "true")
                client.set_terminated(number, entry.status, now)
            raise
        if entry.status == "RUNNING" and run.info.status != "RUNNING" and not overtaken:
            client.update_run(number, "RUNNING")
        elif entry.status != "RUNNING" and not overtaken:
            client.set_terminated(number, entry.status, now)
        return number

    def close_dead(self, entry: Entry) -> bool:
        """Mark the run as killed, unless it ended or another driver has taken it up."""
        run = self.find(entry)
        if run is None or run.info.status != "RUNNING":
            return False
        if run.data.tags.get("driver") != entry.tags["driver"]:
            return False
        self.connect(entry.experiment)[0].set_terminated(run.info.run_id, "KILLED")
        return True

    def parent_id(self, parent: Entry) -> str:
        key = repr((parent.experiment, parent.identity))
        if key not in self._parents:
            found = self.find(parent)
            self._parents[key] = found.info.run_id if found else self.deliver(parent, new=True)
        return self._parents[key]

    def _identity(self, entry: Entry) -> dict[str, str]:
        if entry.parent is None:
            return entry.identity
        return entry.identity | {"mlflow.parentRunId": self.parent_id(entry.parent)}


def _has_reached_its_goal(entry: Entry, run: Run) -> bool:
    """Whether another worker has finished the same study. Its run then stays as it is."""
    whole = run.info.status == "FINISHED" and FILES_MISSING not in run.data.tags
    return whole and "goal" in entry.tags and run.data.tags.get("goal") == entry.tags["goal"]


def _is_overtaken(entry: Entry, run: Run, late: bool) -> bool:
    """Whether the run's status and tags are newer than the entry's. Drivers sort by their start."""
    theirs, ours = run.data.tags.get("driver", ""), entry.tags.get("driver", "")
    if theirs == ours:  # the record of a run's start may arrive after that of its end
        return late and entry.status == "RUNNING" and run.info.status != "RUNNING"
    # A driver that fails may do so because another has taken its study over.
    return theirs > ours and (late or (entry.status == "FAILED" and entry.parent is None))


def _upload(client: MlflowClient, run: Run, files: Path) -> None:
    store, number = sqlite_path(client.tracking_uri), run.info.run_id
    beside = store and store.parent / ARTIFACTS
    if beside and beside.is_dir() and f"/{ARTIFACTS}/{number}/" in run.info.artifact_uri:
        # A job that has this workspace mounted elsewhere may have just pointed the store there.
        shutil.copytree(files, beside / number / "artifacts", dirs_exist_ok=True)
    else:
        client.log_artifacts(number, str(files))


def _milliseconds(seconds: float) -> int:
    return int(seconds * 1000)
