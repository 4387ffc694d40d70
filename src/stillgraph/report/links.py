"""What `fit` prints for links, and the table of the pipeline's link results."""

from pathlib import Path

import numpy as np

from stillgraph.errors import StillgraphError
from stillgraph.evaluation.links import HITS, SYSTEMS
from stillgraph.experiments.link_results import RESULT, read_link_result
from stillgraph.files import Json
from stillgraph.graph.links import Links
from stillgraph.report.formats import Table, spread, terminal

_NAMES = dict(
    zip(
        SYSTEMS,
        (
            "this model",
            "common neighbours",
            "Adamic-Adar",
            "resource allocation",
            "preferential attachment",
        ),
        strict=True,
    )
)
_TITLES = {f"hits_at_{k}": f"Hits@{k}" for k in HITS} | {"mrr": "MRR", "roc_auc": "ROC AUC"}
_OF_RANKS = {"full_hits_at_10": "in the top ten", "full_mrr": "MRR"}
_TABLED = {name: _TITLES[name] for name in ("hits_at_20", "hits_at_100", "mrr", "roc_auc")}
_TABLED["full_hits_at_10"] = "top ten of all"
_MEDIAN = "full_median_rank"


def describe_links(links: Links, features: int) -> str:
    kind = "directed" if links.directed else "undirected"
    kind += ", weighted" * (links.weights is not None)
    lines = [f"Read {links.nodes:,} nodes, {len(links):,} {kind} links and {features:,} features"]
    if links.sides is not None:
        first, second = (len(links.targets(side)) for side in (1, 0))
        lines.append(f"The graph is bipartite, with {first:,} and {second:,} nodes on its sides")
    elif links.directed:
        lines.append("Some edges run one way only; if they are meant to run both, add --undirected")
    return "\n".join(lines)


def describe_link_fit(found: Json) -> str:
    tested, counts = found["test"]["model"], found["links"]
    hits = [name for name in _TITLES if name in tested and name.startswith("hits")][-1:]
    parts = [
        f"Fitted on {counts['train']:,} links. In percent with 95 % intervals, for "
        f"{counts['test']:,} {_held_out(found['split'])} against {counts['non_links']:,} random "
        "pairs without a link:",
        terminal(_scores(found, {name: _TITLES[name] for name in (*hits, "mrr", "roc_auc")})),
    ]
    if ranked := found["ranked"]["links"]:
        how = "" if found["ranked"]["exact"] else ", of which the unlikely ones were sampled"
        parts += [
            f"The rank of {ranked:,} held-out neighbours among all candidates{how}:",
            terminal(_scores(found, _OF_RANKS | {_MEDIAN: "median rank"})),
        ]
    return "\n\n".join(parts + _warnings(found))


def _held_out(split: Json) -> str:
    if split["by"] == "time":
        return f"links from after {split['last_validation']}"
    return "held-out links" if split["by"] == "random" else "links that are marked as test"


def _scores(found: Json, titles: dict[str, str]) -> Table:
    def cell(system: str, name: str) -> str:
        values = found["test"][system][name], *found["intervals"][system][name]
        shown = (f"{value:,.0f}" if name == _MEDIAN else f"{100 * value:.1f}" for value in values)
        return "{} ({} to {})".format(*shown)

    rows = [[title, *(cell(system, name) for name in titles)] for system, title in _NAMES.items()]
    return Table("", "", ["", *titles.values()], rows)


def _warnings(found: Json) -> list[str]:
    if found["intervals"]["model"]["roc_auc"][0] > 0.5:
        return []
    return ["The model is no better than chance, as far as these held-out links can show."]


def results_table(folders: list[Path]) -> Table:
    """A row for each system in each `run` with model=links."""
    rows = [row for folder in folders for row in _rows(folder)]
    note = "Test scores in percent: the mean and the deviation over splits."
    return Table("links", "Link prediction", ["dataset", "system", *_TABLED.values()], rows, note)


def _rows(folder: Path) -> list[list[str]]:
    result = read_link_result(folder)

    def cell(system: str, name: str) -> str:
        values = [split["test"][system].get(name) for split in result["splits"]]
        return "" if None in values else spread(100 * np.array(values, float))

    try:
        names = _NAMES | {"model": f"links, {result['config']['model']['rounds']} trees"}
        return [
            [str(result["dataset"]), title, *(cell(system, name) for name in _TABLED)]
            for system, title in names.items()
        ]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise StillgraphError(f"{folder / RESULT} is damaged; run that model again") from None
