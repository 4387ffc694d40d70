"""A fitted model's evaluation as one HTML page, which needs no other file."""

from base64 import b64encode
from importlib import metadata
from pathlib import Path

import jinja2

from stillgraph.files import Json
from stillgraph.persistence.label_models import LabelModel
from stillgraph.persistence.table_model import TableModel
from stillgraph.report import fit_figures, fit_reasons, fit_tables, fitted
from stillgraph.report.formats import Table
from stillgraph.tasks.metric import find_metric, metrics_for


def evaluation_page(model: LabelModel) -> str:
    found, encoding = model.evaluation, model.encoding
    assert found is not None
    assert encoding is not None
    database = model.database if isinstance(model, TableModel) else None
    of_rows = model.level == TableModel.level
    several = len(found["names"]) > 1
    return page_template("fit_page.html").render(
        version=metadata.version("stillgraph"),
        label=", ".join(encoding.options.label_names),
        level=model.level,
        found=found,
        headline=fitted.headline(found),
        edges=fitted.edges_verdict(found, fit_tables.context_of(model)),
        context=fit_tables.context_of(model),
        tables=database and fit_tables.describe_tables(database),
        split=fitted.describe_split(found, model.level),
        cautions=fitted.cautions(found, model.level),
        chosen=fitted.chosen(model),
        scores=_scores(found, model.level),
        outputs=fitted.outputs_table(found, model) if several else None,
        confusion=found.get("confusion"),
        threshold=fitted.describe_threshold(found),
        confidence=fitted.describe_confidence(found),
        reasons=found["reasons"],
        reasons_by_column=fit_reasons.columns_table(found["reasons"]),
        reasons_by_view=fit_reasons.views_table(
            found["reasons"], "node" if of_rows else model.level
        ),
        blend=fit_reasons.describe_blend(found["reasons"]),
        by_degree=None if of_rows else _by_degree(found, model.level),
        precision_recall=list(fit_figures.precision_recall(found)),
        calibration=list(fit_figures.calibration(found)),
        residuals=list(fit_figures.residuals(found)),
    )


def _scores(found: Json, level: str) -> Table:
    """A row for each metric, with each system's score and interval."""
    header, spans = ["metric"], any(found["intervals"]["model"].values())
    for system in found["test"]:
        header += [fitted.system_title(system, level), *["95 % interval"] * spans]
    rows = []
    for name, metric in metrics_for(found["problem"], found["metric"]).items():
        rows.append([metric.title + metric.unit.replace(" %", ", %")])
        for system, scores in found["test"].items():
            ends = found["intervals"][system][name]
            rows[-1] += [metric.shown(scores[name]), *[fitted.span(metric, ends)] * spans]
    return Table("scores", "", header, rows)


def _by_degree(found: Json, level: str) -> Table:
    metric, systems = find_metric(found["metric"], found["problem"]), list(found["test"])
    rows = [
        [
            " to ".join(dict.fromkeys(str(band[end]) for end in ("from", "to"))),
            str(band["rows"]),
            *("" if band[system] is None else metric.shown(band[system]) for system in systems),
        ]
        for band in found["by_degree"]
    ]
    header = ["neighbours" if level == "node" else "nodes", f"test {level}s"]
    note = f"The scores are {metric.title}{metric.unit.replace(' %', ', in percent')}."
    note += " A blank means that these rows cannot be scored." * any("" in row for row in rows)
    return Table(
        "by-degree", "", header + [fitted.system_title(name, level) for name in systems], rows, note
    )


def page_template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    return environment.get_template(name)
