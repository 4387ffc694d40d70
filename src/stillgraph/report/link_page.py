"""What `fit` prints for links, and its evaluation as one HTML page, which needs no other file."""

from importlib import metadata
from typing import cast

from stillgraph.data.link_division import RECOMMENDATIONS, STREAM
from stillgraph.data.own.encoding import Encoding
from stillgraph.files import Json
from stillgraph.models.links.base import MODEL
from stillgraph.persistence.link_model import LinkModel
from stillgraph.report.fit_page import page_template
from stillgraph.report.formats import terminal
from stillgraph.report.link_scores import score_tables
from stillgraph.report.links import SYSTEMS, TITLES
from stillgraph.tasks.standings import HEADLINE
from stillgraph.tuning.links import LinkTest

_ROUNDING = 1e-9
_KINDS = {
    STREAM: "They form a stream of {:,} events, each of which is predicted from those before it",
    RECOMMENDATIONS: "Each source is recommended the targets that it has not had yet",
}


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
    if test.kind in _KINDS:
        lines.append(_KINDS[test.kind].format(len(links.rows)))
    return "\n".join(lines)


def describe_link_fit(model: LinkModel) -> str:
    found = cast(Json, model.evaluation)
    tables = [f"{table.note}\n\n{terminal(table)}" for table in score_tables(found)]
    return "\n\n".join([*tables, headline(found), *cautions(found)])


def headline(found: Json) -> str:
    scores = {system: 100 * own[found["metric"]] for system, own in found["test"].items()}
    score = scores.pop(MODEL)
    own = f"The model's test {TITLES[found['metric']]} is {score:.1f} %."
    best = max(scores, key=scores.__getitem__)
    if scores[best] <= score and all(_at_chance(found, system) for system in scores):
        return f"{own} Its baselines are all at chance on this graph, so beating them says nothing."
    return f"{own} The best baseline, {SYSTEMS[best]}, reaches {scores[best]:.1f} %."


def cautions(found: Json) -> list[str]:
    counts, choice, said = found["links"], found["choice"], []
    if (system := choice["system"]) != MODEL:
        baseline, trees = (100 * choice["scores"][own] for own in (system, MODEL))
        said.append(
            f"The saved model is the baseline {SYSTEMS[system]}, since it was clearly better than "
            f"the trees on validation, with an {TITLES[HEADLINE]} of {baseline:.1f} % against "
            f"{trees:.1f} %."
        )
    if _at_chance(found, MODEL):
        said.append("The model is no better than chance, as far as these held-out links can show.")
    if 4 * counts["test_with_new_node"] > counts["test"]:
        one_cut = "cut_off" in found["split"] and 2 * counts["test_with_new_node"] > counts["test"]
        said.append(
            f"{counts['test_with_new_node']:,} of the {counts['test']:,} test links touch a node "
            "that has no link among those that the model learnt from."
            + one_cut
            * " To test on each source's own latest links, give --split-per-source."
        )
    return said


def _at_chance(found: Json, system: str) -> bool:
    """By the ranks among all candidates, unless no link could be ranked."""
    intervals = found["intervals"][system]
    if not found["ranked"]["links"]:
        return bool(intervals["roc_auc"][0] <= 0.5)
    return bool(intervals[HEADLINE][0] <= found["chance"][HEADLINE] + _ROUNDING)
