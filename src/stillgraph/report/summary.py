"""Tables with one row for each result."""

from stillgraph.data.benchmarks.catalog import DatasetSpec
from stillgraph.report.formats import Table, span
from stillgraph.report.papers.published import TABLE_1, catalogue, cited, title
from stillgraph.report.results import Result

_NAMES = ["dataset", "model", "reservoir", "protocol", "budget"]


def _cells(result: Result, names: list[str]) -> list[str]:
    """An ablation is named as one, and a user's files by what is predicted from them."""
    cells = {name: str(getattr(result, name)) for name in names}
    if result.dataset == "files" and (label := result.dataset_config.get("label")):
        cells["dataset"] += f" ({' '.join(map(str, label)) if isinstance(label, list) else label})"
    if without := result.params[0].get("without"):
        cells["model"] += f" without {without}"
    return list(cells.values())


def summary_table(results: list[Result]) -> Table:
    """The short table that a terminal shows."""
    names = list(_NAMES)
    if len({tuple(_cells(result, names)) for result in results}) < len(results):
        names.append("folder")  # a multirun's rows may differ in nothing else
    mixed = any(result.metric.name != "accuracy" for result in results)
    rows = [
        [*_cells(result, [*names, "trials", "seeds"]), *[_metric(result)] * mixed, *_scores(result)]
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


def results_table(results: list[Result]) -> Table:
    """Each result under its own metric, beside any scores that others publish for its dataset."""
    rows = []
    for result in results:
        dataset, *how = _cells(result, _NAMES)
        arrow = " ↑" if result.metric.greater_is_better else " ↓"
        named = [result.dataset_config.get("title") or title(dataset), *how]
        rows.append([*named, _metric(result) + arrow, *_scores(result), _published(result)])
    note = (
        "Mean ± standard deviation over splits. The arrow points towards better scores. The "
        "constant is the test score of always predicting the training rows' majority or mean. "
        "Published scores may come from other splits."
    )
    header = [*_NAMES, "metric", "constant", "validation", "test", "published"]
    return Table("results", "Results, each by its own metric", header, rows, note)


def _published(result: Result) -> str:
    """They hold only for the dataset's own metric and targets."""
    config, own = result.dataset_config, catalogue().get(result.dataset)
    if not config.get("published") or (own and own.label != config["label"]):
        return ""
    spec = DatasetSpec.from_dict(config)
    if (own or spec).default_metric != result.metric.name:
        return ""
    return cited(spec)


def accuracy_table(name: str, results: list[Result]) -> Table:
    """The full table, for programs to read."""
    counts = ["trials", "seeds", "splits", "units"]
    scores = ["majority", "val_mean", "test_mean", "test_std", "test_std_seeds"]
    header = [
        *_NAMES,
        *counts,
        *scores,
        "published_mean",
        "published_std",
        "commit",
        "command",
        "metric",
    ]
    rows = []
    for result in results:
        test, val = result.test, result.scores["val"]
        measured = [result.baseline, val.mean(), test.mean(), test.std(), result.test_std_seeds]
        paper = (
            TABLE_1.get((result.dataset, result.design))
            if result.published_splits and not result.varied and result.metric.name == "accuracy"
            else None
        )
        rows.append(
            [
                *_cells(result, [*_NAMES, "trials", "seeds"]),
                *(
                    str(len(test)),
                    span(result.param("units")),
                    *(f"{v:.2f}" if result.metric.percent else f"{v:.5g}" for v in measured),
                ),
                *(*map(str, paper or ("", "")), result.commit, result.command, result.metric.name),
            ]
        )
    note = "Metrics of classes and labels are in percent. "
    "A commit that ends in + had uncommitted changes."
    return Table(name, "Every result, with its command", header, rows, note)
