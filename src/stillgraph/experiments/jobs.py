"""What `run`, a trial of `search`, and `evaluate` do."""

import logging
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from joblib import cpu_count
from omegaconf import DictConfig

from stillgraph.errors import StillgraphError
from stillgraph.experiments import provenance
from stillgraph.experiments.evaluation import evaluate, save_evaluation
from stillgraph.experiments.selection import Selection
from stillgraph.experiments.settings import Candidate, Settings
from stillgraph.experiments.tracking import Tracker
from stillgraph.experiments.trial import TrialRecord, fit_candidate
from stillgraph.files import read_json
from stillgraph.resources import limited_threads, threads_per_job

log = logging.getLogger(__name__)


class Resumed(float):
    """The score of a job that found its result on disk."""


def run_job(config: DictConfig) -> float:
    """Score one configuration. Returns the validation accuracy, which any sweeper may steer by."""
    settings, hydra = Settings.from_config(config), HydraConfig.get()
    benchmark = settings.benchmark()
    tracker = Tracker(settings, benchmark.fingerprint)
    changed = [
        override.removeprefix("model.")
        for override in hydra.overrides.task
        if override.partition("=")[0] not in ("dataset", "model", "model.reservoir")
    ]
    name = " ".join([settings.title, *changed])
    candidates = [settings.candidate] * len(benchmark.splits)
    folder = Path(hydra.runtime.output_dir)
    if settings["resume"] and (score := _stored_score(tracker, folder)) is not None:
        log.info("%s: already done", name)
        return Resumed(score)
    with tracker.running(tracker.start_run(name)) as run:
        # With one configuration, each split chooses only its own penalty.
        about = {"protocol": "strict", "study": None, "command": provenance.command(hydra)}
        return _score(tracker, run, name, candidates, folder, about, _parallel_jobs())


def trial_job(config: DictConfig) -> TrialRecord:
    settings, started = Settings.from_config(config), time.time()
    benchmark, candidate = settings.benchmark(), settings.candidate
    with limited_threads(threads_per_job(settings["threads"], _parallel_jobs())):
        fit = fit_candidate(
            candidate, benchmark.dataset, benchmark.splits, settings["seed"], settings["device"]
        )
    return TrialRecord(
        config=settings.values,
        penalties=list(candidate.penalties),
        train=fit.train.tolist(),
        val=fit.val.tolist(),
        seconds=fit.seconds,
        started=started,
        ended=time.time(),
    )


def evaluate_selection(selection: Selection, folder: Path) -> None:
    """Score a study's chosen models on test, and add the scores to its MLflow run."""
    settings = Settings(selection.config)
    if settings.benchmark().fingerprint != selection.data_fingerprint:
        raise StillgraphError(
            f"the data or splits of {settings['dataset']['name']} have changed since the search; "
            "run the search again"
        )
    tracker = Tracker(settings, selection.data_fingerprint)
    about = {
        "protocol": settings["search"]["protocol"],
        "study": asdict(selection.study),
        "command": selection.command,
        "choices": [asdict(choice) for choice in selection.choices],
    }
    candidates = [choice.candidate for choice in selection.choices]
    with tracker.running(tracker.study_run(selection.study)) as run:
        _score(tracker, run, settings.title, candidates, folder, about, jobs=1)


def _score(
    tracker: Tracker,
    run: str,
    name: str,
    candidates: list[Candidate],
    folder: Path,
    about: dict[str, Any],
    jobs: int,
) -> float:
    settings = tracker.settings
    benchmark, threads = settings.benchmark(), threads_per_job(settings["threads"], jobs)
    with limited_threads(threads):
        result = evaluate(settings, benchmark, candidates)
    reservoirs = {candidate.params.get("reservoir", "") for candidate in candidates}
    header = {
        "dataset": settings["dataset"]["name"],
        "model": settings["model"]["name"],
        "reservoir": "+".join(sorted(reservoirs)),
        **_identity(settings),
        "rows": {p: [len(getattr(s, p)) for s in benchmark.splits] for p in result.accuracy},
        "threads": threads,
        "git": provenance.git_state(),
        "mlflow_run": run,
    }
    save_evaluation(folder, result, header | about)
    tracker.log_evaluation(run, result, folder)
    shown = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    log.info("%s: %s -> %s", name, result, shown)
    return result.metrics["val_accuracy"]


def _identity(settings: Settings) -> dict[str, Any]:
    return {
        "config": settings.values,
        "data_fingerprint": settings.benchmark().fingerprint,
        "code_fingerprint": provenance.code_fingerprint(),
        "versions": provenance.versions(),
    }


def _stored_score(tracker: Tracker, folder: Path) -> float | None:
    """The validation accuracy in a folder, if the same work is whole there and in MLflow."""
    try:
        score = read_json(folder / "metrics.json", "metrics", "", ("val_accuracy",))["val_accuracy"]
        result = read_json(folder / "result.json", "result", "", ("mlflow_run",))
    except StillgraphError:
        return None
    same = all(result.get(key) == value for key, value in _identity(tracker.settings).items())
    whole = (folder / "predictions.csv").exists() and str(result["mlflow_run"]).isalnum()
    return score if same and whole and tracker.is_finished(result["mlflow_run"]) else None


def launcher_workers(hydra: Any) -> int:
    """How many processes Hydra's launcher starts on this machine."""
    if hydra.runtime.choices["hydra/launcher"] != "joblib":
        return 1
    asked = hydra.launcher.n_jobs
    return asked if asked > 0 else max(1, cpu_count() + 1 + asked)


def _parallel_jobs() -> int:
    hydra = HydraConfig.get()
    workers = launcher_workers(hydra) if hydra.mode == RunMode.MULTIRUN else 1
    return min(workers, getattr(hydra.sweeper, "n_jobs", workers))
