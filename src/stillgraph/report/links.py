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
_OF_RANKS = {"full_hits_at_10": "in the top ten, %", "full_mrr": "MRR, %"}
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
    tables = [f"{table.note}\n\n{terminal(table)}" for table in score_tables(found)]
    return "\n\n".join([*tables, headline(found), *cautions(found)])


def headline(found: Json) -> str:
    scores = {system: 100 * own[found["metric"]] for system, own in found["test"].items()}
    best = max(SYSTEMS[1:], key=scores.__getitem__)
    return (
        f"The model's test {_TITLES[found['metric']]} is {scores['model']:.1f} %. The best "
        f"heuristic, {_NAMES[best]}, reaches {scores[best]:.1f} %."
    )


def score_tables(found: Json, *, in_full: bool = False) -> list[Table]:
    """Unless they are wanted `in_full`, they show Hits@k for the greatest k alone."""
    tested, counts = found["test"]["model"], found["links"]
    names = [name for name in _TITLES if name in tested]
    note = (
        f"Fitted on {counts['train']:,} links. In percent with 95 % intervals, for "
        f"{counts['test']:,} {_held_out(found['split'])} against {counts['non_links']:,} random "
        "pairs without a link:"
    )
    titles = {name: _TITLES[name] for name in (names if in_full else names[-3:])}
    tables = [Table("scores", "Against random pairs", *_scores(found, titles), note)]
    if ranked := found["ranked"]["links"]:
        how = "" if found["ranked"]["exact"] else ", of which the unlikely ones were sampled"
        note = f"The rank of {ranked:,} held-out neighbours among all candidates{how}:"
        cells = _scores(found, _OF_RANKS | {_MEDIAN: "median rank"})
        tables.append(Table("ranks", "Among all candidates", *cells, note))
    return tables


def _held_out(split: Json) -> str:
    if split["by"] == "time":
        return f"links from after {split['last_validation']}"
    return "held-out links" if split["by"] == "random" else "links that are marked as test"


def _scores(found: Json, titles: dict[str, str]) -> tuple[list[str], list[list[str]]]:
    def cell(system: str, name: str) -> str:
        values = found["test"][system][name], *found["intervals"][system][name]
        shown = (f"{value:,.0f}" if name == _MEDIAN else f"{100 * value:.1f}" for value in values)
        return "{} ({} to {})".format(*shown)

    rows = [[title, *(cell(system, name) for name in titles)] for system, title in _NAMES.items()]
    return ["", *titles.values()], rows


def cautions(found: Json) -> list[str]:
    counts, said = found["links"], []
    if found["intervals"]["model"]["roc_auc"][0] <= 0.5:
        said.append("The model is no better than chance, as far as these held-out links can show.")
    if 4 * counts["test_with_new_node"] > counts["test"]:
        said.append(
            f"{counts['test_with_new_node']:,} of the {counts['test']:,} test links touch a node "
            "that has no training link, so that only its own columns can describe it."
        )
    return said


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
