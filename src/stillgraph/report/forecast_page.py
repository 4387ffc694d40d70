"""What `fit` prints for a forecast, and its backtest as one HTML page that needs no other file."""

from importlib import metadata
from typing import cast

import numpy as np

from stillgraph.data.own.series.holdout import SeriesHoldout
from stillgraph.files import Json
from stillgraph.persistence.forecast_model import ForecastModel
from stillgraph.report import forecast_figures
from stillgraph.report.fit_page import page_template
from stillgraph.report.forecast_figures import SYSTEMS
from stillgraph.report.formats import Table, counted, terminal
from stillgraph.tasks.forecast import FORECAST
from stillgraph.tasks.metric import find_metric, metrics_for

_PRINTED_STEPS = 6


def forecast_page(model: ForecastModel) -> str:
    found = cast(Json, model.evaluation)
    return page_template("forecast_page.html").render(
        version=metadata.version("stillgraph"),
        names=", ".join(found["names"]),
        headline=headline(found),
        remarks=remarks(found),
        tables=score_tables(found, found["horizon"]),
        examples=list(forecast_figures.examples(found)),
        by_step=list(forecast_figures.by_step(found)),
    )


def describe_series(holdout: SeriesHoldout) -> str:
    series, layout = holdout.reading.series, holdout.reading.layout
    first, last = series.times(np.array([0, series.steps - 1]))
    gaps = np.isnan(series.values[:, :, : series.channels]).mean()
    edges = f"{series.edges.shape[1]:,} edges{' with times' * (series.edge_steps is not None)}"
    lines = [
        f"Read {series.nodes:,} node(s), {edges} and {series.steps:,} steps of {series.clock}, "
        f"from {first} to {last}" + f"; {100 * gaps:.2g} % of the values are gaps" * bool(gaps)
    ]
    static = [column.name for column in holdout.reading.encoding.columns]
    for kind, names in (("Read up to each origin", layout.covariates), ("Static", static)):
        lines += [f"{kind}: {', '.join(map(repr, names))}"] * bool(names)
    return "\n".join(lines)


def describe_forecast_fit(model: ForecastModel) -> str:
    found = cast(Json, model.evaluation)
    tables = [f"{one.note}\n\n{terminal(one)}" for one in score_tables(found, _PRINTED_STEPS)]
    return "\n\n".join([*tables, "\n".join([headline(found), *remarks(found)])])


def headline(found: Json) -> str:
    metric = find_metric(found["metric"], FORECAST)
    scores = {system: own[metric.name] for system, own in found["test"].items()}
    best = min(found["gains"], key=scores.__getitem__)
    text = (
        f"The model's test {metric.title} is {metric.shown(scores['model'])}. The best baseline, "
        f"the {SYSTEMS[best]}, has {metric.shown(scores[best])}."
    )
    if is_best := scores.get(found["chosen"]) == scores["model"] == scores[best]:
        text = (
            f"The model is the best baseline, the {SYSTEMS[found['chosen']]}. Its test "
            f"{metric.title} is {metric.shown(scores['model'])}."
        )
    if (gain := found["gains"][best]) is None:
        return f"{text} The test period is too short for intervals of these scores."
    if is_best:
        return text
    if gain[0] > 0 or gain[1] < 0:
        return f"{text} The model is clearly {'better' if gain[0] > 0 else 'worse'}."
    return f"{text} The test cannot tell them apart."


def remarks(found: Json) -> list[str]:
    said = ["No season was found, so the seasonal value is the last value."]
    if seasons := found["seasons"]:
        said = [f"The seasonal value is that of {seasons[0]:,} steps earlier."]
    if found["chosen"] in SYSTEMS:
        said.append(f"The {SYSTEMS[found['chosen']]} won in validation, and so it is the model.")
    if coverage := found["coverage"]:
        said.append(
            f"Intervals for {100 * coverage['wanted']:.0f} % from the validation errors held "
            f"{100 * coverage['reached']:.1f} % of the test values. The saved model's come from "
            "the test errors."
        )
    return said


def score_tables(found: Json, most_steps: int) -> list[Table]:
    metrics, chosen = metrics_for(FORECAST), find_metric(found["metric"], FORECAST)

    def with_interval(system: str, name: str) -> str:
        shown, ends = metrics[name].shown, found["intervals"][system][name]
        span = f" ({shown(ends[0])} to {shown(ends[1])})" if ends else ""
        return shown(found["test"][system][name]) + span

    def by(kind: str, parts: dict[str, Json]) -> Table:
        rows = []
        for name, own in parts.items():
            scores = (own[system][chosen.name] for system in SYSTEMS)
            rows.append([name, *("" if one is None else chosen.shown(one) for one in scores)])
        header = [kind, *SYSTEMS.values()]
        return Table(f"by-{kind}", f"By {kind}", header, rows, f"{chosen.title} by {kind}:")

    note = (
        f"Forecasts of {counted(found['horizon'], 'step')} from each of {found['origins']:,} "
        f"origins, for the values from {found['split']['first_test']} on, with 95 % intervals:"
    )
    rows = [[title, *(with_interval(name, m) for m in metrics)] for name, title in SYSTEMS.items()]
    tables = [Table("scores", "Backtest", ["", *(m.title for m in metrics.values())], rows, note)]
    if found["horizon"] > 1:
        steps = np.linspace(0, found["horizon"] - 1, most_steps).round().astype(int)
        tables.append(by("step", {str(step + 1): found["by_step"][step] for step in steps}))
    if len(found["names"]) > 1:
        tables.append(by("channel", dict(zip(found["names"], found["by_channel"], strict=True))))
    return tables
