"""The MLflow runs of `report` and `fit`, whose work is on disk before they start."""

import time
from pathlib import Path
from typing import Any

from mlflow.entities import Metric, Param

from stillgraph.experiments.mlflow_store import open_experiment
from stillgraph.experiments.tracking import code_tags


def log_report(experiment: str, folder: Path, files: list[Path], metrics: dict[str, float]) -> None:
    """`files` are relative to the folder, and keep their places among the artifacts."""
    artifacts = {folder / file: file.parent for file in files}
    _log(experiment, "report", {"kind": "report"}, {}, metrics, artifacts)


def log_fit(
    experiment: str,
    model: Any,
    settings: dict[str, Any],
    data_fingerprint: str,
    folder: Path,
    files: list[Path],
) -> None:
    found = model.evaluation_
    params = settings | {f"model.{key}": v for key, v in model.encoder_.get_params().items()}
    metrics = {
        f"{'test' if system == 'model' else system}_{name}": score
        for system, scores in found["test"].items()
        for name, score in scores.items()
    }
    metrics |= {name: found[name] for name in ("seconds", "trials")}
    for name in ("val_accuracy", "val_score", "sensitivity", "penalty"):
        metrics[name] = getattr(model, f"{name}_")
    tags = {"kind": "fit", "data_fingerprint": data_fingerprint}
    artifacts = {folder / file: Path("model") for file in files}
    _log(experiment, f"fit {settings['label']}", tags, params, metrics, artifacts)


def _log(
    experiment: str,
    name: str,
    tags: dict[str, str],
    params: dict[str, Any],
    metrics: dict[str, float],
    artifacts: dict[Path, Path],
) -> None:
    client, number = open_experiment(experiment)
    run = client.create_run(number, tags=code_tags() | tags, run_name=name).info.run_id
    status, now = "FAILED", int(1000 * time.time())
    try:
        client.log_batch(
            run,
            [Metric(key, float(value), now, 0) for key, value in metrics.items()],
            [
                Param(key, str(value)[:6000])
                for key, value in params.items()
                if value not in (None, ())
            ],
        )
        for file, place in artifacts.items():
            client.log_artifact(run, str(file), place.as_posix() if place.name else None)
        status = "FINISHED"
    finally:
        client.set_terminated(run, status)
