import shutil

import pytest

from stillgraph.experiments.mlflow_store import open_experiment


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
