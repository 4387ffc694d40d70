"""The MLflow runs of `report` and `fit`, whose work is on disk before they start."""

from pathlib import Path
from typing import TYPE_CHECKING

from stillgraph.experiments.tracking.entry import Entry
from stillgraph.experiments.tracking.outbox import Outbox
from stillgraph.experiments.tracking.tracker import code_tags, finished_entry, new_identity
from stillgraph.files import Json
from stillgraph.tasks.details import mean_scores

if TYPE_CHECKING:
    from stillgraph.persistence.fitted import FittedModel


def log_report(experiment: str, folder: Path, files: list[Path], metrics: dict[str, float]) -> None:
    """`files` are relative to the folder, and keep their places among the artifacts."""
    entry = Entry(experiment, "report", new_identity("report"), code_tags(), metrics=metrics)
    with Outbox(experiment) as outbox:
        outbox.post(entry, {file.as_posix(): folder / file for file in files}, new=True)


def log_fit(
    outbox: Outbox,
    model: "FittedModel",
    settings: Json,
    data_fingerprint: str,
    folder: Path,
    files: list[Path],
) -> str | None:
    """Returns the run's id, or None if the record waits in the outbox."""
    found = model.evaluation
    assert found is not None
    params = settings | {f"model.{key}": value for key, value in model.params.items()}
    parts: Json = {part: found[part] for part in ("test", "val") if part in found}
    metrics: Json = {f"{part}_score": own["model"][found["metric"]] for part, own in parts.items()}
    metrics |= {name: found.get(name) for name in ("seconds", "trials")} | model.metrics
    known = {name: float(value) for name, value in metrics.items() if value is not None}
    label = settings["label"] or model.problem
    name = f"fit {label if isinstance(label, str) else ' '.join(label)}"
    scores = mean_scores([parts]) if parts else {}  # a refresh may have none
    entry = finished_entry(outbox, "fit", name, params, scores | known, data_fingerprint)
    return outbox.post(entry, {f"model/{file}": folder / file for file in files}, new=True)
