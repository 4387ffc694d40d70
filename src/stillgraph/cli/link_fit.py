"""`stillgraph fit --problem links`"""

import argparse
from dataclasses import asdict

from stillgraph.checks import check_choice
from stillgraph.cli.inputs import options_of, split_by
from stillgraph.cli.storing import print_uri, saved
from stillgraph.data.own.link_parts import read_link_holdout
from stillgraph.errors import StillgraphError
from stillgraph.estimators.link_testing import fit_and_test, held_out
from stillgraph.estimators.links import LinkPredictor
from stillgraph.evaluation.links import METRICS
from stillgraph.experiments.failures import explained_store_errors
from stillgraph.experiments.link_results import flat_metrics
from stillgraph.experiments.tracking.outbox import Outbox
from stillgraph.experiments.tracking.tracker import finished_entry
from stillgraph.files import Json
from stillgraph.report.link_page import link_page
from stillgraph.report.links import describe_link_fit, describe_links
from stillgraph.resources import limited_threads, threads_per_job
from stillgraph.tuning.searching import SearchOptions

# The flags that do not apply, each with the reason.
_REFUSED = {
    "label": "the edges are what is predicted (to hide a node column, use --ignore)",
    "unlabelled": "no labels are read",
    **dict.fromkeys(("graphs", "graph_id", "smiles"), "links are predicted in one graph"),
    **dict.fromkeys(("class_weight", "threshold"), "pairs are ranked, and get no class"),
    "group_column": "the edges are split at random, by --split-column or by --time-column",
    "edge_time_column": "--time-column itself names a column of the edges",
}


def fit_links(given: argparse.Namespace, earlier: bytes) -> None:
    """`earlier` is the index of the model that the output folder holds now."""
    _check_flags(given)
    by = split_by(given)
    holdout = read_link_holdout(given.edges, given.nodes, options_of(given), by, given.bipartite)
    encoding = holdout.reading.encoding
    model = LinkPredictor(bipartite=given.bipartite, random_state=given.seed)
    links = model._read_first(holdout.reading.inputs())
    print(describe_links(links, sum(column.width for column in encoding.columns)))
    split = held_out(holdout, links, given.seed)
    with explained_store_errors("--experiment"), Outbox(given.experiment) as outbox:
        with limited_threads(threads_per_job(None, 1)):
            found = fit_and_test(model, split, holdout.description, given.metric, given.seed)
        settings = {name: getattr(given, name) for name in ("edges", "nodes", "problem", "seed")}
        params = asdict(encoding.options) | asdict(by) | settings | {"metric": found["metric"]}
        params |= {f"model.{name}": value for name, value in model.get_params().items()}
        entry = finished_entry(
            outbox, "fit", "fit links", params, _metrics(found), links.fingerprint
        )
        with saved(model, given.out, link_page(found), describe_link_fit(found), earlier) as files:
            run = outbox.post(entry, {f"model/{f}": given.out / f for f in files}, new=True)
        print_uri(run)


def _check_flags(given: argparse.Namespace) -> None:
    for name, reason in _REFUSED.items():
        if getattr(given, name) not in (None, []):
            flag = f"--{name.replace('_', '-')}"
            raise StillgraphError(f"with --problem links, {reason}; leave out {flag}")
    if given.model != SearchOptions.model:
        raise StillgraphError("there is one model for links; leave out --model")
    if given.metric is not None:
        check_choice("metric for links", given.metric, METRICS)
    if given.budget != SearchOptions.budget:
        print("Note: there is no search for links, so --budget has no effect")


def _metrics(found: Json) -> dict[str, float]:
    parts: Json = {part: found[part] for part in ("test", "val") if part in found}
    scores = {f"{part}_score": own["model"][found["metric"]] for part, own in parts.items()}
    return flat_metrics(parts) | scores | {"seconds": found["seconds"]}
