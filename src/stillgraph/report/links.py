"""The table of the pipeline's link results."""

from pathlib import Path

import numpy as np

from stillgraph.errors import StillgraphError
from stillgraph.experiments.link_results import RESULT, read_link_result
from stillgraph.report.formats import Table, spread
from stillgraph.tasks import standings
from stillgraph.tasks.links import LINKS
from stillgraph.tasks.metric import metrics_for

SYSTEMS = {
    "model": "this model",
    "common_neighbours": "common neighbours",
    "adamic_adar": "Adamic-Adar",
    "resource_allocation": "resource allocation",
    "preferential_attachment": "preferential attachment",
    "edgebank": "EdgeBank",
    "recent_popularity": "recent popularity",
    "popularity": "popularity",
    "item_cosines": "item cosines",
    "ease": "EASE",
}
TITLES = {name: metric.title for name, metric in metrics_for(LINKS).items()} | standings.TITLES
_SHOWN = ("ndcg_at_10", "recall_at_10", "hits_at_20", "hits_at_100", "mrr", "roc_auc")
_TABLED = {name: TITLES[name] for name in (*_SHOWN, "full_hits_at_10", "average_precision")}
_TABLED["hard_average_precision"] = "the same, hard negatives"


def results_table(folders: list[Path]) -> Table:
    """A row for each system in each of these results."""
    rows = [row for folder in folders for row in _rows(folder)]
    note = "Test scores in percent: the mean and the deviation over splits."
    return Table("links", "Link prediction", ["dataset", "system", *_TABLED.values()], rows, note)


def _rows(folder: Path) -> list[list[str]]:
    result = read_link_result(folder)

    def cell(system: str, name: str) -> str:
        values = [split["test"][system].get(name) for split in result.splits]
        return "" if None in values else spread(100 * np.array(values, float))

    try:
        chosen = [candidate.params for candidate in result.chosen]
        rounds = sorted({params["rounds"] for params in chosen or [result.config["model"]]})
        names = SYSTEMS | {"model": f"links, {' or '.join(map(str, rounds))} trees"}
        return [
            [result.dataset, names[system], *(cell(system, name) for name in _TABLED)]
            for system in result.splits[0]["test"]
        ]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise StillgraphError(f"{folder / RESULT} is damaged; run that model again") from None
