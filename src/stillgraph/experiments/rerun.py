"""Repeat a recorded run, and compare it with the record."""

import math
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml
from mlflow import MlflowClient
from mlflow.entities import Run

from stillgraph import migrations
from stillgraph.errors import StillgraphError
from stillgraph.evaluation.candidate import Candidate
from stillgraph.experiments import selection
from stillgraph.experiments.launching import jobs
from stillgraph.experiments.launching.refits import refit
from stillgraph.experiments.outdated import refuse_outdated
from stillgraph.experiments.overrides import concealed_command
from stillgraph.experiments.records import load_result
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.stored import Gate
from stillgraph.experiments.study.assignment import Assignment
from stillgraph.experiments.tracking.store import find_run, open_store
from stillgraph.experiments.tracking.tracker import CONFIG, tracking, trial_metrics
from stillgraph.files import FORMATS
from stillgraph.resources import threads_per_job

_TRIALS = ("trial", "confirmation")
_COMPARED = {
    "code": ("code_fingerprint", "mlflow.source.git.commit", "git_dirty"),
    "data": ("data_fingerprint",),
}
# Scores and penalties. Timings differ anyway, and a singular matrix's measures are rounding.
_SCORE = re.compile(r"(unpenalised|train|val|test|penalty)_.*")


@dataclass(frozen=True)
class Comparison:
    changes: dict[str, list[str]]  # by code, versions and data: what differs
    metrics: dict[str, tuple[float, float]]  # then and now

    @property
    def differing(self) -> list[str]:
        pairs = self.metrics.items()
        return [name for name, (then, now) in pairs if not math.isclose(then, now, rel_tol=1e-9)]


def rerun(run_id: str, folder: Path, gate: Gate) -> Comparison:
    """A study is not searched again: its selected models are refitted."""
    client = open_store()
    run = _recorded(client, run_id)
    kind = run.data.tags["kind"]
    with tempfile.TemporaryDirectory() as scratch:
        stored = Path(client.download_artifacts(run_id, "", scratch))
        settings, candidates, threads = _stored_work(stored, run, gate)
    changes = {"threads": threads or settings["threads"], "search": None, "resume": False}
    settings = Settings(settings.values | changes)
    refuse_outdated(settings.values, settings.benchmark().dataset)

    with tracking(settings) as tracker:
        name = concealed_command(run.info.run_name)
        entry = tracker.run_entry(f"rerun of {name}", "rerun", rerun_of=run_id)
        with tracker.running(entry) as again:
            if kind in _TRIALS:
                threads = threads_per_job(settings["threads"], 1)
                listed = run.data.tags.get("splits", "all")
                solved = None if listed == "all" else list(map(int, listed.split()))
                record = jobs.fit_trial(settings, threads, Assignment(solved))
                again.metrics |= trial_metrics(record)
            else:
                splits = len(settings.benchmark().splits)
                if candidates and len(candidates) != splits:
                    raise StillgraphError("the dataset no longer has the study's number of splits")
                chosen = candidates or [settings.candidate] * splits
                done, command = refit(settings, chosen), f"stillgraph rerun {run_id}"
                jobs.store_scores(settings, again, entry.name, done, folder, "rerun", command)

    then, now = run.data.tags, tracker.tags
    versions = sorted(key for key in then.keys() | now.keys() if key.startswith("version."))
    return Comparison(
        {
            what: [_change(key, then, now) for key in keys if then.get(key) != now.get(key)]
            for what, keys in (_COMPARED | {"versions": versions}).items()
        },
        {
            name: (value, again.metrics.get(name, math.nan))
            for name, value in sorted(run.data.metrics.items())
            if _SCORE.fullmatch(name)
        },
    )


def _recorded(client: MlflowClient, run_id: str) -> Run:
    if (run := find_run(client, run_id)) is None:
        raise StillgraphError(
            f"there is no run {run_id!r}; copy its Run ID from the MLflow UI, and check "
            "MLFLOW_TRACKING_URI"
        )
    tags = run.data.tags
    version = tags.get("format", "").removeprefix("stillgraph-tracking/")
    if version.isdigit() and int(version) > FORMATS["tracking"]:
        raise StillgraphError(f"run {run_id} was made by a newer stillgraph; upgrade to repeat it")
    if "rerun_of" in tags:
        raise StillgraphError(f"run {run_id} is itself a rerun; give {tags['rerun_of']}")
    if tags.get("kind") not in ("run", "study", *_TRIALS):
        raise StillgraphError(
            f"run {run_id} has no stored config; give a run, a study or a trial of stillgraph's"
        )
    if "pruned" in tags:
        raise StillgraphError(
            f"run {run_id} was pruned against earlier trials, so it cannot be repeated alone; "
            "give its study, or search with search.prune=false"
        )
    if "val_score" not in migrations.named_scores(run.data.metrics):
        raise StillgraphError(
            f"run {run_id} has no scores to compare with; finish or evaluate it first"
        )
    return run


def _stored_work(
    folder: Path, run: Run, gate: Gate
) -> tuple[Settings, list[Candidate], int | None]:
    """The settings, a study's model for each split, and the thread count, on which bits depend."""
    remedy = "the run's artifacts are missing; keep mlartifacts/ beside mlflow.db"
    tags = run.data.tags
    if tags["kind"] in _TRIALS:
        count = int(tags["threads"]) if tags.get("threads", "").isdigit() else None
    else:
        count = load_result(folder, remedy).threads
    if tags["kind"] == "study":
        chosen = gate.admit_selection(selection.load_selection(folder))
        return Settings(chosen.config), chosen.candidates, count
    try:
        settings = Settings(gate.admit(yaml.safe_load((folder / CONFIG).read_bytes())))
        settings.check()
    except (FileNotFoundError, yaml.YAMLError, KeyError, TypeError):
        raise StillgraphError(f"{CONFIG} cannot be read: {remedy}") from None
    return settings, [], count


def _change(key: str, then: dict[str, str], now: dict[str, str]) -> str:
    name = key.rpartition(".")[2].replace("_", " ")
    return f"{name} {then.get(key, 'none')[:12]} -> {now.get(key, 'none')[:12]}"
