import pytest
from servers import PASSWORD, postgres


@pytest.fixture(autouse=True)
def store(copied_store):
    """These commands all record their runs."""


@pytest.fixture(scope="session")
def server():
    with postgres("optuna", "mlflow", "empty") as port:
        yield f"postgresql://stillgraph:{PASSWORD}@127.0.0.1:{port}/optuna"
