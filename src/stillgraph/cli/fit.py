"""`stillgraph fit`"""

import argparse
from collections.abc import Callable
from typing import Any, cast

from stillgraph.checks import check_integer, check_number
from stillgraph.cli.inputs import completed, fit_options
from stillgraph.cli.storing import for_mlflow, print_uri, saved
from stillgraph.data.own.molecule_files import is_molecule_file
from stillgraph.errors import StillgraphError, UsageError
from stillgraph.experiments.failures import explained_store_errors
from stillgraph.experiments.tracking.outbox import Outbox
from stillgraph.experiments.tracking.reporting import log_fit
from stillgraph.files import Json
from stillgraph.persistence import saving
from stillgraph.report.fit_page import evaluation_page
from stillgraph.report.fitted import describe_fit, describe_reading, describe_untested
from stillgraph.report.forecast_page import describe_forecast_fit, describe_series, forecast_page
from stillgraph.report.link_page import describe_link_fit, describe_links, link_page
from stillgraph.resources import limited_threads, threads_per_job
from stillgraph.tasks.forecast import FORECAST
from stillgraph.tasks.links import LINKS
from stillgraph.tuning.job import Job, read_job
from stillgraph.tuning.searching import SearchOptions

# What describes the data, what describes the tested model, and what writes its page.
_OF_LABELS: Any = (describe_reading, describe_fit, evaluation_page)
_OF_OTHERS: Any = {
    LINKS: (describe_links, describe_link_fit, link_page),
    FORECAST: (describe_series, describe_forecast_fit, forecast_page),
}


def main(arguments: argparse.Namespace) -> None:
    given = completed(arguments)
    needs_edges = not given.smiles and given.problem != FORECAST
    if given.edges is None and needs_edges and not is_molecule_file(given.graphs):
        raise UsageError("give --edges or --data, or for molecules --graphs and --smiles")
    check_number("--budget", given.budget, allow_zero=False)
    check_integer("--seed", given.seed, least=0)
    paths = {name: getattr(given, name) for name in ("edges", "nodes", "graphs")}
    options = fit_options(given, SearchOptions)
    run_and_save(lambda: read_job(**paths, options=options), given, paths)


def run_and_save(read: Callable[[], Job], given: argparse.Namespace, paths: Json) -> None:
    """MLflow records the `paths` with the job's settings."""
    saving.check_target(given.out)
    if foreign := saving.foreign_evaluation(given.out):
        raise StillgraphError(f"{foreign} is another program's; move it, or choose another folder")
    earlier = saving.read_index(given.out)
    job = read()
    describe, summary, page = _OF_OTHERS.get(job.settings["problem"], _OF_LABELS)
    print(describe(job.data))
    # The store is opened first, so that a fault in it costs no search.
    with explained_store_errors("--experiment"), Outbox(given.experiment) as outbox:
        with limited_threads(threads_per_job(None, 1)):
            model = job.run()
        settings, fingerprint = paths | job.settings, job.fingerprint
        del job  # saving a large model needs the memory that its graph takes
        overlapped = saving.read_index(given.out) != earlier
        found = cast(Json, model.evaluation)
        tested = "test" in found
        with saved(model, given.out, page(model) if tested else "") as files:
            print(f"\n{summary(model) if tested else describe_untested(found)}")
            print(f"The model, refitted on every {model.learns_from} -> {given.out}")
            if tested:
                print(f"Its evaluation -> {given.out / saving.PAGE}")
            if overlapped:
                print("Note: it replaces a model that another process saved there during this fit")
            sent = for_mlflow(files, given.upload_model)
            run = log_fit(outbox, model, settings, fingerprint, given.out, sent)
        print_uri(run, sent)
