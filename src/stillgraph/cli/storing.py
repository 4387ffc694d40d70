"""Saving the model of a `fit`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stillgraph.estimators.links import LinkPredictor
from stillgraph.experiments.tracking.registry import model_uri
from stillgraph.persistence import saving
from stillgraph.persistence.fitted import FittedModel


@contextmanager
def saved(
    model: FittedModel | LinkPredictor, folder: Path, page: str, summary: str, earlier: bytes
) -> Iterator[list[Path]]:
    """Yields the model's files. No other process replaces them until MLflow has recorded them.

    `earlier` is the index of the model that the folder held when the fit began.
    """
    with saving.sole_writer(folder):
        saving.check_target(folder)
        overlapped = saving.read_index(folder) != earlier
        stored = model._stored() if isinstance(model, LinkPredictor) else model.stored()
        files = saving.replace_model(folder, *stored, page)
        learnt = "link" if isinstance(model, LinkPredictor) else "label"
        print(f"\n{summary}\nThe model, refitted on every {learnt} -> {folder}")
        print(f"Its evaluation -> {folder / saving.PAGE}")
        if overlapped:
            print("Note: it replaces a model that another process saved there during this fit")
        yield files


def print_uri(run: str | None) -> None:
    """A record that waits in the outbox has no run yet."""
    if run is not None:
        print(f"In MLflow: {model_uri(run)}")
