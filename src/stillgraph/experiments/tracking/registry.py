"""An exported model's MLflow run, and its entry in MLflow's model registry."""

from pathlib import Path

from mlflow.exceptions import MlflowException

from stillgraph.errors import StillgraphError
from stillgraph.experiments.exporting import Selected
from stillgraph.experiments.failures import cause_of
from stillgraph.experiments.tracking.entry import Entry
from stillgraph.experiments.tracking.outbox import Outbox
from stillgraph.experiments.tracking.tracker import code_tags, new_identity
from stillgraph.persistence.fitted import FittedModel


def log_export(
    outbox: Outbox,
    model: FittedModel,
    selected: Selected,
    split: int,
    folder: Path,
    files: list[Path],
) -> str | None:
    """Returns the run's id, or None if the record waits in the outbox."""
    settings, result = selected.settings, selected.result
    params = {"dataset": settings["dataset"]["name"], "model": settings.model_name}
    params |= {"metric": settings.metric.name, "split": split, "seed": settings["seed"]}
    params |= {f"model.{key}": value for key, value in selected.candidate(split).params.items()}
    tags = {"data_fingerprint": selected.data_fingerprint, "command": selected.command[:5000]}
    entry = Entry(
        outbox.experiment,
        f"export {settings.title}, split {split}",
        new_identity("export"),
        code_tags() | tags | ({"export_of": run} if result and (run := result.mlflow_run) else {}),
        {key: str(value)[:6000] for key, value in params.items() if value not in (None, "")},
        {key: float(value) for key, value in model.metrics.items() if value is not None},
    )
    return outbox.post(entry, {f"model/{file}": folder / file for file in files}, new=True)


def model_uri(run: str) -> str:
    return f"runs:/{run}/model"


def register(outbox: Outbox, run: str | None, name: str) -> str:
    """Add the run's model as the next version under this name, and return that version's URI."""
    if run is None:
        raise StillgraphError(
            "the model is saved, but MLflow did not take it, so it is not registered; export it "
            "again once MLflow answers"
        )
    client, _ = outbox.courier.connect(outbox.experiment)
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code == "INVALID_PARAMETER_VALUE":
            raise StillgraphError(
                f"the model is saved, but MLflow refuses its name: {cause_of(error)}; give "
                "--register another"
            ) from None
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    return f"models:/{name}/{client.create_model_version(name, model_uri(run), run).version}"
