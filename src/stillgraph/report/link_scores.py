"""The tables of an evaluation of links."""

from stillgraph.data.link_division import RECOMMENDATIONS, STREAM
from stillgraph.files import Json
from stillgraph.models.links.base import MODEL
from stillgraph.report.formats import Table
from stillgraph.report.links import SYSTEMS, TITLES
from stillgraph.tasks.metrics.links import HITS

_MEDIAN = "full_median_rank"
_BRIEF = {"ndcg_at_10": "NDCG@10", "recall_at_10": "Recall@10", "full_mrr": "MRR"}
_FURTHER = {name: TITLES[name] for name in ("ndcg_at_20", "recall_at_20", "full_hits_at_10")}
_CONTESTED = {name: TITLES[name] for name in ("average_precision", "roc_auc")}
_HISTORICAL = "pairs that had met before, but did not meet then"
_PLAUSIBLE_LINKS = "pairs of a link's source and a popular or nearby node that it has no link to"
_PLAUSIBLE_EVENTS = (
    "pairs of an event's source and a popular or nearby node, or for a repeat an earlier partner"
)
_YARDSTICK = "Chance is not 50 here, so the baselines are the yardstick"


def score_tables(found: Json, *, in_full: bool = False) -> list[Table]:
    """Unless they are wanted `in_full`, they have the main metrics alone."""
    tables = _among_all(found, in_full) if found["ranked"]["links"] else []
    return tables + _against_negatives(found, in_full)


def _among_all(found: Json, in_full: bool) -> list[Table]:
    ranked, counts, kind = found["ranked"], found["links"], found["kind"]
    learnt = counts["train"] + counts["val"] * (kind == RECOMMENDATIONS)
    noun, asked = ("events", "of them") if kind == STREAM else ("links", "sources")
    how = "" if ranked["exact"] else ", of which the unlikely ones were sampled"
    note = (
        f"Fitted on {learnt:,} {noun}, and tested on {counts['test']:,} "
        f"{_held_out(found['split'], noun)}. In percent with 95 % intervals, for "
        f"{ranked['lists']:,} {asked}, against all candidates{how}:"
    )
    titles = _BRIEF | (_FURTHER | {_MEDIAN: "median rank"} if in_full else {})
    tables = [_table(found, "ranks", "Among all candidates", titles, note)]
    if in_full and "new_full_mrr" in found["test"][MODEL]:
        groups = ("known", "new")
        titles = {f"{g}_{name}": f"{title}, {g}" for g in groups for name, title in _BRIEF.items()}
        note = (
            f"{counts['test_with_new_node']:,} test {noun} have a new node, which the model did "
            "not learn from. The same lists, where only one group counts as right:"
        )
        tables.append(_table(found, "new", "Known and new nodes", titles, note))
    return tables


def _against_negatives(found: Json, in_full: bool) -> list[Table]:
    counts = found["links"]
    against = f"{counts['non_links']:,} random pairs without a link"
    titles = dict(_CONTESTED)
    if in_full:
        titles |= {name: TITLES[name] for name in ("mrr", *(f"hits_at_{k}" for k in HITS))}
    tables = [_table(found, "scores", "Against random pairs", titles, f"Against {against}:")]
    plausible = _PLAUSIBLE_EVENTS if found["kind"] == STREAM else _PLAUSIBLE_LINKS
    hard = _HISTORICAL if found["hard_negatives"] == "historical" else plausible
    for name, title, what in (
        ("hard", "Against hard negatives", f"{hard}. {_YARDSTICK}"),
        ("denied", "Against listed non-links", "held-out dislikes or listed non-links"),
    ):
        if name in counts:
            titles = {f"{name}_{metric}": own for metric, own in _CONTESTED.items()}
            tables.append(_table(found, name, title, titles, f"Against {counts[name]:,} {what}:"))
    return tables


def _held_out(split: Json, noun: str) -> str:
    if split.get("per_source"):
        return "that are each source's latest"
    if split["by"] == "time":
        return f"{noun} from after {split['last_validation']}"
    return "drawn at random" if split["by"] == "random" else "that are marked as test"


def _table(found: Json, name: str, title: str, titles: dict[str, str], note: str) -> Table:
    def cell(system: str, metric: str) -> str:
        values = found["test"][system][metric], *found["intervals"][system][metric]
        shown = (f"{own:,.0f}" if metric == _MEDIAN else f"{100 * own:.1f}" for own in values)
        return "{} ({} to {})".format(*shown)

    metrics = [metric for metric in titles if metric in found["test"][MODEL]]
    rows = [[SYSTEMS[own], *(cell(own, metric) for metric in metrics)] for own in found["test"]]
    return Table(name, title, ["", *(titles[metric] for metric in metrics)], rows, note)
