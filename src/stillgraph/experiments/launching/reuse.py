"""The trials of a study reuse each other's work. No study may gain time from another's."""

from pathlib import Path

from stillgraph.encoders.reservoirs import forget_reservoirs
from stillgraph.experiments.settings import Settings

_OWNER = "owner"


def forget_other_studies(settings: Settings, folder: Path) -> None:
    """Drop what this process keeps of the work of another model, or of another command, which has
    another `folder`."""
    dataset, owner = settings.benchmark().dataset, (folder, settings.model_name)
    if dataset.memo.get(_OWNER) == owner:
        return
    graphs = dataset.inputs if isinstance(dataset.inputs, list) else []
    for graph in (dataset.whole, *graphs):
        graph.memo.clear()
    dataset.memo.clear()
    forget_reservoirs()
    dataset.memo[_OWNER] = owner
