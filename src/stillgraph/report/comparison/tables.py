"""The tables of a comparison. Their CSV files hold one unrounded number in each cell."""

from collections.abc import Sequence

from stillgraph.report.comparison.groups import MOST_FOR_ALL_PAIRS, Group, Pair, merit
from stillgraph.report.comparison.notes import conclusion
from stillgraph.report.comparison.ranks import Ranking, main_groups
from stillgraph.report.decimals import time_cells
from stillgraph.report.formats import Place, Table, best_places, counted, exact
from stillgraph.report.results import Result
from stillgraph.tasks.metric import Metric

_TEST_COLUMN = 3  # of the table of scores
_SCORE_COLUMNS = [
    *("dataset", "model", "metric", "val_mean", "test_mean", "test_std", "splits", "seeds"),
    *("protocol", "budget", "trials", "cpu_search_seconds", "cpu_refits_seconds"),
    *("wall_refits_seconds", "source"),
]
_DIFFERENCE_COLUMNS = [
    *("dataset", "metric", "first", "second", "difference", "low", "high", "p", "p_holm"),
    *("first_ahead", "splits", "better"),
]


def metric_label(metric: Metric) -> str:
    return f"{metric.title}{metric.unit} {'↑' if metric.greater_is_better else '↓'}"


def cost_note(results: Sequence[Result]) -> str:
    note = "CPU time is that of the search and the final fits together."
    if any(r.cost.refits is not None and r.cost.search is None for r in results):
        note += " ≥ marks a time that lacks the search, whose time was not recorded."
    if any(r.cost.refits is None for r in results):
        note += " * marks a file with no CPU time: this is the wall-clock time of its final fits."
    return note


def scores_table(groups: Sequence[Group]) -> Table:
    rows: list[list[str]] = []
    data, bold = [], set[Place]()
    results = [result for group in groups for result in group.members.values()]
    times = time_cells(results)
    for group in groups:
        own = enumerate(group.members.values(), len(rows))
        bold |= best_places({(row, _TEST_COLUMN): merit(result) for row, result in own})
        for place, (name, r) in enumerate(group.members.items()):
            val, cost = r.scores["val"].mean(), r.cost
            search = f"{r.budget}, {counted(r.trials, 'trial')}" if r.budget else "none"
            heading = ["", ""] if place else [group.title, metric_label(r.metric)]
            scores = [r.spread(r.test), r.shown(val), times[r]]
            counts = [str(group.splits), str(r.seeds)]
            rows.append([*heading, name, *scores, search, r.protocol, *counts])
            data.append(
                [
                    *(group.title, name, r.metric.name),
                    *map(exact, (val, r.test.mean(), r.test.std())),
                    *(*counts, r.protocol, r.budget, str(r.trials)),
                    *map(exact, (cost.search, cost.refits, cost.wall_clock)),
                    r.folder,
                ]
            )
    header = ["dataset", "metric", "model", "test", "validation", "CPU s", "search", "protocol"]
    note = (
        "The best test score comes first, as mean ± standard deviation over splits. The arrow "
        "points towards better scores. "
    ) + cost_note(results)
    full = Table("", "", _SCORE_COLUMNS, data)
    header += ["splits", "seeds"]
    return Table("scores", "Scores and CPU time", header, rows, note, full, bold=bold, keys=3)


def overview_tables(groups: Sequence[Group]) -> list[Table]:
    """Models against datasets, as papers print them, apart for nodes and for graphs."""
    tables = []
    for level in ("node", "graph"):
        own = [g for g in main_groups(groups) if g.example.dataset_config.get("task") == level]
        if len(own) > 1:
            header = ["model", *(f"{g.title}, {metric_label(g.metric)}" for g in own)]
            title = f"Test scores on {level}s"
            if len({group.metric.name for group in own}) == 1:
                header = ["model", *(group.title for group in own)]
                title += f", {metric_label(own[0].metric)}"
            names = sorted({name for group in own for name in group.members})
            cells = [{name: r.spread(r.test) for name, r in g.members.items()} for g in own]
            rows = [[name, *(column.get(name, "") for column in cells)] for name in names]
            bold = set[Place]()
            for column, group in enumerate(own, 1):
                merits = {(names.index(n), column): merit(r) for n, r in group.members.items()}
                bold |= best_places(merits)
            name = f"overview_{level}s"
            tables.append(Table(name, title, header, rows, bold=bold, transposable=True))
    return tables


def differences_table(groups: Sequence[Group]) -> Table:
    rows = [
        ["" if place else group.title, pair.first, pair.second, *_shown(pair, group)]
        for group in groups
        for place, pair in enumerate(group.shown_pairs)
    ]
    data = [
        [
            *(group.title, group.metric.name, pair.first, pair.second),
            *map(exact, (pair.difference.points, *pair.interval)),
            *map(exact, (pair.unadjusted, pair.difference.p)),
            *(str(pair.ahead), str(group.splits), pair.winner),
        ]
        for group in groups
        for pair in group.pairs
    ]
    note = (
        "A difference is the first model's test score less the second's, as a mean over splits. "
        "Intervals and p-values come from a paired t-test with Nadeau and Bengio's correction for "
        "overlapping splits. Holm's p-value also allows for the other pairs on the same dataset, "
        "which the interval does not. A model is better if Holm's p-value is below 0.05. An "
        "unclear pair need not be equal."
    )
    if len(rows) < len(data):
        note += (
            f" Among more than {MOST_FOR_ALL_PAIRS} models, only the best one's pairs are shown; "
            f"differences.csv has all {len(data)}."
        )
    header = ["dataset", "first", "second", "difference", "95 % interval", "p", "Holm's p"]
    header += ["first ahead on", "better"]
    full = Table("", "", _DIFFERENCE_COLUMNS, data)
    return Table("differences", "Paired differences", header, rows, note, full, keys=3)


def ranks_table(name: str, ranking: Ranking) -> Table:
    rows = [[model, f"{rank:.2f}"] for model, rank in ranking.ranks.items()]
    tests = [str(len(ranking.datasets)), exact(ranking.p), exact(ranking.critical)]
    header = ["model", "mean_rank", "datasets", "friedman_p", "critical_difference"]
    full = Table("", "", header, [[m, exact(rank), *tests] for m, rank in ranking.ranks.items()])
    title = f"Mean ranks over {len(ranking.datasets)} datasets"
    return Table(name, title, ["model", "mean rank"], rows, conclusion(ranking), full)


def _signed(number: str) -> str:
    return number if number.startswith("-") else f"+{number}"


def _shown(pair: Pair, group: Group) -> list[str]:
    points, low, high = (
        f"{value:+.2f}" if group.metric.percent else _signed(group.example.shown(value))
        for value in (pair.difference.points, *pair.interval)
    )
    ahead = f"{pair.ahead} of {group.splits}"
    if not pair.tested:
        return [points, "", "", "", ahead, "no test"]
    p = ["< 0.001" if p < 0.001 else f"{p:.3f}" for p in (pair.unadjusted, pair.difference.p)]
    interval = f"{low} to {high}" if pair.has_interval else ""
    return [points, interval, *p, ahead, pair.winner or "unclear"]
