import gc
import logging
import os
import shutil
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from stillgraph.addresses import forgetting_passwords
from stillgraph.cli import main
from stillgraph.data.benchmarks.store import Benchmark
from stillgraph.experiments.settings import Settings
from stillgraph.experiments.study import plots
from stillgraph.experiments.tracking.store import open_experiment

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

DRAW = plots.draw
MIRROR = os.environ.get("STILLGRAPH_MIRROR")
if MIRROR and "://" not in MIRROR:  # the tests change folder
    MIRROR = str(Path(MIRROR).expanduser().absolute())


def pytest_configure():
    """The processes that the tests start find startup/sitecustomize.py."""
    folders = [os.environ.get("PYTHONPATH"), str(Path(__file__).with_name("startup"))]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))


def pytest_collection_modifyitems(items):
    """The longest tests go first, so that no process is left to finish one alone."""
    items.sort(key=lambda item: item.path.name != "test_dvc.py")


def pytest_collection_finish():
    """The garbage collector would walk all of torch and MLflow again and again."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Every test starts in an empty folder, with an empty mirror: none can reach upstream."""
    folder = tmp_path / "workspace"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("STILLGRAPH_MIRROR", str(tmp_path / "no-mirror"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for name in ("MLFLOW_TRACKING_URI", "STILLGRAPH_STORAGE"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture(autouse=True)
def _no_password_outlives_its_test():
    with forgetting_passwords():
        yield


@pytest.fixture
def mirror(workspace, monkeypatch):
    if not MIRROR:
        pytest.skip("needs the real datasets: set STILLGRAPH_MIRROR")
    monkeypatch.setenv("STILLGRAPH_MIRROR", MIRROR)
    return MIRROR


@pytest.fixture(scope="session")
def data_root(tmp_path_factory):
    return Path(tmp_path_factory.mktemp("data"))


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and return what it printed."""

    def run(line, *more):
        handlers = logging.root.handlers[:]
        try:
            main([*line.split(), *more])
        finally:
            logging.root.handlers[:] = handlers
        return capsys.readouterr().out

    return run


@pytest.fixture
def refusal(cli, capsys):
    """Run a command that must fail with one line, and return that line."""

    def run(line, *more):
        with pytest.raises(SystemExit) as stop:
            cli(line, *more)
        assert stop.value.code == 1
        message, *more_lines = capsys.readouterr().err.splitlines()
        assert not more_lines, message
        assert message.startswith("stillgraph: error: ")
        return message

    return run


@pytest.fixture
def user_module(workspace, monkeypatch):
    """Write a module into the workspace. Writing again forgets the earlier ones' imports."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names = set()

    def forget():
        for name in names:
            sys.modules.pop(name, None)

    def write(source, name="mine"):
        names.add(name)
        forget()
        (workspace / f"{name}.py").write_text(textwrap.dedent(source))

    yield write
    forget()


@pytest.fixture(autouse=True)
def _no_plots(monkeypatch):
    """A study's plots take longer than a tiny study, so only tests with `real_plots` draw them."""
    monkeypatch.setattr(plots, "draw", lambda *_: {})


@pytest.fixture
def real_plots(_no_plots):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plots, "draw", DRAW)
        yield patch


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "mlflow.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{path}")
        open_experiment("Default")
    return path


@pytest.fixture
def copied_store(workspace, empty_store):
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
