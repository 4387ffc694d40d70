"""Studies whose files are no longer read in the way that they were."""

from stillgraph import migrations
from stillgraph.data.dataset import Dataset
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.graph.database import Database


class Outdated(StillgraphError):
    """The files may be unchanged, but the study cannot be repeated on them."""


def refuse_outdated(config: Json, dataset: Dataset) -> None:
    """`dataset` is what the stored config's files give now."""
    if isinstance(dataset.whole, Database) and migrations.predates_databases(config["dataset"]):
        raise Outdated(
            "an earlier release made this study, and let rows with times see later ones, as no "
            "model does now; run its command again"
        )
