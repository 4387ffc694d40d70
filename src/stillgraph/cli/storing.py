"""Saving the model of a `fit`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stillgraph.experiments.tracking.registry import model_uri
from stillgraph.persistence import saving
from stillgraph.persistence.fitted import FittedModel


@contextmanager
def saved(
    model: FittedModel, folder: Path, page: str, summary: str, earlier: bytes
) -> Iterator[list[Path]]:
    """Yields the model's files. No other process replaces them until MLflow has recorded them.

    `earlier` is the index of the model that the folder held when the fit began.
    """
    with saving.sole_writer(folder):
        saving.check_target(folder)
        overlapped = saving.read_index(folder) != earlier
        files = saving.replace_model(folder, *model.stored(), page)
        print(f"\n{summary}\nThe model, refitted on every {model.learns_from} -> {folder}")
        print(f"Its evaluation -> {folder / saving.PAGE}")
        if overlapped:
            print("Note: it replaces a model that another process saved there during this fit")
        yield files


def print_uri(run: str | None) -> None:
    """A record that waits in the outbox has no run yet."""
    if run is not None:
        print(f"In MLflow: {model_uri(run)}")
