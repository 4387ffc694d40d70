import shutil
from dataclasses import replace

import numpy as np
import pytest

from stillgraph.data.benchmarks.store import Benchmark
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.tracking.store import open_experiment


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "mlflow.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{path}")
        open_experiment("Default")
    return path


@pytest.fixture(autouse=True)
def store(workspace, empty_store):
    """MLflow takes seconds to create its tables, so each test starts from a copy."""
    shutil.copy(empty_store, workspace)


@pytest.fixture
def scramble_test_labels(monkeypatch):
    """Once it is called, commands see the first split's test labels shuffled."""
    load = Settings.benchmark

    def scrambled(settings):
        benchmark = load(settings)
        labels, test = benchmark.dataset.labels.copy(), benchmark.splits[0].test
        labels[test] = np.random.default_rng(0).permutation(labels[test])
        return Benchmark(replace(benchmark.dataset, labels=labels), benchmark.splits)

    return lambda: monkeypatch.setattr(Settings, "benchmark", scrambled)
