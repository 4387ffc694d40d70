"""From the options of `fit`, the command or the function, to work that is ready to run."""

import logging
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from functools import partial
from typing import cast

from stillgraph.checks import check_choice, check_integer
from stillgraph.data.link_holdout import read_link_holdout
from stillgraph.data.own.encoding import Encoding
from stillgraph.data.own.holdout import SplitBy, read_holdout
from stillgraph.data.own.options import Options
from stillgraph.data.own.reading import Reading
from stillgraph.data.own.series.holdout import NO_SCHEMA, SeriesHoldout, read_series_holdout
from stillgraph.data.own.sources import Source
from stillgraph.errors import StillgraphError
from stillgraph.files import Json
from stillgraph.persistence.fitted import FittedModel
from stillgraph.persistence.forecast_model import ForecastModel
from stillgraph.persistence.label_models import LabelModel
from stillgraph.persistence.link_model import LinkModel
from stillgraph.tasks.forecast import FORECAST
from stillgraph.tasks.links import LINKS
from stillgraph.tasks.metric import metrics_for
from stillgraph.tuning.forecasts import fit_and_backtest
from stillgraph.tuning.links import LinkTest
from stillgraph.tuning.refreshing import refresh_labels
from stillgraph.tuning.searching import SearchOptions
from stillgraph.tuning.steps import fit_and_test

log = logging.getLogger(__name__)

# The options that a model keeps nowhere else.
_FOR_A_REFRESH = (
    *(option.name for option in fields(SplitBy)),
    *("split_per_source", "model", "budget", "inductive", "seed"),
)
# The options that do not apply to links, each with the reason.
_NOT_FOR_LINKS = {
    "unlabelled": "every row of the edge table is a link or a non-link",
    **dict.fromkeys(("graphs", "graph_id", "smiles"), "links are predicted in one graph"),
    **dict.fromkeys(("class_weight", "threshold"), "pairs are ranked, and get no class"),
    "positive": "pairs are ranked, and get no class",
    "group_column": "the edges are split at random, by --split-column or by --time-column",
    "edge_time_column": "--time-column itself names a column of the edges",
    "table": "the edges are what is predicted",
    **dict.fromkeys(("outcomes", "horizon", "delay"), "a link has no label that comes later"),
}


@dataclass(frozen=True)
class Job:
    data: Reading | LinkTest | SeriesHoldout
    fingerprint: str  # of the data
    settings: Json  # the options, with the defaults that were chosen
    run: Callable[[], FittedModel]
    encoding: Encoding
    split: Json  # its description, with `default` if naming its column would not give it again
    sides: dict[str, str]  # where the ends of links have ids of their own, the file of each


def read_job(
    edges: Source, nodes: Source, graphs: Source, options: Json, earlier: FittedModel | None = None
) -> Job:
    """`options` are the fields of `Options`, `SplitBy` and `SearchOptions`, `bipartite`,
    `split_per_source`, and any `schema` that they came from. An `earlier` model's settings take
    the place of a search."""
    options = dict(options)
    schema = options.pop("schema", None)
    if schema is not None and options.get("problem") == FORECAST:
        raise StillgraphError(NO_SCHEMA)
    job = _job(edges, nodes, graphs, options, earlier)
    if schema is not None:
        schema.check(job.encoding)
        schema.check_split(job.split)
    return replace(job, run=partial(_run_noting_flags, job, refreshed=earlier is not None))


def _run_noting_flags(job: Job, refreshed: bool) -> FittedModel:
    model = job.run()
    flags = {name: job.settings[name] for name in _FOR_A_REFRESH if name in job.settings}
    noted = {"flags": flags, "refreshed": refreshed}
    return replace(model, evaluation=cast(Json, model.evaluation) | noted)


def _job(
    edges: Source, nodes: Source, graphs: Source, options: Json, earlier: FittedModel | None
) -> Job:
    rest = dict(options)

    def taken(kind: type) -> Json:
        return {key.name: rest.pop(key.name) for key in fields(kind) if key.name in rest}

    if options.get("problem") == FORECAST:
        search = SearchOptions.of(FORECAST, **taken(SearchOptions))
        series = read_series_holdout(edges, nodes, rest | {"graphs": graphs})
        return _forecast_job(series, search, cast(ForecastModel | None, earlier))
    columns, given, bipartite = taken(SplitBy), taken(SearchOptions), rest.pop("bipartite", None)
    per_source = bool(rest.pop("split_per_source", False))
    reading = Options.of(rest)
    if reading.problem == LINKS:
        _check_for_links(options | {"graphs": graphs})
        by, seed = SplitBy(**columns), given.get("seed", SearchOptions.seed)
        check_integer("--seed", seed, least=0)
        held, files = read_link_holdout(edges, nodes, reading, by, bipartite, per_source)
        test = LinkTest(held, bipartite, given.get("metric"), seed)
        encoding = cast(Encoding, held.given.encoding)
        settings = asdict(encoding.options) | asdict(by) | {"split_per_source": per_source}
        settings |= {"problem": LINKS, "seed": seed, "metric": test.metric}
        split = _described(test.description, by, grouped=False)
        about = (encoding, split, files)
        work = partial(test.refresh, cast(LinkModel, earlier)) if earlier else test.fit_and_test
        return Job(test, test.links.fingerprint, settings, work, *about)
    search, by = SearchOptions.of(reading.problem, **given), SplitBy(**columns)
    if bipartite is not None:
        raise StillgraphError("--bipartite and --no-bipartite go with --problem links")
    if per_source:
        raise StillgraphError("--split-per-source goes with --problem links")
    holdout = read_holdout(edges, nodes, graphs, reading, by, search.seed)
    whole = holdout.whole
    settings = asdict(whole.encoding.options) | asdict(by) | asdict(search)
    run = partial(fit_and_test, holdout, search)
    if earlier is not None:
        run = partial(refresh_labels, holdout, search, cast(LabelModel, earlier))
    split = _described(holdout.description, by, grouped=holdout.groups is not None)
    return Job(whole, whole.dataset.fingerprint, settings, run, whole.encoding, split, {})


def _forecast_job(
    holdout: SeriesHoldout, search: SearchOptions, earlier: ForecastModel | None
) -> Job:
    check_choice("metric for `fit` of a forecast", search.metric, metrics_for(FORECAST))
    encoding, run = holdout.reading.encoding, partial(fit_and_backtest, holdout, search, earlier)
    settings = asdict(encoding.options) | asdict(search) | holdout.settings
    split = holdout.description | {"default": False}
    return Job(holdout, holdout.dataset.fingerprint, settings, run, encoding, split, {})


def _described(split: Json, by: SplitBy, grouped: bool) -> Json:
    flagged = by.column is not None or by.random_split
    return split | {"default": not flagged and (grouped or split["by"] != "time")}


def _check_for_links(options: Json) -> None:
    for name, reason in _NOT_FOR_LINKS.items():
        if options.get(name) not in (None, [], ()):
            flag = f"--{name.replace('_', '-')}"
            raise StillgraphError(f"with --problem links, {reason}; leave out {flag}")
    if options.get("model", SearchOptions.model) != SearchOptions.model:
        raise StillgraphError("there is one model for links; leave out --model")
    if options.get("budget", SearchOptions.budget) != SearchOptions.budget:
        log.warning("`fit` has no search for links, so --budget has no effect")
