"""A report's record in MLflow."""

from pathlib import Path

from stillgraph.experiments.mlflow_store import open_experiment
from stillgraph.experiments.tracking import code_tags


def log_report(experiment: str, folder: Path, files: list[Path], metrics: dict[str, float]) -> None:
    """`files` are relative to the folder, and keep their places among the artifacts."""
    client, number = open_experiment(experiment)
    run = client.create_run(number, tags=code_tags() | {"kind": "report"}, run_name="report")
    status = "FAILED"
    try:
        for name, value in metrics.items():
            client.log_metric(run.info.run_id, name, value)
        for file in files:
            place = file.parent.as_posix() if file.parent.name else None
            client.log_artifact(run.info.run_id, str(folder / file), place)
        status = "FINISHED"
    finally:
        client.set_terminated(run.info.run_id, status)
