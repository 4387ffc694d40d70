"""The MLflow runs of `report` and `fit`, whose work is on disk before they start."""

from pathlib import Path
from typing import TYPE_CHECKING

from stillgraph.experiments.tracking.entry import Entry
from stillgraph.experiments.tracking.outbox import Outbox
from stillgraph.experiments.tracking.tracker import code_tags, new_identity
from stillgraph.files import Json

if TYPE_CHECKING:
    from stillgraph.persistence.label_models import LabelModel


def log_report(experiment: str, folder: Path, files: list[Path], metrics: dict[str, float]) -> None:
    """`files` are relative to the folder, and keep their places among the artifacts."""
    entry = Entry(experiment, "report", new_identity("report"), code_tags(), metrics=metrics)
    with Outbox(experiment) as outbox:
        outbox.post(entry, {file.as_posix(): folder / file for file in files}, new=True)


def model_metrics(model: "LabelModel") -> Json:
    """Some may be None."""
    return {
        "val_accuracy": model.validation.accuracy,
        "val_score": model.validation.score,
        f"val_{model.metric}": model.validation.score,
        "sensitivity": model.sensitivity,
        "penalty": model.predictor.penalty,
    }


def log_fit(
    outbox: Outbox,
    model: "LabelModel",
    settings: Json,
    data_fingerprint: str,
    folder: Path,
    files: list[Path],
) -> str | None:
    """Returns the run's id, or None if the record waits in the outbox."""
    found = model.evaluation
    assert found is not None
    params = settings | {
        f"model.{key}": v for key, v in model.predictor.encoder.get_params().items()
    }
    metrics = {
        f"{'test' if system == 'model' else system}_{name}": score
        for system, scores in found["test"].items()
        for name, score in scores.items()
    }
    metrics |= {name: found[name] for name in ("seconds", "trials")}
    metrics |= model_metrics(model) | {"test_score": metrics[f"test_{model.metric}"]}
    label = settings["label"]
    entry = Entry(
        outbox.experiment,
        f"fit {label if isinstance(label, str) else ' '.join(label)}",
        new_identity("fit"),
        code_tags() | {"data_fingerprint": data_fingerprint},
        {key: str(value)[:6000] for key, value in params.items() if value not in (None, ())},
        {key: float(value) for key, value in metrics.items() if value is not None},
    )
    return outbox.post(entry, {f"model/{file}": folder / file for file in files}, new=True)
