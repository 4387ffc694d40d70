"""Tables with one row for each result."""

from dataclasses import replace

from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.report.comparison.groups import Group
from stillgraph.report.comparison.names import dataset_title, model_names
from stillgraph.report.comparison.tables import metric_label, scores_table
from stillgraph.report.decimals import aligned, median_cells
from stillgraph.report.entropy import with_marks
from stillgraph.report.formats import Table, exact, span
from stillgraph.report.labels import ENTROPY, UNCOUPLED, key_label, richness_names
from stillgraph.report.published import catalogue, cited, table_1
from stillgraph.report.results import Result

_NAMES = ["dataset", "model", "reservoir", "protocol", "budget"]
_TIMES = ["cpu_search_seconds", "cpu_refits_seconds"]


def _cells(result: Result, names: list[str]) -> list[str]:
    attributes = {"dataset": "subject", "model": "variant"}
    return [str(getattr(result, attributes.get(name, name))) for name in names]


def _times(result: Result) -> list[str]:
    return [exact(result.cost.search), exact(result.cost.refits)]


def summary_table(results: list[Result]) -> Table:
    """The short table that a terminal shows."""
    names = list(_NAMES)
    if any(result.pooling for result in results):
        names.insert(names.index("protocol"), "pooling")
    if len({tuple(_cells(result, names)) for result in results}) < len(results):
        names.append("folder")  # a multirun's rows may differ in nothing else
    mixed = any(result.metric.name != "accuracy" for result in results)
    rows = [
        [*map(result.display, _cells(result, names)), *_cells(result, ["trials", "seeds"])]
        + [_metric(result)] * mixed
        + _scores(result)
        for result in results
    ]
    scores = ["metric", "constant", "val", "test"] if mixed else ["majority %", "val %", "test %"]
    return Table("summary", "Summary", [*names, "trials", "seeds", *scores], rows)


def _metric(result: Result) -> str:
    return result.metric.title + result.metric.unit


def _scores(result: Result) -> list[str]:
    """A constant prediction's test score, the validation score, and the test score."""
    values = (result.baseline, result.scores["val"].mean(), result.test.mean(), result.test.std())
    *shown, test, deviation = map(result.shown, values)
    return [*shown, f"{test} ± {deviation}"]


def results_table(groups: list[Group]) -> Table:
    """The comparison's scores, beside a constant prediction's and any that others publish."""
    table, data = scores_table(groups), []
    for group in groups:
        for name, result in group.members.items():
            named = [dataset_title(result), *_cells(result, _NAMES[1:])]
            scores = [metric_label(result.metric), *_scores(result), published_scores(result)]
            data.append([*named, *scores, name, *_times(result)])
    header = [*_NAMES, "metric", "constant", "validation", "test", "published", "name", *_TIMES]
    results = [result for group in groups for result in group.members.values()]
    links = {(row, table.header.index("model")): r.link for row, r in enumerate(results)}
    full = Table("", "", header, data)
    return replace(table, name="results", title="Results", data=full, links=links)


def yardsticks_table(groups: list[Group]) -> Table:
    rows = [
        [
            g.title,
            metric_label(g.metric),
            g.example.shown(g.example.baseline),
            published_scores(g.example),
        ]
        for g in groups
    ]
    note = (
        "The constant is the test score of always predicting the training rows' majority or mean. "
        "Published scores may come from other splits."
    )
    header = ["dataset", "metric", "constant", "published"]
    return Table("yardsticks", "Constant and published scores", header, rows, note)


def measures_table(groups: list[Group]) -> Table:
    every = [result for group in groups for result in group.members.values()]
    names = list(dict.fromkeys([ENTROPY, UNCOUPLED, *richness_names(every)]))
    medians = median_cells(every, names)
    ceilings = dict(zip(every, aligned([r.entropy_ceiling for r in every]), strict=True))
    rows, results = [], []
    for group in groups:
        for name, result in group.members.items():
            if any(medians[result]):
                rows.append([group.title, name, ceilings[result], *medians[result]])
                results.append(result)
    header = ["dataset", "model", "log n", "entropy", "uncoupled features"]
    header += [key_label(every[0], name) for name in names[2:]]
    note = "Medians over splits."
    table = Table("measures", "Richness of the features", header, rows, note, keys=2)
    return with_marks(table, "entropy", results)


def published_scores(result: Result) -> str:
    """They hold only for the dataset's own metric and targets."""
    config, own = result.dataset_config, catalogue().get(result.dataset)
    if not config.get("published") or (own and own.label != config["label"]):
        return ""
    spec = DatasetSpec.from_dict(config)
    if (own or spec).default_metric != result.metric.name:
        return ""
    return cited(spec)


def accuracy_table(name: str, results: list[Result]) -> Table:
    """Its CSV file is the full table, for programs to read."""
    counts = ["trials", "seeds", "splits", "units"]
    scores = ["majority", "val_mean", "test_mean", "test_std", "test_std_seeds"]
    about = ["published_mean", "published_std", "commit", "command", "metric"]
    header = [*_NAMES, *counts, *scores, *about, *_TIMES, "pooling"]
    rows = []
    for result in results:
        test, val = result.test, result.scores["val"]
        measured = [result.baseline, val.mean(), test.mean(), test.std(), result.test_std_seeds]
        rows.append(
            [
                *_cells(result, [*_NAMES, "trials", "seeds"]),
                *(str(len(test)), span(result.param("units"))),
                *(_for_programs(result, score) for score in measured),
                *map(str, table_1(result) or ("", "")),
                *(result.commit, result.command, result.metric.name),
                *_times(result),
                result.pooling,
            ]
        )
    note = "A commit that ends in + had uncommitted changes."
    names, shown = model_names(results), ["dataset", "model", "metric", "test", "commit", "command"]
    brief = [
        [dataset_title(r), names[r], _metric(r), r.shown(r.test.mean()), r.commit, r.command]
        for r in results
    ]
    links = {(row, shown.index("model")): result.link for row, result in enumerate(results)}
    title, full = "Every result, with its command", Table("", "", header, rows)
    return Table(name, title, shown, brief, note, full, links=links, keys=2)


def _for_programs(result: Result, score: float) -> str:
    if result.metric.percent:
        return f"{score:z.2f}"
    is_rounding = abs(score) < 1e-12 * max(result.size, result.metric.greater_is_better)
    return "0" if is_rounding else f"{score:.5g}"
