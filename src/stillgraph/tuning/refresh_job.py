"""From a fitted model and later files to the job that refreshes it. It reads them as before."""

import logging
import re
from dataclasses import asdict, fields

from stillgraph import migrations
from stillgraph.data.own.database.hetero import is_hetero
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.options import DECLARING, Options
from stillgraph.data.own.rereading import without_notes
from stillgraph.data.own.schema import FILES, with_schema
from stillgraph.data.own.table import key, listing
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.persistence.fitted import FittedModel
from stillgraph.persistence.forecast_model import ForecastModel
from stillgraph.persistence.link_model import LinkModel
from stillgraph.tuning.job import Job, read_job
from stillgraph.tuning.searching import SearchOptions

log = logging.getLogger(__name__)

Inputs = dict[tuple[str, str], tuple[str, str]]  # by table and key, each column's name and role

_FLAG_OF = {role: flag for flag, role in DECLARING.items()} | {"date": "numeric"}
_ROWS = {"node": "nodes with no times", "graph": "whole graphs", "row": "rows of dated tables"}
_ANEW = "give files like the fitted ones, or fit a new model"


def read_refresh_job(earlier: FittedModel, files: Json) -> Job:
    """`files` has the `edges`, `nodes`, `graphs`, `schema` and `encoding`, as for predictions.

    Scales, categories and classes are learnt anew, but each column keeps its role.
    """
    if (then := earlier.encoding) is None:
        raise StillgraphError(
            "this model was not fitted on files or tables, so it cannot read any; fit an estimator "
            "that has its `encoder_` and `penalty_`, as in NodeClassifier(model.encoder_, "
            "penalties=model.penalty_)"
        )
    given = with_schema(files, fitted=True)
    if given["schema"] is not None:
        given |= given["schema"].files_for(then)
    edges, nodes, graphs = (given[name] for name in FILES)
    if edges is None and nodes is None and graphs is None:
        raise StillgraphError(
            "give the files to learn from, of the kind that the model was fitted on"
        )
    of_tables = given["schema"] is not None or is_hetero(edges)
    if then.database and not then.database.of_edge_files and not of_tables:
        raise StillgraphError("the model was fitted on a database; give its tables with --schema")
    options = _options(earlier, then) | {"encoding": given["encoding"] or Options.encoding}
    job = read_job(edges, nodes, graphs, options, earlier)
    if job.encoding.task == then.task and (flags := _restoring(then, job.encoding)):
        options |= {flag: [*options[flag], *names] for flag, names in flags.items()}
        with without_notes():
            job = read_job(edges, nodes, graphs, options, earlier)
    _check_alike(then, job.encoding)
    return job


def _options(earlier: FittedModel, encoding: Encoding) -> Json:
    options, found = asdict(encoding.options), earlier.evaluation or {}
    options |= found.get("flags") or migrations.fit_flags(found, _time_column(earlier, encoding))
    options |= {"problem": earlier.problem, "metric": found.get("metric")}
    if encoding.database and encoding.database.of_edge_files:
        options["table"] = None
    if encoding.options.smiles:  # it names the atoms, which the reader numbers
        options["id"] = None
    if isinstance(earlier, ForecastModel):
        return options | {"horizon": earlier.layout.horizon}
    if isinstance(earlier, LinkModel):
        return options | {"bipartite": earlier.settings["bipartite"]}
    searching = {option.name for option in fields(SearchOptions)}
    return options | {name: own for name, own in earlier.settings.items() if name in searching}


def _time_column(model: FittedModel, encoding: Encoding) -> str | None:
    """None if a schema gives the times."""
    if isinstance(model, ForecastModel):
        return model.layout.time
    if layout := encoding.database:
        return layout.table(layout.target).time if layout.of_edge_files else None
    return (encoding.links and encoding.links.time) or next(iter(encoding.times), "none")


def _restoring(then: Encoding, now: Encoding) -> dict[str, list[str]]:
    """The flags that give each column its earlier role, where the later values suggest another."""
    fitted, found = _inputs(then, now)
    added = [name for place, (name, _) in found.items() if place not in fitted]
    flags = {"ignore": added} if added else {}
    if added:
        log.warning("The model did not read the column(s) %s, so they stay out", listing(added))
    for place, (name, role) in fitted.items():
        if role in _FLAG_OF and found.get(place, (name, None))[1] != role:
            flags.setdefault(_FLAG_OF[role], []).append(name)
    return flags


def _check_alike(then: Encoding, now: Encoding) -> None:
    if then.task != now.task:
        raise StillgraphError(
            f"the model is for {_ROWS[then.task]}, but these files give {_ROWS[now.task]}; {_ANEW}"
        )
    if then.weighted != now.weighted:
        had = "weights" if then.weighted else "no weights"
        raise StillgraphError(f"the model's edges had {had}; {_ANEW}")
    fitted, found = _inputs(then, now)
    for place, (name, _) in (fitted | found).items():
        before, after = (own.get(place, (name, "unused"))[1] for own in (fitted, found))
        if before != after:
            raise StillgraphError(f"the column {name!r} was {before}, and is now {after}; {_ANEW}")
    tables = _structure(then), _structure(now)
    for name in tables[0] | tables[1]:
        if tables[0].get(name) != tables[1].get(name):
            raise StillgraphError(
                f"the table {name!r} differs from the fitted one in its key, references, time or "
                f"outcomes, or only one schema has it; {_ANEW}"
            )


def _inputs(then: Encoding, now: Encoding) -> tuple[Inputs, Inputs]:
    """The columns that each reads as features. A released model knows only its `columns`."""

    def inputs(encoding: Encoding) -> Inputs:
        listed = [(own.table, own.column, own.role) for own in encoding.roles]
        if not then.roles:
            columns = (*encoding.columns, *encoding.edge_columns)
            listed = [("", re.sub("^[01]:", "", own.name), own.role) for own in columns]
        return {
            (table, key(name)): (name, "number" if role == "boolean" else role)
            for table, name, role in listed
            if role in (*_FLAG_OF, "boolean", "reference") and role != "ignore"
        }

    return inputs(then), inputs(now)


def _structure(encoding: Encoding) -> Json:
    return {
        table.name: (
            *(table.key, set(table.refers), table.time, set(table.inherits)),
            {field.name for field in table.fields if field.outcome},
        )
        for table in (encoding.database.tables if encoding.database else ())
    }
