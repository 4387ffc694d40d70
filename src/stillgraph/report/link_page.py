"""What `fit` prints for links, and its evaluation as one HTML page, which needs no other file."""

from importlib import metadata
from typing import cast

from stillgraph.data.own.encoding import Encoding
from stillgraph.files import Json
from stillgraph.persistence.link_model import LinkModel
from stillgraph.report.fit_page import page_template
from stillgraph.report.formats import Table, terminal
from stillgraph.report.links import SYSTEMS, TITLES
from stillgraph.tuning.links import LinkTest

_OF_RANKS = {"full_hits_at_10": "in the top ten, %", "full_mrr": "MRR, %"}
_MEDIAN = "full_median_rank"


def link_page(model: LinkModel) -> str:
    found = cast(Json, model.evaluation)
    return page_template("link_page.html").render(
        version=metadata.version("stillgraph"),
        headline=headline(found),
        cautions=cautions(found),
        tables=score_tables(found, in_full=True),
    )


def describe_links(test: LinkTest) -> str:
    links, encoding = test.links, cast(Encoding, test.given.encoding)
    features = sum(column.width for column in encoding.columns)
    kind = "directed" if links.directed else "undirected"
    kind += ", weighted" * (links.weights is not None)
    lines = [f"Read {links.nodes:,} nodes, {len(links):,} {kind} links and {features:,} features"]
    if links.sides is not None:
        first, second = (len(links.targets(side)) for side in (1, 0))
        lines.append(f"The graph is bipartite, with {first:,} and {second:,} nodes on its sides")
    elif links.directed:
        lines.append("Some edges run one way only; if they are meant to run both, add --undirected")
    return "\n".join(lines)


def describe_link_fit(model: LinkModel) -> str:
    found = cast(Json, model.evaluation)
    tables = [f"{table.note}\n\n{terminal(table)}" for table in score_tables(found)]
    return "\n\n".join([*tables, headline(found), *cautions(found)])


def headline(found: Json) -> str:
    scores = {system: 100 * own[found["metric"]] for system, own in found["test"].items()}
    best = max(list(SYSTEMS)[1:], key=scores.__getitem__)
    return (
        f"The model's test {TITLES[found['metric']]} is {scores['model']:.1f} %. The best "
        f"heuristic, {SYSTEMS[best]}, reaches {scores[best]:.1f} %."
    )


def score_tables(found: Json, *, in_full: bool = False) -> list[Table]:
    """Unless they are wanted `in_full`, they show Hits@k for the greatest k alone."""
    tested, counts = found["test"]["model"], found["links"]
    names = [name for name in TITLES if name in tested]
    note = (
        f"Fitted on {counts['train']:,} links. In percent with 95 % intervals, for "
        f"{counts['test']:,} {_held_out(found['split'])} against {counts['non_links']:,} random "
        "pairs without a link:"
    )
    titles = {name: TITLES[name] for name in (names if in_full else names[-3:])}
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

    rows = [[title, *(cell(system, name) for name in titles)] for system, title in SYSTEMS.items()]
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
