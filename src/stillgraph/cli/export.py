"""`stillgraph export`"""

import argparse
import tempfile
from pathlib import Path

from stillgraph.cli.storing import for_mlflow, print_uri, saved
from stillgraph.data.benchmarks.store import Benchmark
from stillgraph.errors import StillgraphError
from stillgraph.experiments.exporting import differing_rows, fit_split, read_selected
from stillgraph.experiments.failures import explained_store_errors
from stillgraph.experiments.stored import Gate
from stillgraph.experiments.tracking.outbox import Outbox
from stillgraph.experiments.tracking.registry import log_export, register
from stillgraph.experiments.verifying.predictions import Predictions
from stillgraph.persistence import saving
from stillgraph.persistence.loading import load_model
from stillgraph.resources import limited_threads, threads_per_job


def main(given: argparse.Namespace) -> None:
    saving.check_target(given.out)
    selected, split = read_selected(given.folder, Gate(given.imports, given.data_dir)), given.split
    selected.candidate(split)  # an unknown split is refused before any data are read
    benchmark, stored = selected.benchmark(), selected.predictions(split)
    experiment = given.experiment or selected.settings["mlflow_experiment"]
    with (
        explained_store_errors("--experiment"),
        Outbox(experiment) as outbox,
        limited_threads(threads_per_job(selected.threads, 1)),
    ):
        model = fit_split(selected, benchmark, split)
        difference = None
        if given.register is not None and stored is not None:
            with tempfile.TemporaryDirectory() as scratch:  # so that a refusal replaces nothing
                model.save(Path(scratch))
                difference = _difference(Path(scratch), benchmark, split, stored)
            if difference:
                raise StillgraphError(
                    f"the model is neither saved nor registered: {difference} Run the study again, "
                    "or leave out --register"
                )
        with saved(model, given.out) as files:
            print(
                f"{selected.settings.title}, split {split}, seed {selected.settings['seed']}, "
                f"fitted on {len(benchmark.splits[split].train):,} training rows -> {given.out}"
            )
            if given.register is None and stored is not None:
                difference = _difference(given.out, benchmark, split, stored)
            print(_agreement(stored, difference))
            sent = for_mlflow(files, given.upload_model or given.register is not None)
            run = log_export(outbox, model, selected, split, given.out, sent)
        print_uri(run, sent)
        if given.register is not None:
            print(f"Registered: {register(outbox, run, given.register)}")


def _agreement(stored: Predictions | None, difference: str | None) -> str:
    if stored is None:
        return "It was not checked, since the folder holds no test predictions of this model"
    if difference:
        return f"Warning: {difference}"
    return f"It gives all {len(stored.rows):,} test predictions that {stored.path} holds for it"


def _difference(folder: Path, benchmark: Benchmark, split: int, stored: Predictions) -> str | None:
    """Of the model as it loads from its folder."""
    scores = load_model(folder).scores(benchmark.dataset.seen_by(benchmark.splits[split]))
    if not (differing := differing_rows(benchmark.dataset.task, scores, stored)):
        return None
    return (
        f"it differs in {differing:,} of the {len(stored.rows):,} test predictions that "
        f"{stored.path} holds for it, so the stored score is not its own. Edited code, an encoder "
        "without a seed, or a chaotic reservoir on another CPU would do that."
    )
