"""A whole `stillgraph search`, from its first trial to its stored test score."""

import json
import logging
import os
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.ours import Stopwatch
from benchmarks.startup import OWN_STORES
from stillgraph.cli import main

SEEDS = 3  # of the final refits, as in `search=standard`
# The slow imports that wait until a model needs them.
_LAZY = {
    "auto": ["stillgraph.readout.boosting.booster"],
    "gcn": ["stillgraph.models.trained.modules", "torch._dynamo"],
}


def search(seed: int, dataset: str, model: str, splits: int) -> dict[str, Any]:
    """The strict `search=standard` of `auto` or `gcn` on the first splits: selection and refits."""
    return timed_search(seed, dataset, model, splits, [])


def timed_search(
    seed: int, dataset: str, model: str, splits: int, overrides: list[str]
) -> dict[str, Any]:
    """One trial of label propagation goes first and is not timed. It imports Hydra, Optuna and
    MLflow, creates their databases, and leaves the parsed dataset in this process."""
    common = [f"dataset={dataset}", f"dataset.n_splits={splits}", f"seed={seed}"]
    common += [f"data_dir='{Path('data').absolute()}'", "search.protocol=strict"]
    warm_up = ["model=label_propagation", "hydra.sweeper.n_trials=1", "hydra.sweep.dir=warm_up"]
    timed = [f"model={model}", "search=standard", f"n_seeds={SEEDS}", "hydra.sweep.dir=timed"]
    environment = {key: value for key, value in os.environ.items() if key not in OWN_STORES}
    for module in _LAZY[model]:
        import_module(module)
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        patch.dict(os.environ, environment, clear=True),
        redirect_stdout(sys.stderr),
    ):
        main(["search", *common, *warm_up])
        watch = Stopwatch()
        main(["search", *common, *timed, *overrides])
        watch.lap("search")
        metrics = json.loads(Path("timed/metrics.json").read_text())
        logging.shutdown()  # Hydra's log file lies in the folder
    return {"laps": watch.laps, "val": metrics["val_score"], "test": metrics["test_score"]}
